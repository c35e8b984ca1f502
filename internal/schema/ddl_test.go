package schema

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/txn"
)

var sampleModes = map[string]uint64{"ansi_quotes": 1 << 2, "oracle_mode": 1<<2 | 1<<9}

// TestSamplesOnRealServers holds the results against information_schema.
func TestEveryHardStatementIsRead(t *testing.T) {
	all := samples(t)
	require.Len(t, all, 176)
	for _, s := range all {
		l := newLog(nil, false).run(sampleSetup...)
		l.mariaDB, l.session.SQLMode = strings.HasPrefix(s.flavour, "mariadb"), sampleModes[s.topic]
		c := l.run(s.sql).Catalog()
		for _, name := range c.Tables() {
			if _, doubt := c.Table(name); name.Table == "t_sel" {
				assert.Contains(t, doubt, "SELECT", "only statement logging writes this, and only a server could follow it")
			} else {
				assert.Empty(t, doubt, s.sql)
			}
		}
		assert.Equal(t, sqlOf(t, c), sqlOf(t, readText(t, sqlOf(t, c))), "it reads back")
	}
}

func TestWhatIsNotUnderstoodPutsOnlyItsTablesInDoubt(t *testing.T) {
	for sql, want := range map[string]string{
		"ALTER TABLE t ADD z INT SHINY":           `"SHINY" is not understood`,
		"ALTER TABLE t ADD z NEWTYPE":             `"NEWTYPE" is not understood`,
		"ALTER TABLE t ADD z INT 'a secret'":      "a value is out of place",
		"ALTER TABLE t ADD z TEXT CHARSET xx":     "is not known",
		"ALTER TABLE t ADD a INT":                 "--schema-at",
		"ALTER TABLE t DROP missing":              `no column "missing"`,
		"ALTER TABLE T ADD z INT":                 "lower_case_table_names",
		"RENAME TABLE x TO y SOMEHOW, t TO z":     "not understood",
		"RENAME TABLE elsewhere TO t":             "exists already",
		"CREATE OR REPLACE TABLE t (a INT":        "ends too soon",
		"ALTER TABLE t CONVERT TO CHARSET latin1": "labels",
		"ALTER TABLE t ADD CHECK " + deep(5000):   "nested",
	} {
		c := newLog(nil, false).run(sampleSetup...).run("ALTER TABLE t ADD e ENUM('é')", sql).Catalog()
		_, doubt := c.Table(Name{Database: "d", Table: "t"})
		assert.Contains(t, doubt, want)
		assert.Contains(t, doubt, "log:7")
		assert.NotContains(t, doubt, "secret")
		assert.Equal(t, "id", columnsOf(c, "u"))
	}
	l := newLog(nil, false).run(sampleSetup...)
	l.log(&txn.Statement{SQL: "DROP TABLE t, u", ErrorCode: 1051})
	assert.Equal(t, "in doubt", columnsOf(l.Catalog(), "u"))
	assert.Equal(t, "z", columnsOf(l.run("DROP TABLE u", "CREATE TABLE u (z INT)").Catalog(), "u"))
}

func deep(n int) string { return strings.Repeat("(", n) + "1" + strings.Repeat(")", n) }

func TestIfNotExistsIsBelievedOnlyWhereItMustHaveRun(t *testing.T) {
	const create = "CREATE TABLE IF NOT EXISTS n (a INT)"
	assert.Equal(t, "absent", columnsOf(newLog(nil, false).run(create).Catalog(), "n"))
	assert.Equal(t, "absent", columnsOf(newLog(nil, false).run("CREATE DATABASE IF NOT EXISTS d", create).Catalog(), "n"))
	assert.Equal(t, "a", columnsOf(newLog(nil, false).run("DROP DATABASE IF EXISTS d", "CREATE DATABASE IF NOT EXISTS d", create).Catalog(), "n"))
	assert.Equal(t, "a", columnsOf(newLog(nil, false).run("DROP TABLE IF EXISTS n", create).Catalog(), "n"))
	assert.Equal(t, "a", columnsOf(newLog(readText(t, "CREATE TABLE other (b INT)"), false).run(create).Catalog(), "n"))
	proved := newLog(nil, false)
	proved.session.AtomicDDL = true
	assert.Equal(t, "a", columnsOf(proved.run(create).Catalog(), "n"))
}

func TestNamesCanIgnoreCase(t *testing.T) {
	from := readText(t, "CREATE TABLE D.Item (a INT)")
	assert.Equal(t, "a b", columnsOf(newLog(from, true).run("ALTER TABLE ITEM ADD b INT", "RENAME TABLE item TO ITEM").Catalog(), "item"))
}

func TestATemporaryTableHidesARealOneFromItsSessionOnly(t *testing.T) {
	l := newLog(nil, false).run("CREATE TABLE t (a INT)")
	l.log(&txn.Statement{SQL: "CREATE TEMPORARY TABLE t (a INT)", Thread: 1, ThreadSpecific: true})
	l.log(&txn.Statement{SQL: "ALTER TABLE t CHANGE a hidden INT", Thread: 1, ThreadSpecific: true})
	l.log(&txn.Statement{SQL: "ALTER TABLE t ADD b INT", Thread: 2})
	l.log(&txn.Statement{SQL: "DROP /*!40005 TEMPORARY */ TABLE IF EXISTS `t`", Thread: 1, ThreadSpecific: true})
	l.log(&txn.Statement{SQL: "ALTER TABLE t ADD c INT", Thread: 1, ThreadSpecific: true})
	assert.Equal(t, "a b c", columnsOf(l.Catalog(), "t"))
}

func TestANewerDumpIsTakenBack(t *testing.T) {
	const start = "CREATE TABLE t (a INT, b INT, e ENUM('x','y')) CHARSET latin1; CREATE TABLE still (s INT) CHARSET latin1"
	for name, c := range map[string]struct {
		ddl  []string
		want []string // t's columns before each statement
	}{
		"an index":    {[]string{"CREATE INDEX i ON t (a)", "ALTER TABLE t ADD PRIMARY KEY (b)", "DROP INDEX i ON t"}, []string{"a b e", "a b e", "a b e"}},
		"added":       {[]string{"ALTER TABLE t ADD z TEXT FIRST", "ALTER TABLE t CHARSET utf8mb4"}, []string{"a b e", "z a b e"}},
		"swapped":     {[]string{"ALTER TABLE t RENAME COLUMN a TO b, RENAME COLUMN b TO a"}, []string{"a b e"}},
		"reordered":   {[]string{"ALTER TABLE t MODIFY e ENUM('y','x')", "ALTER TABLE t ADD z INT"}, []string{"in doubt", "a b e"}},
		"twice":       {[]string{"ALTER TABLE t DROP a", "ALTER TABLE t CHANGE b c INT"}, []string{"in doubt", "in doubt"}},
		"made again":  {[]string{"DROP TABLE t", "CREATE TABLE t (x INT, y INT)", "ALTER TABLE t DROP x"}, []string{"in doubt", "absent", "x y"}},
		"dropped":     {[]string{"DROP TABLE t"}, []string{"absent"}},
		"renamed":     {[]string{"CREATE TABLE n (n INT)", "RENAME TABLE t TO old, n TO t"}, []string{"a b e", "a b e"}},
		"a new house": {[]string{"DROP DATABASE d", "CREATE DATABASE d", "CREATE TABLE t (x INT)", "CREATE TABLE still (s INT)"}, []string{"in doubt", "absent", "absent", "x"}},
		"gh-ost": {
			[]string{"CREATE TABLE g LIKE t", "ALTER TABLE g ADD z INT", "RENAME TABLE t TO del, g TO t", "DROP TABLE del"},
			[]string{"a b e", "a b e", "a b e", "a b e z"},
		},
	} {
		truth := newLog(readText(t, "CREATE DATABASE d CHARSET latin1;"+start), false).run(c.ddl...)
		replay := newLog(truth.history.Rewind(truth.Catalog(), func(*txn.Header) bool { return true }), false)
		for i, sql := range c.ddl {
			assert.Equal(t, c.want[i], columnsOf(replay.Catalog(), "t"), "%s, before %s", name, sql)
			replay.run(sql)
		}
		assert.Equal(t, sqlOf(t, truth.Catalog()), sqlOf(t, replay.Catalog()), name)
		assert.Empty(t, replay.Catalog().keys(laterEntry), name)
	}
}

func TestOnlyChunksThatChangeAreStoredAgain(t *testing.T) {
	l := newLog(nil, false)
	for i := range 500 {
		l.run(fmt.Sprintf("CREATE TABLE t%d (a INT)", i))
	}
	before := l.Catalog()
	stored, err := before.ChunksSince(nil)
	require.NoError(t, err)
	assert.Same(t, before, l.run("TRUNCATE t1", "ALTER TABLE t2 FORCE").Catalog())
	changed, err := l.run("ALTER TABLE t7 ADD b INT").Catalog().ChunksSince(before)
	require.NoError(t, err)
	require.Len(t, changed, 1)
	assert.Equal(t, "a", columnsOf(before, "t7"), "a catalogue that was handed out never changes")

	maps.Copy(stored, changed)
	back, err := FromChunks(stored)
	require.NoError(t, err)
	assert.Equal(t, sqlOf(t, l.Catalog()), sqlOf(t, back))
}

func TestSubjects(t *testing.T) {
	for sql, want := range map[string]string{
		"RENAME TABLE a TO e.b": "[d.a e.b] d", "TRUNCATE TABLE e.t": "[e.t] d", "OPTIMIZE TABLE a, b": "[d.a d.b] d", "CREATE INDEX i ON t (a)": "[d.t] d",
		"CREATE DEFINER=`a`@`b` TRIGGER e.x BEFORE INSERT ON t FOR EACH ROW SET @a=1": "[e.t] d", "DROP VIEW v": "[d.v] d",
		"DROP DATABASE e": "[] e", "CREATE PROCEDURE e.p() SELECT 1": "[] e", "FLUSH PRIVILEGES": "[] d", "CREATE USER event": "[] d",
	} {
		tables, database := Subjects(&txn.Statement{SQL: sql, Database: "d"})
		assert.Equal(t, want, fmt.Sprint(tables, " ", database), sql)
	}
}

// FuzzDDL asks that no statement panics or hangs, and that whatever is stored can be read again, to the same.
func FuzzDDL(f *testing.F) {
	for _, s := range samples(f) {
		f.Add(s.sql, strings.HasPrefix(s.flavour, "mariadb"), sampleModes[s.topic])
	}
	for _, name := range []string{"`a\x00b`", "d.`a\x00b`", "`d\x00`.a"} {
		f.Add("CREATE TABLE "+name+" (id INT)", false, uint64(0))
	}
	start := newLog(nil, false).run(sampleSetup...).Catalog()
	f.Fuzz(func(t *testing.T, sql string, mariaDB bool, mode uint64) {
		l := newLog(start, false)
		l.mariaDB, l.session.SQLMode = mariaDB, mode
		c := l.run(strings.ToValidUTF8(sql, "?")).Catalog()
		l.history.Rewind(c, func(*txn.Header) bool { return true })
		for _, k := range c.keys(tableEntry) {
			if table, doubt := c.Table(k.Name); !strings.HasPrefix(c.get(k), doubtMark) {
				require.Empty(t, doubt, c.get(k))
				require.Equal(t, c.get(k), table.sql())
			}
		}
	})
}
