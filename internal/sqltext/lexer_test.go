package sqltext_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
)

func tokens(sql string, dialect sqltext.Dialect) string {
	prefixes := map[sqltext.Kind]string{sqltext.QuotedName: "name:", sqltext.String: "text:", sqltext.Bytes: "bytes:", sqltext.Number: "number:", sqltext.Broken: "broken"}
	var all []string
	for l := sqltext.NewLexer(sql, dialect); l.Peek().Kind != sqltext.End; {
		token := l.Next()
		all = append(all, prefixes[token.Kind]+token.Text)
	}
	return strings.Join(all, "|")
}

func TestTokens(t *testing.T) {
	mysql, maria := sqltext.Dialect{}, sqltext.Dialect{MariaDB: true}
	for _, c := range []struct {
		sql     string
		dialect sqltext.Dialect
		want    string
	}{
		{"a/* x */b # y\n c -- z\n d--e", mysql, "a|b|c|d|-|-|e"},
		{"`a``b` 'it''s\\n' \"q\" N'n'", mysql, "name:a`b|text:it's\n|text:q|text:n"},
		{`"a""b" 'c\'`, sqltext.DialectOf(1<<2|1<<20, false), `name:a"b|text:c\`},
		{"2fa 1.5 1e-3 0x61 x'62' b'1100011' 0xyz größe", mysql, "2fa|number:1.5|number:1e-3|bytes:a|bytes:b|bytes:c|0xyz|größe"},
		{"/*!50700 a*/ /*M!100300 b*/ /*!99999 c*/ /*!40101 d*/", mysql, "a|d"},
		{`/*M!999999\- sandbox */ /*!50700 a*/ /*M!100300 b*/ /*! c */`, maria, "b|c"},
		{"a 'open", mysql, "a|broken"},
		{"a /* open", mysql, "a|broken"},
	} {
		assert.Equal(t, c.want, tokens(c.sql, c.dialect), c.sql)
	}
}

func TestAcceptTakesAllOrNothing(t *testing.T) {
	l := sqltext.NewLexer("set statement a=(1 for 2), b=3 FOR Drop Table d.`t`", sqltext.Dialect{})
	l.SkipSettings()
	assert.False(t, l.Accept("DROP", "VIEW"))
	assert.True(t, l.Accept("DROP", "TABLE"))
	name, ok := l.TableName("other")
	assert.True(t, ok)
	assert.Equal(t, "d.t", name.String())
}
