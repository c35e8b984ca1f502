package kafka_test

import (
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

// leaveOpen writes a record in a transaction that it doesn't end, as a run does that is killed.
func leaveOpen(c *testrun.Cluster) *kgo.Client {
	producer, err := kgo.NewClient(kgo.SeedBrokers(c.ListenAddrs()...), kgo.TransactionalID("killed"))
	require.NoError(c.T, err)
	c.T.Cleanup(producer.Close)
	require.NoError(c.T, producer.BeginTransaction())
	require.NoError(c.T, producer.ProduceSync(c.T.Context(), &kgo.Record{Topic: topic, Value: []byte("open")}).FirstErr())
	return producer
}

func readImpatiently(c *testrun.Cluster, transactionTimeout string) (values []string, err error) {
	settings := c.Settings("", "kafka.transaction_timeout", transactionTimeout).Kafka
	client := kafka.New(kafka.Options{Kafka: settings, Patience: time.Nanosecond, Logger: slog.New(slog.DiscardHandler), Observer: c.Metrics})
	defer client.Close()
	_, err = client.ReadAll(c.T.Context(), topic, func(_ kafka.Partition, r *kafka.Fetched) error {
		values = append(values, string(r.Value))
		return nil
	})
	return values, err
}

func TestAReaderThatSoonGivesUpOnABrokerStillWaitsForAnOpenTransaction(t *testing.T) {
	for name, test := range map[string]struct {
		end  kgo.TransactionEndTry
		want []string
	}{"aborted": {kgo.TryAbort, []string{"later"}}, "committed": {kgo.TryCommit, []string{"open", "later"}}} {
		t.Run(name, func(t *testing.T) {
			c := testrun.NewCluster(t)
			c.CreateTopic(topic, 1, nil)
			producer := leaveOpen(c)
			c.Produce(topic, "", "later")
			ended := make(chan error, 1)
			c.On(kmsg.Fetch, func(n int64, request kmsg.Request) (kmsg.Response, error) {
				fetch, _ := request.(*kmsg.FetchRequest)
				fetch.MaxWaitMillis = 0
				if n == 3 {
					go func() { ended <- producer.EndTransaction(t.Context(), test.end) }()
				}
				return nil, nil
			})
			values, err := readImpatiently(c, "1m")
			require.NoError(t, err)
			require.NoError(t, <-ended)
			assert.Equal(t, test.want, values)
		})
	}
}

func TestATransactionThatNeverEndsIsNamedWithItsRemedy(t *testing.T) {
	c := testrun.NewCluster(t)
	c.CreateTopic(topic, 1, nil)
	leaveOpen(c)
	c.On(kmsg.Fetch, func(_ int64, request kmsg.Request) (kmsg.Response, error) {
		fetch, _ := request.(*kmsg.FetchRequest)
		fetch.MaxWaitMillis = 0
		return nil, nil
	})
	_, err := readImpatiently(c, "1s")
	require.ErrorContains(t, err, "reading topic rows: a producer has a transaction open there")
	assert.ErrorContains(t, err, "kafka-transactions.sh")
}

func TestAnotherClientsBatchesAreReadInEveryCodec(t *testing.T) {
	c := testrun.NewCluster(t)
	c.CreateTopic(topic, 1, nil)
	var want []string
	for _, codec := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		producer, err := kgo.NewClient(kgo.SeedBrokers(c.ListenAddrs()...), kgo.ProducerBatchCompression(codec), kgo.DefaultProduceTopic(topic))
		require.NoError(t, err)
		var records []*kgo.Record
		for _, size := range []int{0, 1, 1000, 128<<10 - 8, 128 << 10, 300_000, 5} { // around the reader's window
			want = append(want, strings.Repeat(testrun.Noise(50), size/50+1)[:size])
			records = append(records, &kgo.Record{Value: []byte(want[len(want)-1]), Headers: []kgo.RecordHeader{{Key: "h"}}})
		}
		require.NoError(t, producer.ProduceSync(t.Context(), records...).FirstErr())
		producer.Close()
	}
	got, err := readImpatiently(c, "10s")
	require.NoError(t, err)
	assert.True(t, slices.Equal(want, got), "%d of %d records", len(got), len(want))
}
