package snapshot_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

func TestATableThatTheDumpLacksStopsTheRunAtItsFirstChange(t *testing.T) {
	const other = "CREATE TABLE d.u (id int, text longtext) CHARSET utf8mb4;\n"
	const structure, data = "-- Table structure for table `u`\n", "-- Dumping data for table `u`\n"
	folder := testrun.FolderOf(t, testrun.RowsOf("d.t", "d.u"))
	try := func(folder, more string, keysAndValues ...string) testrun.Outcome {
		path := save(t, dumpOf(takenAt(first, 4), definition, insert("t", 7, 8, ""), more))
		return testrun.TryDump(t, folder, append(keysAndValues, "source.snapshot", path)...)
	}
	for _, o := range []testrun.Outcome{
		try(folder, ""), try(folder, "", "source.schema", testrun.FileWith(t, other)), try(folder, structure+other),
	} {
		testrun.RequireKind(t, exporter.Input, o.Err, `whose rows the dump lacks`, `"d.u"`, "--exclude", "source.allow_partial_dump")
		assert.Equal(t, []int{7, 0}, testrun.IDs(t, o.Lines))
	}
	for _, o := range []testrun.Outcome{try(folder, structure+other+data), try(folder, other), try(folder, "", "source.allow_partial_dump", "true"),
		try(testrun.FolderOf(t, testrun.NewLog().Transaction(0, 1, "").Query(other).Begin().TableMap("d", "u").Rows(1, 1, "").Commit()), ""),
	} {
		require.NoError(t, o.Err)
		assert.Equal(t, []int{7, 0, 1}, testrun.IDs(t, o.Lines))
	}
	require.NoError(t, try(folder, "", "filter.exclude", "d.u").Err)
}

func TestSomeRowsPassOnlyIfAllowedOrUnwanted(t *testing.T) {
	path := save(t, dumpOf(definition, insert("t", 0, 1, ""), alike("u"), "-- Dumping data for table `u`\n--\n-- WHERE:  id=1\n", insert("u", 1, 2, "")))
	o := alone(t, path)
	testrun.RequireKind(t, exporter.Input, o.Err, `"d.u": it was taken with --where`)
	assert.Empty(t, o.Lines)
	assert.Equal(t, []int{0}, testrun.IDs(t, alone(t, path, "filter.exclude", "d.u").Lines))
	assert.Equal(t, []int{0, 1}, testrun.IDs(t, alone(t, path, "source.allow_partial_dump", "true").Lines))
}

func TestAColumnThatTheDumpLacksStopsTheFormatsThatCannotSaySo(t *testing.T) {
	with := func(column string) string {
		return save(t, dumpOf("CREATE TABLE t (id int PRIMARY KEY, v int "+column+");\nINSERT INTO t (id) VALUES (1);\n"))
	}
	generated, invisible := with("AS (id*2)"), with("INVISIBLE")
	assert.Contains(t, string(alone(t, generated).Lines), `"after":{"id":1}`)
	testrun.RequireKind(t, exporter.Input, alone(t, invisible).Err, `"v" of "d.t"`, "source.allow_missing_columns")
	for _, format := range []string{"debezium", "maxwell", "canal"} {
		testrun.RequireKind(t, exporter.Input, alone(t, generated, "output.format", format).Err, `"v" of "d.t"`)
		require.NoError(t, alone(t, generated, "output.format", format, "filter.columns.drop", "d.t.v").Err)
		require.NoError(t, alone(t, generated, "output.format", format, "source.allow_missing_columns", "true").Err)
	}
}

func TestADumpThatChangesAfterItsFirstPassStopsTheRun(t *testing.T) {
	var rows []string
	for from := 0; from < 20_000; from += 1000 {
		rows = append(rows, insert("t", from, from+1000, strings.Repeat("a", 1000)))
	}
	text := dumpOf(definition, strings.Join(rows, ""))
	late := strings.LastIndex(text, "INSERT")
	for name, change := range map[string]func(*os.File) error{
		"cut":    func(f *os.File) error { return f.Truncate(int64(late)) },
		"edited": func(f *os.File) error { _, err := f.WriteAt([]byte("b"), int64(late+100)); return err },
	} {
		t.Run(name, func(t *testing.T) {
			path := save(t, text)
			output := &testrun.Meddler{Meddle: func() {
				f, err := os.OpenFile(path, os.O_WRONLY, 0)
				require.NoError(t, errors.Join(err, change(f), f.Close()))
			}}
			_, err := exporter.Run(t.Context(), exporter.Options{Config: testrun.Settings(t, "", "source.snapshot", path), Output: output})
			testrun.RequireKind(t, exporter.Input, err, "nightly.sql:", "has changed since it was first read")
			assert.NotContains(t, output.String(), "aab")
		})
	}
}

func TestADumpThatIsEditedBetweenRunsIsRefused(t *testing.T) {
	c := testrun.NewCluster(t)
	text := dumpOf(definition, insert("t", 0, 100, strings.Repeat("a", 100)), alike("u"), insert("u", 0, 1, "right"))
	path := save(t, text)
	settings := []string{"source.snapshot", path, "output.format", "debezium"}
	c.CreateTopic(testrun.Topic+".d.t", 1, nil)
	c.RequireFailure(exporter.Settings, "d.u", "", settings...)
	c.CreateTopic(testrun.Topic+".d.u", 1, nil)
	require.NoError(t, os.WriteFile(path, []byte(strings.Replace(text, "right", "wrong", 1)), 0o600))
	c.RequireFailure(exporter.Input, "has changed since it was first read", "", settings...)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	assert.Equal(t, int64(1), c.Run("", settings...).Records)
}
