package debezium

import (
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// The source block, which says where in the log a record comes from.

// number returns a leaf that is the same for all rows of a change.
func number(optional bool, read func(*format.Encoder) int64) *connect.Value {
	return &connect.Value{
		Schema: &connect.Schema{Type: connect.Int64, Optional: optional}, PerChange: true,
		Read: func(e *format.Encoder) (connect.Datum, bool) { return connect.Datum{Int: read(e)}, true },
	}
}

// text is like number. An optional one is null if nothing is appended.
func text(optional bool, appendTo func(*format.Encoder, []byte) []byte) *connect.Value {
	return &connect.Value{
		Schema: &connect.Schema{Type: connect.String, Optional: optional}, PerChange: true,
		Read: func(e *format.Encoder) (connect.Datum, bool) {
			e.Scratch.Bytes = appendTo(e, e.Scratch.Bytes[:0])
			return connect.Datum{Bytes: e.Scratch.Bytes}, !optional || len(e.Scratch.Bytes) > 0
		},
	}
}

// clock returns the time of writing, in units of so many nanoseconds.
func (f *Format) clock(unit int64, optional bool) *connect.Value {
	return number(optional, func(e *format.Encoder) int64 { return e.Now() / unit })
}

// moment returns the time that Debezium gives what happens in a transaction, when that is all it knows.
func (f *Format) moment(t *txn.Header, otherwise uint32) (micros int64) {
	if f.options.Release >= 205 && t.OriginalMicros != 0 && !t.GTID.IsZero() {
		return t.OriginalMicros
	}
	return int64(otherwise) * 1e6
}

func (f *Format) microsOfChange(e *format.Encoder) int64 {
	t, c := e.Piece.Logged(), e.Change
	if c.Statement != nil && f.options.Release < 200 {
		return e.Now() / 1000
	}
	seconds := c.Time
	if c.Offset == t.Opening.Offset && c.File == t.Opening.File { // its own time is hidden in a payload, or not looked at
		seconds = t.Opening.Time
	}
	micros := f.moment(t, seconds)
	if c.Statement != nil {
		micros -= micros % 1000
	}
	return micros
}

func (f *Format) snapshotField() *connect.Value {
	allowed := "true,first,first_in_data_collection,last_in_data_collection,last,false,incremental"
	if f.options.Release < 300 {
		allowed = "true,last,false,incremental"
	}
	return connect.Null(&connect.Schema{
		Type: connect.String, Optional: true, Name: enumName, Version: 1, Default: new(connect.Text("false")),
		Parameters: []connect.Parameter{{Name: "allowed", Value: allowed}},
	})
}

// source shares all that doesn't depend on the table.
func (f *Format) source(database string, table *string, ofStatement bool) *connect.Value {
	own := *f.anySource
	own.Parts = slices.Clone(own.Parts)
	for i, field := range own.Schema.Fields {
		switch {
		case field.Name == "db":
			own.Parts[i] = connect.Constant(field.Schema, connect.Text(database))
		case field.Name == "table" && table != nil:
			own.Parts[i] = connect.Constant(field.Schema, connect.Text(*table))
		case field.Name == "query" && ofStatement:
			own.Parts[i] = connect.Null(field.Schema)
		}
	}
	return &own
}

func (f *Format) newSource() *connect.Value {
	o, noText := &f.options, connect.Null(connect.Optional(connect.String))
	query := noText
	if o.IncludesQuery {
		query = text(true, func(e *format.Encoder, dst []byte) []byte { return append(dst, e.Change.Query...) })
	}
	members := []connect.Member{
		member("version", connect.ConstantText(f.version(), false)),
		member("connector", connect.ConstantText(o.Connector, false)),
		member("name", connect.ConstantText(o.Topics.Base, false)),
		member("ts_ms", number(false, func(e *format.Encoder) int64 { return f.microsOfChange(e) / 1000 })),
		member("snapshot", f.snapshotField()),
		member("db", connect.ConstantText("", false)),
		member("sequence", noText),
		member("ts_us", number(true, f.microsOfChange)),
		member("ts_ns", number(true, func(e *format.Encoder) int64 { return f.microsOfChange(e) * 1000 })),
		member("table", noText),
		member("server_id", number(false, func(e *format.Encoder) int64 { return int64(e.Piece.Logged().ServerID) })),
		member("gtid", text(true, appendGTID)),
		member("file", text(false, func(e *format.Encoder, dst []byte) []byte { return append(dst, validName(e.Change.File)...) })),
		member("pos", number(false, func(e *format.Encoder) int64 { return e.Change.Offset })),
		member("row", &connect.Value{Schema: connect.Required(connect.Int32), Read: readRow}),
		member("thread", &connect.Value{Schema: connect.Optional(connect.Int64), Read: f.readThread, PerChange: true}),
		member("query", query),
	}
	schema := connect.Schema{Name: "io.debezium.connector." + o.Connector + ".Source"}
	if o.Release < 206 {
		members = slices.DeleteFunc(members, func(m connect.Member) bool { return m.Name == "ts_us" || m.Name == "ts_ns" })
	}
	if o.Release >= 301 {
		schema.Version = 1
	}
	return connect.NewStruct(schema, members...)
}

func validName(file string) string { return strings.ToValidUTF8(FileName(file), "\uFFFD") }

func appendGTID(e *format.Encoder, dst []byte) []byte {
	if gtid := &e.Piece.Logged().GTID; !gtid.IsZero() {
		return gtid.Append(dst)
	}
	return dst
}

func readRow(e *format.Encoder) (connect.Datum, bool) {
	return connect.Datum{Int: int64(e.RowNumber)}, true
}

func (f *Format) readThread(e *format.Encoder) (connect.Datum, bool) {
	opening := &e.Piece.Logged().Opening
	return connect.Datum{Int: int64(opening.Thread)}, opening.Thread != 0 && !opening.Standalone && !f.missesBegin(e)
}

// missesBegin is true for XA, whose start older connectors pass over.
func (f *Format) missesBegin(e *format.Encoder) bool {
	return e.Piece.Prepared != nil && f.options.Release < 307
}

// sourceOfRead gives a snapshot's record its mark, and the place in the log where the snapshot was taken.
func (f *Format) sourceOfRead(streamed *connect.Value) *connect.Value {
	members := slices.Clone(streamed.Members())
	for i, m := range members {
		switch m.Name {
		case "snapshot":
			members[i].Value = text(true, func(e *format.Encoder, dst []byte) []byte { return append(dst, f.markOf(e.Change.Read)...) })
			members[i].Value.Schema = m.Value.Schema
		case "file":
			members[i].Value = text(false, func(e *format.Encoder, dst []byte) []byte {
				if file := e.Piece.Snapshot.File; file != "" {
					return append(dst, validName(file)...)
				}
				return dst
			})
		case "pos":
			members[i].Value = number(false, func(e *format.Encoder) int64 { return e.Piece.Snapshot.Offset })
		case "row":
			members[i].Value = connect.Constant(m.Value.Schema, connect.Datum{})
		}
	}
	return connect.NewStruct(*streamed.Schema, members...)
}

func (f *Format) markOf(row txn.ReadFlags) string {
	switch {
	case row&txn.LastOfAll != 0:
		return "last"
	case f.options.Release < 200:
	case row&txn.FirstOfAll != 0:
		return "first"
	case row&txn.LastOfTable != 0:
		return "last_in_data_collection"
	case row&txn.FirstOfTable != 0:
		return "first_in_data_collection"
	}
	return "true"
}
