package pipeline_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/txn"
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

func TestLoadDataGoesOutWithItsFileOrStopsTheRun(t *testing.T) {
	const beginLoad, executeLoad, appendBlock = 17, 18, 9
	load := func(blocks ...string) string {
		log := binlogtest.New(binlogtest.Format{LoadsData: true}).Begin().Event(beginLoad, 0, []byte("\x01\x00\x00\x00"+blocks[0]))
		for _, block := range blocks[1:] {
			log.Event(appendBlock, 0, []byte("\x01\x00\x00\x00"+block))
		}
		statement := append([]byte{8: 1, 26: 'd', 27: 0}, "LOAD DATA INFILE 'x' INTO TABLE t"...)
		return testrun.FolderOf(t, log.Event(executeLoad, 0, statement).Query("DELETE FROM t").Commit())
	}
	lines := string(testrun.Dump(t, load("1\ta\n", "2\tb\n")).Lines)
	assert.Contains(t, lines, `TABLE t","loaded_file":{"base64":"MQlhCjIJYgo="}},{"op":"statement","db":"d","sql":"DELETE FROM t"}`)

	half := strings.Repeat("a", txn.MaxLoadedFile/2+1)
	large := load(half, half)
	testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, large).Err, "too large for a record", "output.oversize")
	omitted := testrun.Dump(t, large, "output.oversize", "omit")
	assert.Contains(t, string(omitted.Lines), fmt.Sprintf(`"loaded_file":{"omitted":{"size":%d,"sha256":"%x"}}`, 2*len(half), sha256.Sum256([]byte(half+half))))
	assert.Equal(t, int64(1), omitted.Skipped["load_data_file"])
	assert.Empty(t, testrun.Dump(t, large, "filter.include", "*.*", "filter.statements", "drop", "source.schema", testrun.FileWith(t, "CREATE TABLE d.t (a INT)")).Lines)
}

func TestOnlyAMemoryTablesOwnDeleteIsATruncate(t *testing.T) {
	try := func(engine, sql string) testrun.Outcome {
		log := testrun.NewLog().Query("CREATE TABLE t (id INT) ENGINE=" + engine).Begin().Query(sql).Commit()
		return testrun.TryDump(t, testrun.FolderOf(t, log), "output.format", "debezium", "output.debezium.skipped_operations", "none")
	}
	o := try("MEMORY", "DELETE FROM `d`.`t`")
	require.NoError(t, o.Err)
	assert.Contains(t, string(o.Lines), `"op":"t"`)
	testrun.RequireKind(t, exporter.Input, try("InnoDB", "DELETE FROM `d`.`t`").Err, "logged as a statement")
	testrun.RequireKind(t, exporter.Input, try("MEMORY", "DELETE FROM `d`.`t` WHERE id = 1").Err, "logged as a statement")
}
