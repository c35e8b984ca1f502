// Package demo is the embedded broker and the sample archive behind `binlog2kafka demo`.
package demo

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// The sample is the case "demo" of testdata/cases.tsv.
//
//go:embed sample
var sample embed.FS

// WriteSample copies the sample archive to a new temporary folder, which the caller removes.
func WriteSample() (folder string, err error) {
	files, err := fs.Sub(sample, "sample")
	if err == nil {
		folder, err = os.MkdirTemp("", "binlog2kafka-demo-")
	}
	if err == nil {
		err = os.CopyFS(folder, files)
	}
	return folder, err
}

// A Broker speaks Kafka's protocol on loopback, and keeps its topics in memory.
type Broker struct {
	Address string
	cluster *kfake.Cluster
}

// StartBroker starts a broker on a free port.
func StartBroker() (*Broker, error) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		return nil, fmt.Errorf("starting the embedded broker: %w", err)
	}
	return &Broker{Address: cluster.ListenAddrs()[0], cluster: cluster}, nil
}

// Close stops the broker.
func (b *Broker) Close() { b.cluster.Close() }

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
			value := cmp.Or(string(record.Value), "(a tombstone)")
			if len(value) > shownBytes {
				value = strings.ToValidUTF8(value[:shownBytes], "") + " ..."
			}
			fmt.Fprintf(w, "\n%s\n%s\n", record.Key, value)
			left--
		}
	}
	if records > shownRecords {
		fmt.Fprintf(w, "\n... and %d more.\n", records-shownRecords)
	}
	return nil
}
