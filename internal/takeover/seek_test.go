package takeover_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

func TestOffsetsThatAreNotOfThisLog(t *testing.T) {
	const name conformance.DebeziumCase = "resume-inside"
	const gtids = `,"gtids":"197a1f68-0039-11f2-999f-02fc00000001:`
	for fields, want := range map[string]struct {
		kind    exporter.Kind
		mention string
	}{
		`"file":"mysql-bin.000003","pos":586`:                            {exporter.Settings, "not where a transaction"},
		`"file":"mysql-bin.000003","pos":4,"event":2`:                    {exporter.Settings, "not where a transaction"},
		`"file":"mysql-bin.000003","pos":585,"event":99`:                 {exporter.Settings, "more events"},
		`"file":"mysql-bin.000003","pos":585,"event":6` + gtids + `1-7"`: {exporter.Settings, `"gtids"`},
		`"file":"mysql-bin.000003","pos":585,"event":6` + gtids + `1-4"`: {exporter.Settings, `"gtids"`},
		`"file":"other-bin.000003","pos":585`:                            {exporter.Settings, "other-bin.000003"},
		`"file":"mysql-bin.000001","pos":585`:                            {exporter.Input, "the archive begins here"},
		`"file":"mysql-bin.000001","pos":585` + gtids + `1"`:             {exporter.Input, "the archive begins here"},
		`"file":"mysql-bin.000009","pos":585`:                            {exporter.Input, "the archive ends here"},
		`"file":"mysql-bin.000003","pos":585,"snapshot":"INITIAL"`:       {exporter.Settings, "inside its snapshot"},
		`"lsn":24023128`: {exporter.Settings, "not that of Debezium's MySQL connector"},
		`"file":"mysql-bin.000003","pos":585,"event":6,"gtids":"no-gtid"`: {exporter.Settings, "can't be read"},
	} {
		found, o := testrun.TryRecords(t, testrun.CaseSettings(t, name, "source.start.debezium_offset", testrun.OffsetFile(t, string(name), fields)))
		testrun.RequireKind(t, want.kind, o.Err, want.mention)
		assert.Empty(t, found)
	}
	_, o := testrun.TryRecords(t, testrun.CaseSettings(t, name, "kafka.topic", "other"))
	testrun.RequireKind(t, exporter.Settings, o.Err, `topic.prefix "resume-inside"`)

	// GTIDs prove that nothing lies between an earlier file and the archive.
	whole := testrun.Records(t, testrun.CaseSettings(t, name, "source.start.debezium_offset", testrun.OffsetFile(t, string(name), `"file":"mysql-bin.000001","pos":585`+gtids+`1-3"`)))
	conformance.SameRecords(t, testrun.Records(t, testrun.CaseSettings(t, name, "source.start.debezium_offset", "")), whole)
}

func TestAnOffsetInsideMariaDBsTransactionGoesByTheTopics(t *testing.T) {
	const name conformance.DebeziumCase = "keys-mariadb"
	c, first := testrun.NewCluster(t), conformance.Transactions(t, testrun.Dump(t, name.Path("binlogs")).Lines)[0]
	testserver.Produce(t, c.ListenAddrs(), testrun.SentBy(t, name, func(_ *conformance.Record, s *format.Source) bool {
		return s.Table != "" && s.Pos < first.EndOffset && s.Row < 3
	}))
	offset := testrun.OffsetFile(t, string(name), fmt.Sprintf(`"file":%q,"pos":%d,"event":3,"row":2`, first.File, first.Offset))
	assert.Equal(t, int64(3), c.RunWith(testrun.CaseSettings(t, name, "source.start.debezium_offset", offset)).PresentRecords)
	conformance.SameRecords(t, name.Expected(t), c.Under(string(name)+"."))
}
