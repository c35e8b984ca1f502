// Package query answers what replication clients ask of a server before they read its log: variables, SHOW, and SELECTs of no table.
//
// Whatever it doesn't know is an error, since an empty answer could pass for an empty table.
package query

import (
	"context"
	"database/sql"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A Source is what an archive says of its server. Any goroutine may ask it.
type Source interface {
	// Facts may be shared, so nobody changes them.
	Facts(ctx context.Context) (*Facts, error)
	// Tables returns the definitions, and whether they are of all tables that there are.
	Tables(ctx context.Context) (_ *schema.Catalog, areAll bool, _ error)
	// GTIDsAt returns nil for a position that is no transaction's.
	GTIDsAt(ctx context.Context, at config.Position) (*parser.GTIDSet, error)
	// Kill reports whether there is such a session.
	Kill(session uint32) bool
}

// Facts are those that a server would show of its log.
type Facts struct {
	Variables map[string]string
	Files     []config.Position // each with its size
	End       config.Position
	MariaDB   bool
}

// A Value is text, or NULL.
type Value = sql.NullString

func text(s string) Value { return Value{String: s, Valid: true} }

func number(n int64) Value { return text(strconv.FormatInt(n, 10)) }

// A Result has no columns for a statement that is just done.
type Result struct {
	Columns []string
	Rows    [][]Value
}

func (r *Result) add(cells ...string) {
	row := make([]Value, len(cells))
	for i, cell := range cells {
		row[i] = text(cell)
	}
	r.Rows = append(r.Rows, row)
}

// A Session has what one client has set. It belongs to one goroutine.
type Session struct {
	Source     Source
	ID         uint32
	User       string
	Database   string
	TLSVersion string // empty for none

	// set has its user variables under @NAME, and its own values of the server's.
	set map[string]Value
}

// Variable returns one of the user's, by its name in lower case.
func (s *Session) Variable(name string) Value { return s.set["@"+name] }

// Setting returns one of the server's if the session has set it.
func (s *Session) Setting(name string) Value { return s.set[name] }

// The refusals that more than one statement has.
var (
	ErrUnknown = mysql.NewError(mysql.ER_NOT_SUPPORTED_YET, "binlog2kafka serve has only the log of a server, and doesn't know this statement")
	ErrNoRows  = mysql.NewError(mysql.ER_NOT_SUPPORTED_YET,
		"binlog2kafka serve has only the log of a server, and no rows of its tables. Take no snapshot while the client reads from here")
	errTooMuch = mysql.NewError(mysql.ER_NOT_SUPPORTED_YET, "binlog2kafka serve takes no statement so long or so deep, and no more variables")
)

// Run shows the result of each statement of a script, and whether another follows. It stops at the first error.
func (s *Session) Run(ctx context.Context, script string, takesMany bool, show func(r *Result, hasMore bool) error) error {
	facts, err := s.Source.Facts(ctx)
	if err != nil {
		return err
	}
	for words := sqltext.NewLexer(script, sqltext.Dialect{MariaDB: facts.MariaDB}); ; {
		st := statement{Lexer: words, Session: s, facts: facts, now: time.Now()}
		result := st.run(ctx)
		isEnded := st.Accept(";")
		hasMore := st.Peek().Kind != sqltext.End
		if hasMore && (!isEnded || !takesMany) {
			st.fail(ErrUnknown)
		}
		if st.err != nil {
			return st.err
		} else if err := show(&result, hasMore); err != nil || !hasMore {
			return err
		}
		words = st.Lexer
	}
}

// A statement is read and answered in one go. After its first error it reads nothing more.
type statement struct {
	sqltext.Lexer
	*Session
	facts *Facts
	now   time.Time
	err   error
	// These bound what it may cost.
	depth, terms, bytes int
}

func (st *statement) fail(err error) {
	if st.err == nil && err != nil {
		st.err, st.Lexer = err, sqltext.NewLexer("", st.Dialect)
	}
}

func (st *statement) expect(words ...string) {
	if !st.Accept(words...) {
		st.fail(ErrUnknown)
	}
}

func (st *statement) name() string {
	token := st.Next()
	if !token.IsName() && token.Kind != sqltext.String {
		st.fail(ErrUnknown)
	}
	return token.Text
}

func (st *statement) skipRest() {
	for st.Peek().Kind != sqltext.End && !st.Peek().Is(";") {
		st.Next()
	}
}

func (st *statement) run(ctx context.Context) (none Result) {
	switch st.SkipSettings(); {
	case st.Accept("SELECT"):
		return st.selection(ctx)
	case st.Accept("SHOW"):
		return st.show(ctx)
	case st.AcceptAny("DESC", "DESCRIBE"):
		return st.columns(ctx, st.table())
	case st.Accept("SET"):
		st.assign(ctx)
	case st.Accept("USE"):
		st.Database = st.name()
	case st.Accept("KILL"):
		st.Accept("CONNECTION")
		if id, err := strconv.ParseUint(st.Next().Text, 10, 32); err != nil || !st.Source.Kill(uint32(id)) {
			st.fail(mysql.NewDefaultError(mysql.ER_NO_SUCH_THREAD, id))
		}
	case st.AcceptAny("BEGIN", "COMMIT", "ROLLBACK"), st.Accept("UNLOCK", "TABLES"):
	default:
		st.fail(ErrUnknown)
	}
	return none
}

// Redact returns a statement for a log: its beginning, with no literals. Names end at the first word that isn't of a query, as a password may be typed for one.
func Redact(script string) string {
	const most = 60
	var shown strings.Builder
	words := sqltext.NewLexer(script, sqltext.Dialect{})
	isQuery := slices.ContainsFunc([]string{"SELECT", "SET", "SHOW", "DESC", "DESCRIBE", "FLUSH", "LOCK", "START"}, words.Peek().Is)
	for n := 0; words.Peek().Kind != sqltext.End; n++ {
		token := words.Next()
		if n == most || !isQuery && n == 2 || token.Is(";") {
			return shown.String() + " ..."
		} else if n > 0 && !token.Joined {
			shown.WriteByte(' ')
		}
		if token.Kind == sqltext.Symbol || token.IsName() && len(token.Text) <= 64 {
			shown.WriteString(token.SQL())
		} else {
			shown.WriteByte('?')
		}
	}
	return shown.String()
}
