package format

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// CanalOptions are Canal's settings.
type CanalOptions struct {
	PartitionHash []string
	DatabaseHash  bool
	PartitionsNum int // zero for as many as the topic has
	FilterDDL     bool
	Zone          *time.Location // its JVM's
}

type canalDialect struct {
	CanalOptions
	rules []hashRule
}

// A hashRule is one entry of canal.mq.partitionHash. With no columns it spreads by the table's name.
type hashRule struct {
	table   *regexp.Regexp
	columns []string
}

// NewCanal returns the dialect of Canal's flat messages.
func NewCanal(options CanalOptions) (Dialect, error) {
	c := &canalDialect{CanalOptions: options}
	for _, item := range options.PartitionHash {
		// Canal's properties files have each backslash twice, and get copied so.
		pattern, columns, hasColumns := strings.Cut(strings.ReplaceAll(item, `\\`, `\`), ":")
		table, err := wholeName(pattern)
		if err != nil {
			return nil, err
		}
		rule := hashRule{table: table}
		if hasColumns {
			rule.columns = strings.Split(columns, "^")
		}
		c.rules = append(c.rules, rule)
	}
	return c, nil
}

func (c *canalDialect) Publishes(change *txn.Change) bool {
	return change.Statement == nil || !c.FilterDDL
}
func (*canalDialect) headers() []Header      { return nil }
func (*canalDialect) begin(*Encoder, *piece) {}
func (*canalDialect) end(*Encoder, *piece)   {}

func (*canalDialect) fillHole(dst []byte, _ *entry, _ *orders) []byte { return dst }

func (c *canalDialect) plan(t *Table) error {
	var types, names []string
	t.key = slices.Sorted(slices.Values(t.columnsOf(t.Map.PrimaryKey)))
	for i := range t.columns {
		col := &t.columns[i]
		col.useJavaText()
		if col.write = c.writerFor(col); col.hidden {
			continue
		}
		if types = append(types, javaString(col.Name)+":"+javaString(mysqlType(col))); slices.Contains(t.key, i) {
			names = append(names, javaString(col.Name))
		}
	}
	t.valueHead = []byte(`,"database":` + javaString(t.Map.Database) + `,"es":`)
	t.valueNames = []byte(`,"isDdl":false,"mysqlType":{` + strings.Join(types, ",") + `},"old":`)
	if t.keyHead = []byte(`,"pkNames":null`); names != nil {
		t.keyHead = []byte(`,"pkNames":[` + strings.Join(names, ",") + "]")
	}
	t.trailer = []byte(`,"table":` + javaString(t.Map.Table) + `,"ts":`)
	c.planSpread(t)
	return t.checkShown(slices.Concat(t.key, t.spreadBy))
}

func (c *canalDialect) planSpread(t *Table) {
	at := slices.IndexFunc(c.rules, func(rule hashRule) bool { return rule.table.MatchString(t.Name) })
	if at < 0 || len(t.columns) == 0 {
		return
	}
	named := c.rules[at].columns
	t.spread.Among = int32(c.PartitionsNum)
	switch {
	case named == nil:
		t.spread.Hash = javatext.HashCode([]byte(t.Map.Table))
		return
	case c.DatabaseHash:
		t.spread.Hash = javatext.HashCode([]byte(t.Map.Database))
	}
	for i := range t.columns {
		name := t.columns[i].Name
		switch {
		case slices.Contains(named, name), strings.EqualFold(named[0], "$pk$") && slices.Contains(t.key, i):
			t.spreadBy = append(t.spreadBy, i)
		case slices.ContainsFunc(named, func(given string) bool { return strings.EqualFold(given, name) }):
			t.warn(HashColumnInOtherCase, "the column is "+name)
		}
	}
}

// HashColumnInOtherCase is the message of a [Warning].
const HashColumnInOtherCase = "output.canal.partition_hash names a column in another case, so it has no part in the hash, as in Canal"

// change makes one message of a rows event, or several if its rows go to different partitions or would pass the part size.
func (c *canalDialect) change(e *Encoder, p *piece, of *change) error {
	if of.Statement != nil {
		c.addDDL(e, p, of)
		return nil
	}
	t, op := of.table, of.Rows.Op
	e.row.Reset(&of.Rows, of.Table)
	for more := e.row.Next(); more && e.scratch.err == nil; {
		if err := e.makeRowRoom(); err != nil {
			return err
		}
		made := entry{topic: t.Topic, spread: c.spreadOf(e, t, op), count: Count{Table: t, Op: op}}
		text, old := append(e.chunk.text, `{"data":[`...), append(e.lead[:0], '[')
		for fits := true; fits; made.count.N++ {
			if text = append(e.scratch.appendImage(text, t, e.current(op), e.row.Before), ','); op == parser.Update {
				old = append(e.appendChanged(old, t), ',')
			}
			e.tail = appendSQLTypes(e.tail[:0], t, e.current(op))
			more = e.scratch.err == nil && e.row.Next()
			fits = more && len(text)-len(e.chunk.text)+len(old) < e.options.PartSize/2 && c.spreadOf(e, t, op) == made.spread
		}
		if e.lead = closeList(old, ']'); op != parser.Update {
			e.lead = append(old[:0], "null"...)
		}
		text = append(append(appendCanalPlace(closeList(text, ']'), p, of), t.valueNames...), e.lead...)
		text = append(append(append(text, t.keyHead...), `,"sql":"","sqlType":`...), e.tail...)
		made.value = e.extend(appendCanalEnd(text, e, t, canalOps[op]))
		e.add(&made)
	}
	return e.scratch.errorAt(of, e.row.Err())
}

var canalOps = [...]string{parser.Insert: "INSERT", parser.Update: "UPDATE", parser.Delete: "DELETE"}

func (*canalDialect) spreadOf(e *Encoder, t *Table, op parser.Op) Spread {
	spread := t.spread
	for _, i := range t.spreadBy {
		if image := e.current(op); !cellOf(image, i).Null {
			e.spare = e.appendCell(e.spare[:0], t, image, i)
			spread.Hash ^= javatext.HashCode(unquoted(e.spare))
		}
	}
	return spread
}

// appendCanalPlace has the transaction's offset where Canal has a batch's number.
func appendCanalPlace(dst []byte, p *piece, of *change) []byte {
	dst = jsontext.AppendInt(append(dst, of.table.valueHead...), int64(of.Time)*1000)
	dst = appendName(append(dst, `,"gtid":`...), p.Executed)
	return jsontext.AppendInt(append(dst, `,"id":`...), p.Offset)
}

func appendCanalEnd(dst []byte, e *Encoder, t *Table, kind string) []byte {
	dst = jsontext.AppendInt(append(dst, t.trailer...), e.nowMillis)
	return append(append(append(dst, `,"type":"`...), kind...), `"}`...)
}

func (*canalDialect) addDDL(e *Encoder, p *piece, of *change) {
	text := appendCanalPlace(append(e.chunk.text, `{"data":null`...), p, of)
	text = append(text, `,"isDdl":true,"mysqlType":null,"old":null,"pkNames":null,"sql":`...)
	text = append(append(text, javaString(cmp.Or(of.Statement.Withheld, of.Statement.SQL))...), `,"sqlType":null`...)
	e.add(&entry{topic: of.table.Topic, count: Count{N: 1}, value: e.extend(appendCanalEnd(text, e, of.table, canalKind(of.Statement)))})
}

// canalKind goes by an ALTER's first clause, as Canal does.
func canalKind(ddl *txn.Statement) string {
	sql := lexerOf(ddl)
	verb := sql.Next().Keyword()
	for more := true; more; {
		more = sql.AcceptAny("TEMPORARY", "UNIQUE", "FULLTEXT", "SPATIAL", "IGNORE", "ONLINE", "OR", "REPLACE")
	}
	switch object := sql.Next().Keyword(); {
	case verb == "TRUNCATE", object == "TABLE" && (verb == "CREATE" || verb == "RENAME"):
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
