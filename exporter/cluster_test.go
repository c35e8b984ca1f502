package exporter_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
	"github.com/binlog2kafka/binlog2kafka/metrics"
)

const topic, checkpointTopic = "rows", "binlog2kafka-checkpoints"

// A cluster is a fake Kafka. It shows that the logic holds; the end-to-end tests prove it on a real one.
type cluster struct {
	*kfake.Cluster
	t        *testing.T
	admin    *kadm.Client
	producer *kgo.Client
	metrics  *metrics.Metrics
	log      logBuffer
}

func newCluster(t *testing.T, options ...kfake.Opt) *cluster {
	t.Helper()
	t.Parallel()
	fake, err := kfake.NewCluster(options...)
	require.NoError(t, err)
	t.Cleanup(fake.Close)
	return &cluster{Cluster: fake, t: t, admin: testserver.Admin(t, fake.ListenAddrs()), metrics: metrics.New("test", time.Now)}
}

func (c *cluster) settings(path string, keysAndValues ...string) config.Config {
	s := settings(c.t, path, append([]string{"kafka.topic", topic}, keysAndValues...)...)
	s.Kafka.Brokers = c.ListenAddrs()
	return s
}

func (c *cluster) options(path string, keysAndValues ...string) exporter.Options {
	return exporter.Options{Config: c.settings(path, keysAndValues...), Metrics: c.metrics, Logger: c.log.logger()}
}

func (c *cluster) tryRun(ctx context.Context, path string, keysAndValues ...string) (exporter.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	return exporter.Run(ctx, c.options(path, keysAndValues...))
}

func (c *cluster) run(path string, keysAndValues ...string) exporter.Result {
	c.t.Helper()
	result, err := c.tryRun(c.t.Context(), path, keysAndValues...)
	require.NoError(c.t, err, c.log.String())
	return result
}

func (c *cluster) requireFailure(kind exporter.Kind, mention, path string, keysAndValues ...string) {
	c.t.Helper()
	_, err := c.tryRun(c.t.Context(), path, keysAndValues...)
	requireKind(c.t, kind, err, mention)
}

func (c *cluster) records() []*kgo.Record { return testserver.Committed(c.t, c.ListenAddrs(), topic) }

func (c *cluster) lines() []byte { return testserver.Lines(c.records()) }

func (c *cluster) checkpoint() exporter.Checkpoint {
	c.t.Helper()
	checkpoint, err := exporter.ReadCheckpoint(c.t.Context(), c.options(""))
	require.NoError(c.t, err)
	return checkpoint
}

func (c *cluster) createTopic(name string, partitions int32, configs map[string]string) {
	c.t.Helper()
	pointers := map[string]*string{}
	for key, value := range configs {
		pointers[key] = &value
	}
	_, err := c.admin.CreateTopic(c.t.Context(), partitions, 1, pointers, name)
	require.NoError(c.t, err)
}

// on calls react with each request of a kind, counted from 1. A response or an error takes the place of the broker's; an error cuts the connection.
func (c *cluster) on(key kmsg.Key, react func(n int64, request kmsg.Request) (kmsg.Response, error)) {
	var count atomic.Int64
	c.ControlKey(key.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		c.KeepControl()
		response, err := react(count.Add(1), request)
		return response, err, response != nil || err != nil
	})
}

// produceError answers every partition of a produce request with a code.
func produceError(request kmsg.Request, code int16) *kmsg.ProduceResponse {
	response := &kmsg.ProduceResponse{Version: request.GetVersion()}
	if produce, ok := request.(*kmsg.ProduceRequest); ok {
		for _, asked := range produce.Topics {
			answered := kmsg.ProduceResponseTopic{Topic: asked.Topic}
			for _, partition := range asked.Partitions {
				answered.Partitions = append(answered.Partitions, kmsg.ProduceResponseTopicPartition{Partition: partition.Partition, ErrorCode: code})
			}
			response.Topics = append(response.Topics, answered)
		}
	}
	return response
}

func (c *cluster) metric(name string) (sum float64) {
	families, err := c.metrics.Registry().Gather()
	require.NoError(c.t, err)
	for _, family := range families {
		if family.GetName() == "binlog2kafka_"+name {
			for _, series := range family.GetMetric() {
				sum += series.GetCounter().GetValue() + series.GetGauge().GetValue()
			}
			return sum
		}
	}
	require.Fail(c.t, "no such metric", name)
	return 0
}

// produce writes a record as another client would, outside any transaction.
func (c *cluster) produce(to, key, value string) {
	c.t.Helper()
	if c.producer == nil {
		var err error
		c.producer, err = kgo.NewClient(kgo.SeedBrokers(c.ListenAddrs()...), kgo.ProducerLinger(0))
		require.NoError(c.t, err)
		c.t.Cleanup(c.producer.Close)
	}
	require.NoError(c.t, c.producer.ProduceSync(c.t.Context(), &kgo.Record{Topic: to, Key: []byte(key), Value: []byte(value)}).FirstErr())
}
