package schema

import (
	"cmp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// bindTypes binds an unnamed map of d.t, and returns its columns' names with - for a hidden one.
// Each letter is a column: Int, Bigint, bigint Not null, Text, or the Array of a multi-valued index.
func (l *log) bindTypes(letters string) (string, error) {
	types := map[rune]parser.Column{
		'I': {Type: parser.TypeInt, Nullable: true}, 'B': {Type: parser.TypeBigInt, Nullable: true}, 'N': {Type: parser.TypeBigInt},
		'T': {Type: parser.TypeBlob, Length: 2, Nullable: true}, 'A': {Type: parser.TypeTypedArray, Length: 4, Internal: true},
	}
	m := &parser.TableMap{Database: "d", Table: "t", ServerVersion: cmp.Or(l.version, "8.4.2")}
	for _, letter := range letters {
		m.Columns = append(m.Columns, types[letter])
	}
	bound, err := l.Bind(m)
	if err != nil {
		return "", err
	}
	var names []string
	for _, c := range bound.Columns {
		if c.Internal {
			c.Name = "-"
		}
		names = append(names, c.Name)
	}
	return strings.Join(names, " "), nil
}

func (l *log) requireBinds(t *testing.T, letters, want string) {
	t.Helper()
	got, err := l.bindTypes(letters)
	require.NoError(t, err, want)
	require.Equal(t, want, got)
}

func logOf(version string, from *Catalog) *log {
	l := newLog(from, false)
	l.version = version
	return l
}

// The first two statements, and the map after them, are as in a log of 8.0.17 that MySQL's own tests keep.
func TestTheColumnsOfFunctionalIndexesStayWhereTheyWereAdded(t *testing.T) {
	l := logOf("8.0.17-debug", nil).run("CREATE DATABASE d")
	for _, step := range []struct{ sql, letters, want string }{
		{"CREATE TABLE t (a INT, INDEX i((a+1)))", "IB", "a -"},
		{"ALTER TABLE t ADD COLUMN b TEXT", "IBT", "a - b"},
		{"ALTER TABLE t ADD KEY j ((a+2), a, (a+3)), ADD c BIGINT", "IBTBBB", "a - b c - -"},
		{"ALTER TABLE t ADD d BIGINT, ADD e BIGINT AFTER a", "IBBTBBBB", "a e - b c - - d"},
		{"CREATE INDEX k ON t ((CAST(b->'$' AS UNSIGNED ARRAY)))", "IBBTBBBBA", "a e - b c - - d -"},
		{"ALTER TABLE t RENAME INDEX j TO m, DROP INDEX i, ADD f BIGINT", "IBTBBBBAB", "a e b c - - d - f"},
		{"ALTER TABLE t DROP e, DROP c, CHANGE d g BIGINT FIRST", "BITBBAB", "g a b - - - f"},
		{"DROP INDEX m ON t", "BITAB", "g a b - f"},
	} {
		l.run(step.sql).requireBinds(t, step.letters, step.want)
		logOf("8.0.17", readText(t, sqlOf(t, l.Catalog()))).requireBinds(t, step.letters, step.want)
	}
	logOf("8.0.18", l.Catalog()).requireBinds(t, "BITB", "g a b f")
	_, err := logOf("8.0.18", l.Catalog()).bindTypes("BITBB")
	require.ErrorIs(t, err, errDifferent)
}

func TestWithADumpOnlyTypesCanPlaceTheColumnsOfFunctionalIndexes(t *testing.T) {
	l := logOf("8.0.17", readText(t, "CREATE TABLE t (a INT, b TEXT, KEY i ((a + 1)))"))
	l.requireBinds(t, "IBT", "a - b")
	l.requireBinds(t, "ITB", "a b -")

	// The second is how the first release stored it.
	for _, expression := range []string{"(a + 1)", "(expression)"} {
		_, err := logOf("8.0.17", readText(t, "CREATE TABLE t (a INT, b BIGINT, KEY i ("+expression+"))")).bindTypes("IBB")
		require.ErrorContains(t, err, "(expression at N)")
	}
	logOf("8.0.17", readText(t, "CREATE TABLE t (a INT, b BIGINT, KEY i ((expression at 2)))")).requireBinds(t, "IBB", "a - b")
}

const rowIDColumn = "`" + parser.AlibabaRowID + "` BIGINT NOT NULL AUTO_INCREMENT"

func TestAlibabasRowIDIsHiddenWhereADefinitionListsIt(t *testing.T) {
	l := newLog(readText(t, "CREATE TABLE t (a INT, "+rowIDColumn+", KEY (`"+parser.AlibabaRowID+"`))"), false)
	l.requireBinds(t, "IN", "a -")
	l.requireBinds(t, "I", "a")
	l.run("ALTER TABLE t ADD b BIGINT").requireBinds(t, "IBN", "a b -")
	l.requireBinds(t, "INB", "a - b")
	_, err := l.bindTypes("INN")
	require.ErrorContains(t, err, "list it last")
}

func TestALastColumnIsTakenForAlibabasRowIDOnlyWhenAskedTo(t *testing.T) {
	l := newLog(nil, false).run("CREATE TABLE t (a INT)")
	_, err := l.bindTypes("IN")
	require.ErrorContains(t, err, "source.alibaba_row_ids")

	l.options.AlibabaRowIDs = true
	l.requireBinds(t, "IN", "a -")
	for _, letters := range []string{"IB", "II", "NI", "INN"} {
		_, err = l.bindTypes(letters)
		require.ErrorIs(t, err, errDifferent, letters)
	}
	_, err = l.run("ALTER TABLE t ADD PRIMARY KEY (a)").bindTypes("IN")
	require.ErrorIs(t, err, errDifferent)
}

func TestANewerDumpServesTheMapsThatTheLogsDDLDoesNotFit(t *testing.T) {
	replay := func(dump string) *log {
		first := newLog(nil, false).run("CREATE DATABASE d", "CREATE TABLE u (a INT)", "ALTER TABLE u ADD b INT", "RENAME TABLE u TO t")
		l := newLog(first.history.Rewind(readText(t, dump+" CHARSET utf8mb4"), func(*txn.Header) bool { return true }), false)
		return l.run("CREATE DATABASE d", "CREATE TABLE u (a INT)", "ALTER TABLE u ADD b INT", "RENAME TABLE u TO t", "TRUNCATE t")
	}
	l := replay("CREATE TABLE t (a INT, b INT, unlogged TEXT)")
	l.requireBinds(t, "II", "a b")
	l.requireBinds(t, "IIT", "a b unlogged")

	repaired := newLog(l.Catalog().With(readText(t, "CREATE TABLE t (x INT)")), false)
	repaired.run("ALTER TABLE t ADD y INT").requireBinds(t, "II", "x y")
	l.run("ALTER TABLE t ADD c INT").requireBinds(t, "IITI", "a b unlogged c")

	// DDL that the archive lacks may have renamed a column since.
	replay("CREATE TABLE t (renamed INT, b INT)").requireBinds(t, "II", "a b")
}
