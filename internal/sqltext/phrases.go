package sqltext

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
	return TableName{first, second.Text}, second.IsName() || second.Kind == Number
}
