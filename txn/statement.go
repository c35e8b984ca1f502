package txn

import (
	"cmp"
	"slices"
	"unicode/utf8"

	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/parser/charset"
)

// A Statement is a change logged as text.
type Statement struct {
	Database string // the default one; may be empty
	SQL      string // in UTF-8, with U+FFFD for bytes that don't convert
	Original []byte // the SQL as logged, only if some of it didn't convert, or its character set is unknown

	// Withheld is what to show in place of the SQL and the context if they can
	// carry a credential, such as "CREATE USER <withheld>". It is empty otherwise.
	Withheld string

	DML       bool   // else DDL: anything but DML and transaction control
	ErrorCode uint16 // not zero if it failed part-way
	Session   parser.Session
	MariaDB   bool
	Context   Context

	ServerVersion string

	// Thread is the session that ran it. If ThreadSpecific, it may have used that session's temporary tables.
	Thread         uint32
	ThreadSpecific bool
}

// Context is what a statement needs to run again with the same result. What the log doesn't give is nil.
type Context struct {
	InsertID     *uint64
	LastInsertID *uint64
	Rand         *parser.Rand
	Variables    []parser.UserVar
	// File is for LOAD DATA. It has no part in IsZero.
	File *LoadedFile
}

// IsZero reports whether the log gives no context.
func (c *Context) IsZero() bool {
	return c.InsertID == nil && c.LastInsertID == nil && c.Rand == nil && len(c.Variables) == 0
}

func (c *Context) add(e *parser.Event) error {
	switch e.Type {
	case parser.EventIntVar:
		id, err := e.IntVar()
		if id.Last {
			c.LastInsertID = &id.Value
		} else {
			c.InsertID = &id.Value
		}
		return err
	case parser.EventRand:
		seeds, err := e.Rand()
		c.Rand = &seeds
		return err
	default:
		variable, err := e.UserVar()
		variable.Data = slices.Clone(variable.Data)
		c.Variables = append(c.Variables, variable)
		return err
	}
}

// DecodeStatement decodes a query event of any kind, without its context.
func DecodeStatement(e *parser.Event) (*Statement, error) {
	query, err := e.Query()
	if err != nil {
		return nil, err
	}
	return newStatement(e, &query), nil
}

func newStatement(e *parser.Event, query *parser.Query) *Statement {
	s := &Statement{
		Database: string(query.Database), ErrorCode: query.ErrorCode, Session: query.Session(), MariaDB: e.Format.MariaDB,
		Thread: query.ThreadID, ThreadSpecific: e.Flags&parser.FlagThreadSpecific != 0, ServerVersion: e.Format.ServerVersion,
	}
	client := cmp.Or(charset.ByCollation(uint32(s.Session.ClientCollation)), charset.UTF8MB4)
	text, whole := query.SQL, true
	if client != charset.UTF8MB4 || !utf8.Valid(text) { // a long statement is spared a copy
		text, whole = client.AppendUTF8(nil, query.SQL)
	}
	s.SQL = string(text)
	if !whole || s.TextIsGuessed() {
		s.Original = slices.Clone(query.SQL)
	}
	s.DML = isDML(s.lexer())
	s.Withheld = withheld(s)
	return s
}

// TextIsGuessed reports whether the SQL has more than ASCII, and was taken for UTF-8 because its character set is hidden or unknown.
func (s *Statement) TextIsGuessed() bool {
	collation := uint32(s.Session.ClientCollation)
	unknown := s.Session.CollationsHidden || collation != 0 && charset.ByCollation(collation) == nil
	return unknown && !sqltext.IsASCII(s.SQL)
}

func (s *Statement) lexer() sqltext.Lexer {
	sql := sqltext.NewLexer(s.SQL, sqltext.DialectOf(s.Session.SQLMode, s.MariaDB))
	sql.SkipSettings()
	return sql
}

// isDML counts SELECT and DO, by which servers log a call of a function that changes rows.
func isDML(sql sqltext.Lexer) bool {
	sql.Accept("ANALYZE") // MariaDB runs the statement that follows
	if sql.Accept("FORMAT", "=") {
		sql.Next()
	}
	return sql.AcceptAny("INSERT", "UPDATE", "DELETE", "REPLACE", "SELECT", "DO", "CALL", "WITH", "(") ||
		sql.Accept("LOAD", "DATA") || sql.Accept("LOAD", "XML")
}

// Target returns the table that an INSERT, REPLACE, UPDATE or DELETE names
// first. Through joins, triggers and functions it can change others too.
func (s *Statement) Target() (database, table string, ok bool) {
	sql := s.lexer()
	if !sql.AcceptAny("INSERT", "REPLACE", "UPDATE", "DELETE") {
		return "", "", false
	}
	for more := true; more; {
		more = sql.AcceptAny("LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "QUICK", "IGNORE", "INTO", "FROM")
	}
	name, ok := sql.TableName(s.Database)
	return name.Database, name.Table, ok
}
