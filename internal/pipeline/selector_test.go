package pipeline_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

func TestStatementsUnderAFilter(t *testing.T) {
	folder := binlogtest.Folder("named-statements-80")
	for _, rule := range [][]string{{"filter.include", "old.*"}, {"filter.columns.mask", "old.toll.v"}} {
		o := testrun.TryDump(t, folder, rule...)
		testrun.RequireKind(t, exporter.Input, o.Err, "filter.statements")
		assert.NotContains(t, string(o.Lines)+o.Err.Error(), "as a statement'")
		dropped := testrun.Dump(t, folder, append(rule, "filter.statements", "drop")...)
		assert.Equal(t, []int64{0, 4}, []int64{dropped.Statements, dropped.Skipped["statement"]})
	}
	assert.Equal(t, int64(4), testrun.Dump(t, folder, "filter.include", "old.*", "filter.statements", "keep").Statements)
}

func TestWhatRowFormatsCannotSayStopsThem(t *testing.T) {
	for _, format := range []string{"debezium", "maxwell", "canal"} {
		for name, mentions := range map[string][]string{
			"named-images-minimal-84": {"leaves out columns", "--exclude"},
			"named-images-noblob-80":  {"leaves out columns"},
			"named-statements-80":     {"logged as a statement", "filter.statements"},
		} {
			o := testrun.TryDump(t, binlogtest.Folder(name), "output.format", format)
			testrun.RequireKind(t, exporter.Input, o.Err, append(mentions, "mysql-bin.0000")...)
		}
		unnamed := testrun.TryDump(t, testrun.FolderOf(t, testrun.NewLog().Unnamed().Transaction(0, 1, "")), "output.format", format)
		testrun.RequireKind(t, exporter.Input, unnamed.Err, "no known names", "--schema")

		log := testrun.NewLog().Transaction(0, 1, "whole").Begin().Insert(1).Query("UPDATE t SET id = 2").Commit()
		o := testrun.TryDump(t, testrun.FolderOf(t, log), "output.format", format)
		require.Error(t, o.Err)
		assert.Equal(t, 1, bytes.Count(o.Lines, []byte("\n")), "all of the first transaction, and none of the second")
		assert.Equal(t, int64(1), testrun.Dump(t, testrun.FolderOf(t, log), "output.format", format, "filter.statements", "drop").Skipped["statement"])
	}
}
