package debezium

import (
	"encoding/binary"
	"math"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

func isOptional(col *parser.Column) bool {
	return (col.Nullable || col.SeemsNullable) && !col.WasRequired
}

// A cell is a column in the image that an operation leaves: the one before a delete, or after any other.
type cell struct {
	column *value.Column
	index  int // or anyColumn
	op     parser.Op
}

// anyColumn is for the encoder's cell, of whichever column with this one's shape.
const anyColumn = -1

func (c cell) in(e *format.Encoder) *parser.Cell {
	if c.index == anyColumn {
		return e.Cell
	}
	return value.CellOf(e.Latest(c.op), c.index)
}

// leaf returns a value that is read from the cell. Where that has no form, it is a fallback, or with none null.
func (c cell) leaf(schema *connect.Schema, read cellReader, fallback *connect.Datum) *connect.Value {
	col := c.column
	return &connect.Value{Schema: schema, Read: func(e *format.Encoder) (d connect.Datum, ok bool) {
		found := c.in(e)
		switch {
		case found.Null:
			e.Scratch.Altered = e.Scratch.Altered || fallback != nil
		case found.Partial:
			d, ok = c.patched(e, found, read)
		default:
			d, ok = read(&e.Scratch, col, found.Data)
		}
		if e.Scratch.Err != nil {
			e.BlameColumn(&e.Table.Columns[found.Column])
		}
		if !ok && fallback != nil {
			return *fallback, true
		}
		return d, ok
	}}
}

func (c cell) patched(e *format.Encoder, diffs *parser.Cell, read cellReader) (connect.Datum, bool) {
	var err error
	e.Scratch.Patch, err = parser.JSONDiffs(diffs.Data)
	e.Scratch.Check(err)
	d, ok := read(&e.Scratch, c.column, value.CellOf(e.Row.Before, int(diffs.Column)).Data)
	e.Scratch.Patch = nil
	return d, ok
}

// valueOf returns a column as Debezium's value converter leaves it.
func (f *Format) valueOf(t *format.Table, c cell) *connect.Value {
	col, typed := c.column, f.converted(t, c.column)
	typed.Optional, typed.Default = isOptional(col.Column), f.defaultOf(col, typed.read)
	if comment := commentText(col.Comment); comment != nil {
		typed.Doc = *comment
	}
	var fallback *connect.Datum
	switch {
	case typed.Optional:
	case typed.Default != nil:
		fallback = typed.Default
	case typed.IsDecimal():
		fallback = new(connect.Text("0"))
	default:
		fallback = epochOf(col)
	}
	v := c.leaf(&typed.Schema, typed.read, fallback)
	if typed.Type == connect.Struct {
		v = f.spatial(c)
	}
	if col.Redact != nil {
		return redacted(c, v)
	}
	return v
}

// redacted applies our own mask or hash, which go by the value's JSON.
func redacted(c cell, v *connect.Value) *connect.Value {
	return &connect.Value{
		Schema: &connect.Schema{Type: connect.String, Optional: v.Schema.Optional},
		Read: func(e *format.Encoder) (connect.Datum, bool) {
			if c.in(e).Null {
				return connect.Datum{}, false
			}
			return connect.Datum{Bytes: value.Unquoted(c.column.Redact(connect.JSON{}.AppendValue(e, nil, v), 0))}, true
		},
	}
}

// spatial takes what servers store, which is always little-endian. A point is:
//
//	| SRID 4 | byte order 1 | type 4 | x 8 | y 8 |
func (f *Format) spatial(c cell) *connect.Value {
	const point = 1
	isPoint := c.column.Declared == "point" || c.column.Declared == "" && c.column.GeometryType == point
	coordinate := func(at int) *connect.Value {
		return c.leaf(connect.Required(connect.Float64), func(_ *value.Scratch, _ *value.Column, data []byte) (connect.Datum, bool) {
			var whole [25]byte
			copy(whole[:], data)
			return connect.Real(math.Float64frombits(binary.LittleEndian.Uint64(whole[at:]))), true
		}, nil)
	}
	members := []connect.Member{
		member("wkb", c.leaf(&connect.Schema{Type: connect.Bytes, Optional: isPoint}, readWKB, nil)),
		member("srid", c.leaf(connect.Optional(connect.Int32), readSRID, nil)),
	}
	schema := connect.Schema{Name: "io.debezium.data.geometry.Geometry", Version: 1, Doc: "Geometry", Optional: c.column.Nullable || isOptional(c.column.Column)}
	switch {
	case isPoint:
		schema.Name, schema.Doc = "io.debezium.data.geometry.Point", "Geometry (POINT)"
		members = append([]connect.Member{member("x", coordinate(9)), member("y", coordinate(17))}, members...)
	case f.options.Release >= 307:
		extensions := &connect.Schema{Type: connect.Map, Optional: true, Items: connect.Required(connect.String)}
		schema.Version, members = 2, append(members, member("extensions", connect.Null(extensions)))
	}
	v := connect.NewStruct(schema, members...)
	v.Read = func(e *format.Encoder) (connect.Datum, bool) {
		return connect.Datum{}, !c.in(e).Null
	}
	return v
}

func readWKB(s *value.Scratch, col *value.Column, data []byte) (connect.Datum, bool) {
	_, wkb, err := col.Geometry(data)
	s.Check(err)
	return connect.Datum{Bytes: wkb}, true
}

func readSRID(_ *value.Scratch, col *value.Column, data []byte) (connect.Datum, bool) {
	srid, _, _ := col.Geometry(data) // reading the shape finds the error
	return connect.Datum{Int: int64(int32(srid))}, srid != 0
}
