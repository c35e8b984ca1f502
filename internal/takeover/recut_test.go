package takeover_test

import (
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

// recut returns Percona Binlog Server's folder for some logs, under the server's own names, so that positions mislead.
func recut(t *testing.T, folder string) binlogtest.Files {
	t.Helper()
	files := binlogtest.Recut(binlogtest.Cut{Series: "mysql-bin", ServerID: 42, Counts: []int{1, 2, 3}, IsOfBinlogServer: true}, testrun.LogsOf(t, folder)...)
	files["metadata.json"] = []byte("{}")
	return files
}

var place = regexp.MustCompile(`"(__|__source_)?(file|pos|position)":"?[\w.-]+"?`)

func placeless(records []conformance.Record) []conformance.Record {
	for i := range records {
		records[i].Value = place.ReplaceAllString(records[i].Value, `"$1$2":0`)
	}
	return records
}

func TestAConnectorsPlaceIsFoundByGTIDInALogThatWasCutAnew(t *testing.T) {
	for _, name := range []string{"shop-3.7/plain", "shop-3.7/flat", "shop-3.7/rewrite", "shop-2.5/plain", "shop-1.9/plain"} {
		t.Run(name, func(t *testing.T) {
			o := testrun.NewOutage(t, name)
			plan := func(folder string) (*exporter.Repair, error) {
				options := o.Options()
				options.Config.Source.Paths = []string{folder}
				return exporter.PlanRepair(t.Context(), options)
			}
			usual, err := plan(o.Binlogs)
			require.NoError(t, err)
			defer usual.Close()
			files := recut(t, o.Binlogs)
			r, err := plan(files.Write(t))
			require.NoError(t, err)
			defer r.Close()
			assert.Len(t, r.Plan.DDL, len(usual.Plan.DDL))

			s := testrun.PipelineSettings(t, o.Pipeline, o.File)
			s.Source.Paths = []string{files.Write(t)}
			back := o.Cluster.RunWith(s).HandBack
			o.Same(t, placeless(slices.Concat(o.Before, o.Expected)), placeless(o.Written()))
			assert.Len(t, back.History, len(usual.Plan.DDL))
			assert.Regexp(t, `"gtids":"[-\w]+:1-\d+"`, string(back.Offsets))
		})
	}
}

func TestWhatWasSentIsFoundByGTIDInALogThatWasCutAnew(t *testing.T) {
	const name conformance.DebeziumCase = "modes-text"
	c, count := testrun.NewCluster(t), 0
	var stop int64
	testserver.Produce(t, c.ListenAddrs(), testrun.SentBy(t, name, func(_ *conformance.Record, s *format.Source) bool {
		if count++; count == 5 {
			stop = s.Pos
		}
		return stop == 0 || s.Pos == stop && s.File == "mysql-bin.000002"
	}))
	s := testrun.CaseSettings(t, name, "source.schema_at", "start")
	s.Source.Paths = []string{recut(t, name.Path("binlogs")).Write(t)}
	c.RunWith(s)
	conformance.SameRecords(t, placeless(name.Expected(t)), placeless(c.Under(s.Kafka.Topic+".")))
}

func TestAnArchiveThatMissesTheConnectorsGTIDsIsRefused(t *testing.T) {
	p := testrun.ReadPipeline(t, "shop-3.7/plain")
	file, _ := p.Serve(t, nil)
	_, transactions := binlogtest.Transactions(testrun.LogsOf(t, p.Binlogs)[0])
	cut := binlogtest.Cut{Series: "binlog", ServerID: 42, Counts: []int{1, len(transactions) - 2}, IsOfBinlogServer: true}
	files := binlogtest.Recut(cut, testrun.LogsOf(t, p.Binlogs)...)
	for name, want := range map[string]string{"binlog.000001": "the archive ends here", "binlog.000003": "before the archive begins"} {
		s := testrun.PipelineSettings(t, p, file)
		s.Source.Paths = []string{binlogtest.Files{name: files[name], "metadata.json": nil}.Write(t)}
		testrun.RequireKind(t, exporter.Input, testrun.DumpWith(t, s).Err, want)
	}
}
