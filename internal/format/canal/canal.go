// Package canal is the format of Canal's flat messages.
package canal

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// Options are Canal's settings.
type Options struct {
	PartitionHash  []string
	DatabaseHash   bool
	FilterQueryDDL bool
	TimeZone       string // its JVM's
	PartitionsNum  int    // zero for as many as the topic has
	GTIDOn         bool
}

type canalFormat struct {
	options  Options
	topics   format.Topics
	partSize int
	zone     *time.Location
	rules    []hashRule
	// normalizers are for reading back.
	normalizers format.Normalizers
}

// A hashRule is one entry of canal.mq.partitionHash. With no columns it spreads by the table's name.
type hashRule struct {
	table   *regexp.Regexp
	columns []string
}

// New returns the format, whose messages it keeps below a size where it can.
func New(options Options, topics format.Topics, partSize int) (_ format.Format, err error) {
	f := &canalFormat{options: options, topics: topics, partSize: partSize}
	for _, item := range options.PartitionHash {
		// Canal's properties files have each backslash twice, and get copied so.
		pattern, columns, hasColumns := strings.Cut(strings.ReplaceAll(item, `\\`, `\`), ":")
		table, err := filter.WholeName(pattern)
		if err != nil {
			return nil, err
		}
		rule := hashRule{table: table}
		if hasColumns {
			rule.columns = strings.Split(columns, "^")
		}
		f.rules = append(f.rules, rule)
	}
	f.zone, err = time.LoadLocation(options.TimeZone)
	return f, err
}

func (f *canalFormat) Traits() format.Traits {
	return format.Traits{Topics: f.topics, NeedsRows: true, Copies: 1, NeedsExecuted: f.options.GTIDOn, ReadBack: f.readBack()}
}

func (f *canalFormat) Publishes(c *txn.Change) bool {
	return c.Statement == nil || !f.options.FilterQueryDDL
}
func (*canalFormat) Begin(*format.Encoder)    {}
func (*canalFormat) End(*format.Encoder)      {}
func (*canalFormat) NewFiller() format.Filler { return nil }

func (f *canalFormat) PlanColumn(col *value.Column) {
	col.UseJavaText()
	col.Write, col.Bytes = f.writerFor(col), value.Latin1
}

type plan struct {
	table    *format.Table
	partSize int
	spread   format.Spread
	spreadBy []int // columns
	// The text that every message of the table has, in its order there.
	database, types, keyNames, name string
}

func (f *canalFormat) PlanTable(t *format.Table) (format.Plan, error) {
	f.normalizers.Learn(t, normalizerOf)
	var types, names []string
	key := slices.Sorted(slices.Values(t.ColumnsOf(t.Map.PrimaryKey)))
	for i := range t.Columns {
		col := &t.Columns[i]
		if !col.Hidden {
			types = append(types, javatext.Quote(col.Name)+":"+javatext.Quote(mysqlType(col)))
		}
		if slices.Contains(key, i) {
			names = append(names, javatext.Quote(col.Name))
		}
	}
	p := &plan{
		table: t, partSize: f.partSize, database: `,"database":` + javatext.Quote(t.Map.Database) + `,"es":`,
		types: `,"isDdl":false,"mysqlType":{` + strings.Join(types, ",") + `},"old":`, keyNames: `,"pkNames":null`,
		name: `,"table":` + javatext.Quote(t.Map.Table) + `,"ts":`,
	}
	if names != nil {
		p.keyNames = `,"pkNames":[` + strings.Join(names, ",") + "]"
	}
	f.planSpread(p, key)
	return p, t.CheckShown(slices.Concat(key, p.spreadBy))
}

func (f *canalFormat) planSpread(p *plan, key []int) {
	t := p.table
	at := slices.IndexFunc(f.rules, func(rule hashRule) bool { return rule.table.MatchString(t.Name) })
	if at < 0 || len(t.Columns) == 0 {
		return
	}
	named := f.rules[at].columns
	p.spread.Among = int32(f.options.PartitionsNum)
	switch {
	case named == nil:
		p.spread.Hash = javatext.HashCode([]byte(t.Map.Table))
		return
	case f.options.DatabaseHash:
		p.spread.Hash = javatext.HashCode([]byte(t.Map.Database))
	}
	for i := range t.Columns {
		switch name := t.Columns[i].Name; {
		case slices.Contains(named, name), strings.EqualFold(named[0], "$pk$") && slices.Contains(key, i):
			p.spreadBy = append(p.spreadBy, i)
		case slices.ContainsFunc(named, func(given string) bool { return strings.EqualFold(given, name) }):
			t.Warn("output.canal.partition_hash names a column in another case, so it has no part in the hash, as in Canal",
				"the column is "+name)
		}
	}
}

var ops = [...]string{parser.Insert: "INSERT", parser.Update: "UPDATE", parser.Delete: "DELETE"}

// Encode makes one message of a rows event, or several if its rows go to different partitions or would pass the part size.
func (p *plan) Encode(e *format.Encoder, c *txn.Change) error {
	if c.Statement != nil {
		p.addDDL(e, c)
		return nil
	}
	t, op := p.table, c.Rows.Op
	e.ReadRows(t, c)
	for more := e.NextRow(); more; {
		if e.IsFull() {
			if err := e.NextChunk(); err != nil {
				return err
			}
		}
		entry := format.Entry{Topic: t.Topic, Spread: p.spreadOf(e, op), Origin: format.Origin{Change: c, Table: t}}
		text, old := append(e.Text, `{"data":[`...), append(e.Lead[:0], '[')
		for fits := true; fits; {
			text = append(e.AppendImage(text, t, e.Latest(op)), ',')
			if op == parser.Update {
				old = append(e.AppendChanged(old, t), ',')
			}
			e.Count(format.Count{Table: t, Op: op})
			e.Tail = appendSQLTypes(e.Tail[:0], t, e.Latest(op))
			more = e.NextRow()
			fits = more && len(text)-len(e.Text)+len(old) < p.partSize/2 && p.spreadOf(e, op) == entry.Spread
		}
		e.Lead = jsontext.Close(old, ']')
		if op != parser.Update {
			e.Lead = append(old[:0], "null"...)
		}
		text = append(append(p.appendPlace(jsontext.Close(text, ']'), e.Piece, c), p.types...), e.Lead...)
		text = append(append(append(text, p.keyNames...), `,"sql":"","sqlType":`...), e.Tail...)
		entry.Value = e.Extend(p.appendEnd(e, text, ops[op]))
		e.Add(&entry)
	}
	return e.ErrorIn(c)
}

func (p *plan) spreadOf(e *format.Encoder, op parser.Op) format.Spread {
	spread := p.spread
	for _, i := range p.spreadBy {
		if image := e.Latest(op); !value.CellOf(image, i).Null {
			e.Spare = e.AppendCell(e.Spare[:0], p.table, image, i)
			spread.Hash ^= javatext.HashCode(asCanalHashes(&p.table.Columns[i], value.Unquoted(e.Spare)))
		}
	}
	return spread
}

// appendPlace has the transaction's offset where Canal has a batch's number.
func (p *plan) appendPlace(dst []byte, piece *format.Piece, c *txn.Change) []byte {
	dst = jsontext.AppendInt(append(dst, p.database...), int64(c.Time)*1000)
	dst = jsontext.AppendName(append(dst, `,"gtid":`...), piece.Executed)
	return jsontext.AppendInt(append(dst, `,"id":`...), piece.Offset)
}

func (p *plan) appendEnd(e *format.Encoder, dst []byte, kind string) []byte {
	dst = jsontext.AppendInt(append(dst, p.name...), e.Now()/1e6)
	return append(append(append(dst, `,"type":"`...), kind...), `"}`...)
}
