package schema

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A sample is a line of testdata/ddl/statements.sql.
type sample struct{ sql, flavour, topic, ran string }

// sampleSetup is what each starts from.
var sampleSetup = []string{
	"CREATE DATABASE d", "CREATE DATABASE d2",
	"CREATE TABLE d.t (id INT NOT NULL, a INT, b VARCHAR(20), c TEXT, PRIMARY KEY (id), KEY ia (a))",
	"CREATE TABLE d.u (id INT PRIMARY KEY)",
	"CREATE TABLE d.p (id INT PRIMARY KEY) PARTITION BY RANGE (id) (PARTITION p0 VALUES LESS THAN (100), PARTITION p1 VALUES LESS THAN (200))",
}

func samples(t testing.TB) (all []sample) {
	t.Helper()
	pattern := regexp.MustCompile(`^/\* (\w+) topic=(\w+) ran=(\S+) \*/ (.*);\n$`)
	for line := range strings.Lines(string(binlogtest.Read(t, binlogtest.Path("ddl", "statements.sql")))) {
		if !strings.HasPrefix(line, "--") {
			match := pattern.FindStringSubmatch(line)
			require.NotNil(t, match, line)
			all = append(all, sample{match[4], match[1], match[2], match[3]})
		}
	}
	return all
}

// A log makes up the DDL of a server whose default is utf8mb4.
type log struct {
	*Tracker
	mariaDB  bool
	version  string
	session  parser.Session
	offset   int64
	history  *History
	warnings []string
}

func newLog(from *Catalog, foldCase bool) *log {
	l := &log{session: parser.Session{ServerCollation: 45, ExplicitTimestampDefaults: true}, history: NewHistory(foldCase)}
	l.Tracker = NewTracker(from, Options{FoldCase: foldCase, Warn: func(_ Name, message, detail string) { l.warnings = append(l.warnings, message+": "+detail) }})
	return l
}

func (l *log) run(statements ...string) *log {
	for _, sql := range statements {
		l.log(&txn.Statement{SQL: sql})
	}
	return l
}

func (l *log) log(ddl *txn.Statement) {
	l.offset++
	ddl.Database, ddl.Session, ddl.MariaDB, ddl.ServerVersion = "d", l.session, l.mariaDB, l.version
	group := &txn.Header{Position: txn.Position{File: "log", Offset: l.offset}}
	l.Apply(group, ddl)
	l.history.Apply(group, ddl)
}

// columnsOf returns the names of a table's columns in d, or "absent" or "in doubt".
func columnsOf(c *Catalog, table string) string {
	database, name, qualified := strings.Cut(table, ".")
	if !qualified {
		database, name = "d", table
	}
	found, doubt := c.Table(Name{Database: database, Table: name})
	switch {
	case doubt != "":
		return "in doubt"
	case found == nil:
		return "absent"
	}
	var names []string
	for _, column := range found.Columns {
		names = append(names, column.Name)
	}
	return strings.Join(names, " ")
}

func sqlOf(t testing.TB, c *Catalog) string {
	t.Helper()
	var text strings.Builder
	require.NoError(t, c.WriteSQL(&text, ""))
	return text.String()
}

func readFiles(t testing.TB, files binlogtest.Files, database string) ([]Dump, error) {
	t.Helper()
	return ReadDumps(t.Context(), []string{files.Write(t)}, DumpOptions{Database: database, Store: storage.Local{}, Warn: func(Name, string, string) {}})
}

func readText(t testing.TB, text string) *Catalog {
	t.Helper()
	dumps, err := readFiles(t, binlogtest.Files{"schema.sql": []byte(text)}, "d")
	require.NoError(t, err)
	require.Len(t, dumps, 1)
	return dumps[0].Catalog
}
