package debezium

import (
	"bytes"
	"slices"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// moment returns the time that Debezium gives what happens in a transaction, when that is all it knows.
func moment(t *txn.Header, otherwise uint32) (micros int64) {
	if t.OriginalMicros != 0 && !t.GTID.IsZero() {
		return t.OriginalMicros
	}
	return int64(otherwise) * 1e6
}

func (p *plan) Encode(e *format.Encoder, c *txn.Change) error {
	p.prepare(e, e.Piece.Logged(), c)
	if c.Statement != nil {
		e.Count(format.Count{})
		p.addEnvelope(e, new(p.entryOf(c, 0, 't')), nil, nil)
		return nil
	}
	return e.EachRow(p.table, c, func(row int) { p.addRow(e, c, row) })
}

// prepare writes what a change's envelopes have before their row's number, after it, and at their end.
func (p *plan) prepare(e *format.Encoder, t *txn.Header, c *txn.Change) {
	micros := moment(t, c.Time)
	if c.Position == t.Opening.Position { // its own time is hidden in a payload, or not looked at
		micros = moment(t, t.Opening.Time)
	}
	if c.Statement != nil {
		micros -= micros % 1000
	}
	lead := append(jsontext.AppendInt(append(e.Lead[:0], p.format.sourceHead...), micros/1000), p.database...)
	lead = jsontext.AppendInt(append(jsontext.AppendInt(lead, micros), `,"ts_ns":`...), micros*1000)
	lead = jsontext.AppendUint(append(lead, p.name...), uint64(t.ServerID))
	lead = value.AppendGTID(append(lead, `,"gtid":`...), t.GTID)
	lead = e.AppendFile(append(lead, `,"file":`...), FileName(c.File))
	e.Lead = append(jsontext.AppendInt(append(lead, `,"pos":`...), c.Offset), `,"row":`...)

	if c.Statement != nil || t.Opening.Thread == 0 {
		e.Tail = append(e.Tail[:0], `,"thread":null`...)
	} else {
		e.Tail = jsontext.AppendUint(append(e.Tail[:0], `,"thread":`...), uint64(t.Opening.Thread))
	}
	if p.format.options.TransactionMetadata && c.Statement == nil {
		e.Tail = appendTransactionID(append(e.Tail, `,"query":null},"transaction":{"id":`...), t)
	} else {
		e.Tail = append(e.Tail, `,"query":null},"transaction":null`...)
	}
	if len(e.Common) == 0 {
		now := time.Now().UnixNano()
		e.Common = jsontext.AppendInt(append(e.Common, `","ts_ms":`...), now/1e6)
		e.Common = jsontext.AppendInt(append(e.Common, `,"ts_us":`...), now/1e3)
		e.Common = append(jsontext.AppendInt(append(e.Common, `,"ts_ns":`...), now), '}')
	}
}

func (p *plan) entryOf(c *txn.Change, row int, op byte) format.Entry {
	return format.Entry{Topic: p.table.Topic, Constant: p.format.headers,
		Origin: format.Origin{Change: c, Table: p.table, Row: row, Op: op}}
}

func (p *plan) addRow(e *format.Encoder, c *txn.Change, row int) {
	op := c.Rows.Op
	entry := p.entryOf(c, row, ops[op])
	p.addKey(e, &entry, e.Latest(op))
	e.Count(format.Count{Table: p.table, Op: op})
	switch {
	case op == parser.Insert:
		p.addEnvelope(e, &entry, nil, e.Row.After)
	case op == parser.Delete:
		p.addDelete(e, &entry)
	case !slices.ContainsFunc(p.key, e.Changes):
		p.addEnvelope(e, &entry, e.Row.Before, e.Row.After)
	default:
		p.addKeyChange(e, &entry)
	}
}

func (p *plan) addKeyChange(e *format.Encoder, created *format.Entry) {
	deleted := *created
	p.addKey(e, &deleted, e.Row.Before)
	if bytes.Equal(deleted.Key.In(e.Text), created.Key.In(e.Text)) { // the change is too fine for the key to show
		p.addEnvelope(e, created, e.Row.Before, e.Row.After)
		return
	}
	deleted.Origin.Op, deleted.HeaderName, deleted.Header = 'd', "__debezium.newkey", e.Extend(p.appendKeyHeader(e.Text, e, e.Row.After))
	p.addDelete(e, &deleted)
	created.Origin.Op, created.HeaderName, created.Header = 'c', "__debezium.oldkey", e.Extend(p.appendKeyHeader(e.Text, e, e.Row.Before))
	p.addEnvelope(e, created, nil, e.Row.After)
}

func (p *plan) addDelete(e *format.Encoder, entry *format.Entry) {
	p.addEnvelope(e, entry, e.Row.Before, nil)
	if p.format.options.Tombstones {
		entry.Value, entry.Hole, entry.Origin.Op = format.Extent{}, format.Extent{}, OpTombstone
		e.Add(entry)
	}
}

func (p *plan) addKey(e *format.Encoder, entry *format.Entry, image []parser.Cell) {
	if len(p.key) == 0 {
		return
	}
	text := append(append(e.Text, p.keyHead...), '{')
	for _, i := range p.key {
		text = append(e.AppendCell(append(text, p.table.Columns[i].Key[1:]...), p.table, image, i), ',')
	}
	entry.Key = e.Extend(closeSchema(jsontext.Close(text, '}'), p.format.options.KeySchemas))
	entry.Spread.KeyBytes = int32(entry.Key.Len())
}

func (p *plan) addEnvelope(e *format.Encoder, entry *format.Entry, before, after []parser.Cell) {
	text := p.appendImageOrNull(append(e.Text, p.valueHead...), e, before)
	text = p.appendImageOrNull(append(text, `,"after":`...), e, after)
	text = append(jsontext.AppendInt(append(text, e.Lead...), int64(entry.Origin.Row)), e.Tail...)
	if p.format.options.TransactionMetadata && entry.Origin.Change.Statement == nil {
		entry.Hole = format.Extent{Start: len(text), End: len(text)}
	}
	text = append(append(append(text, `,"op":"`...), entry.Origin.Op), e.Common...)
	entry.Value = e.Extend(closeSchema(text, p.format.options.ValueSchemas))
	e.Add(entry)
}

func (p *plan) appendImageOrNull(dst []byte, e *format.Encoder, image []parser.Cell) []byte {
	if image == nil {
		return append(dst, "null"...)
	}
	return e.AppendImage(dst, p.table, image)
}
