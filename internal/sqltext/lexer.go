// Package sqltext cuts MySQL's and MariaDB's SQL into tokens. It knows quotes,
// comments and modes, and no grammar. Its input is UTF-8.
package sqltext

import (
	"encoding/hex"
	"math/big"
	"strconv"
	"strings"
)

// A Dialect is what decides how a server reads a statement.
type Dialect struct {
	MariaDB            bool
	ANSIQuotes         bool
	NoBackslashEscapes bool
	RealAsFloat        bool
	Oracle             bool
	// AnyServer runs the versioned comments of both servers, for a file that either may have written.
	AnyServer bool
}

// DialectOf reads the bits of a query event's sql_mode.
func DialectOf(sqlMode uint64, mariaDB bool) Dialect {
	const realAsFloat, ansiQuotes, oracle, noBackslashEscapes = 1 << 0, 1 << 2, 1 << 9, 1 << 20
	return Dialect{
		MariaDB:            mariaDB,
		ANSIQuotes:         sqlMode&ansiQuotes != 0,
		NoBackslashEscapes: sqlMode&noBackslashEscapes != 0,
		RealAsFloat:        sqlMode&realAsFloat != 0,
		Oracle:             mariaDB && sqlMode&oracle != 0,
	}
}

// Kind is the class of a token.
type Kind uint8

// The kinds of token.
const (
	End        Kind = iota
	Word            // a keyword, or a name with no quotes
	QuotedName      // `name`
	String          // 'text'
	Bytes           // 0x61, x'61', 0b1 or b'1'
	Number
	Symbol // one character
	Broken // a quote or a comment that never closes
)

// A Token is one piece of a statement.
type Token struct {
	Kind   Kind
	Text   string // without quotes or escapes; for Bytes, the bytes
	Joined bool   // no space or comment is before it
}

// Is reports whether the token is the given keyword or symbol.
func (t Token) Is(text string) bool {
	return (t.Kind == Word || t.Kind == Symbol) && len(t.Text) == len(text) && strings.EqualFold(t.Text, text)
}

// IsName reports whether the token can name a table or a column.
func (t Token) IsName() bool {
	// No server allows a zero byte, so keys are joined with one.
	return (t.Kind == Word || t.Kind == QuotedName) && !strings.ContainsRune(t.Text, 0)
}

// Keyword returns a Word in upper case, and "" for another token.
func (t Token) Keyword() string {
	if t.Kind != Word {
		return ""
	}
	return strings.ToUpper(t.Text)
}

// A Lexer reads one statement, a token ahead. Copy it to come back to a place.
type Lexer struct {
	Dialect Dialect

	sql           string
	from, at      int // of the token ahead
	inLiveComment bool
	ahead         Token
}

// NewLexer starts at the first token of sql.
func NewLexer(sql string, dialect Dialect) Lexer {
	l := Lexer{Dialect: dialect, sql: sql}
	l.Next()
	return l
}

// Peek returns the next token, and leaves it there.
func (l *Lexer) Peek() Token { return l.ahead }

// Typed returns the next token as the statement has it, with its quotes and escapes.
func (l *Lexer) Typed() string { return l.sql[l.from:l.at] }

// Since returns the statement as it is typed, from the next token of an earlier copy up to the next of this one.
func (l *Lexer) Since(earlier *Lexer) string {
	return strings.TrimSpace(earlier.sql[earlier.from:max(earlier.from, min(l.from, len(earlier.sql)))])
}

// Next takes the next token. After the last it returns End for ever.
func (l *Lexer) Next() Token {
	token := l.ahead
	end := l.at
	closed := l.skipSpace()
	joined := l.at == end
	l.from = l.at
	if l.ahead = (Token{Kind: Broken}); closed {
		l.ahead = l.scan()
	}
	l.ahead.Joined = joined
	return token
}

// Accept takes the given keywords or symbols if all of them come next, in order.
func (l *Lexer) Accept(texts ...string) bool {
	if !l.ahead.Is(texts[0]) {
		return false
	}
	before := *l
	for _, text := range texts {
		if !l.Next().Is(text) {
			*l = before
			return false
		}
	}
	return true
}

// AcceptAny takes the next token if it is one of the keywords or symbols.
func (l *Lexer) AcceptAny(texts ...string) bool {
	for _, text := range texts {
		if l.Accept(text) {
			return true
		}
	}
	return false
}

// skipSpace passes white space and comments, and reports false for a comment with no end.
func (l *Lexer) skipSpace() bool {
	for l.at < len(l.sql) {
		switch rest := l.sql[l.at:]; {
		case rest[0] <= ' ':
			l.at++
		case rest[0] == '#' || strings.HasPrefix(rest, "--") && (len(rest) == 2 || rest[2] <= ' '):
			line, _, _ := strings.Cut(rest, "\n")
			l.at += len(line)
		case l.inLiveComment && strings.HasPrefix(rest, "*/"):
			l.at, l.inLiveComment = l.at+2, false
		case !strings.HasPrefix(rest, "/*"):
			return true
		case l.enterLiveComment(rest):
		default:
			length := strings.Index(rest[2:], "*/")
			if length < 0 {
				l.at = len(l.sql)
				return false
			}
			l.at += length + 4
		}
	}
	return true
}

// enterLiveComment steps into /*!50100 ... */ and its kin, which servers run.
// In a binlog they have blanked the ! of those that they didn't.
func (l *Lexer) enterLiveComment(comment string) bool {
	rest, forBoth := strings.CutPrefix(comment, "/*!")
	if !forBoth {
		var forMariaDB bool
		if rest, forMariaDB = strings.CutPrefix(comment, "/*M!"); !forMariaDB || !l.Dialect.MariaDB && !l.Dialect.AnyServer {
			return false
		}
	}
	if digits := min(countDigits(rest), 6); digits >= 5 {
		const mysql57, never, mariaDBNever = 50700, 99999, 999999
		version, _ := strconv.Atoi(rest[:digits])
		if version == never || version == mariaDBNever || l.Dialect.MariaDB && forBoth && version >= mysql57 && version < never {
			return false
		}
		rest = rest[digits:]
	}
	l.at, l.inLiveComment = len(l.sql)-len(rest), true
	return true
}

func countDigits(text string) (n int) {
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return n
}

func isWordByte(b byte) bool {
	return b|0x20 >= 'a' && b|0x20 <= 'z' || b >= '0' && b <= '9' || b == '_' || b == '$' || b >= 0x80
}

func (l *Lexer) scan() Token {
	if l.at == len(l.sql) {
		return Token{}
	}
	switch first := l.sql[l.at]; {
	case first == '`' || first == '"' && l.Dialect.ANSIQuotes:
		return l.quoted(QuotedName, false)
	case first == '\'' || first == '"':
		return l.quoted(String, !l.Dialect.NoBackslashEscapes)
	case isWordByte(first):
		return l.word()
	}
	l.at++
	return Token{Kind: Symbol, Text: l.sql[l.at-1 : l.at]}
}

var escapes = map[byte]string{'0': "\x00", 'b': "\b", 'n': "\n", 'r': "\r", 't': "\t", 'Z': "\x1a", '%': `\%`, '_': `\_`}

func (l *Lexer) quoted(kind Kind, backslashes bool) Token {
	quote := l.sql[l.at]
	if plain, rest, isClosed := strings.Cut(l.sql[l.at+1:], l.sql[l.at:l.at+1]); isClosed && (rest == "" || rest[0] != quote) && !strings.Contains(plain, `\`) {
		l.at += len(plain) + len(`''`)
		return Token{Kind: kind, Text: plain}
	}
	var text strings.Builder
	for l.at++; l.at < len(l.sql); l.at++ {
		b, hasNext := l.sql[l.at], l.at+1 < len(l.sql)
		switch {
		case b == '\\' && backslashes && hasNext:
			l.at++
			if escape, ok := escapes[l.sql[l.at]]; ok {
				text.WriteString(escape)
			} else {
				text.WriteByte(l.sql[l.at])
			}
		case b != quote:
			text.WriteByte(b)
		case hasNext && l.sql[l.at+1] == quote:
			l.at++
			text.WriteByte(quote)
		default:
			l.at++
			return Token{Kind: kind, Text: text.String()}
		}
	}
	return Token{Kind: Broken}
}

// word reads a name or a number: 2fa is a name, and so is anything after a dot.
func (l *Lexer) word() Token {
	start := l.at
	for l.at < len(l.sql) && isWordByte(l.sql[l.at]) {
		l.at++
	}
	text := l.sql[start:l.at]
	if len(text) == 1 && strings.Contains("xXbBnN", text) && strings.HasPrefix(l.sql[l.at:], "'") {
		prefix, token := text[0]|0x20, l.scan()
		if prefix == 'n' || token.Kind == Broken {
			return token
		}
		return bytesLiteral(prefix, token.Text)
	}
	if len(text) > 2 && text[0] == '0' {
		if token := bytesLiteral(text[1], text[2:]); token.Kind == Bytes {
			return token
		}
	}
	if end := start + numberLength(l.sql[start:]); end >= l.at {
		l.at = end
		return Token{Kind: Number, Text: l.sql[start:end]}
	}
	return Token{Kind: Word, Text: text}
}

func bytesLiteral(base byte, digits string) Token {
	switch {
	case base == 'x':
		if data, err := hex.DecodeString(strings.Repeat("0", len(digits)%2) + digits); err == nil {
			return Token{Kind: Bytes, Text: string(data)}
		}
	case base == 'b' && strings.Trim(digits, "01") == "":
		n, _ := new(big.Int).SetString("0"+digits, 2)
		return Token{Kind: Bytes, Text: string(n.FillBytes(make([]byte, (len(digits)+7)/8)))}
	}
	return Token{Kind: Broken}
}

func numberLength(text string) int {
	n := countDigits(text)
	if n == 0 {
		return 0
	}
	if strings.HasPrefix(text[n:], ".") {
		n += 1 + countDigits(text[n+1:])
	}
	if n+1 < len(text) && text[n]|0x20 == 'e' {
		exponent := n + 1
		if text[exponent] == '+' || text[exponent] == '-' {
			exponent++
		}
		if digits := countDigits(text[exponent:]); digits > 0 {
			n = exponent + digits
		}
	}
	return n
}
