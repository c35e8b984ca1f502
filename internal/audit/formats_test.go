package audit_test

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/audit"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

// toolSettings are those of the recordings of real Maxwell and Canal.
var toolSettings = map[string][]string{
	"maxwell":        {"output.format", "maxwell"},
	"maxwell-by-key": {"output.format", "maxwell", "output.maxwell.partition_by", "primary_key"},
	"canal":          {"output.format", "canal"},
	"canal-by-key":   {"output.format", "canal", "output.canal.partition_hash", `.*\..*:$pk$`},
}

func TestWhatRealMaxwellAndCanalWrote(t *testing.T) {
	for name, own := range toolSettings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			text := binlogtest.Read(t, binlogtest.Path("tools", name+".jsonl"))
			auditOf := func(text []byte) *audit.Report {
				c := testrun.NewSerialCluster(t)
				c.CreateTopic(name, map[bool]int32{true: 1, false: 3}[name == "canal"], nil)
				testserver.Produce(t, c.ListenAddrs(), conformance.Records(t, text))
				return audited(c, c.Settings(binlogtest.Path("tools", "binlogs"), append(own, "kafka.topic", name, "filter.include", "shop.*")...))
			}
			whole := auditOf(text)
			requireClean(t, whole, "all of it")
			assert.GreaterOrEqual(t, whole.Present, int64(70), "the scenario's rows, and Canal's DDL")

			// The last change of one row is lost.
			lost := regexp.MustCompile(`(?m)^.*\\"/bye\\".*\n`).ReplaceAll(text, nil)
			assert.Positive(t, auditOf(lost).Missing)
			for _, change := range [][2]string{{"saucer", "sauces"}, {"2.50", "2.05"}, {"17:04:05", "17:04:06"}, {"-838:59:59", "-838:59:58"}} {
				if changed := bytes.ReplaceAll(text, []byte(change[0]), []byte(change[1])); !bytes.Equal(changed, text) {
					assert.Positive(t, auditOf(changed).Findings, change)
				}
			}
		})
	}
}

func TestALostRecordIsFoundInEveryFormat(t *testing.T) {
	log := testrun.NewLog().Transaction(1, 1, "first")
	at := log.Len()
	folder := testrun.FolderOf(t, log.Transaction(2, 1, "lost").Transaction(3, 1, "last"))
	for _, name := range config.Choices("output.format") {
		t.Run(name, func(t *testing.T) {
			c := testrun.NewCluster(t)
			settings := c.Settings(folder, "output.format", name, "kafka.create.enabled", "true")
			c.RunWith(settings)
			whole := audited(c, settings)
			requireClean(t, whole, "as it was written")
			assert.EqualValues(t, 3, whole.Present)

			holed := testrun.NewSerialCluster(t)
			records := slices.DeleteFunc(c.Under(testrun.Topic), func(r conformance.Record) bool { return strings.Contains(r.Value, `"lost"`) })
			holed.CreateTopic(records[0].Topic, 1, nil)
			testserver.Produce(t, holed.ListenAddrs(), records)
			report := audited(holed, settings)
			assert.Equal(t, []int64{2, 1, 1}, []int64{report.Present, report.Missing, report.Findings})
			require.Len(t, report.Holes, 1)
			assert.Equal(t, at, report.Holes[0].First.Offset)
		})
	}
}
