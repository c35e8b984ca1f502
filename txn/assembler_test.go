package txn_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

func newLog() *binlogtest.Log { return binlogtest.New(binlogtest.Format{}) }

// assemble calls visit with each committed transaction, and returns the first error.
func assemble(log []byte, options txn.Options, visit func(*txn.Transaction) error) error {
	reader, err := parser.NewBytesReader(log, parser.Options{})
	assembler := txn.NewAssembler(options)
	defer assembler.Close()
	for err == nil {
		var event parser.Event
		if event, err = reader.Next(); errors.Is(err, io.EOF) {
			return assembler.Finish()
		}
		var t *txn.Transaction
		if err == nil {
			t, err = assembler.Add("file", &event)
		}
		if err == nil && t != nil && t.Outcome == txn.Committed {
			err = visit(t)
		}
	}
	return err
}

func Example() {
	log, err := os.ReadFile("../testdata/cases/named-images-minimal-84/binlogs/mysql-bin.000001")
	if err == nil {
		err = assemble(log, txn.Options{}, func(t *txn.Transaction) error {
			return t.Each(func(change *txn.Change) error {
				if change.Table != nil {
					fmt.Println(change.Rows.Op, change.Table.Table)
				}
				return nil
			})
		})
	}
	fmt.Println(err)
	// Output:
	// insert page
	// update page
	// update page
	// delete page
	// <nil>
}

// outline returns each committed transaction as its rows' ids and its statements.
func outline(log *binlogtest.Log, options txn.Options) (transactions []string, err error) {
	err = assemble(log.Bytes, options, func(t *txn.Transaction) error {
		var changes []string
		var row parser.RowReader
		err := t.Each(func(change *txn.Change) error {
			if change.Statement != nil {
				changes = append(changes, change.Statement.SQL)
				return nil
			}
			for row.Reset(&change.Rows, change.Table); row.Next(); {
				changes = append(changes, fmt.Sprint(change.Table.Columns[0].Int(row.After[0].Data)))
			}
			return row.Err()
		})
		transactions = append(transactions, strings.Join(changes, ","))
		return err
	})
	return transactions, err
}

func TestGroupsWithNoGTIDEvents(t *testing.T) {
	log := binlogtest.New(binlogtest.Format{Version: "5.1.73", NoTrailer: true}).
		Query("CREATE TABLE t (id INT)").
		Event(5, 0, []byte{2, 8: 0}).Query("INSERT INTO t VALUES (NULL)").
		Query("/* app */ begin").Insert(1).Query("commit").
		Begin().Query("DROP TEMPORARY TABLE x").Insert(2).Commit().
		Query("# Dummy event replacing event type 160 that slave cannot handle.")
	got, err := outline(log, txn.Options{})
	require.NoError(t, err)
	assert.Equal(t, []string{"CREATE TABLE t (id INT)", "INSERT INTO t VALUES (NULL)", "1", "DROP TEMPORARY TABLE x,2"}, got)
}

func TestBrokenGroupsAreNeverHandedOut(t *testing.T) {
	for name, c := range map[string]struct {
		log  *binlogtest.Log
		want error
	}{
		"no commit":           {newLog().Begin().Insert(1), txn.ErrUnfinished},
		"a rotate":            {newLog().Begin().Insert(1).Rotate("next"), txn.ErrUnfinished},
		"a second BEGIN":      {newLog().Begin().Insert(1).Begin().Insert(2).Commit(), txn.ErrUnfinished},
		"no BEGIN":            {newLog().Insert(1).Commit(), txn.ErrOutOfPlace},
		"a lone commit":       {newLog().Commit(), txn.ErrOutOfPlace},
		"no table map":        {newLog().Begin().Rows(1, 1, "").Commit(), txn.ErrOutOfPlace},
		"an earlier map":      {newLog().Begin().Insert(1).Query("ROLLBACK").Begin().Rows(1, 1, "").Commit(), txn.ErrOutOfPlace},
		"an earlier format's": {newLog().Begin().TableMap("d", "t").Describe(binlogtest.Format{}).Rows(1, 1, "").Commit(), txn.ErrOutOfPlace},
		"no savepoint":        {newLog().Begin().Insert(1).Query("ROLLBACK TO `a`").Commit(), txn.ErrOutOfPlace},
		"an unknown event":    {newLog().Begin().Event(99, 0, nil).Commit(), txn.ErrUnknownEvent},
		"an incident":         {newLog().Event(26, 0, []byte("\x01\x00\x04lost")), txn.ErrIncident},
		"no XA PREPARE":       {newLog().XA("COMMIT", "x"), txn.ErrUnpreparedCommit},
		"two of one name":     {newLog().XA("START", "x").Insert(1).Prepare("x").XA("START", "x").Insert(2).Prepare("x"), txn.ErrOutOfPlace},
		"undone DML":          {newLog().Begin().Query("delete from t").Query("ROLLBACK"), txn.ErrRolledBackStatement},
	} {
		got, err := outline(c.log, txn.Options{})
		require.ErrorIs(t, err, c.want, name)
		assert.Regexp(t, `^file:\d+`, err.Error())
		assert.Empty(t, got, name)
	}
}

// A model keeps the ids that a random history commits.
type model struct {
	random   *rand.Rand
	log      *binlogtest.Log
	nextID   int
	prepared map[string][]string
	want     []string
}

func (m *model) body() (ids []string) {
	type savepoint struct {
		name string
		rows int
	}
	var points []savepoint
	for range m.random.IntN(12) {
		switch name := string(rune('a' + m.random.IntN(3))); m.random.IntN(5) {
		case 0:
			m.log.Query("SAVEPOINT `" + name + "`")
			points = append(slices.DeleteFunc(points, func(p savepoint) bool { return p.name == name }), savepoint{name, len(ids)})
		case 1:
			if i := slices.IndexFunc(points, func(p savepoint) bool { return p.name == name }); i >= 0 {
				m.log.Query("ROLLBACK TO " + strings.ToUpper(name))
				ids, points = ids[:points[i].rows], points[:i+1]
			}
		default:
			m.nextID++
			m.log.TableMap("d", fmt.Sprint("t", m.random.IntN(20))).Rows(m.nextID, 1, strings.Repeat("x", m.random.IntN(200)))
			ids = append(ids, fmt.Sprint(m.nextID))
		}
	}
	return ids
}

func (m *model) step() {
	name := fmt.Sprint(m.random.IntN(4))
	ids, isPrepared := m.prepared[name]
	switch choice := m.random.IntN(4); {
	case choice == 0:
		m.log.Begin()
		m.want = append(m.want, strings.Join(m.body(), ","))
		m.log.Commit()
	case !isPrepared:
		m.log.XA("START", name)
		m.prepared[name] = m.body()
		m.log.Prepare(name)
	case choice == 1:
		m.log.XA("ROLLBACK", name)
		delete(m.prepared, name)
	default:
		m.log.XA("COMMIT", name)
		m.want = append(m.want, strings.Join(ids, ","))
		delete(m.prepared, name)
	}
}

func TestSavepointsAndXAHoldInMemoryAndSpilled(t *testing.T) {
	m := model{random: rand.New(rand.NewPCG(9, 9)), log: newLog(), prepared: map[string][]string{}}
	for range 1000 {
		m.step()
	}
	for _, memory := range []int{0, 1, 400} {
		folder := t.TempDir()
		// The limit is far below the sum, so it holds only if space is given back.
		got, err := outline(m.log, txn.Options{Memory: memory, SpillDir: folder, MaxSpill: 20_000})
		require.NoError(t, err)
		require.Equal(t, m.want, got)
		left, err := os.ReadDir(folder)
		require.NoError(t, err)
		assert.Empty(t, left)
	}
}

func statement(t *testing.T, sql string) (s *txn.Statement) {
	t.Helper()
	require.NoError(t, assemble(newLog().Query(sql).Bytes, txn.Options{}, func(t *txn.Transaction) error {
		return t.Each(func(change *txn.Change) error { s = change.Statement; return nil })
	}))
	return s
}

func TestDMLIsToldFromDDL(t *testing.T) {
	for sql, want := range map[string]bool{
		"/* c */ insert into t values (1)": true, "SELECT `d`.`f`(1)": true, "WITH a AS (SELECT 1) DELETE FROM t": true,
		"LOAD DATA INFILE 'x' INTO TABLE t": true, "SET STATEMENT a=1 FOR UPDATE t SET b=2": true, "/*!40000 REPLACE INTO t SET a=1 */": true,
		"TRUNCATE t": false, "ANALYZE TABLE t": false, "SET STATEMENT a=1 FOR ALTER TABLE t FORCE": false, "FLUSH PRIVILEGES": false,
	} {
		assert.Equal(t, want, statement(t, sql).DML, sql)
	}
}

func TestStatementsThatCanCarryACredentialAreWithheld(t *testing.T) {
	for sql, want := range map[string]string{
		"/* x */ create  user a identified by 's'":                        "CREATE USER",
		"/*!50700 ALTER USER a IDENTIFIED WITH p AS 's' */":               "ALTER USER",
		"SET STATEMENT a=1 FOR CREATE OR REPLACE USER a":                  "CREATE OR REPLACE USER",
		"SET PASSWORD FOR a='s'":                                          "SET PASSWORD",
		"GRANT INSERT ON *.* TO a IDENTIFIED BY PASSWORD 's'":             "GRANT",
		"CREATE SERVER s FOREIGN DATA WRAPPER m OPTIONS (PASSWORD 's')":   "CREATE SERVER",
		"CREATE TABLE t (a INT) CONNECTION='mysql://u:s@host/d/t'":        "CREATE TABLE",
		`CREATE TABLE t (a INT) ENGINE=SPIDER COMMENT='password "s"'`:     "CREATE TABLE",
		"CREATE PROCEDURE p() CREATE USER a IDENTIFIED BY 's'":            "CREATE PROCEDURE",
		"UPDATE mysql.user SET Password=PASSWORD('s')":                    "UPDATE",
		"GRANT SELECT ON d.* TO a":                                        "",
		"CREATE TABLE t (password TEXT COMMENT 'the password, hashed')":   "",
		"CREATE TABLE user (identified INT, connection TEXT DEFAULT 'x')": "",
		"UPDATE user SET note = 'IDENTIFIED BY'":                          "",
	} {
		if want != "" {
			want += " <withheld>"
		}
		assert.Equal(t, want, statement(t, sql).Withheld, sql)
	}
}
