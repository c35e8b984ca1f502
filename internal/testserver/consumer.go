package testserver

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
)

// Admin returns a client for topics and their settings, which is closed when the test ends.
func Admin(t testing.TB, brokers []string, options ...kgo.Opt) *kadm.Client {
	t.Helper()
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(brokers...), kgo.MetadataMinAge(10*time.Millisecond))...)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return kadm.NewClient(client)
}

// Committed returns what a read_committed consumer gets from a topic, up to its first open transaction.
func Committed(t testing.TB, brokers []string, topic string, options ...kgo.Opt) (records []*kgo.Record) {
	t.Helper()
	return committed(t, brokers, []string{topic}, options)
}

// CommittedUnder is Committed for all topics whose names start with a prefix.
func CommittedUnder(t testing.TB, brokers []string, prefix string) (records []conformance.Record) {
	t.Helper()
	all, err := Admin(t, brokers).ListTopics(t.Context())
	require.NoError(t, err)
	topics := slices.DeleteFunc(all.Names(), func(name string) bool { return !strings.HasPrefix(name, prefix) })
	if len(topics) == 0 {
		return nil
	}
	for _, read := range committed(t, brokers, topics, nil) {
		record := conformance.Record{Topic: read.Topic, Partition: read.Partition, Headers: map[string]string{}}
		record.Key, record.Value = conformance.TextOf(read.Key), conformance.TextOf(read.Value)
		for _, header := range read.Headers {
			record.Headers[header.Key] = cmp.Or(conformance.TextOf(header.Value), conformance.Null)
		}
		records = append(records, record)
	}
	return records
}

// Produce writes records to their partitions as another client would, and creates their topics with six.
func Produce(t testing.TB, brokers []string, records []conformance.Record, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(brokers...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(10*time.Millisecond))...)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	if client.OptValues(kgo.TransactionalID)[1] == true {
		require.NoError(t, client.BeginTransaction())
	}
	var written []*kgo.Record
	created := map[string]bool{}
	for _, record := range records {
		if !created[record.Topic] {
			_, err := kadm.NewClient(client).CreateTopics(t.Context(), 6, -1, nil, record.Topic) // one that exists is no error here
			require.NoError(t, err)
			created[record.Topic] = true
		}
		w := &kgo.Record{Topic: record.Topic, Partition: record.Partition, Key: conformance.BytesOf(record.Key), Value: conformance.BytesOf(record.Value)}
		for name, value := range record.Headers {
			w.Headers = append(w.Headers, kgo.RecordHeader{Key: name, Value: conformance.BytesOf(value)})
		}
		written = append(written, w)
	}
	require.NoError(t, client.ProduceSync(t.Context(), written...).FirstErr())
	return client
}

func committed(t testing.TB, brokers, topics []string, options []kgo.Opt) (records []*kgo.Record) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	// Markers are kept so that the last offset is seen.
	consumer, err := kgo.NewClient(append(options, kgo.SeedBrokers(brokers...), kgo.ConsumeTopics(topics...),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxWait(50*time.Millisecond))...)
	require.NoError(t, err)
	defer consumer.Close()
	ends, err := kadm.NewClient(consumer).ListCommittedOffsets(ctx, topics...)
	require.NoError(t, err)
	require.NoError(t, ends.Error())
	type partition struct {
		topic string
		index int32
	}
	left := map[partition]int64{}
	ends.Each(func(end kadm.ListedOffset) {
		if end.Offset > 0 {
			left[partition{end.Topic, end.Partition}] = end.Offset
		}
	})
	for len(left) > 0 {
		fetches := consumer.PollFetches(ctx)
		require.NoError(t, fetches.Err())
		for record := range fetches.RecordsAll() {
			if !record.Attrs.IsControl() {
				records = append(records, record)
			}
			if at := (partition{record.Topic, record.Partition}); record.Offset+1 >= left[at] {
				delete(left, at)
			}
		}
	}
	return records
}

// Lines returns the records' values as dump prints them.
func Lines(records []*kgo.Record) (lines []byte) {
	for _, record := range records {
		lines = append(append(lines, record.Value...), '\n')
	}
	return lines
}
