// Package transaction is the format with a record for each transaction. docs/formats.md describes it.
package transaction

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strconv"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// Options shape the messages.
type Options struct {
	Topic          string
	Int64AsStrings bool
	// Hash spreads transactions over partitions by their keys. The parts of one stay together.
	Hash bool
	// OmitAbove, unless zero, is the size of a record past which a row's largest values are left out.
	OmitAbove int
}

type transactionFormat struct {
	options Options
	headers []format.Header
}

// New returns the format.
func New(options Options) format.Format {
	return &transactionFormat{options, []format.Header{
		{Name: "content-type", Value: []byte("application/json")}, {Name: "binlog2kafka-format", Value: []byte("transaction/1")},
	}}
}

func (f *transactionFormat) Traits() format.Traits {
	return format.Traits{Topics: format.Topics{Base: f.options.Topic}, ReadBack: format.ReadBack{SourceFields: sourceFields, SourceOf: sourceOf}}
}

var sourceFields = []string{"file", "offset", "gtid", "server_id", "commit_time", "part"}

// sourceOf knows a dump's rows by their file, whose name is no binlog's.
func sourceOf(fields [][]byte, s *format.Source) {
	*s = format.Source{File: s.File, Pos: jsontext.Natural(fields[1]), ServerID: uint32(jsontext.Natural(fields[3])), Row: int(jsontext.Natural(fields[5]))}
	jsontext.Update(&s.File, fields[0])
	jsontext.Update(&s.GTID, fields[2])
	_ = s.Time.UnmarshalJSON(fields[4]) // it stays unknown
	if s.IsSnapshot = s.ServerID == 0 && s.GTID == "" && !binlogName.MatchString(s.File); s.File != "" && !s.IsSnapshot {
		s.File, s.IsPlaced = path.Base(s.File), true
	}
}

var binlogName = regexp.MustCompile(`\.\d+$`)

func (*transactionFormat) Publishes(*txn.Change) bool { return true }

// PlanColumn quotes, if asked to, the numbers that can pass 2^53, where a double starts to round them.
func (f *transactionFormat) PlanColumn(col *value.Column) {
	isWide := col.Type == parser.TypeBigInt || col.Type == parser.TypeBit && col.Precision > 53 ||
		col.Type == parser.TypeSet && col.Labels == nil && col.Length == 8
	if isWide && f.options.Int64AsStrings {
		col.Write = value.Quoted(col.Write)
	}
	if col.SignUnknown {
		unsigned := value.Unsigned
		if isWide && f.options.Int64AsStrings {
			unsigned = value.Quoted(unsigned)
		}
		col.Write = bothReadings(col.Write, unsigned)
	}
}

// bothReadings writes an integer of unknown sign, which has two if its highest bit is set.
func bothReadings(signed, unsigned value.Writer) value.Writer {
	return func(s *value.Scratch, dst []byte, col *value.Column, data []byte) []byte {
		if col.Int(data) >= 0 {
			return signed(s, dst, col, data)
		}
		dst = signed(s, append(dst, `{"signed":`...), col, data)
		return append(unsigned(s, append(dst, `,"unsigned":`...), col, data), '}')
	}
}

type plan struct {
	format *transactionFormat
	table  *format.Table
	heads  [parser.Delete + 1][]byte // by op: the change as far as its first image
}

func (f *transactionFormat) PlanTable(t *format.Table) (format.Plan, error) {
	p := &plan{format: f, table: t}
	for op := parser.Insert; op <= parser.Delete; op++ {
		head := jsontext.AppendName([]byte(`{"op":"`+op.String()+`","db":`), t.Map.Database)
		head = jsontext.AppendName(append(head, `,"table":`...), t.Map.Table)
		p.heads[op] = bytes.Clone(appendKeyNames(head, t)) // with no spare room, for there can be very many
	}
	return p, nil
}

// appendKeyNames leaves out a key that has lost a column, since the rest would pass for one.
func appendKeyNames(dst []byte, t *format.Table) []byte {
	key := t.Map.PrimaryKey
	if len(key) == 0 || slices.ContainsFunc(key, func(part parser.KeyPart) bool { return t.Columns[part.Column].Hidden }) {
		return dst
	}
	dst = append(dst, `,"key":[`...)
	for _, part := range key {
		dst = append(jsontext.AppendName(dst, t.ColumnName(part.Column)), ',')
	}
	return jsontext.Close(dst, ']')
}

// Begin writes the key, and the message as far as its list of changes.
func (f *transactionFormat) Begin(e *format.Encoder) {
	t, entry := &e.Piece.Header, &e.Open
	entry.Topic, entry.Constant = f.options.Topic, f.headers
	entry.Key = e.Extend(jsontext.AppendInt(append(append(e.Text, t.File...), ':'), t.Offset))
	if f.options.Hash {
		entry.Spread.KeyBytes = int32(entry.Key.Len())
	}
	text := e.AppendFile(append(e.Text, `{"file":`...), t.File)
	text = jsontext.AppendInt(append(text, `,"offset":`...), t.Offset)
	text = jsontext.AppendInt(append(text, `,"end_offset":`...), t.EndOffset)
	text = value.AppendGTID(append(text, `,"gtid":`...), t.GTID)
	text = jsontext.AppendUint(append(text, `,"server_id":`...), uint64(t.ServerID))
	if t.HasXID {
		text = f.appendUint64(append(text, `,"xid":`...), t.XID)
	} else {
		text = append(text, `,"xid":null`...)
	}
	digits := 0
	if t.PreciseTime {
		digits = 6
	}
	committed := parser.TemporalOf(t.CommitTime(), uint32(t.CommitMicros%1e6))
	entry.Value = e.Extend(append(value.AppendUTC(append(text, `,"commit_time":`...), &committed, digits), `,"part":`...))
	entry.Hole = e.Extend(append(e.Text, `0,"last":true`...))
	entry.ListAt = e.Extend(append(e.Text, `,"changes":[`...)).End
}

func (*transactionFormat) End(e *format.Encoder) {
	e.Text = append(jsontext.Close(e.Text, ']'), '}')
	e.Open.Value.End = len(e.Text)
	e.Add(&e.Open)
}

func (*transactionFormat) NewFiller() format.Filler {
	return func(dst []byte, r *format.Record) []byte {
		return strconv.AppendBool(append(jsontext.AppendInt(dst, int64(r.Progress.Parts-1)), `,"last":`...), r.Last)
	}
}

func (f *transactionFormat) appendUint64(dst []byte, n uint64) []byte {
	if f.options.Int64AsStrings {
		return append(jsontext.AppendUint(append(dst, '"'), n), '"')
	}
	return jsontext.AppendUint(dst, n)
}

func (p *plan) Encode(e *format.Encoder, c *txn.Change) error {
	if c.Statement != nil {
		count := format.Count{DML: c.Statement.DML, Omitted: p.format.omitsFile(c.Statement)}
		e.AddItem(p.format.appendStatement(e.Text, &e.Scratch, c.Statement), count)
		return e.ErrorIn(c)
	}
	kind := format.Count{Table: p.table, Op: c.Rows.Op}
	for e.ReadRows(p.table, c); e.NextRow(); {
		if e.IsFull() && len(e.Text) > e.Open.ListAt {
			p.format.End(e)
			if err := e.NextChunk(); err != nil {
				return err
			}
			p.format.Begin(e)
		}
		var text []byte
		if p.format.options.OmitAbove == 0 {
			text = p.appendRow(e.Text, e, kind.Op)
		} else {
			text, kind.Omitted = p.appendRowWithin(e.Text, e, kind.Op)
		}
		e.AddItem(text, kind)
	}
	return e.ErrorIn(c)
}

func (p *plan) appendRow(dst []byte, e *format.Encoder, op parser.Op) []byte {
	if e.Change.Read != 0 {
		dst = append(append(dst, `{"op":"read`...), p.heads[op][len(`{"op":"insert`):]...)
	} else {
		dst = append(dst, p.heads[op]...)
	}
	if op != parser.Insert {
		dst = e.AppendImage(append(dst, `,"before":`...), p.table, e.Row.Before)
	}
	if op != parser.Delete {
		dst = e.AppendImage(append(dst, `,"after":`...), p.table, e.Row.After)
	}
	return append(dst, '}')
}
