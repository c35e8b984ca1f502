package snapshot_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

func TestRecordedDumpsHaveTheRowsOfTheirLogs(t *testing.T) {
	for _, name := range []string{"9.6/nightly.sql.gz", "mariadb/nightly.sql.gz", "mariadb/mydumper.tar.gz"} {
		t.Run(name, func(t *testing.T) {
			server, file, _ := strings.Cut(name, "/")
			logged := conformance.TablesAfter(t, testrun.Dump(t, binlogtest.Path("dumps", server, "binlogs")).Lines)
			if file == "mydumper.tar.gz" { // it was dropped by then
				delete(logged, "kinds.odd `name")
			}
			o := testrun.Dump(t, binlogtest.Path("dumps", server, "binlogs"), "source.snapshot", binlogtest.Path("dumps", name))
			differences := logged.Differences(t, conformance.TablesAfter(t, o.Lines))
			assert.Empty(t, slices.DeleteFunc(slices.Clone(differences), conformance.IsBeyondADump))
			isLeftOut := slices.ContainsFunc(differences, func(d string) bool { return strings.HasPrefix(d, "kinds.derived") })
			assert.Equal(t, isLeftOut, strings.Contains(o.Log, "leaves out columns"))
		})
	}
}

func TestADumpAsAnEditorSavesIt(t *testing.T) {
	clean := binlogtest.Read(t, binlogtest.Path("dumps", "mariadb", "nightly.sql"))
	want := conformance.TablesAfter(t, alone(t, save(t, string(clean))).Lines)
	for name, text := range map[string][]byte{
		"CRLF":              bytes.ReplaceAll(clean, []byte("\n"), []byte("\r\n")),
		"a byte order mark": append([]byte("\ufeff"), clean...),
		"blank lines":       bytes.ReplaceAll(clean, []byte("\n"), []byte("\n\n")),
		"no last break":     bytes.TrimSpace(clean),
		"other spacing":     bytes.ReplaceAll(clean, []byte("\nINSERT INTO `"), []byte("\n  insert\ninto\t`")),
	} {
		t.Run(name, func(t *testing.T) {
			o := alone(t, save(t, string(text)))
			require.NoError(t, o.Err)
			assert.Empty(t, want.Differences(t, conformance.TablesAfter(t, o.Lines)))
		})
	}
}

func oneValue(column, literal string) string {
	return dumpOf(fmt.Sprintf("CREATE TABLE t (id int, v %s);\nINSERT INTO t VALUES (0,NULL),(1,%s);\n", column, literal))
}

func TestAValueThatIsNotOfItsColumnIsRefusedAndNotShown(t *testing.T) {
	for _, c := range [][2]string{
		{"tinyint", "128"}, {"int unsigned", "-77"}, {"bigint", "9223372036854775808"}, {"smallint unsigned", "65536"}, {"int", "7.7"},
		{"decimal(4,2)", "777.7"}, {"decimal(4,2)", "7.777"}, {"double", "1e999"}, {"bit(8)", "0x7777"}, {"year", "1777"},
		{"date", "'7777-13-01'"}, {"time", "'877:00:00'"}, {"datetime", "'7777-01'"}, {"datetime", "'7777-01-01 00:00:00.7'"}, {"timestamp NULL", "'7777-01-01 00:00:00'"},
		{"enum('a')", "'secret'"}, {"set('a')", "'a,secret'"}, {"blob", "0x77z"}, {"text", "secret"}, {"text", "0777"}, {"enum('7','a')", "0777"}, {"int", "DEFAULT"}, {"double", "0x777"}, {"text", "SHA1('secret')"}, {"text", "'secret' 'x'"},
		{"json", `'[777'`}, {"json", `'[777 7]'`}, {"json", `'{"secret" 7}'`}, {"json", `'777 7'`}, {"json", `'[777,]'`}, {"json", `'{777:7}'`},
		{"json", `'"secret'`}, {"json", `'NaN'`}, {"json", "'" + strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000) + "'"},
	} {
		text := oneValue(c[0], c[1])
		o := alone(t, save(t, text))
		testrun.RequireKind(t, exporter.Input, o.Err, fmt.Sprint("nightly.sql:", strings.Index(text, "(1,")), `the value of "v" in a row of "d.t"`)
		assert.NotContains(t, o.Err.Error(), strings.Trim(c[1], "'"))
		assert.Empty(t, o.Lines)
	}
}

// Each result is what MySQL 8.4 has stored for the literal.
func TestLiteralsAsPeopleAndOtherToolsWriteThem(t *testing.T) {
	for _, c := range [][3]string{
		{"text", "N'é'", `"é"`}, {"text CHARSET latin1", "_utf8mb4 'é'", `"é"`}, {"text", "_latin1'\xe9'", `"é"`},
		{"text", `'50\% \_'`, `"50\\% \\_"`}, {"text", "12.50", `"12.50"`}, {"text", "0x41", `"A"`}, {"text", "TRUE", `"1"`},
		{"int", "0x31", "49"}, {"int", "b'110001'", "49"}, {"int", "0b11", "3"}, {"int", "+7", "7"}, {"boolean", "false", "0"},
		{"blob", "b'1000001'", `{"base64":"QQ=="}`}, {"blob", "0x141", `{"base64":"AUE="}`}, {"blob", "_binary 0x41", `{"base64":"QQ=="}`},
		{"blob", "_binary X'41'", `{"base64":"QQ=="}`}, {"bit(3)", "b'00000000101'", "5"},
		{"datetime", "'1962/2/18'", `"1962-02-18 00:00:00"`}, {"date", "DATE '2030-1-2'", `"2030-01-02"`},
		{"text", "/* it's (so), */ 'a' /* b */\n", `"a"`}, {"int", "/*!50705 7*/", "7"}, {"int", "/*!99999 8,*/ 7", "7"},
	} {
		o := alone(t, save(t, oneValue(c[0], c[1])))
		require.NoError(t, o.Err, c)
		assert.Contains(t, string(o.Lines), `{"id":1,"v":`+c[2]+"}", c)
	}
}

func TestStatementsAsPeopleAndOtherToolsWriteThem(t *testing.T) {
	const table = "CREATE TABLE d.t (at timestamp NULL, s text) CHARSET utf8mb4;\n"
	const row, want = "INSERT INTO t VALUES ('2024-07-01 12:00:00','a\\n');\n", `"after":{"at":"2024-07-01T10:00:00Z","s":"a\n"}}]`
	for _, lines := range []string{
		"use d;\nset time_zone = \"+02:00\";\n" + row,
		"USE `d`; SET @@session.time_zone:='+02:00', sql_mode=''; LOCK TABLES t WRITE; " + row,
		"USE d;\nSET SESSION time_zone='+02:00';\nSET @z=@@time_zone;\nSET time_zone='+09:00';\nSET time_zone=@z;\n" + row,
		"USE d;\nSET time_zone='+02:00';\n/* an example:\n" + row + "*/\n/* and */ " + row,
	} {
		o := alone(t, save(t, table+lines))
		require.NoError(t, o.Err, lines)
		assert.Contains(t, string(o.Lines), want, lines)
		assert.Equal(t, 1, strings.Count(string(o.Lines), `"op":"read"`), lines)
	}
	const head = table + "USE d;\nSET time_zone='+02:00';\n"
	assert.Contains(t, string(alone(t, save(t, head+"SET sql_mode='NO_BACKSLASH_ESCAPES';\n"+row)).Lines), `"s":"a\\n"`)
	testrun.RequireKind(t, exporter.Input, alone(t, save(t, head+row+"UPDATE t SET s = 'b';\n")).Err, "changes them afterwards")
}

func TestAValueThatADumpMayHaveChangedIsRefusedUnlessAllowed(t *testing.T) {
	narrow := func(names, column, literal string) string {
		return save(t, strings.Replace(oneValue(column, literal), "SET NAMES utf8mb4", names, 1))
	}
	for _, path := range []string{
		narrow("SET NAMES utf8", "text CHARSET utf8mb4", "'hi ?'"), narrow("SET NAMES latin1", "text CHARSET utf8", "'hi ?'"),
		narrow("", "text CHARSET utf8", "'hi ?'"), narrow("SET NAMES utf8mb4", "enum('a','hi ?') CHARSET utf8mb4", "'hi ?'"),
	} {
		o := alone(t, path)
		testrun.RequireKind(t, exporter.Input, o.Err, `"v" of "d.t"`, "source.allow_question_marks")
		assert.Empty(t, o.Lines)
		assert.Contains(t, string(alone(t, path, "source.allow_question_marks", "true").Lines), `"v":"hi ?"`)
	}
	for _, path := range []string{
		narrow("SET NAMES utf8", "text CHARSET utf8", "'hi ?'"), narrow("SET NAMES utf8", "text CHARSET latin1", "'hi ?'"),
		narrow("SET NAMES utf8mb4", "text CHARSET utf8mb4", "'hi ?'"),
	} {
		assert.Contains(t, string(alone(t, path).Lines), `"v":"hi ?"`)
	}
	require.NoError(t, alone(t, narrow("SET NAMES utf8", "text CHARSET utf8mb4", "'hi ?'"), "filter.columns.drop", "d.t.v").Err)

	local := func(moment string) testrun.Outcome {
		return alone(t, save(t, strings.Replace(oneValue("timestamp NULL", moment), "+00:00", "Europe/Berlin", 1)))
	}
	testrun.RequireKind(t, exporter.Input, local("'2026-10-25 02:30:00'").Err, "twice in autumn")
	assert.Contains(t, string(local("'2026-10-25 03:00:00'").Lines), "2026-10-25T02:00:00Z")
	assert.Contains(t, string(local("'2026-10-25 01:59:59'").Lines), "2026-10-24T23:59:59Z")
}

func TestWhatADumpDoesNotSayIsAskedFor(t *testing.T) {
	compact := func(column, literal string) string {
		return save(t, fmt.Sprintf("USE d;\nCREATE TABLE t (v %s) CHARSET utf8mb4;\nINSERT INTO t VALUES (%s);\n", column, literal))
	}
	moment := compact("timestamp NULL", "'2026-07-01 12:00:00'")
	testrun.RequireKind(t, exporter.Settings, alone(t, moment).Err, "source.snapshot_time_zone")
	testrun.RequireKind(t, exporter.Settings, alone(t, moment, "source.snapshot_time_zone", "Mars").Err, "Europe/Berlin")
	o := alone(t, moment, "source.snapshot_time_zone", "Europe/Berlin")
	assert.Contains(t, string(o.Lines), `"v":"2026-07-01T10:00:00Z"`)
	assert.Contains(t, o.Log, "nothing shows whether it is whole")

	western := compact("text", "'caf\xe9'")
	testrun.RequireKind(t, exporter.Input, alone(t, western).Err, "source.snapshot_charset")
	assert.Contains(t, string(alone(t, western, "source.snapshot_charset", "latin1").Lines), `"v":"café"`)

	homeless := save(t, definition+insert("t", 0, 1, ""))
	require.ErrorContains(t, alone(t, homeless).Err, "--schema-database")
	assert.Contains(t, string(alone(t, homeless, "source.schema_database", "shop").Lines), `"db":"shop"`)
}

func FuzzDump(f *testing.F) {
	for _, c := range [][2]string{
		{"json", `'{\"a\": [1, 2.50, null, \"\\\\n\"]}'`}, {"decimal(9,2)", "-1.5"}, {"time(3)", "'-01:02:03.004'"}, {"bit(9)", "b'101'"},
		{"set('a','b')", "'a,b'"}, {"binary(3)", `_binary 'a\0'`}, {"varchar(9)", "'it''s'"}, {"geometry", "0x00"}, {"inet6", "'::1'"},
	} {
		f.Add(oneValue(c[0], c[1]))
	}
	f.Fuzz(func(t *testing.T, text string) {
		o := alone(t, save(t, text))
		if o.Err != nil {
			require.NotEqual(t, exporter.Other, exporter.KindOf(o.Err), "another try would not get past this: %v", o.Err)
		}
		for line := range bytes.Lines(o.Lines) {
			require.True(t, json.Valid(line), "%s", line)
		}
	})
}
