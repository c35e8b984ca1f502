package checkpoint_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

func TestASnapshotKeepsTheStateOfItsMoment(t *testing.T) {
	set, err := parser.ParseGTIDSet("0-1-5")
	require.NoError(t, err)
	end := &checkpoint.Mark{After: archive.Bookmark{File: first, Offset: 900}}
	recordOf := func(table string, n int) *format.Record {
		counts := []format.Count{{Table: &format.Table{Map: &parser.TableMap{Database: "d", Table: table}}}}
		return &format.Record{Progress: format.Progress{Parts: n, Changes: int64(n)}, Counts: counts}
	}
	tracker := checkpoint.NewTracker(checkpoint.State{})
	tracker.Pass(new(txn.Header), &checkpoint.Mark{After: archive.Bookmark{File: first, Offset: 100}, Previous: &set})
	assert.False(t, tracker.State().WorthKeeping, "no transaction is passed")

	tracker.PassRecord(recordOf("a", 1), end)
	inside := tracker.Clone()
	tracker.PassRecord(recordOf("b", 2), end)
	tracker.Pass(&txn.Header{Outcome: txn.Committed}, end)
	tracker.PassRecord(recordOf("c", 1), end)

	assert.Equal(t, config.Position{File: first, Offset: 100}, inside.Position())
	assert.Equal(t, &checkpoint.Partial{Progress: format.Progress{Parts: 1, Changes: 1}, End: end.After, Tables: [][2]string{{"d", "a"}}}, inside.Partial)
	assert.Equal(t, "0-1-5", inside.All.String())
	assert.Equal(t, [][2]string{{"d", "c"}}, tracker.State().Partial.Tables)
}
