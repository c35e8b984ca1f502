package format_test

import (
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

var writeGolden = flag.Bool("write-golden", false, "write testdata/golden")

// unsteady matches the time of publishing, and the run's id.
var unsteady = regexp.MustCompile(`(\\"op\\":\\".\\",)\\"ts_ms\\":\d+,\\"ts_us\\":\d+,\\"ts_ns\\":\d+|\\"ts\\":\d{13}|runId":"[^"]*"`)

// Other tests hold these cases' values against their servers. This one keeps the published bytes from changing unnoticed.
func TestPublishedBytesStayAsTheyAre(t *testing.T) {
	for name, source := range map[string]string{
		"transaction-types": "named-types-96", "transaction-statements": "named-statements-80", "transaction-xa": transactions,
		"debezium-xa": transactions, "maxwell-xa": transactions, "canal-xa": transactions,
	} {
		t.Run(name, func(t *testing.T) {
			format, _, _ := strings.Cut(name, "-")
			_, o := testrun.TryRecords(t, testrun.Settings(t, binlogtest.Folder(source), "output.format", format, "kafka.topic", "golden", "output.debezium.schemas", "false"))
			require.NoError(t, o.Err)
			got, path := unsteady.ReplaceAll(o.Lines, []byte("${1}VARIES")), binlogtest.Path("golden", name+".jsonl")
			if *writeGolden {
				require.NoError(t, os.WriteFile(path+".gz", binlogtest.Gzip(t, got), 0o644))
			}
			require.Equal(t, string(binlogtest.Read(t, path)), string(got))
		})
	}
}
