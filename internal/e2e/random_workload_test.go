//go:build e2e

package e2e

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

type randomColumn struct {
	name string
	columnKind
}

// A workload writes random rows and DDL from several sessions. A statement may fail, as
// when DDL overtakes it or it meets a lock: only what SELECT shows in the end counts.
type workload struct {
	pool    *sql.DB
	changed atomic.Int64 // rows, as the server counts them, with those that are rolled back
	// forDumps leaves out FLOAT, whose last digits a dump lacks. holdsDDL is for while one is taken.
	forDumps, holdsDDL bool

	sync.Mutex
	tables  map[string][]randomColumn // besides id
	names   int
	effects map[string]func(rebuilt) // what each DDL does to a consumer's tables, by its comment
	ran     map[string]int           // how many of each kind of statement succeeded
}

// A session is one connection with its own random numbers.
type session struct {
	*workload
	*rand.Rand
	conn *sql.Conn
	err  error
}

func (w *workload) connect(ctx context.Context, random *rand.Rand) *session {
	s := &session{workload: w, Rand: random}
	if s.conn, s.err = w.pool.Conn(ctx); s.err == nil {
		_, s.err = s.conn.ExecContext(ctx, "USE d; SET sql_mode = '', time_zone = '+00:00', lock_wait_timeout = 2, innodb_lock_wait_timeout = 1")
	}
	return s
}

// hangUp ends the connection, and with it any transaction that isn't prepared.
func (s *session) hangUp() { _ = s.conn.Raw(func(any) error { return driver.ErrBadConn }) }

func (s *session) try(ctx context.Context, statement string) bool {
	result, err := s.conn.ExecContext(ctx, statement)
	if err != nil {
		return false
	}
	rows, _ := result.RowsAffected()
	s.changed.Add(rows)
	s.Lock()
	defer s.Unlock()
	words := strings.Fields(statement + " .")
	if words[0] == "XA" || words[1] == "TO" {
		words[0] += " " + words[1]
	}
	s.ran[words[0]]++
	return true
}

func (s *session) someTable() (string, []randomColumn) {
	s.Lock()
	defer s.Unlock()
	name := pick(s.Rand, slices.Sorted(maps.Keys(s.tables))...)
	return name, s.tables[name]
}

func (s *session) value(c randomColumn) string {
	if s.IntN(8) == 0 {
		return "NULL"
	}
	return c.literal(s.Rand)
}

// ids is few enough for sessions to meet on the same rows now and then.
const ids = 6000

func (s *session) dml() string {
	table, columns := s.someTable()
	first, count, column := s.IntN(ids), 1+s.IntN(1+s.IntN(80)), pick(s.Rand, columns...)
	where := fmt.Sprintf(" WHERE id BETWEEN %d AND %d", first, first+count)
	switch s.IntN(10) {
	case 0:
		return "DELETE FROM " + table + where
	case 1:
		return fmt.Sprintf("UPDATE IGNORE %s SET id = %d - id%s", table, ids, where)
	case 2, 3, 4:
		value := s.value(column)
		if column.declared == documentType && s.IntN(2) == 0 {
			value = fmt.Sprintf(pick(s.Rand, "JSON_SET(%s, '$.a', %d)", "JSON_REPLACE(%s, '$[1]', %d)", "JSON_REMOVE(%s, '$.b', '$[%d]')"), column.name, 1+s.IntN(9))
		}
		return fmt.Sprintf("UPDATE %s SET %s = %s%s", table, column.name, value, where)
	}
	names, rows := "id", make([]string, count)
	for i := range rows {
		rows[i] = fmt.Sprint("(", first+i)
	}
	for _, c := range columns {
		names += "," + c.name
		for i := range rows {
			rows[i] += "," + s.value(c)
		}
	}
	insert := fmt.Sprintf(" INTO %s (%s) VALUES %s)", table, names, strings.Join(rows, "),"))
	return pick(s.Rand, "REPLACE"+insert, "INSERT IGNORE"+insert, fmt.Sprintf("INSERT%s ON DUPLICATE KEY UPDATE %s = VALUES(%[2]s)", insert, column.name))
}

// transact reports false if the session's state is unknown.
func (s *session) transact(ctx context.Context) bool {
	statements := []string{s.dml()}
	if s.IntN(3) == 0 {
		s.try(ctx, statements[0])
		return true
	}
	for savepoints := 0; s.IntN(4) > 0; {
		switch n := s.IntN(6); {
		case n == 0:
			statements, savepoints = append(statements, fmt.Sprint("SAVEPOINT s", savepoints)), savepoints+1
		case n == 1 && savepoints > 0:
			savepoints = 1 + s.IntN(savepoints)
			statements = append(statements, fmt.Sprint("ROLLBACK TO S", savepoints-1))
		default:
			statements = append(statements, s.dml())
		}
	}
	begin, end := "BEGIN", []string{pick(s.Rand, "COMMIT", "COMMIT", "COMMIT", "ROLLBACK")}
	if s.IntN(4) == 0 {
		id := fmt.Sprintf("'x%d'", s.Uint64())
		begin, end = "XA START "+id, pick(s.Rand,
			[]string{"XA END " + id, "XA COMMIT " + id + " ONE PHASE"},
			[]string{"XA END " + id, "XA PREPARE " + id, "DO SLEEP(0.005)", "XA COMMIT " + id},
			[]string{"XA END " + id, "XA PREPARE " + id, "XA ROLLBACK " + id})
	}
	for _, statement := range slices.Concat([]string{begin}, statements, end) {
		if !s.try(ctx, statement) {
			return false
		}
	}
	return true
}

func (s *session) newName(prefix string) string {
	s.Lock()
	defer s.Unlock()
	s.names++
	return fmt.Sprint(prefix, s.names)
}

func (s *session) newColumn() randomColumn {
	kind := randomKind(s.Rand)
	for s.forDumps && kind.declared == "FLOAT" {
		kind = randomKind(s.Rand)
	}
	return randomColumn{s.newName("c"), kind}
}

func (c randomColumn) String() string { return c.name + " " + c.declared + " NULL DEFAULT NULL" }

// alter runs DDL. If that succeeds the table has these columns, or with none is gone.
func (s *session) alter(ctx context.Context, statement string, tables map[string][]randomColumn, effect func(rebuilt)) {
	comment := "/* " + s.newName("ddl") + " */"
	if !s.try(ctx, statement+" "+comment) {
		return
	}
	s.Lock()
	defer s.Unlock()
	s.effects[comment] = effect
	maps.Copy(s.tables, tables)
	maps.DeleteFunc(s.tables, func(_ string, columns []randomColumn) bool { return columns == nil })
}

func (s *session) create(ctx context.Context) {
	name, columns, text := s.newName("t"), make([]randomColumn, 1+s.IntN(10)), []string{"id INT PRIMARY KEY"}
	for i := range columns {
		columns[i] = s.newColumn()
		text = slices.Insert(text, s.IntN(len(text)+1), columns[i].String())
	}
	s.alter(ctx, "CREATE TABLE "+name+" ("+strings.Join(text, ", ")+")", map[string][]randomColumn{name: columns}, func(rebuilt) {})
}

// ddl is for one session at a time.
func (s *session) ddl(ctx context.Context) {
	table, columns := s.someTable()
	at, added := s.IntN(len(columns)), s.newColumn()
	old, others, place := columns[at], slices.Delete(slices.Clone(columns), at, at+1), pick(s.Rand, "", " FIRST", " AFTER id")
	change := func(how string, now []randomColumn, effect func(row map[string]string)) {
		s.alter(ctx, "ALTER TABLE "+table+" "+how, map[string][]randomColumn{table: now}, func(all rebuilt) {
			for _, row := range all[table] {
				effect(row)
			}
		})
	}
	switch n := s.IntN(20); {
	case n < 5:
		change("ADD "+added.String()+place, append(slices.Clip(columns), added), func(map[string]string) {})
	case n < 9 && len(others) > 0:
		change("DROP "+old.name, others, func(row map[string]string) { delete(row, old.name) })
	case n < 12:
		added.columnKind = old.columnKind
		change("CHANGE "+old.name+" "+added.String()+place, append(others, added), func(row map[string]string) {
			if value, ok := row[old.name]; ok {
				row[added.name] = value
			}
			delete(row, old.name)
		})
	case n < 14:
		name := s.newName("t")
		s.alter(ctx, "RENAME TABLE "+table+" TO "+name, map[string][]randomColumn{table: nil, name: columns}, func(all rebuilt) {
			all[name] = all[table]
			delete(all, table)
		})
	case n < 15:
		s.alter(ctx, "TRUNCATE TABLE "+table, nil, func(all rebuilt) { delete(all, table) })
	case n < 16:
		s.create(ctx)
		if s.try(ctx, "DROP TABLE "+table) { // servers log it with no comment, and its name is never used again
			s.Lock()
			delete(s.tables, table)
			s.Unlock()
		}
	default:
		s.try(ctx, "FLUSH BINARY LOGS")
	}
}

// write goes on until the server has changed so many more rows.
func (w *workload) write(ctx context.Context, random *rand.Rand, rows int64) (err error) {
	const writers, transactionsPerDDL = 3, 15
	goal := w.changed.Load() + rows
	var sessions sync.WaitGroup
	var failures [writers]error
	for i := range writers {
		s := w.connect(ctx, rand.New(rand.NewPCG(random.Uint64(), 0)))
		sessions.Go(func() {
			for s.err == nil && w.changed.Load() < goal {
				if i == 0 && !w.holdsDDL && s.IntN(transactionsPerDDL) == 0 {
					s.ddl(ctx)
				}
				if !s.transact(ctx) {
					s.hangUp()
					s = w.connect(ctx, s.Rand)
				}
			}
			if failures[i] = s.err; s.err == nil {
				s.hangUp()
			}
		})
	}
	sessions.Wait()
	return errors.Join(failures[:]...)
}
