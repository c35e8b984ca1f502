package binlog_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

func TestWhatIsPassedOverIsCountedAndLogged(t *testing.T) {
	log := testrun.NewLog().
		Begin().TableMap("mysql", "rds_heartbeat2").Rows(9, 1, "").Commit().
		Begin().Query("INSERT INTO mysql.rds_heartbeat2(id, value) values (1,2) ON DUPLICATE KEY UPDATE value = 2").Commit().
		Begin().Event(100, 0x80, []byte("padding")).Insert(0).Commit().
		Begin().Insert(9).Query("ROLLBACK").
		XA("START", "x").Insert(9).Prepare("x")
	o := testrun.Dump(t, testrun.FolderOf(t, log))
	assert.Equal(t, []int{0}, testrun.IDs(t, o.Lines))
	assert.Equal(t, map[string]int64{"rds_housekeeping": 2, "unknown_event": 1}, o.Skipped)
	assert.Equal(t, []int64{1, 2, 1, 1}, []int64{o.Published, o.Empty, o.RolledBack, o.Prepared})
	assert.Len(t, o.Undecided, 1)
	for _, words := range []string{"housekeeping", "unknown type", "rolled back", "undecided"} {
		assert.Contains(t, o.Log, words)
	}
}

func TestPossibleLossStopsUnlessASettingAllowsIt(t *testing.T) {
	for setting, add := range map[string]func(*binlogtest.Log){
		"source.allow_rolled_back_statements": func(l *binlogtest.Log) { l.Begin().Query("DELETE FROM myisam").Query("ROLLBACK") },
		"source.allow_unprepared_commits":     func(l *binlogtest.Log) { l.XA("COMMIT", "earlier") },
	} {
		log := testrun.NewLog().Transaction(0, 1, "")
		add(log)
		folder := testrun.FolderOf(t, log.Transaction(1, 1, ""))
		stopped := testrun.TryDump(t, folder)
		testrun.RequireKind(t, exporter.Input, stopped.Err, setting, first+":")
		assert.Equal(t, []int{0}, testrun.IDs(t, stopped.Lines))

		allowed := testrun.Dump(t, folder, setting, "true")
		assert.Equal(t, []int{0, 1}, testrun.IDs(t, allowed.Lines))
		assert.Len(t, allowed.Skipped, 1)
	}
}

func TestAStatementThatIsUndoneByASavepointStopsTheRunToo(t *testing.T) {
	folder := testrun.FolderOf(t, testrun.NewLog().Transaction(0, 1, "").
		Begin().Query("SAVEPOINT `s`").Query("DELETE FROM myisam").Query("ROLLBACK TO `s`").Insert(1).Commit().Transaction(2, 1, ""))
	stopped := testrun.TryDump(t, folder)
	testrun.RequireKind(t, exporter.Input, stopped.Err, "ROLLBACK TO has undone it", "source.allow_rolled_back_statements")
	assert.Equal(t, []int{0}, testrun.IDs(t, stopped.Lines))
	allowed := testrun.Dump(t, folder, "source.allow_rolled_back_statements", "true")
	assert.Equal(t, testrun.Sequence(3), testrun.IDs(t, allowed.Lines))
	assert.Equal(t, map[string]int64{"undone_statement": 1}, allowed.Skipped)
}

func TestSpillFaultsNameTheirSetting(t *testing.T) {
	folder := testrun.FolderOf(t, testrun.NewLog().Transaction(0, 1, "").Transaction(1, 1000, strings.Repeat("x", 1000)))
	o := testrun.TryDump(t, folder, "memory.budget", "1MiB", "spill.max_size", "500KiB")
	testrun.RequireKind(t, exporter.Settings, o.Err, "spill.max_size", first+":")
	assert.Equal(t, []int{0}, testrun.IDs(t, o.Lines))
	testrun.RequireKind(t, exporter.Other, testrun.TryDump(t, folder, "memory.budget", "1MiB", "spill.dir", folder+"/missing").Err, "spill.dir")
}

func TestATransactionWhoseSavepointIsUnclearCanBeLeftBehind(t *testing.T) {
	log := binlogtest.New(binlogtest.Format{Version: "5.7.21"}).Transaction(0, 1, "").
		Begin().Query("SAVEPOINT `a````b`").Insert(7).Query("SAVEPOINT `a``b`").Insert(8).Query("ROLLBACK TO `a``b`").Commit()
	next := fmt.Sprintf("%s:%d", first, log.Len())
	c, folder := testrun.NewCluster(t), testrun.FolderOf(t, log.Transaction(1, 1, ""))
	c.RequireFailure(exporter.Input, "either of two savepoints", folder)
	require.NoError(t, exporter.Reset(t.Context(), c.Options(folder), exporter.ResetOptions{To: next}))
	c.Run(folder)
	assert.Equal(t, testrun.Sequence(2), testrun.IDs(t, c.Lines()))
	assert.Equal(t, []int{1}, testrun.IDs(t, testrun.Dump(t, folder, "source.start.position", next).Lines))
}

func TestTheEarlierFilesMendAnXACommitWithNoPrepare(t *testing.T) {
	earlier, later := testrun.NewLog().XA("START", "x").Insert(0).Prepare("x").Rotate(second), testrun.NewLog().XA("COMMIT", "x")
	c, folder := testrun.NewCluster(t), binlogtest.Files{second: later.Bytes}.Write(t)
	c.RequireFailure(exporter.Input, "binlog2kafka reset", folder)
	binlogtest.Files{first: earlier.Bytes}.WriteTo(t, folder)
	require.NoError(t, exporter.Reset(t.Context(), c.Options(""), exporter.ResetOptions{}))
	c.Run(folder)
	assert.Equal(t, []int{0}, testrun.IDs(t, c.Lines()))
}
