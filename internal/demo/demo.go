// Package demo is the embedded broker and the sample archive behind `binlog2kafka demo`.
package demo

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/registry"
)

// The sample is the case "demo" of testdata/cases.tsv.
//
//go:embed sample
var sample embed.FS

//go:embed connector.json
var connector []byte

// Files are where [Write] has put the sample archive, and the settings of a connector that flattens its records and writes Avro.
type Files struct{ Folder, Archive, Connector string }

// Write makes a new folder in another, or for "" in the temporary one. The caller removes it.
func Write(in string) (Files, error) {
	folder, err := os.MkdirTemp(in, "binlog2kafka-demo-")
	if err != nil {
		return Files{}, fmt.Errorf("saving the demo's sample: %w. Set spill.dir to a writable folder", err)
	}
	files := Files{folder, filepath.Join(folder, "sample"), filepath.Join(folder, "connector.json")}
	return files, errors.Join(os.CopyFS(folder, sample), os.WriteFile(files.Connector, connector, 0o600))
}

// A Broker speaks Kafka's protocol on loopback, and keeps its topics in memory. It has a schema registry beside it.
type Broker struct {
	Address, Registry string

	cluster *kfake.Cluster
	schemas *registry.Memory
	server  *httptest.Server
}

// StartBroker starts a broker on a free port.
func StartBroker() (*Broker, error) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		return nil, fmt.Errorf("starting the embedded broker: %w", err)
	}
	schemas := registry.NewMemory(nil)
	server := httptest.NewServer(schemas.Handler())
	return &Broker{cluster.ListenAddrs()[0], server.URL, cluster, schemas, server}, nil
}

// Close stops the broker.
func (b *Broker) Close() {
	b.cluster.Close()
	b.server.Close()
}

const shownRecords, shownBytes = 20, 1500

// Show prints the first committed records of every topic but the checkpoints'. The chain is that of a connector, or nil.
func (b *Broker) Show(ctx context.Context, w io.Writer, client *kafka.Client, chain *connect.Chain, records int64) error {
	topics, err := client.ListTopics(ctx, func(string) bool { return true })
	left := shownRecords
	for i := 0; i < len(topics) && err == nil && left > 0; i++ {
		fmt.Fprintf(w, "\nA consumer of topic %q reads:\n", topics[i].Name)
		_, err = client.ReadAll(ctx, topics[i].Name, func(_ kafka.Partition, r *kafka.Fetched) error {
			key, value := string(r.Key), string(r.Value)
			if chain != nil {
				key = b.readable(connect.Decoder{Converter: chain.Key, IsKey: true}, r.Key, r.Header)
				value = b.readable(connect.Decoder{Converter: chain.Value}, r.Value, r.Header)
			}
			if len(value) > shownBytes {
				value = strings.ToValidUTF8(value[:shownBytes], "") + " ..."
			}
			fmt.Fprintf(w, "\n%s\n%s\n", key, cmp.Or(value, "(a tombstone)"))
			if left--; left == 0 {
				return io.EOF
			}
			return nil
		})
	}
	if records > shownRecords {
		fmt.Fprintf(w, "\n... and %d more.\n", records-shownRecords)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("reading the topics back: %w", err)
	}
	return nil
}

func (b *Broker) readable(model connect.Decoder, data []byte, header connect.Headers) string {
	for _, s := range b.schemas.Versions() {
		decoder := model
		decoder.Schemas = func(_ string, id int64) (string, error) {
			return map[int64]string{s.ID: s.Schema, s.GlobalID: s.Schema}[id], nil
		}
		if decoded, _ := decoder.Decode(data, header); decoded.Avro != "" {
			return fmt.Sprintf("(%d bytes of Avro, schema %d) %s", len(data), decoded.ID, decoded.Payload)
		}
	}
	return string(data)
}
