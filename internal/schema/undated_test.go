package schema

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

func TestTheLogsDDLDatesADumpOrLeavesTwoReadings(t *testing.T) {
	const table = "CREATE TABLE t (a INT, b INT, s ENUM('x','y'))"
	online := []string{"CREATE TABLE _t_gho LIKE t", "ALTER TABLE _t_gho ADD b INT AFTER a", "RENAME TABLE t TO _t_del, _t_gho TO t"}
	for name, c := range map[string]struct {
		ddl  []string
		want string // the columns at the start, or empty for two readings
	}{
		"no DDL":                     {nil, "a b s"},
		"another table":              {[]string{"ALTER TABLE u MODIFY a INT", "DROP TABLE u"}, "a b s"},
		"an index":                   {[]string{"ALTER TABLE t ADD KEY (a)"}, "a b s"},
		"a column that it lacks":     {[]string{"ALTER TABLE t ADD c INT", "ALTER TABLE t MODIFY a INT"}, "a b s"},
		"labels that it lacks":       {[]string{"ALTER TABLE t MODIFY s ENUM('w','x','y')"}, "a b s"},
		"an order that it lacks":     {[]string{"ALTER TABLE t MODIFY a INT AFTER b"}, "a b s"},
		"a key that it lacks":        {[]string{"ALTER TABLE t ADD PRIMARY KEY (a)"}, "a b s"},
		"a table that it still has":  {[]string{"DROP TABLE t"}, "a b s"},
		"a column that it has":       {[]string{"ALTER TABLE t ADD b INT AFTER a"}, "a s"},
		"a name that it has":         {[]string{"ALTER TABLE t RENAME COLUMN old TO b"}, "a old s"},
		"an online change":           {online, "a s"},
		"labels that it has":         {[]string{"ALTER TABLE t MODIFY s ENUM('x','y')"}, ""},
		"an order that it has":       {[]string{"ALTER TABLE t MODIFY b INT AFTER a"}, ""},
		"a swap":                     {[]string{"ALTER TABLE t RENAME COLUMN a TO b, RENAME COLUMN b TO a"}, ""},
		"a change and its reversal":  {[]string{"ALTER TABLE t MODIFY s ENUM('y','x')", "ALTER TABLE t MODIFY s ENUM('x','y')"}, ""},
		"a table that is made anew":  {[]string{"DROP TABLE t", table}, ""},
		"DDL that fits at no moment": {[]string{"ALTER TABLE t ADD b BIGINT"}, ""},
	} {
		l := newLog(nil, false)
		_, _ = l.history.Bind(&parser.TableMap{Database: "d", Table: "t"})
		dump := readText(t, table)
		inDump, open := l.run(c.ddl...).history.Date(dump)
		if assert.Equal(t, c.want == "", len(open) > 0, name) && c.want != "" {
			assert.Equal(t, c.want, columnsOf(l.history.Rewind(dump, inDump), "t"), name)
		}
	}
}

func TestRowsAfterTheLastDoubtfulDDLHaveOneReading(t *testing.T) {
	for ddl, isOpen := range map[string]bool{"MODIFY a INT": false, "RENAME COLUMN a TO b, RENAME COLUMN b TO a": true} {
		l := newLog(nil, false).run("ALTER TABLE t " + ddl)
		_, _ = l.history.Bind(&parser.TableMap{Database: "d", Table: "t"})
		_, open := l.history.Date(readText(t, "CREATE TABLE t (a INT, b INT)"))
		assert.Equal(t, isOpen, len(open) > 0, ddl)
	}
}

func TestAKeyOrADefaultOfTodayIsNotLastWeeks(t *testing.T) {
	for _, c := range []struct {
		ddl          string
		forConnector bool
		want         string
	}{
		{"DROP PRIMARY KEY", false, "in doubt"}, {"ALTER a SET DEFAULT 7", true, "in doubt"}, {"DROP KEY u", true, "in doubt"},
		{"ALTER a SET DEFAULT 7", false, "a"}, {"DROP KEY u", false, "a"},
	} {
		l := newLog(nil, false).run("ALTER TABLE t " + c.ddl)
		l.history.ShowsDefaults = c.forConnector
		assert.Equal(t, c.want, columnsOf(l.history.Rewind(readText(t, "CREATE TABLE t (a INT DEFAULT 7)"), func(*txn.Header) bool { return true }), "t"), c)
	}
}
