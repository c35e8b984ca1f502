package binlog_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

func TestAStartAtAnyFileOfAnyServersLogGivesTheRestOfTheWhole(t *testing.T) {
	starts := 0
	for _, name := range binlogtest.Cases(t, "*") {
		folder := binlogtest.Folder(name)
		whole := testrun.TryDump(t, folder)
		if whole.Err != nil {
			continue
		}
		lines, messages := slices.Collect(bytes.Lines(whole.Lines)), conformance.Transactions(t, whole.Lines)
		for at := 1; at < len(messages); at++ {
			if file := messages[at].File; file != messages[at-1].File {
				starts++
				assert.Equal(t, string(bytes.Join(lines[at:], nil)), string(testrun.Dump(t, folder, "source.start.position", file).Lines), "%s %s", name, file)
			}
		}
	}
	assert.Greater(t, starts, 10)
}

func TestAStartByTimeFindsATransactionFromBeforeTheClockWentBack(t *testing.T) {
	earlier := binlogtest.New(binlogtest.Format{NoChecksums: true}).Begin().Insert(0)
	commit := earlier.Len()
	earlier.Commit().Rotate("mysql-bin.000002")
	start := binary.LittleEndian.Uint32(earlier.Bytes[commit:]) + 3600
	binary.LittleEndian.PutUint32(earlier.Bytes[commit:], start)
	o := testrun.Dump(t, testrun.FolderOf(t, earlier, testrun.NewLog().Transaction(1, 1, "")),
		"source.start.time", time.Unix(int64(start), 0).UTC().Format(time.RFC3339))
	assert.Equal(t, []int{0, 1}, testrun.IDs(t, o.Lines))
}

func TestEarlierFilesAreReadOnlyOnceTheyAreNeeded(t *testing.T) {
	earlier := testrun.NewLog().Query("CREATE TABLE t (id INT PRIMARY KEY, named LONGTEXT NOT NULL) CHARSET utf8mb4").
		XA("START", "x").Insert(1).Prepare("x").Rotate("mysql-bin.000002")
	damaged := &binlogtest.Log{Bytes: bytes.Replace(earlier.Bytes, []byte("text"), []byte("test"), 2)}
	late := func(logs ...*binlogtest.Log) testrun.Outcome {
		return testrun.TryDump(t, testrun.FolderOf(t, logs...), "source.start.position", "mysql-bin.000002")
	}
	plain := func() *binlogtest.Log { return testrun.NewLog().Signed().Transaction(0, 1, "") }
	o := late(damaged, plain())
	require.NoError(t, o.Err)
	assert.Equal(t, []int{0}, testrun.IDs(t, o.Lines))

	unsigned := testrun.NewLog().Query("CREATE TABLE t (id INT UNSIGNED PRIMARY KEY, text LONGTEXT NOT NULL) CHARSET utf8mb4").Rotate("mysql-bin.000002")
	assert.Contains(t, string(late(unsigned, testrun.NewLog().Transaction(-1, 1, "")).Lines), `"id":4294967295,`)

	for want, later := range map[string]*binlogtest.Log{
		`"id":1,"text":"text"`: plain().XA("COMMIT", "x").Transaction(2, 1, ""),
		`"id":1,"named":""`:    plain().Unnamed().Transaction(1, 1, "").Transaction(2, 1, ""),
	} {
		o := late(earlier, later)
		require.NoError(t, o.Err)
		assert.Equal(t, []int{0, 1, 2}, testrun.IDs(t, o.Lines))
		assert.Contains(t, string(o.Lines), want)
		assert.NotContains(t, o.Log, "no known names")
		testrun.RequireKind(t, exporter.Input, late(damaged, later).Err, "mysql-bin.000001")
	}
}

func TestAStartByGTIDLeavesEarlierFilesUnread(t *testing.T) {
	folder := binlogtest.Folder("named-gtids-84")
	o := testrun.Dump(t, folder, "source.start.after_gtids", testrun.Dump(t, folder).GTIDs)
	assert.Empty(t, o.Lines)
	assert.EqualValues(t, 1, o.BeforeStart, "the second file has one transaction")
}
