package testrun

import (
	"fmt"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
)

// OffsetFile writes an offset as Kafka Connect's endpoint returns it.
func OffsetFile(t testing.TB, prefix, fields string) string {
	t.Helper()
	text := fmt.Appendf(nil, `{"offsets":[{"partition":{"server":%q},"offset":{%s}}]}`, prefix, fields)
	return filepath.Join(binlogtest.Files{"offset.json": text}.Write(t), "offset.json")
}

// SentBy returns the records of a case that a condition accepts. A tombstone goes with its delete.
func SentBy(t testing.TB, name conformance.DebeziumCase, sent func(*conformance.Record, *debezium.Source) bool) (some []conformance.Record) {
	t.Helper()
	var source debezium.Source
	for _, record := range name.Expected(t) {
		if record.Value != "" {
			var err error
			source, err = debezium.ReadSource([]byte(record.Value))
			require.NoError(t, err)
		}
		if sent(&record, &source) {
			some = append(some, record)
		}
	}
	return some
}

// PipelineSettings are those for a recorded connector, whose file is given.
func PipelineSettings(t testing.TB, p *conformance.Pipeline, connector string, keysAndValues ...string) config.Config {
	t.Helper()
	return Settings(t, p.Binlogs, append([]string{
		"connector.config", connector, "output.debezium.version", p.Version, "source.schema", p.History, "source.start.debezium_offset", p.Offset,
		"kafka.create.partitions", strconv.Itoa(p.Partitions), "kafka.create.enabled", "true",
	}, keysAndValues...)...)
}
