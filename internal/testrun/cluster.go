package testrun

import (
	"cmp"
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
	"github.com/binlog2kafka/binlog2kafka/metrics"
)

// The topics of a cluster's pipeline.
const (
	Topic           = "rows"
	CheckpointTopic = "binlog2kafka-checkpoints"
)

// A Cluster is a fake Kafka. It shows that the logic holds; the end-to-end tests prove it on a real one.
type Cluster struct {
	*kfake.Cluster
	T        *testing.T
	Admin    *kadm.Client
	producer *kgo.Client
	Metrics  *metrics.Metrics
	Log      LogBuffer
}

// NewCluster starts one, and makes the test parallel.
func NewCluster(t *testing.T, options ...kfake.Opt) *Cluster {
	t.Helper()
	t.Parallel()
	return NewSerialCluster(t, options...)
}

// NewSerialCluster is for a test that shares a server with others, or changes the environment.
func NewSerialCluster(t *testing.T, options ...kfake.Opt) *Cluster {
	t.Helper()
	fake, err := kfake.NewCluster(options...)
	require.NoError(t, err)
	t.Cleanup(fake.Close)
	return &Cluster{Cluster: fake, T: t, Admin: testserver.Admin(t, fake.ListenAddrs()), Metrics: metrics.New("test", time.Now)}
}

// Settings are for this cluster and its topic.
func (c *Cluster) Settings(path string, keysAndValues ...string) config.Config {
	s := Settings(c.T, path, append([]string{"kafka.topic", Topic}, keysAndValues...)...)
	s.Kafka.Brokers = c.ListenAddrs()
	return s
}

// Options add the cluster's metrics and log.
func (c *Cluster) Options(path string, keysAndValues ...string) exporter.Options {
	return exporter.Options{Config: c.Settings(path, keysAndValues...), Metrics: c.Metrics, Logger: c.Log.Logger()}
}

// TryRun publishes a path.
func (c *Cluster) TryRun(ctx context.Context, path string, keysAndValues ...string) (exporter.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	return exporter.Run(ctx, c.Options(path, keysAndValues...))
}

// Run is TryRun for a run that must succeed.
func (c *Cluster) Run(path string, keysAndValues ...string) exporter.Result {
	c.T.Helper()
	return c.RunWith(c.Settings(path, keysAndValues...))
}

// TryWith publishes to this cluster by any settings.
func (c *Cluster) TryWith(settings config.Config) (exporter.Result, error) {
	ctx, cancel := context.WithTimeout(c.T.Context(), 2*time.Minute)
	defer cancel()
	settings.Kafka.Brokers = c.ListenAddrs()
	return exporter.Run(ctx, exporter.Options{Config: settings, Metrics: c.Metrics, Logger: c.Log.Logger()})
}

// RunWith is TryWith for a run that must succeed.
func (c *Cluster) RunWith(settings config.Config) exporter.Result {
	c.T.Helper()
	result, err := c.TryWith(settings)
	require.NoError(c.T, err, c.Log.String())
	return result
}

// Verify checks settings against this cluster.
func (c *Cluster) Verify(s config.Config) (*exporter.Verification, error) {
	s.Kafka.Brokers = c.ListenAddrs()
	return exporter.VerifyWithKafka(c.T.Context(), exporter.Options{Config: s, Logger: c.Log.Logger()})
}

// RequireFailure publishes a path, and checks the error.
func (c *Cluster) RequireFailure(kind exporter.Kind, mention, path string, keysAndValues ...string) {
	c.T.Helper()
	_, err := c.TryRun(c.T.Context(), path, keysAndValues...)
	RequireKind(c.T, kind, err, mention)
}

// Records returns the topic's committed ones.
func (c *Cluster) Records() []*kgo.Record { return testserver.Committed(c.T, c.ListenAddrs(), Topic) }

// Lines returns their values.
func (c *Cluster) Lines() []byte { return testserver.Lines(c.Records()) }

// Under returns the committed records of the topics with a prefix.
func (c *Cluster) Under(prefix string) []conformance.Record {
	return testserver.CommittedUnder(c.T, c.ListenAddrs(), prefix)
}

// Checkpoint returns the pipeline's.
func (c *Cluster) Checkpoint() exporter.Checkpoint {
	c.T.Helper()
	checkpoint, err := exporter.ReadCheckpoint(c.T.Context(), c.Options(""))
	require.NoError(c.T, err)
	return checkpoint
}

// CreateTopic creates one as another client would.
func (c *Cluster) CreateTopic(name string, partitions int32, configs map[string]string) {
	c.T.Helper()
	pointers := map[string]*string{}
	for key, value := range configs {
		pointers[key] = &value
	}
	_, err := c.Admin.CreateTopic(c.T.Context(), partitions, 1, pointers, name)
	require.NoError(c.T, err)
}

// Produce writes a record as another client would, outside any transaction.
func (c *Cluster) Produce(to, key, value string) {
	c.T.Helper()
	if c.producer == nil {
		var err error
		c.producer, err = kgo.NewClient(kgo.SeedBrokers(c.ListenAddrs()...), kgo.ProducerLinger(0))
		require.NoError(c.T, err)
		c.T.Cleanup(c.producer.Close)
	}
	require.NoError(c.T, c.producer.ProduceSync(c.T.Context(), &kgo.Record{Topic: to, Key: []byte(key), Value: []byte(value)}).FirstErr())
}

// Metric returns the sum of its series.
func (c *Cluster) Metric(name string) (sum float64) {
	families, err := c.Metrics.Registry().Gather()
	require.NoError(c.T, err)
	for _, family := range families {
		if family.GetName() == "binlog2kafka_"+name {
			for _, series := range family.GetMetric() {
				sum += series.GetCounter().GetValue() + series.GetGauge().GetValue()
			}
			return sum
		}
	}
	require.Fail(c.T, "no such metric", name)
	return 0
}

// DeleteRecords empties a partition, as retention does.
func (c *Cluster) DeleteRecords(topic string, partition int32) {
	deleted, err := c.Admin.DeleteRecords(c.T.Context(), kadm.Offsets{topic: {partition: {Topic: topic, Partition: partition, At: -1}}})
	require.NoError(c.T, cmp.Or(err, deleted.Error()))
}
