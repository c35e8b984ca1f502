// Package demo is the embedded broker and the sample archive behind `binlog2kafka demo`.
package demo

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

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

// Show prints the first records of every topic but the checkpoints', as a read_committed consumer gets them.
func (b *Broker) Show(ctx context.Context, w io.Writer, checkpoints string, records int64) error {
	consumer, err := kgo.NewClient(kgo.SeedBrokers(b.Address), kgo.ConsumeRegex(), kgo.ConsumeTopics("."),
		kgo.ConsumeExcludeTopics("^"+checkpoints+"$"),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	if err != nil {
		return err
	}
	defer consumer.Close()
	topic := ""
	for left := int(min(records, shownRecords)); left > 0; {
		fetches := consumer.PollRecords(ctx, left)
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("reading the topic back: %w", err)
		}
		for record := range fetches.RecordsAll() {
			if record.Topic != topic {
				topic = record.Topic
				fmt.Fprintf(w, "\nA consumer of topic %q reads:\n", topic)
			}
			value := cmp.Or(b.readable(record, "value", record.Value), "(a tombstone)")
			if len(value) > shownBytes {
				value = strings.ToValidUTF8(value[:shownBytes], "") + " ..."
			}
			fmt.Fprintf(w, "\n%s\n%s\n", b.readable(record, "key", record.Key), value)
			left--
		}
	}
	if records > shownRecords {
		fmt.Fprintf(w, "\n... and %d more.\n", records-shownRecords)
	}
	return nil
}

// readable decodes a key or a value that is Avro. The id of its schema is in a header, or in the four or eight bytes after a zero.
func (b *Broker) readable(r *kgo.Record, part string, data []byte) string {
	var id, body []byte
	at := slices.IndexFunc(r.Headers, func(h kgo.RecordHeader) bool {
		return h.Key == "apicurio."+part+".globalId" || h.Key == "apicurio."+part+".contentId"
	})
	switch {
	case at >= 0:
		id, body = r.Headers[at].Value, data
	case len(data) >= 9 && bytes.HasPrefix(data, make([]byte, 5)):
		id, body = data[1:9], data[9:]
	case len(data) >= 5 && data[0] == 0:
		id, body = data[1:5], data[5:]
	}
	number := new(big.Int).SetBytes(id).Int64()
	for _, s := range b.schemas.Versions() {
		if s.ID != number && s.GlobalID != number {
			continue
		}
		if text, err := registry.AsJSON(s.Schema, body); err == nil {
			return fmt.Sprintf("(%d bytes of Avro, schema %d) %s", len(data), number, text)
		}
	}
	return string(data)
}
