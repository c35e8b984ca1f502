package debezium_test

import (
	"slices"
	"strings"
	"testing"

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
