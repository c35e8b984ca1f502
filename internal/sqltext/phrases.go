package sqltext

import (
	"encoding/hex"
	"strings"
)

// SkipSettings passes MariaDB's SET STATEMENT ... FOR, which it logs with the statement.
func (l *Lexer) SkipSettings() {
	for l.Accept("SET", "STATEMENT") {
		for l.Peek().Kind != End && !l.Accept("FOR") {
			l.Skip()
		}
	}
}

// Skip takes the next token, and with an opening bracket all up to its closing
// one. It reports false if the statement ends first. Depth costs it nothing.
func (l *Lexer) Skip() bool {
	for depth := 0; ; {
		switch token := l.Next(); {
		case token.Kind == End || token.Kind == Broken:
			return false
		case token.Is("("):
			depth++
		case token.Is(")"):
			depth--
		}
		if depth <= 0 {
			return true
		}
	}
}

// A TableName is a table and its database.
type TableName struct{ Database, Table string }

func (n TableName) String() string { return n.Database + "." + n.Table }

// Lower returns the name as a server has it that ignores letter case.
func (n TableName) Lower() TableName {
	return TableName{strings.ToLower(n.Database), strings.ToLower(n.Table)}
}

// A ColumnName is a column of a table, or with no name each of them.
type ColumnName struct {
	TableName
	Column string `json:",omitempty"`
}

// A Link says that the values under one name can turn up under another.
type Link struct{ From, To ColumnName }

// TableName takes table or database.table.
func (l *Lexer) TableName(defaultDatabase string) (TableName, bool) {
	l.Accept(".")
	if !l.Peek().IsName() {
		return TableName{}, false
	}
	first := l.Next().Text
	if !l.Accept(".") {
		return TableName{defaultDatabase, first}, true
	}
	second := l.Next()
	if !second.IsName() && second.Kind != Number {
		return TableName{}, false
	}
	return TableName{first, second.Text}, true
}

// QuoteName returns a name in backticks.
func QuoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

var stringEscapes = strings.NewReplacer("'", "''", `\`, `\\`, "\n", `\n`, "\r", `\r`, "\x00", `\0`)

// QuoteString returns text in quotes, on one line.
func QuoteString(text string) string { return "'" + stringEscapes.Replace(text) + "'" }

// SQL returns the token as the default dialect reads it.
func (t Token) SQL() string {
	switch t.Kind {
	case QuotedName:
		return QuoteName(t.Text)
	case String:
		return QuoteString(t.Text)
	case Bytes:
		return "x'" + hex.EncodeToString([]byte(t.Text)) + "'"
	}
	return t.Text
}
