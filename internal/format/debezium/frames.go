package debezium

import (
	"cmp"
	"strconv"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// The records and counts of provide.transaction.metadata.

// TransactionTopic returns where BEGIN and END go.
func (o *Options) TransactionTopic() string {
	if o.Release < 200 && o.TransactionName != "" { // it is the whole name
		return o.TransactionName
	}
	return o.Topics.Base + o.Delimiter + cmp.Or(o.TransactionName, "transaction")
}

func transactionID() *connect.Value {
	return text(false, func(e *format.Encoder, dst []byte) []byte {
		t := e.Piece.Logged()
		if !t.GTID.IsZero() {
			return t.GTID.Append(dst)
		}
		return strconv.AppendInt(append(append(append(dst, "file="...), validName(t.Opening.File)...), ",pos="...), t.Opening.Offset, 10)
	})
}

// order returns a leaf that each record has its own of.
func order(optional bool, read func(*orders) int64) *connect.Value {
	v := number(optional, func(e *format.Encoder) int64 { return read(ordersOf(e)) })
	v.PerChange = false
	return v
}

func total(o *orders) int64 { return o.total }

// eventSchema has no name before Debezium 2.0.
func (f *Format) eventSchema(name string) connect.Schema {
	if f.options.Release < 200 {
		name = ""
	}
	return f.named(name, 1, true)
}

func (f *Format) transactionBlock(ofRow bool) *connect.Value {
	block := connect.NewStruct(f.eventSchema("event.block"), member("id", transactionID()), member("total_order", order(false, total)),
		member("data_collection_order", order(false, func(o *orders) int64 { return o.tables[o.latest].records })))
	if !f.options.TransactionMetadata || !ofRow {
		return connect.Null(block.Schema)
	}
	return block
}

// Begin adds the BEGIN record.
func (f *Format) Begin(e *format.Encoder) {
	if !f.options.TransactionMetadata {
		return
	}
	counted, before := ordersOf(e), preludeOf(e)
	*counted = orders{total: before.total, tables: append(counted.tables[:0], before.tables...)}
	if !e.Piece.Continued && (!f.missesBegin(e) || e.HasChanges()) {
		f.addFrame(e, OpBegin, -1)
	}
}

// End adds the END record.
func (f *Format) End(e *format.Encoder) {
	if f.options.TransactionMetadata && e.Piece.Last && (!f.missesBegin(e) || e.HasChanges() || e.Piece.Continued) {
		f.addFrame(e, OpEnd, len(ordersOf(e).tables))
	}
}

func (f *Format) addFrame(e *format.Encoder, op byte, tables int) {
	const mostKept = 64
	if t := e.Piece.Logged(); t.Opening.Standalone || t.Opening.File == "" {
		return
	}
	kept, _ := f.frames.Load(tables)
	program, isKept := kept.(*connect.Program)
	if !isKept {
		var err error
		program, err = f.options.Compile(f.frame(tables))
		if err != nil {
			e.Scratch.Check(err)
			return
		}
		if tables <= mostKept {
			f.frames.Store(tables, program)
		}
	}
	e.Repeats = e.Repeats[:0]
	program.Add(e, format.Origin{Op: op}, nil)
}

// frame returns the END of a transaction with so many tables, or for -1 its BEGIN.
func (f *Format) frame(tables int) connect.Record {
	const name = "io.debezium.connector.common.TransactionMetadata"
	var items []*connect.Value
	item := f.eventSchema("event.collection")
	item.Optional = f.options.Release >= 200
	for i := range max(tables, 1) {
		items = append(items, connect.NewStruct(item,
			member("data_collection", text(false, func(e *format.Encoder, dst []byte) []byte { return append(dst, ordersOf(e).tables[i].name...) })),
			member("event_count", order(false, func(o *orders) int64 { return o.tables[i].records }))))
	}
	list := &connect.Schema{Type: connect.Array, Optional: true, Items: items[0].Schema}
	status, count, collections := "BEGIN", connect.Null(connect.Optional(connect.Int64)), connect.Null(list)
	if tables >= 0 {
		status, count, collections = "END", order(true, total), connect.NewArray(list, items[:tables])
	}
	members := []connect.Member{
		member("status", connect.ConstantText(status, false)), member("id", transactionID()), member("event_count", count),
		member("data_collections", collections),
	}
	if f.options.Release >= 200 {
		members = append(members, member("ts_ms", number(false, func(e *format.Encoder) int64 {
			return f.microsOfFrame(e.Piece.Logged(), tables < 0) / 1000
		})))
	}
	return connect.Record{
		Topic: f.options.TransactionTopic(), Key: connect.NewStruct(f.named(name+"Key", 1, false), member("id", transactionID())),
		Value: connect.NewStruct(f.named(name+"Value", 1, false), members...),
	}
}

// microsOfFrame goes by the event itself, or from 2.5 on by the one before it. A commit has the time of its group's first event.
func (f *Format) microsOfFrame(t *txn.Header, begins bool) int64 {
	switch isOld := f.options.Release < 205; {
	case begins && isOld:
		return f.moment(t, t.Opening.OwnTime)
	case begins || isOld:
		return f.moment(t, t.Opening.Time)
	}
	return f.moment(t, t.ClosingTime)
}
