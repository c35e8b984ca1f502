package binlog_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

const (
	first           = "mysql-bin.000001"
	second          = "mysql-bin.000002"
	third           = "mysql-bin.000003"
	fourth          = "mysql-bin.000004"
	topic           = testrun.Topic
	checkpointTopic = testrun.CheckpointTopic
	transactions    = "named-transactions-80"
	evolution       = "tracked-evolution-80"
)

func TestStoppingAndStartingAtAnyTransactionSplitsTheOutput(t *testing.T) {
	for _, name := range []string{"named-gtids-84", "named-transactions-84-compressed", "named-transactions-mariadb"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			folder := binlogtest.Folder(name)
			whole := testrun.Dump(t, folder).Lines
			lines, messages := slices.Collect(bytes.Lines(whole)), conformance.Transactions(t, whole)
			requireSplit := func(at int, stopKey, startKey, value string) {
				require.Equal(t, string(bytes.Join(lines[:at], nil)), string(testrun.Dump(t, folder, stopKey, value).Lines), "%s %s", stopKey, value)
				require.Equal(t, string(bytes.Join(lines[at:], nil)), string(testrun.Dump(t, folder, startKey, value).Lines), "%s %s", startKey, value)
			}
			var gtids []string
			for _, g := range conformance.Load(t, name).Groups {
				at := slices.IndexFunc(messages, func(m conformance.Message) bool { return m.File > g.File || m.File == g.File && m.Offset >= g.Offset })
				requireSplit(at, "source.stop.position", "source.start.position", testrun.Position(&g))
				if len(gtids) > 0 {
					requireSplit(at, "source.stop.gtids", "source.start.after_gtids", strings.Join(gtids, ",\n"))
				}
				if g.GTID != nil {
					gtids = append(gtids, *g.GTID)
				}
				if moment := messages[at].CommitTime; strings.Contains(moment, ".") {
					requireSplit(at, "source.stop.time", "source.start.time", moment)
				}
			}
		})
	}
}

func TestATimeIsEchoedBackInUTC(t *testing.T) {
	moment := time.Now().AddDate(50, 0, 0).Format(time.DateOnly)
	o := testrun.TryDump(t, binlogtest.Folder(transactions), "source.start.time", moment+" 12:00+02:00")
	assert.Contains(t, o.Log, "utc="+moment+"T10:00:00Z")
}

func TestARangeOutsideTheArchiveIsNoSuccess(t *testing.T) {
	folder := binlogtest.Folder("named-gtids-84")
	end := testrun.Dump(t, folder)
	for _, start := range [][]string{
		{"source.start.time", "2162-01-01 00:00:00"}, {"source.start.position", "mysql-bin.000077:4"},
		{"source.start.after_gtids", end.GTIDs + ",11111111-1111-1111-1111-111111111111:1-5"},
	} {
		testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, folder, start...).Err, "ends before the start", "Correct the start")
		assert.Empty(t, testrun.Dump(t, folder, append(start, "source.allow_gaps", "true")...).Lines)
	}
	testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, folder, "source.stop.time", "2002-01-01 00:00:00").Err, "the archive begins later")
	for _, caughtUp := range [][]string{{"source.start.position", end.Position.String()}, {"source.start.after_gtids", end.GTIDs}} {
		assert.Empty(t, testrun.Dump(t, folder, caughtUp...).Lines)
	}
}

func TestAPositionInsideAnEventIsRefusedWithItsNeighbours(t *testing.T) {
	g := conformance.Load(t, transactions).Groups[5]
	for _, key := range []string{"source.start.position", "source.stop.position"} {
		o := testrun.TryDump(t, binlogtest.Folder(transactions), key, fmt.Sprintf("/var/lib/mysql/%s:%d", g.File, g.Offset+1))
		testrun.RequireKind(t, exporter.Settings, o.Err, fmt.Sprintf("%s:%d and %[1]s:%[3]d", g.File, g.Offset, g.EndOffset))
		assert.Empty(t, o.Lines)
		testrun.RequireKind(t, exporter.Settings, testrun.TryDump(t, binlogtest.Folder(transactions), key, first+":999999").Err, "past the end", second+":4")
		testrun.RequireKind(t, exporter.Settings, testrun.TryDump(t, binlogtest.Folder(transactions), key, "binlog.000001:4").Err, "its first is "+first)
	}
}

func TestAnArchiveThatDoesNotCoverWhatIsAskedIsAGap(t *testing.T) {
	const name = "named-transactions-mariadb"
	_, _, three, four := testrun.FourFiles(t, name)
	folder := binlogtest.Files{third: three, fourth: four}.Write(t)
	for _, c := range [][3]string{
		{"source.start.position", second + ":4", "the archive begins here"},
		{"source.start.time", "2020-01-01", "the archive begins at"},
		{"source.start.after_gtids", "0-1-3", "before the archive begins"},
		{"source.stop.position", "mysql-bin.000009:500", "before the stop"},
		{"source.stop.position", fourth + ":999999", "before the stop"},
		{"source.stop.gtids", "0-1-999", "without 0-1-999"},
	} {
		testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, folder, c[0], c[1]).Err, "gap", c[2])
		assert.Equal(t, string(testrun.Dump(t, folder).Lines), string(testrun.Dump(t, folder, c[0], c[1], "source.allow_gaps", "true").Lines))
	}
	testrun.RequireKind(t, exporter.Settings, testrun.TryDump(t, binlogtest.Folder(transactions), "source.start.after_gtids", "0-1-3").Err, "has no GTIDs")
}

func TestRunLooksAtEveryHeadBeforeItPublishes(t *testing.T) {
	c := testrun.NewCluster(t)
	one, two, _, four := testrun.FourFiles(t, transactions)
	folder := binlogtest.Files{first: one, second: two, fourth: four}.Write(t)
	c.RequireFailure(exporter.Input, third+" should follow", folder)
	c.RequireFailure(exporter.Input, "it is text", binlogtest.Files{first: one, second: []byte("404 Not Found")}.Write(t))
	assert.Empty(t, c.Records())
	assert.Positive(t, c.Run(folder, "source.stop.position", second+":4").Records)
	assert.Equal(t, int64(1), c.Run(folder, "source.allow_gaps", "true").Skipped["gap"])
	assert.Zero(t, c.Run(folder).Records, "a gap behind the checkpoint is settled")
}

func TestRowsBeforeTheStartOrTheCheckpointAreNotDecoded(t *testing.T) {
	c := testrun.NewCluster(t)
	log := binlogtest.New(binlogtest.Format{NoChecksums: true}).Begin().TableMap("d", "t").Rows(0, 1, "text")
	length := len(log.Bytes) - len("text") - 4
	start := fmt.Sprintf("%s:%d", first, log.Commit().Len())
	c.Run(testrun.FolderOf(t, log))

	log.Transaction(1, 1, "text").Bytes[length]++
	damaged := testrun.FolderOf(t, log)
	testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, damaged).Err, "do not fit")
	assert.Equal(t, []int{1}, testrun.IDs(t, testrun.Dump(t, damaged, "source.start.position", start).Lines))
	c.Run(damaged)
	assert.Equal(t, []int{0, 1}, testrun.IDs(t, c.Lines()))
}
