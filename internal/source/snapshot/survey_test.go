package snapshot_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

func TestADumpThatIsCutAnywhereIsRefusedBeforeItsFirstRow(t *testing.T) {
	whole := dumpOf(definition, insert("t", 0, 2, `a\');\n-- Dump completed`), insert("t", 2, 4, ""))
	assert.Equal(t, testrun.Sequence(4), testrun.IDs(t, alone(t, save(t, whole)).Lines))
	for cut := len("-- MySQL dump "); cut < strings.LastIndex(whole, "completed"); cut++ {
		o := alone(t, save(t, whole[:cut]))
		testrun.RequireKind(t, exporter.Input, o.Err, "nightly.sql:", "the dump is cut short", "Copy it again")
		require.Empty(t, o.Lines)
	}
	packed := binlogtest.Gzip(t, []byte(whole))
	for cut := 4; cut < len(packed); cut++ {
		o := alone(t, save(t, string(packed[:cut])))
		testrun.RequireKind(t, exporter.Input, o.Err, "damaged or cut short")
		require.Empty(t, o.Lines)
	}
}

func TestDumpsThatCannotBePublished(t *testing.T) {
	rows := insert("t", 0, 1, "")
	for mention, text := range map[string]string{
		"it records 2 positions":               dumpOf(takenAt(first, 4), definition, rows) + dumpOf(takenAt(first, 400), rows),
		"lacks the lines that end a dump":      "-- MySQL dump 10.13\n" + dumpOf(definition, rows),
		"one of definitions alone as --schema": dumpOf(definition),
		"give the definitions as --schema":     dumpOf(rows),
		`rows of "d.u", and no definition`:     dumpOf(definition, rows, insert("u", 0, 1, "")),
		"has 1 values for 2 columns":           dumpOf(definition, rows, "CREATE TABLE u (a int, b int INVISIBLE);\nINSERT INTO u VALUES (1);\n"),
		`a column "more"`:                      dumpOf(definition, "INSERT INTO t (id,more) VALUES (1,2);\n"),
		"a column of a table's key":            dumpOf(definition, "INSERT INTO t (`text`) VALUES ('');\n"),
		"neither a comma nor a semicolon":      dumpOf(definition, "INSERT INTO t VALUES (1,'') ON DUPLICATE KEY UPDATE id = 2;\n"),
		"not of the form that dumps have":      dumpOf(definition, "INSERT INTO t SELECT 1, '';\n"),
		"CR alone":                             strings.ReplaceAll(dumpOf(definition, rows), "\n", "\r"),
		"a NUL in its name":                    "-- Host: h    Database: a\x00b\n" + definition + rows,
		"UTF-16":                               "\xff\xfe-\x00-\x00",
	} {
		o := alone(t, save(t, text))
		require.ErrorContains(t, o.Err, mention)
		assert.Contains(t, []exporter.Kind{exporter.Input, exporter.Settings}, exporter.KindOf(o.Err), mention)
		assert.Empty(t, o.Lines)
	}
	testrun.RequireKind(t, exporter.Settings, alone(t, t.TempDir()+"/none.sql").Err, "none.sql")
	testrun.RequireKind(t, exporter.Settings, alone(t, t.TempDir()).Err, "a folder with no metadata")
}

func TestTheLogGoesOnAtTheDumpsPosition(t *testing.T) {
	older := testrun.NewLog().Transaction(0, 2, "")
	middle := older.Len()
	older.Transaction(2, 1, "").Rotate(second)
	newer := testrun.NewLog().Transaction(3, 1, "")
	both, onlyNewer := testrun.FolderOf(t, older, newer), binlogtest.Files{second: newer.Bytes}.Write(t)
	try := func(folder, position string, rows int, keysAndValues ...string) testrun.Outcome {
		path := save(t, dumpOf(position, definition, insert("t", 0, rows, "")))
		return testrun.TryDump(t, folder, append([]string{"source.snapshot", path}, keysAndValues...)...)
	}
	for _, o := range []testrun.Outcome{
		try(both, takenAt(first, middle), 2), try(onlyNewer, takenAt(second, 4), 3), try(both, takenAt(second, newer.Len()), 4),
		try(both, "", 2, "source.start.position", fmt.Sprint(first, ":", middle)),
		try(onlyNewer, takenAt(first, middle), 3, "source.start.position", second+":4"),
	} {
		require.NoError(t, o.Err)
		assert.Equal(t, testrun.Sequence(4), testrun.IDs(t, o.Lines))
	}
	for mention, o := range map[string]testrun.Outcome{
		"records no position.*--source-data=2":                    try(both, "", 2),
		"gap after the dump.*" + first + ".*Add the files":        try(onlyNewer, takenAt(first, middle), 2),
		"ends before the moment of the dump.*Add the later files": try(both, takenAt("mysql-bin.000003", 4), 2),
		"is inside an event":                                      try(both, takenAt(first, middle+1), 2),
		"after the stop":                                          try(both, takenAt(second, 4), 3, "source.stop.position", fmt.Sprint(first, ":", middle)),
	} {
		require.Error(t, o.Err, mention)
		assert.Regexp(t, mention, o.Err.Error())
		assert.Empty(t, o.Lines)
	}
}

func TestGTIDsDecideSinceTheDumpMayBeAReplicas(t *testing.T) {
	folder := binlogtest.Folder("named-types-96")
	all := conformance.Transactions(t, testrun.Dump(t, folder).Lines)
	server, number, _ := strings.Cut(*all[4].GTID, ":")
	purged := func(gtids string) string { return "SET @@GLOBAL.GTID_PURGED=/*!80000 '+'*/ '" + gtids + "';\n" }
	try := func(folder, gtids string) testrun.Outcome {
		path := save(t, dumpOf(purged(gtids), takenAt("replica-bin.000077", 4), definition, insert("t", 0, 1, "")))
		return testrun.TryDump(t, folder, "source.snapshot", path, "source.allow_partial_dump", "true")
	}
	inexact := []string{"source.snapshot", save(t, dumpOf(purged(server+":1-"+number), definition, insert("t", 0, 1, ""))), "source.allow_partial_dump", "true"}
	testrun.RequireKind(t, exporter.Settings, testrun.TryDump(t, folder, inexact...).Err, "GTIDs and no position", "--after-gtids '"+server+":1-"+number+"'")
	assert.Equal(t, all[5:], conformance.Transactions(t, testrun.Dump(t, folder, append(inexact, "source.start.after_gtids", server+":1-"+number)...).Lines)[1:])

	o := try(folder, server+":1-"+number)
	require.NoError(t, o.Err)
	assert.Equal(t, all[5:], conformance.Transactions(t, o.Lines)[1:])

	testrun.RequireKind(t, exporter.Input, try(folder, server+":1-9000").Err, "ends before the moment of the dump", "-9000")
	testrun.RequireKind(t, exporter.Input, try(folder, "11111111-1111-1111-1111-111111111111:1-5").Err, "not of one server")
}
