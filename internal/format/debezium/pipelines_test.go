package debezium_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

func TestEachConnectorsRecordsAreThoseThatItWrote(t *testing.T) {
	for _, name := range testrun.Pipelines(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := testrun.ReadPipeline(t, name)
			connector, _ := p.Serve(t, p.Schemas)
			if p.Worker != "" { // which reads an option of ReplaceField, or doesn't
				worker := testserver.StartConnect(t, "shop", p.Version, binlogtest.Read(t, connector), nil)
				worker.Version, connector = p.Worker, worker.URL
			}
			p.Same(t, lessKnownDifferences(name, p), testrun.Records(t, testrun.PipelineSettings(t, p, connector)))
		})
	}
}

// lessKnownDifferences returns what the connector wrote, but for the mistakes of its that docs/connectors.md says we don't make.
func lessKnownDifferences(name string, p *testrun.Pipeline) []conformance.Record {
	records := slices.Clone(p.Expected)
	if name == "shop-2.7/plain" { // it sent the frames of its last transaction again, and counted no rows in that
		records = slices.DeleteFunc(records, func(r conformance.Record) bool { return strings.HasSuffix(r.Key, `:14"}}`) })
	}
	for i, r := range records {
		if strings.Contains(r.Value, "collated") && p.Version < "3.7" { // it passes over a COLLATE that stands alone
			records[i].Value = strings.NewReplacer(`"latin1"`, `"utf8mb4"`, "\x0clatin1", "\x0eutf8mb4").Replace(r.Value)
		}
		if strings.Contains(r.Value, "DROP PRIMARY KEY") && strings.Contains(r.Value, "loose") && p.Version < "2.5" { // MODIFY takes it away
			records[i].Value = strings.Replace(r.Value, `"autoIncremented":true,"generated":true`, `"autoIncremented":false,"generated":false`, 1)
		}
		if strings.Contains(r.Value, "DROP TABLE `change`.`copy`") && strings.HasSuffix(name, "/captured") && p.Version < "2.4" {
			// It has lost a table that was renamed into its list.
			records[i].Value = strings.Replace(r.Value, `"tableChanges":[]`, `"tableChanges":[{"type":"DROP","id":"\"change\".\"copy\"",`+
				`"table":{"defaultCharsetName":null,"primaryKeyColumnNames":[],"columns":[],"comment":null}}]`, 1)
		}
	}
	return records
}

// withTransform returns the records of a recorded connector that is given one more.
func withTransform(t *testing.T, p *testrun.Pipeline, class string, more map[string]string) []conformance.Record {
	t.Helper()
	maps.Copy(p.Config, more)
	p.Config["transforms"] += ",last"
	p.Config["transforms.last.type"] = "org.apache.kafka.connect.transforms." + class
	connector, _ := p.Serve(t, p.Schemas)
	return testrun.Records(t, testrun.PipelineSettings(t, p, connector))
}

// The recorded outbox has a column that its connector publishes as it is, or as a tombstone for NULL.
func TestAValueThatIsSometimesNullIsATombstoneOnlyThen(t *testing.T) {
	p := testrun.ReadPipeline(t, "3.7/bytes")
	var want, got []string
	for _, r := range p.Expected {
		if r.Value != "" {
			want = append(want, r.Value)
		}
	}
	require.Less(t, len(want), len(p.Expected))
	maps.DeleteFunc(p.Config, func(name, _ string) bool { return strings.HasPrefix(name, "transforms") })
	for _, r := range withTransform(t, p, "Filter", map[string]string{
		"transforms": "row,raw", "transforms.row.type": "io.debezium.transforms.ExtractNewRecordState", "skipped.operations": "u,d",
		"transforms.raw.type": "org.apache.kafka.connect.transforms.ExtractField$Value", "transforms.raw.field": "raw",
		"transforms.last.predicate": "null", "predicates": "null", "predicates.null.type": "org.apache.kafka.connect.transforms.predicates.RecordIsTombstone",
	}) {
		got = append(got, r.Value)
	}
	require.NotEmpty(t, want)
	require.ElementsMatch(t, want, got)
}

func TestAnOutboxIsRoutedByTheTimeOfWriting(t *testing.T) {
	p, year := testrun.ReadPipeline(t, "3.7/outbox"), time.Now().UTC().Format("2006")
	got := withTransform(t, p, "TimestampRouter", map[string]string{"transforms.last.timestamp.format": "yyyy"})
	for i := range p.Expected {
		p.Expected[i].Topic += "-" + year
	}
	p.Same(t, p.Expected, got)
}
