package format_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

const (
	first        = "mysql-bin.000001"
	transactions = "named-transactions-80"
)

// greedyParts cuts a whole message by the rule alone, as the reference.
func greedyParts(t *testing.T, whole []byte, size int) (lines []byte) {
	t.Helper()
	var message struct{ Changes []json.RawMessage }
	require.NoError(t, json.Unmarshal(whole, &message))
	head, _, _ := bytes.Cut(whole, []byte(`"part":`))
	for part, left := 0, message.Changes; len(left) > 0; part++ {
		opening := func(n int) string {
			return fmt.Sprintf(`%s"part":%d,"last":%t,"changes":[`, head, part, n == len(left))
		}
		n, body := 1, bytes.Clone(left[0])
		for ; n < len(left) && len(opening(n+1))+len(body)+1+len(left[n])+2 <= size; n++ {
			body = append(append(body, ','), left[n]...)
		}
		lines, left = fmt.Appendf(lines, "%s%s]}\n", opening(n), body), left[n:]
	}
	return lines
}

func TestPartsAreCutTheSameHoweverTheWorkIsShared(t *testing.T) {
	for _, checksums := range []bool{true, false} {
		random := rand.New(rand.NewPCG(1, 2))
		log, rows := binlogtest.New(binlogtest.Format{NoChecksums: !checksums}), 0
		// In one chunk; in one unit and several chunks; in several units; spilled; one huge row.
		for _, shape := range [][2]int{{3, 10}, {30_000, 0}, {9, 90}, {4000, 200}, {1, 2 << 20}, {7000, random.IntN(300)}, {2, 1}} {
			log.Transaction(rows, shape[0], strings.Repeat("é\n", shape[1]/3))
			rows += shape[0]
		}
		folder := testrun.FolderOf(t, log)
		whole := testrun.Dump(t, folder, "output.part_size", "1GiB")
		require.Equal(t, testrun.Sequence(rows), testrun.IDs(t, whole.Lines))
		exact := bytes.IndexByte(whole.Lines, '\n')
		for _, size := range []int{exact, exact - 1, 5000 + random.IntN(5000), 900 << 10} {
			var want []byte
			for line := range bytes.Lines(whole.Lines) {
				want = append(want, greedyParts(t, line, size)...)
			}
			got := testrun.Dump(t, folder, "output.part_size", strconv.Itoa(size), "memory.budget", "1MiB")
			require.True(t, bytes.Equal(want, got.Lines), "part size %d", size)
			assert.Equal(t, int64(bytes.Count(want, []byte("\n"))), got.Records)
			assert.Equal(t, map[string]exporter.TableCounts{"d.t": {Inserts: int64(rows)}}, got.Tables)
		}
	}
}

func TestHugeRowsOfOneTransactionAreAPartEach(t *testing.T) {
	log := binlogtest.New(binlogtest.Format{}).Begin().TableMap("d", "t")
	for id, size := range []int{5 << 20, 5<<20 + 1, 10, 5 << 20} { // the cutter keeps a buffer, outgrows it, and gives it up
		log.Rows(id, 1, strings.Repeat(string(rune('a'+id)), size))
	}
	folder := testrun.FolderOf(t, log.Commit())
	want := greedyParts(t, testrun.Dump(t, folder, "output.part_size", "1GiB").Lines, 1000)
	got := testrun.Dump(t, folder, "output.part_size", "1000")
	require.True(t, bytes.Equal(want, got.Lines))
	assert.Equal(t, int64(4), got.Records)
}

func TestNoPartGoesOutOfALargeTransactionWhoseLastRowIsDamaged(t *testing.T) {
	for name, text := range map[string]string{"in one unit": "", "in several": strings.Repeat("x", 100)} {
		log := binlogtest.New(binlogtest.Format{NoChecksums: true}).Transaction(0, 1, "")
		log.Begin().TableMap("d", "t").Rows(1, 30_000, text)
		at := log.Len()
		log.Rows(0, 1, "private")
		log.Bytes[len(log.Bytes)-len("private")-4]++ // its length
		o := testrun.TryDump(t, testrun.FolderOf(t, log.Commit()))
		testrun.RequireKind(t, exporter.Input, o.Err, fmt.Sprintf("%s:%d", first, at))
		assert.NotContains(t, o.Err.Error(), "private")
		assert.Equal(t, []int{0}, testrun.IDs(t, o.Lines), name)
	}
}
