package schema

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/parser/charset"
)

// logged is the map of d.t (a INT, b VARCHAR(10) in utf8mb4), and more columns.
func logged(named bool, more ...parser.Column) *parser.TableMap {
	m := &parser.TableMap{Database: "d", Table: "t", ServerVersion: "8.4.2", HasNames: named}
	m.Columns = append([]parser.Column{{Type: parser.TypeInt}, {Type: parser.TypeVarchar, Length: 40}}, more...)
	if named {
		m.Columns[0].Name, m.Columns[1].Name = "a", "b"
	}
	return m
}

func TestEveryTableMapIsHeldAgainstTheCatalogue(t *testing.T) {
	for _, c := range []struct {
		definition   string
		unnamed      error
		warnsIfNamed bool
		secondName   string
	}{
		{"(a INT, b VARCHAR(10))", nil, false, "b"},
		{"", nil, false, ""},
		{"(a INT, b VARCHAR(10) SHINY)", errInDoubt, true, ""},
		{"(a INT)", errDifferent, true, ""},
		{"(a INT, b VARCHAR(10), c INT)", errDifferent, true, ""},
		{"(a BIGINT, b VARCHAR(10))", errDifferent, true, ""},
		{"(a INT, b VARCHAR(20))", errDifferent, true, ""},
		{"(a INT, b VARCHAR(10) CHARSET latin1)", errDifferent, true, ""},
		{"(x INT, y VARCHAR(10))", nil, true, "y"},
	} {
		l := newLog(nil, false).run("CREATE DATABASE d")
		if c.definition != "" {
			l.run("CREATE TABLE t " + c.definition)
		}
		bound, err := l.Bind(logged(true))
		require.NoError(t, err)
		assert.Equal(t, "b", bound.Columns[1].Name)
		assert.Equal(t, c.warnsIfNamed, len(l.warnings) == 1, c.definition)

		bound, err = l.Bind(logged(false))
		require.ErrorIs(t, err, c.unnamed, c.definition)
		if err == nil {
			assert.Equal(t, c.secondName, bound.Columns[1].Name)
		} else {
			require.ErrorContains(t, err, "(int, varchar(40 bytes))")
		}
	}
}

func TestWhatTheMapSaysWinsOverADump(t *testing.T) {
	m := logged(false)
	m.HasSigns, m.Columns[1].Charset = true, charset.UTF8MB4
	l := newLog(readText(t, "CREATE TABLE t (a INT UNSIGNED PRIMARY KEY, b VARCHAR(10) CHARSET latin1)"), false)
	bound, err := l.Bind(m)
	require.NoError(t, err)
	assert.Contains(t, l.warnings[0], "going by the signs in the log")
	assert.False(t, bound.Columns[0].Unsigned)
	assert.Same(t, charset.UTF8MB4, bound.Columns[1].Charset)
	assert.Equal(t, []parser.KeyPart{{Column: 0}}, bound.PrimaryKey)
}

func TestAnExtraColumnIsLeftOutOnlyIfAKeyAccountsForIt(t *testing.T) {
	for _, c := range []struct {
		key, version string
		want         error
	}{
		{"UNIQUE (b) USING HASH", "10.11.6-MariaDB", nil},
		{"UNIQUE (b)", "10.11.6-MariaDB", errDifferent},
		{"KEY ((a + 1))", "8.0.17", nil},
		{"KEY ((a + 1))", "8.0.33", errDifferent},
	} {
		m := logged(false, parser.Column{Type: parser.TypeBigInt})
		m.ServerVersion, m.MariaDB = c.version, c.version[0] == '1'
		_, err := newLog(nil, false).run("CREATE TABLE t (a INT, b VARCHAR(10), " + c.key + ")").Bind(m)
		require.ErrorIs(t, err, c.want, c)
		assert.Equal(t, err == nil, m.Columns[2].Internal)
	}
}

func TestTheServersCharacterSetIsNotAssumedAgainstTheEvidence(t *testing.T) {
	l := newLog(nil, false)
	l.session.ServerCollation = 8 // latin1, in a database that is utf8mb4
	bound, err := l.run("CREATE TABLE t (a INT, b VARCHAR(10), c TEXT)").Bind(logged(false, parser.Column{Type: parser.TypeBlob, Length: 2}))
	require.NoError(t, err)
	assert.Equal(t, charset.UTF8MB4, bound.Columns[2].Charset)
	assert.True(t, bound.Columns[2].CharsetGuessed)
	assert.Contains(t, l.warnings[0], "stops at text that is not UTF-8")
}

func TestAKeyThatTheServerPromotedIsToldFromAPrimaryKey(t *testing.T) {
	for definition, promoted := range map[string]bool{"a INT PRIMARY KEY": false, "a INT NOT NULL UNIQUE": true} {
		m := logged(true)
		m.PrimaryKey = []parser.KeyPart{{Column: 0}}
		l := newLog(nil, false).run("CREATE TABLE t (" + definition + ", b VARCHAR(10))")
		bound, err := l.Bind(m)
		require.NoError(t, err)
		assert.Equal(t, promoted, bound.PromotedKey, definition)

		bound, err = l.Bind(logged(false))
		require.NoError(t, err)
		assert.False(t, bound.PromotedKey, definition)
		assert.Equal(t, promoted, len(bound.PrimaryKey) == 0, "only a server promotes a key")
	}
}

func TestAMapAndTheLogsOwnDDLMustAgreeAboutSigns(t *testing.T) {
	for _, statements := range [][]string{
		{"DROP TABLE t", "CREATE TABLE t (a INT UNSIGNED, b VARCHAR(10))"},
		{"ALTER TABLE t MODIFY a INT UNSIGNED"},
		{"DROP TABLE t", "CREATE TABLE u (a INT UNSIGNED, b VARCHAR(10))", "CREATE TABLE v LIKE u", "RENAME TABLE v TO t"},
	} {
		l := newLog(readText(t, "CREATE TABLE t (a INT, b VARCHAR(10)) CHARSET utf8mb4"), false).run(statements...)
		for _, named := range []bool{false, true} {
			m := logged(named)
			m.HasSigns = true
			_, err := l.Bind(m.Clone())
			require.ErrorIs(t, err, errSign, statements)

			m.Columns[0].Unsigned = true
			_, err = l.Bind(m)
			require.NoError(t, err, statements)
		}
	}
}

func TestDDLWhoseSettingsCannotBeReadPutsItsTableInDoubt(t *testing.T) {
	for _, c := range []struct {
		session   parser.Session
		sql, want string
	}{
		{parser.Session{CollationsHidden: true}, "CREATE TABLE t (a INT)", "a"},
		{parser.Session{CollationsHidden: true}, "CREATE TABLE t (`Ã©` INT)", "in doubt"},
		{parser.Session{ClientCollation: 60_000}, "CREATE TABLE t (`Ã©` INT)", "in doubt"},
		{parser.Session{SQLModeHidden: true}, "CREATE TABLE t (a REAL)", "in doubt"},
	} {
		l := newLog(nil, false)
		l.session = c.session
		assert.Equal(t, c.want, columnsOf(l.run(c.sql).Catalog(), "t"), c)
	}
}

// The orders are those that MySQL 8.4 showed.
func TestAGeneratedInvisibleKeyStaysFirst(t *testing.T) {
	const key = "my_row_id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT /*!80023 INVISIBLE */ PRIMARY KEY"
	for want, ddl := range map[string][]string{
		"my_row_id x y": {"(" + key + ", y INT)", "ADD x INT FIRST"},
		"my_row_id z y": {"(" + key + ", y INT, z INT)", "MODIFY z INT FIRST"},
		"my_row_id r y": {"(" + key + ", y INT)", "ADD r INT FIRST, ALTER COLUMN my_row_id SET VISIBLE"},
		"v my_row_id y": {"(" + key + ", y INT)", "ALTER COLUMN my_row_id SET VISIBLE", "ADD v INT FIRST"},
		"r q my_row_id": {"(q INT, " + key + ")", "ADD r INT FIRST"},
		"r my_row_id q": {"(my_row_id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY, q INT)", "ADD r INT FIRST"},
	} {
		l := newLog(nil, false).run("CREATE TABLE t " + ddl[0])
		for _, clauses := range ddl[1:] {
			l.run("ALTER TABLE t " + clauses)
		}
		assert.Equal(t, want, columnsOf(l.Catalog(), "t"))
	}
}

// The keys are those that MariaDB 10.11 showed.
func TestAKeyWithoutOverlapsHasItsPeriodsColumns(t *testing.T) {
	const table = "CREATE TABLE t (room INT, since DATE, till DATE"
	const period = ", PERIOD FOR p (since, till), PRIMARY KEY (room, p WITHOUT OVERLAPS))"
	for want, ddl := range map[string][]string{
		"room till s":             {table + period, "ALTER TABLE t RENAME COLUMN since TO s"},
		"room till since":         {table + ")", "ALTER TABLE t ADD PERIOD FOR p (since, till)", "ALTER TABLE t ADD PRIMARY KEY (room, p WITHOUT OVERLAPS)"},
		"room row_end till since": {table + period + " WITH SYSTEM VERSIONING"},
	} {
		l := newLog(nil, false)
		l.mariaDB = true
		described, err := l.run(ddl...).View().Describe(Name{Database: "d", Table: "t"}, true)
		require.NoError(t, err)
		var names []string
		for _, part := range described.PrimaryKey {
			names = append(names, described.Columns[part.Column].Name)
		}
		assert.Equal(t, want, strings.Join(names, " "))
		assert.False(t, described.Columns[1].Nullable)
	}
}
