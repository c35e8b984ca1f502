package txn

import (
	"unicode/utf8"

	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// query takes a query event: transaction control, DML or DDL.
func (a *Assembler) query(e *parser.Event) (ended bool, err error) {
	if thread, is := e.Begins(); is {
		return false, a.begin(e, thread)
	}
	query, err := e.Query()
	if err != nil {
		return false, err
	}
	statement := newStatement(e, &query)
	text, sql := statement.SQL, statement.lexer()
	if text != string(query.SQL) && utf8.Valid(query.SQL) { // the server writes control statements itself, in UTF-8 whatever the client speaks
		text = string(query.SQL)
		sql = sqltext.NewLexer(text, sql.Dialect)
	}
	switch {
	case sql.Peek().Kind == sqltext.End: // MariaDB's stand-in for an event that a replica wouldn't know
		return false, nil
	case sql.Accept("XA"):
		return a.xaStatement(e, &sql, query.ThreadID)
	case isBegin(sql) || sql.Accept("START", "TRANSACTION"):
		return false, a.begin(e, query.ThreadID)
	case sql.Accept("COMMIT"):
		return true, a.commit(e)
	case sql.Accept("ROLLBACK"):
		return a.rollback(e, text, &sql)
	case sql.Accept("SAVEPOINT"):
		a.savepoints = append(a.savepoints, savepoint{readSavepointName(text, "SAVEPOINT ", &sql), a.current.changes.mark()})
		return false, a.requireOpen()
	case sql.Accept("RELEASE", "SAVEPOINT"):
		return false, a.requireOpen()
	}
	return a.statement(e, statement)
}

// isBegin tells BEGIN from the start of a compound statement.
func isBegin(sql sqltext.Lexer) bool {
	if !sql.Accept("BEGIN") {
		return false
	}
	sql.Accept("WORK")
	sql.Accept(";")
	return sql.Peek().Kind == sqltext.End
}

func (a *Assembler) begin(e *parser.Event, thread uint32) error {
	if a.state == open && (!a.current.GTID.MariaDB || a.current.changes.size() > 0) {
		return a.unfinished("another begins at %s:%d", a.file, e.Offset)
	}
	if a.beginIfIdle(e); a.state != open {
		a.noteOpening(thread, false)
	}
	a.state = open
	return nil
}

func (a *Assembler) commit(e *parser.Event) error {
	if err := a.requireOpen(); err != nil {
		return err
	}
	a.end(e, Committed)
	return nil
}

func (a *Assembler) rollback(e *parser.Event, text string, sql *sqltext.Lexer) (ended bool, err error) {
	if err := a.requireOpen(); err != nil {
		return false, err
	}
	sql.Accept("WORK")
	if sql.Accept("TO") {
		return false, a.rollbackTo(e, readSavepointName(text, "ROLLBACK TO ", sql))
	}
	a.rollbackAll(e)
	return true, nil
}

func (a *Assembler) rollbackAll(e *parser.Event) {
	if a.current.changes.statements > 0 {
		a.object(ErrRolledBackStatement)
	}
	a.end(e, RolledBack)
}

func (a *Assembler) context(e *parser.Event) error {
	if err := new(Context).add(e); err != nil {
		return err
	}
	a.beginIfIdle(e)
	return a.keep(e, nil)
}

// statement takes DML or DDL, which is a group by itself unless one is open.
func (a *Assembler) statement(e *parser.Event, statement *Statement) (ended bool, err error) {
	if a.beginIfIdle(e); a.state != open {
		a.noteOpening(statement.Thread, true)
	}
	a.current.HasDDL = a.current.HasDDL || !statement.DML
	outcome := Committed
	switch {
	case a.repeated:
	case a.alter == parser.AlterStart:
		outcome = Prepared
	case a.alter == parser.AlterRollback:
		outcome = RolledBack
	case statement.DML:
		a.current.changes.statements++
	case a.options.Catalog != nil:
		a.options.Catalog.Apply(&a.current.Header, statement)
		a.tables.forgetAll()
	}
	if outcome == Committed {
		err = a.keep(e, nil)
	}
	if err != nil || a.state == open {
		return false, err
	}
	a.end(e, outcome)
	return true, nil
}
