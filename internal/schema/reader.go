package schema

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
	"github.com/binlog2kafka/binlog2kafka/parser/charset"
)

// maxNesting is far past what a server's own stack allows.
const maxNesting = 1000

// A reader reads one statement. Its first error sticks, and ends the input, so that every loop stops.
type reader struct {
	sqltext.Lexer
	database           string
	implicitTimestamps bool // explicit_defaults_for_timestamp is off
	mySQL8             bool
	skipsBody          bool // of CREATE TABLE
	err                error
}

func (r *reader) failWith(err error) {
	if r.err == nil {
		r.err, r.Lexer = err, sqltext.NewLexer("", r.Dialect)
	}
}

// fail names the next token if it is a word, but never a string, which can be a secret.
func (r *reader) fail() {
	switch token := r.Peek(); token.Kind {
	case sqltext.End, sqltext.Broken:
		r.failWith(errors.New("it ends too soon"))
	case sqltext.Word, sqltext.Symbol, sqltext.QuotedName:
		r.failWith(fmt.Errorf("%.40q is not understood", token.Text))
	default:
		r.failWith(errors.New("a value is out of place"))
	}
}

func (r *reader) expect(texts ...string) {
	if !r.Accept(texts...) {
		r.fail()
	}
}

func (r *reader) atEnd() bool { return r.Peek().Kind == sqltext.End || r.Peek().Is(";") }

// atItemEnd reports whether a column, a key or a clause ends here.
func (r *reader) atItemEnd() bool { return r.atEnd() || r.Peek().Is(",") || r.Peek().Is(")") }

// sees is Accept that takes nothing.
func (r *reader) sees(texts ...string) bool {
	ahead := r.Lexer
	return ahead.Accept(texts...)
}

func (r *reader) seesAny(texts ...string) bool {
	ahead := r.Lexer
	return ahead.AcceptAny(texts...)
}

func (r *reader) name() string {
	if !r.Peek().IsName() || r.Peek().Text == "" {
		r.fail()
	}
	return r.Next().Text
}

// columnName takes the last part of db.table.column.
func (r *reader) columnName() string {
	name := r.name()
	for r.Accept(".") {
		name = r.name()
	}
	return name
}

func (r *reader) tableName() Name {
	name, ok := r.TableName(r.database)
	if !ok {
		r.fail()
	}
	return name
}

// word takes a name or a string, as options do.
func (r *reader) word() string {
	if r.Peek().Kind == sqltext.String {
		return r.Next().Text
	}
	return r.name()
}

func (r *reader) number() int {
	whole, _, _ := strings.Cut(r.Peek().Text, ".")
	n, err := strconv.ParseUint(whole, 10, 32)
	if err != nil || r.Peek().Kind != sqltext.Number {
		r.fail()
	}
	r.Next()
	return int(n)
}

// item takes one token, or a group in brackets, and returns it as SQL.
func (r *reader) item() string {
	var text strings.Builder
	for depth := 0; ; {
		token := r.Peek()
		switch {
		case token.Is("("):
			if depth++; depth > maxNesting {
				r.failWith(fmt.Errorf("its brackets are nested more than %d deep", maxNesting))
			}
		case token.Is(")"):
			depth--
		}
		if depth < 0 || r.atEnd() || token.Kind == sqltext.Broken {
			r.fail()
			return ""
		}
		if text.Len() > 0 && (!token.Joined || token.Kind == sqltext.Bytes) {
			text.WriteByte(' ')
		}
		if text.WriteString(r.Next().SQL()); depth == 0 {
			return text.String()
		}
	}
}

func (r *reader) group() string {
	if !r.sees("(") {
		r.fail()
	}
	return r.item()
}

// skipItem passes the rest of a clause that says nothing of columns.
func (r *reader) skipItem() {
	for !r.atItemEnd() {
		r.item()
	}
}

func (r *reader) skipRest() {
	for !r.atEnd() {
		r.item()
	}
}

// skipValue passes what follows an option's name.
func (r *reader) skipValue() {
	r.Accept("=")
	r.item()
}

// skipEngineOption passes MariaDB's name=value, which each engine defines for itself.
func (r *reader) skipEngineOption() bool {
	ahead := r.Lexer
	if !ahead.Next().IsName() || !ahead.Accept("=") {
		return false
	}
	r.Lexer = ahead
	r.item()
	return true
}

func (r *reader) skipWait() {
	if r.Accept("WAIT") {
		r.item()
	}
	r.Accept("NOWAIT")
}

// unknownCharset is our own name, in the catalogue, for one that isn't known.
const unknownCharset = "unknown"

// A charsetChoice is what a statement says of a character set.
type charsetChoice struct {
	Charset
	given     bool
	inherited bool // DEFAULT
}

// charsetOption takes CHARACTER SET or COLLATE, if one is next.
func (r *reader) charsetOption(choice *charsetChoice) bool {
	switch {
	case r.Accept("CHARACTER", "SET") || r.Accept("CHAR", "SET") || r.Accept("CHARSET"):
		r.Accept("=")
		choice.given, choice.inherited = true, r.Accept("DEFAULT")
		if choice.inherited || r.Accept(unknownCharset) {
			return true
		}
		name := r.word()
		if choice.Charset.Charset = charset.ByName(name); choice.Charset.Charset == nil {
			r.failWith(fmt.Errorf("the character set %.40q is not known", name))
		}
	case r.Accept("COLLATE"):
		r.Accept("=")
		// MariaDB has collations that belong to no one character set, such as uca1400_ai_ci.
		if named := charset.ByCollationName(r.word()); named != nil && (!choice.given || choice.inherited) {
			*choice = charsetChoice{Charset: Charset{Charset: named}, given: true}
		}
	default:
		return false
	}
	return true
}

// or returns the choice, or else what it falls back to.
func (c *charsetChoice) or(fallback Charset) Charset {
	if c.given && !c.inherited {
		return c.Charset
	}
	return fallback
}
