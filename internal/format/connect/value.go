package connect

import (
	"bytes"
	"errors"
	"iter"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
)

// A Reader returns what a leaf is for the encoder's row, or false for null. Its bytes last until the next leaf is read.
// It leaves an error in the encoder's scratch.
type Reader func(*format.Encoder) (Datum, bool)

// A Value is a tree with a schema. It never changes. A nil one is null with no schema.
type Value struct {
	Schema *Schema
	// Parts has a struct's fields, or the items of an array that has no datum. It is nil if the value is a leaf or always null.
	Parts []*Value
	// Read is nil for a constant. For a value with parts, it says only whether that is there.
	Read Reader
	// PerChange is true if Read gives the same for all rows of a change.
	PerChange bool

	constant *Datum
	isThere  bool // in all the rows that it stands for, though its schema allows null
	walk     walk // appends its JSON, if only the table can tell its fields
}

// ErrPerRow says that more must be known of a value than all its rows share. [Record.For] gives a record that has it.
var ErrPerRow = errors.New("it depends on the row")

// Constant returns a leaf that is the same for every row.
func Constant(s *Schema, d Datum) *Value { return &Value{Schema: s, constant: &d} }

// Null returns a value that always is.
func Null(s *Schema) *Value { return &Value{Schema: s} }

// ConstantText returns a string.
func ConstantText(text string, optional bool) *Value {
	return Constant(&Schema{Type: String, Optional: optional}, Text(text))
}

// A Member is a named value: a struct's field, or a header.
type Member struct {
	Name  string
	Value *Value
}

// NewStruct gives a schema the members' fields.
func NewStruct(s Schema, members ...Member) *Value {
	s.Type, s.Fields = Struct, make([]Field, len(members))
	v := &Value{Schema: &s, Parts: make([]*Value, len(members))}
	for i, m := range members {
		s.Fields[i], v.Parts[i] = Field{m.Name, m.Value.Schema}, m.Value
	}
	return v
}

// Schemaless returns what HoistField makes of null: a map with no schema, whose one entry is null.
func Schemaless(name string) *Value {
	return NewStruct(Schema{isUnknown: true}, Member{name, Null(Optional(String))})
}

// NewArray returns an array of some items.
func NewArray(s *Schema, items []*Value) *Value {
	return &Value{Schema: s, Parts: append([]*Value{}, items...)}
}

// Members returns a struct's fields. Those of one that is null are null.
func (v *Value) Members() []Member {
	members := make([]Member, len(v.Schema.Fields))
	for i, field := range v.Schema.Fields {
		members[i] = Member{field.Name, v.part(i)}
	}
	return members
}

// Field returns nil unless the value is a struct with that field.
func (v *Value) Field(name string) *Value {
	if v == nil {
		return nil
	}
	if at := slices.IndexFunc(v.Schema.Fields, func(f Field) bool { return f.Name == name }); at >= 0 {
		return v.part(at)
	}
	return nil
}

func (v *Value) part(i int) *Value {
	if v.Parts == nil {
		return Null(v.Schema.Fields[i].Schema)
	}
	return v.Parts[i]
}

// Get returns what a leaf is for the encoder's row. A constant needs no encoder.
func (v *Value) Get(e *format.Encoder) (Datum, bool) {
	switch {
	case v == nil:
		return Datum{}, false
	case v.Read != nil:
		return v.Read(e)
	case v.constant != nil:
		return *v.constant, true
	}
	return Datum{}, v.Parts != nil
}

// Known is Get for a value that must be the same for every row.
func (v *Value) Known() (d Datum, ok bool, err error) {
	if v != nil && v.Read != nil {
		return d, false, ErrPerRow
	}
	d, ok = v.Get(nil)
	return d, ok, nil
}

// IsNull fails with [ErrPerRow] if that varies.
func (v *Value) IsNull() (bool, error) {
	if v != nil && v.Read != nil && v.Schema.Optional && !v.isThere {
		return false, sometimesNull{v}
	}
	return v.isAlwaysNull(), nil
}

func (v *Value) isAlwaysNull() bool {
	return v == nil || v.Read == nil && v.constant == nil && v.Parts == nil
}

// IsConstant reports whether all of the tree is.
func (v *Value) IsConstant() bool {
	return v == nil || v.Read == nil && !slices.ContainsFunc(v.Parts, func(part *Value) bool { return !part.IsConstant() })
}

// isOfRow reports whether some of the tree is read from the row, and not from its source.
func (v *Value) isOfRow() bool {
	return v != nil && (v.Read != nil && v.Parts == nil && !v.PerChange || slices.ContainsFunc(v.Parts, (*Value).isOfRow))
}

// As returns the value with another schema.
func (v *Value) As(s *Schema) *Value {
	other := *v
	other.Schema = s
	return &other
}

// OrDefault returns a field as Struct.get does: with its schema's default in place of null.
func (v *Value) OrDefault() *Value {
	if v == nil || v.Schema.Default == nil || v.constant != nil || v.Read != nil && !v.Schema.Optional {
		return v
	}
	if v.Read == nil {
		return Constant(v.Schema, *v.Schema.Default)
	}
	return &Value{Schema: v.Schema, PerChange: v.PerChange, Read: func(e *format.Encoder) (Datum, bool) {
		if d, ok := v.Read(e); ok {
			return d, true
		}
		return *v.Schema.Default, true
	}}
}

// Map returns a leaf that is made of this one, and is null where that is.
func (v *Value) Map(s *Schema, change func(Datum) (Datum, error)) (*Value, error) {
	switch {
	case v.isAlwaysNull():
		return Null(s), nil
	case v.Read == nil:
		d, _ := v.Get(nil)
		d, err := change(d)
		return Constant(s, d), err
	}
	return &Value{Schema: s, PerChange: v.PerChange, Read: func(e *format.Encoder) (Datum, bool) {
		d, ok := v.Read(e)
		if ok {
			var err error
			d, err = change(d)
			e.Scratch.Check(err)
			ok = err == nil
		}
		return d, ok
	}}, nil
}

// For returns the constant that the value is for the encoder's row.
func (v *Value) For(e *format.Encoder) *Value {
	if v.IsConstant() {
		return v
	}
	d, ok := v.Get(e)
	switch {
	case !ok:
		return Null(v.Schema)
	case v.Parts == nil:
		return Constant(v.Schema, Datum{d.Int, bytes.Clone(d.Bytes)})
	}
	whole := &Value{Schema: v.Schema, Parts: make([]*Value, len(v.Parts))}
	for i, part := range v.Parts {
		whole.Parts[i] = part.For(e)
	}
	return whole
}

// items yields those of an array that was read as d.
func (v *Value) items(d Datum) iter.Seq[*Value] {
	if v.Parts != nil {
		return slices.Values(v.Parts)
	}
	return func(yield func(*Value) bool) {
		for item := range d.Items() {
			if !yield(Constant(v.Schema.Items, item)) {
				return
			}
		}
	}
}

// A Record is what a connector gives its transforms. Its partition and timestamp may be null.
type Record struct {
	Topic                string
	Partition, Timestamp *Value
	Key, Value           *Value
	Headers              []Member
	// InPlace is how many headers it had when a transform last added some without making a copy.
	InPlace int
	IsEvent bool // as in a [format.Origin]

	answer  []byte // for the next transform
	isOfRow bool   // an answer has shaped it
}

// AddHeader leaves the headers of the record's copies as they are.
func (r *Record) AddHeader(name string, v *Value) {
	r.Headers = append(slices.Clip(r.Headers), Member{name, v})
}

// Header returns the first of a name, or nil.
func (r *Record) Header(name string) *Member {
	if at := slices.IndexFunc(r.Headers, func(h Member) bool { return h.Name == name }); at >= 0 {
		return &r.Headers[at]
	}
	return nil
}

// For returns the record of the encoder's row.
func (r *Record) For(e *format.Encoder) Record {
	own := *r
	own.Partition, own.Timestamp, own.Key, own.Value = r.Partition.For(e), r.Timestamp.For(e), r.Key.For(e), r.Value.For(e)
	own.Headers, own.InPlace = slices.Clone(r.Headers), 0
	for i := range own.Headers {
		own.Headers[i].Value = own.Headers[i].Value.For(e)
	}
	return own
}

// Same reports whether two values of one schema are equal for the encoder's row.
func Same(e *format.Encoder, a, b *Value) bool {
	first, isFirst := a.Get(e)
	e.Spare = append(e.Spare[:0], first.Bytes...)
	first.Bytes = e.Spare
	second, isSecond := b.Get(e)
	if !isFirst || !isSecond {
		return isFirst == isSecond
	}
	return first.Equal(second) && slices.EqualFunc(a.Parts, b.Parts, func(a, b *Value) bool { return Same(e, a, b) })
}
