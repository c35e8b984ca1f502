package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

// CopyWithHole starts a second broker, whose topics lack one of a client's records. The caller stops it.
func CopyWithHole(ctx context.Context, client *kafka.Client) (address string, stop func(), err error) {
	topics, err := client.ListTopics(ctx, func(string) bool { return true })
	var records []*kgo.Record
	options := []kfake.Opt{kfake.NumBrokers(1)}
	for i := 0; i < len(topics) && err == nil; i++ {
		options = append(options, kfake.SeedTopics(int32(topics[i].Partitions), topics[i].Name))
		_, err = client.ReadAll(ctx, topics[i].Name, func(in kafka.Partition, r *kafka.Fetched) error {
			records = append(records, copyOf(in, r.Clone()))
			return nil
		})
	}
	cluster, failed := kfake.NewCluster(options...)
	if failed != nil {
		return "", nil, fmt.Errorf("starting the embedded broker: %w", failed)
	}
	producer, failed := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err = errors.Join(err, failed); err == nil {
		defer producer.Close()
		err = producer.ProduceSync(ctx, withoutOne(records)...).FirstErr()
	}
	if err != nil {
		cluster.Close()
		return "", nil, fmt.Errorf("copying the topics: %w", err)
	}
	return cluster.ListenAddrs()[0], cluster.Close, nil
}

func copyOf(in kafka.Partition, r kafka.Fetched) *kgo.Record {
	copied := &kgo.Record{Topic: in.Topic, Partition: in.Index, Key: r.Key, Value: r.Value, Timestamp: r.Time}
	for _, header := range r.Headers {
		copied.Headers = append(copied.Headers, kgo.RecordHeader(header))
	}
	return copied
}

// withoutOne takes the latest record before the last that no later one supersedes.
func withoutOne(records []*kgo.Record) []*kgo.Record {
	for at := len(records) - 2; at > 0; at-- {
		if key := records[at].Key; key == nil || !slices.ContainsFunc(records[at+1:], func(r *kgo.Record) bool { return bytes.Equal(r.Key, key) }) {
			return slices.Delete(records, at, at+1)
		}
	}
	return records
}
