package debezium

import (
	"strconv"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// The records and counts of provide.transaction.metadata.

// TransactionTopic returns where BEGIN and END go.
func (o *Options) TransactionTopic() string { return o.Topics.Base + ".transaction" }

func appendTransactionID(dst []byte, t *txn.Header) []byte {
	if !t.GTID.IsZero() {
		return value.AppendGTID(dst, t.GTID)
	}
	return jsontext.AppendName(dst, "file="+FileName(t.Opening.File)+",pos="+strconv.FormatInt(t.Opening.Offset, 10))
}

// Begin adds the BEGIN record.
func (f *Format) Begin(e *format.Encoder) {
	if !e.Piece.Continued {
		f.addFrame(e, OpBegin, e.Piece.Logged().Opening.Time)
	}
}

// End adds the END record.
func (f *Format) End(e *format.Encoder) {
	if e.Piece.Last {
		f.addFrame(e, OpEnd, e.Piece.Logged().ClosingTime)
	}
}

func (f *Format) addFrame(e *format.Encoder, op byte, time uint32) {
	t := e.Piece.Logged()
	if !f.options.TransactionMetadata || t.Opening.Standalone || t.Opening.File == "" {
		return
	}
	entry := format.Entry{Topic: f.options.TransactionTopic(), Origin: format.Origin{Op: op}}
	text := appendTransactionID(append(append(e.Text, f.frameKeyHead...), `{"id":`...), t)
	entry.Key = e.Extend(closeSchema(append(text, '}'), f.options.KeySchemas))
	entry.Spread.KeyBytes = int32(entry.Key.Len())

	text = append(e.Text, f.frameValueHead...)
	if op == OpBegin {
		text = appendTransactionID(append(text, `{"status":"BEGIN","id":`...), t)
		text = append(text, `,"event_count":null,"data_collections":null`...)
	} else {
		text = appendTransactionID(append(text, `{"status":"END","id":`...), t)
		entry.Hole = format.Extent{Start: len(text), End: len(text)}
	}
	text = strconv.AppendInt(append(text, `,"ts_ms":`...), moment(t, time)/1000, 10)
	entry.Value = e.Extend(closeSchema(append(text, '}'), f.options.ValueSchemas))
	e.Add(&entry)
}

// orders counts a transaction's records, in all and by table.
type orders struct {
	of      txn.Position
	total   int64
	tables  []string
	byTable map[string]int64
}

// NewFiller returns what numbers the records of a transaction.
func (*Format) NewFiller() format.Filler { return (&orders{byTable: map[string]int64{}}).fill }

func (o *orders) fill(dst []byte, r *format.Record) []byte {
	if o.of != r.Transaction.Position {
		o.of, o.total, o.tables = r.Transaction.Position, 0, o.tables[:0]
		clear(o.byTable)
	}
	if r.Origin.Op == OpEnd {
		dst = append(strconv.AppendInt(append(dst, `,"event_count":`...), o.total, 10), `,"data_collections":[`...)
		for _, name := range o.tables {
			dst = append(append(append(dst, `{"data_collection":`...), javatext.Quote(name)...), `,"event_count":`...)
			dst = append(strconv.AppendInt(dst, o.byTable[name], 10), "},"...)
		}
		return jsontext.Close(dst, ']')
	}
	name := r.Origin.Table.Name
	if o.byTable[name] == 0 {
		o.tables = append(o.tables, name)
	}
	o.byTable[name]++
	o.total++
	dst = strconv.AppendInt(append(dst, `,"total_order":`...), o.total, 10)
	return append(strconv.AppendInt(append(dst, `,"data_collection_order":`...), o.byTable[name], 10), '}')
}
