package testrun

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/registry"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

// OffsetFile writes an offset as Kafka Connect's endpoint returns it.
func OffsetFile(t testing.TB, prefix, fields string) string {
	t.Helper()
	text := fmt.Appendf(nil, `{"offsets":[{"partition":{"server":%q},"offset":{%s}}]}`, prefix, fields)
	return filepath.Join(binlogtest.Files{"offset.json": text}.Write(t), "offset.json")
}

// SourceOf takes an envelope, with or without its schema.
func SourceOf(t testing.TB, value string) (source format.Source) {
	t.Helper()
	f, err := debezium.New(debezium.Options{})
	require.NoError(t, err)
	var fields [][]byte
	for _, field := range gjson.GetMany(cmp.Or(gjson.Get(value, "payload").Raw, value), f.Traits().SourceFields...) {
		fields = append(fields, conformance.BytesOf(field.Raw))
	}
	f.Traits().SourceOf(fields, &source)
	return source
}

// SentBy returns the records of a case that a condition accepts. A tombstone goes with its delete.
func SentBy(t testing.TB, name conformance.DebeziumCase, sent func(*conformance.Record, *format.Source) bool) (some []conformance.Record) {
	t.Helper()
	var source format.Source
	for _, record := range name.Expected(t) {
		if record.Value != "" {
			source = SourceOf(t, record.Value)
		}
		if sent(&record, &source) {
			some = append(some, record)
		}
	}
	return some
}

// PipelineSettings are those for a recorded connector, whose file is given.
func PipelineSettings(t testing.TB, p *Pipeline, connector string, keysAndValues ...string) config.Config {
	t.Helper()
	return Settings(t, p.Binlogs, append([]string{
		"connector.config", connector, "output.debezium.version", p.Version, "source.schema", p.History, "source.start.debezium_offset", p.Offset,
		"kafka.create.partitions", strconv.Itoa(p.Partitions), "kafka.create.enabled", "true",
	}, keysAndValues...)...)
}

// An Outage is a recorded connector that has lost its place, with all that it had written.
type Outage struct {
	*Pipeline
	Cluster  *Cluster
	Connect  *testserver.Connect
	Registry *registry.Memory
	// File has the connector's settings.
	File, Prefix, HistoryTopic string
}

// NewOutage takes the name of a pipeline that was stopped.
func NewOutage(t *testing.T, name string) *Outage {
	t.Helper()
	o := &Outage{Cluster: NewCluster(t), Pipeline: ReadPipeline(t, name)}
	o.Prefix = o.Config["topic.prefix"] + o.Config["database.server.name"]
	o.HistoryTopic = o.Config["schema.history.internal.kafka.topic"] + o.Config["database.history.kafka.topic"]
	o.File, o.Registry = o.Serve(t, o.Schemas)
	o.Connect = testserver.StartConnect(t, "shop", o.Version, binlogtest.Read(t, o.File), binlogtest.Read(t, o.Offset))
	o.Connect.Version = o.Worker
	o.Cluster.CreateTopic(o.HistoryTopic, 1, nil)
	for values := json.NewDecoder(bytes.NewReader(binlogtest.Read(t, strings.TrimSuffix(o.History, ".gz")))); values.More(); {
		var value json.RawMessage
		require.NoError(t, values.Decode(&value))
		o.Cluster.Produce(o.HistoryTopic, "", string(value))
	}
	o.Send(o.Before)
	return o
}

// RestartFromNow leaves the connector running, past the archive's end.
func (o *Outage) RestartFromNow() {
	o.Connect.Lock()
	defer o.Connect.Unlock()
	o.Connect.State = "RUNNING"
	o.Connect.Offsets = fmt.Appendf(nil, `{"offsets":[{"partition":{"server":%q},"offset":{"file":"mysql-bin.000009","pos":4}}]}`, o.Prefix)
}

// Send writes records as the connector would.
func (o *Outage) Send(records []conformance.Record) {
	testserver.Produce(o.Cluster.T, o.Cluster.ListenAddrs(), records)
}

// SendAt writes records as the connector would have at some time.
func (o *Outage) SendAt(at time.Time, records []conformance.Record) {
	testserver.Produce(o.Cluster.T, o.Cluster.ListenAddrs(), records, kgo.WithHooks(stamp(at)))
}

type stamp time.Time

func (s stamp) OnProduceRecordBuffered(r *kgo.Record) { r.Timestamp = time.Time(s) }

// Missed returns the records that one partition is due.
func (o *Outage) Missed(topic string, partition int32) []conformance.Record {
	return slices.DeleteFunc(slices.Clone(o.Expected), func(r conformance.Record) bool { return r.Topic != topic || r.Partition != partition })
}

// Options are those of a repair.
func (o *Outage) Options(keysAndValues ...string) exporter.Options {
	s := Settings(o.Cluster.T, o.Binlogs, append([]string{
		"connector.config", o.Connect.URL, "kafka.create.partitions", "6", "kafka.create.enabled", "true",
	}, keysAndValues...)...)
	s.Kafka.Brokers = o.Cluster.ListenAddrs()
	return exporter.Options{Config: s, Logger: o.Cluster.Log.Logger()}
}

// Written returns the records of all topics but the connector's own.
func (o *Outage) Written() []conformance.Record {
	return slices.DeleteFunc(o.Cluster.Under(""), func(r conformance.Record) bool {
		return r.Topic == o.HistoryTopic || r.Topic == CheckpointTopic || r.Topic == "connect-offsets"
	})
}
