// Package connect has Kafka Connect's records, and the converters that make bytes of them.
//
// A record here stands for all those of one table and one kind of change: its leaves say how to read each from a row. So
// transforms and converters do their work once, and leave a [Program] that only appends bytes.
package connect

import (
	"slices"
	"strconv"
)

// A Type is one of Connect's.
type Type uint8

// The types.
const (
	Int8 Type = iota + 1
	Int16
	Int32
	Int64
	Float32
	Float64
	Boolean
	String
	Bytes
	Array
	Map // of strings
	Struct
)

var typeNames = [...]string{
	Int8: "int8", Int16: "int16", Int32: "int32", Int64: "int64", Float32: "float", Float64: "double", Boolean: "boolean",
	String: "string", Bytes: "bytes", Array: "array", Map: "map", Struct: "struct",
}

func (t Type) String() string { return typeNames[t] }

// IsInteger reports whether it is one of the four.
func (t Type) IsInteger() bool { return t <= Int64 }

// IsFloat reports whether it is one of the two.
func (t Type) IsFloat() bool { return t == Float32 || t == Float64 }

// The names of Connect's logical types.
const (
	Decimal   = "org.apache.kafka.connect.data.Decimal"
	Date      = "org.apache.kafka.connect.data.Date"
	Time      = "org.apache.kafka.connect.data.Time"
	Timestamp = "org.apache.kafka.connect.data.Timestamp"
)

// MillisPerDay turns a [Date] into a [Timestamp].
const MillisPerDay = 24 * 60 * 60 * 1000

// A Schema never changes once a value has it.
type Schema struct {
	Type       Type
	Optional   bool
	Name, Doc  string
	Version    int // zero for none
	Parameters []Parameter
	Default    *Datum
	Items      *Schema // of an array; or a map's values
	Fields     []Field

	isUnknown bool // Connect has none for the value
}

// A Parameter is one of a schema's.
type Parameter struct{ Name, Value string }

// A Field is one of a struct's.
type Field struct {
	Name   string
	Schema *Schema
}

// Required returns a plain schema.
func Required(t Type) *Schema { return &Schema{Type: t} }

// Optional returns a plain schema that allows null.
func Optional(t Type) *Schema { return &Schema{Type: t, Optional: true} }

// Logical returns the schema of a [Date], a [Time] or a [Timestamp].
func Logical(name string, optional bool) *Schema {
	s := &Schema{Type: Int32, Optional: optional, Name: name, Version: 1}
	if name == Timestamp {
		s.Type = Int64
	}
	return s
}

// DecimalOf returns the schema of a decimal.
func DecimalOf(precision, scale int) Schema {
	return Schema{Type: Bytes, Name: Decimal, Version: 1,
		Parameters: []Parameter{{"scale", strconv.Itoa(scale)}, {precisionParameter, strconv.Itoa(precision)}}}
}

const precisionParameter = "connect.decimal.precision"

// Basics returns what Kafka's transforms keep of a schema that they rebuild. It is required, and has no default and no fields.
func (s *Schema) Basics() Schema {
	return Schema{Type: s.Type, Name: s.Name, Doc: s.Doc, Version: s.Version, Parameters: slices.Clip(s.Parameters), Items: s.Items}
}

// Parameter returns "" for one that it lacks.
func (s *Schema) Parameter(name string) string {
	if at := slices.IndexFunc(s.Parameters, func(p Parameter) bool { return p.Name == name }); at >= 0 {
		return s.Parameters[at].Value
	}
	return ""
}

// IsDecimal reports whether its values are digits.
func (s *Schema) IsDecimal() bool { return s.Name == Decimal && s.Type == Bytes }

// IsMoment reports whether Java holds its values as a Date.
func (s *Schema) IsMoment() bool {
	return s.Type.IsInteger() && (s.Name == Date || s.Name == Time || s.Name == Timestamp)
}

// Millis returns a moment's time since 1970.
func (s *Schema) Millis(d Datum) int64 {
	if s.Name == Date {
		return d.Int * MillisPerDay
	}
	return d.Int
}
