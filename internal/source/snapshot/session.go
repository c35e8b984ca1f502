package snapshot

import (
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
)

// A session has what a dump's SET and USE statements say about the rows after them.
type session struct {
	checkpoint.Section
	// knowsMode is true once the dump has named its sql_mode.
	knowsMode bool
	saved     map[string]checkpoint.Section // as it was when a user variable was set
}

func (s *session) run(statement string) {
	sql := sqltext.NewLexer(statement, sqltext.Dialect{AnyServer: true})
	if sql.Accept("USE") {
		s.Database = sql.Next().Text
		return
	}
	for more := sql.Accept("SET"); more; more = sql.Accept(",") {
		s.assign(&sql)
		for sql.Peek().Kind != sqltext.End && !sql.Peek().Is(",") {
			sql.Skip()
		}
	}
}

func (s *session) assign(sql *sqltext.Lexer) {
	_ = sql.Accept("@", "@", "SESSION", ".") || sql.Accept("@", "@", "LOCAL", ".") || sql.Accept("@", "@") || sql.AcceptAny("SESSION", "LOCAL")
	if sql.Accept("@") {
		s.saved[strings.ToLower(sql.Next().Text)] = s.Section
		return
	}
	name := sql.Next().Keyword()
	_ = sql.Accept("=") || sql.Accept(":", "=") || sql.Accept("SET")
	sql.Accept("IFNULL", "(")
	to, isKnown := s.Section, true
	if sql.Accept("@") {
		to, isKnown = s.saved[strings.ToLower(sql.Next().Text)]
	} else {
		value := sql.Next().Text
		to.Charset, to.Zone, to.NoEscapes = strings.ToLower(value), value, strings.Contains(strings.ToUpper(value), "NO_BACKSLASH_ESCAPES")
	}
	switch {
	case !isKnown:
	case name == "NAMES", name == "CHARACTER", name == "CHARSET", name == "CHARACTER_SET_CLIENT":
		s.Charset = to.Charset
	case name == "TIME_ZONE" && strings.EqualFold(to.Zone, "SYSTEM"):
		s.Zone = ""
	case name == "TIME_ZONE":
		s.Zone = to.Zone
	case name == "SQL_MODE":
		s.NoEscapes, s.knowsMode = to.NoEscapes, true
	}
}
