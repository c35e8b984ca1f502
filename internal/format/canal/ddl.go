package canal

import (
	"cmp"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

func (p *plan) addDDL(e *format.Encoder, c *txn.Change) {
	text := p.appendPlace(append(e.Text, `{"data":null`...), e.Piece, c)
	text = append(text, `,"isDdl":true,"mysqlType":null,"old":null,"pkNames":null,"sql":`...)
	text = append(append(text, javatext.Quote(cmp.Or(c.Statement.Withheld, c.Statement.SQL))...), `,"sqlType":null`...)
	e.Count(format.Count{})
	e.Add(&format.Entry{Topic: p.table.Topic, Value: e.Extend(p.appendEnd(e, text, kindOf(c.Statement)))})
}

// kindOf goes by an ALTER's first clause, as Canal does.
func kindOf(ddl *txn.Statement) string {
	sql := format.LexerOf(ddl)
	verb := sql.Next().Keyword()
	for more := true; more; {
		more = sql.AcceptAny("TEMPORARY", "UNIQUE", "FULLTEXT", "SPATIAL", "IGNORE", "ONLINE", "OR", "REPLACE")
	}
	switch object := sql.Next().Keyword(); {
	case format.Truncates(ddl):
		return "TRUNCATE"
	case object == "TABLE" && (verb == "CREATE" || verb == "RENAME"):
		return verb
	case verb == "DROP" && object == "TABLE":
		return "ERASE"
	case verb == "CREATE" && object == "INDEX":
		return "CINDEX"
	case verb == "DROP" && object == "INDEX":
		return "DINDEX"
	case verb != "ALTER" || object != "TABLE":
		return "QUERY"
	}
	sql.TableName("")
	switch clause := sql.Next().Keyword(); {
	case clause == "RENAME" && !sql.AcceptAny("COLUMN", "INDEX", "KEY"):
		return "RENAME"
	case clause == "ADD" && sql.AcceptAny("INDEX", "KEY", "UNIQUE", "FULLTEXT", "SPATIAL", "PRIMARY"):
		return "CINDEX"
	case clause == "DROP" && sql.AcceptAny("INDEX", "KEY", "CONSTRAINT"):
		return "DINDEX"
	}
	return "ALTER"
}
