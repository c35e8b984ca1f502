package debezium

import (
	"encoding/binary"
	"encoding/hex"
	"hash"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
)

// ColumnRules are the connector's own. None of them touches a key.
type ColumnRules struct {
	Include, Exclude javatext.Patterns
	// Mappers are in the order of their actions. Only the first that matches a column applies.
	Mappers  []Mapper
	Booleans []BooleanRule
}

// A BooleanRule is one TinyIntOneToBooleanConverter. With no columns it has them all.
type BooleanRule struct {
	Columns   javatext.Patterns
	AnyLength bool
}

// converted returns a column's type, which such a converter may replace.
func (f *Format) converted(t *format.Table, col *value.Column) columnType {
	for _, rule := range f.options.Columns.Booleans {
		declared := f.declarationOf(col.Spelling, nil)
		if declared.name != "TINYINT" && declared.name != "TINYINT UNSIGNED" || declared.length != 1 && !rule.AnyLength ||
			rule.Columns != nil && !rule.Columns.Matches(t.Name+"."+col.Name) {
			continue
		}
		if f.options.Release >= 307 {
			return plain(connect.Boolean, readBoolean)
		}
		return plain(connect.Boolean, func(s *value.Scratch, col *value.Column, data []byte) (connect.Datum, bool) {
			return connect.Truth(col.Int(data) > 0 || s.IsOfDump && col.Unsigned && col.Uint(data) > 0), true // it reads the log's as signed
		})
	}
	return f.typeOf(col)
}

// commentText is as the DDL has it, less the quotes around it.
func commentText(sql string) *string {
	if len(sql) < len(`''`) {
		return nil
	}
	return new(sql[1 : len(sql)-1])
}

// An Action is what a [Mapper] does.
type Action uint8

// The actions.
const (
	Truncate Action = iota
	Mask
	PropagateByName
	PropagateByType
	HashSerialized // Java's serial form of the text
	HashText
)

// A Mapper changes some columns.
type Mapper struct {
	Action
	Columns javatext.Patterns
	Length  int
	Salt    string
	Hash    func() hash.Hash
}

func (r *ColumnRules) isEmpty() bool {
	return r.Include == nil && r.Exclude == nil && len(r.Mappers) == 0 && len(r.Booleans) == 0
}

// Keeps takes database.table.column.
func (r *ColumnRules) Keeps(column string) bool { return chooses(r.Include, r.Exclude, column) }

// shaped applies a column's mapper.
func (f *Format) shaped(t *format.Table, col *value.Column, v *connect.Value) *connect.Value {
	mappers := f.options.Columns.Mappers
	if len(mappers) == 0 || col.Redact != nil {
		return v
	}
	declared := f.declarationOf(col.Spelling, col.Labels)
	at := slices.IndexFunc(mappers, func(m Mapper) bool {
		return m.Columns.Matches(t.Name + "." + map[bool]string{true: declared.name, false: col.Name}[m.Action == PropagateByType])
	})
	if at < 0 {
		return v
	}
	m, schema := &mappers[at], *v.Schema
	add := func(name, text string) {
		schema.Parameters = append(slices.Clip(schema.Parameters), connect.Parameter{Name: name, Value: text})
	}
	switch m.Action {
	case Truncate:
		if declared.length >= 0 && declared.length <= m.Length {
			return v
		}
		add("truncateLength", strconv.Itoa(m.Length))
		return f.cutShort(v.As(&schema), col, m.Length)
	case PropagateByName, PropagateByType:
		const prefix = "__debezium.source.column."
		add(prefix+"type", declared.name)
		if declared.length >= 0 {
			add(prefix+"length", strconv.Itoa(declared.length))
		}
		if declared.scale >= 0 {
			add(prefix+"scale", strconv.Itoa(declared.scale))
		}
		if comment := commentText(col.Comment); comment != nil {
			add(prefix+"comment", *comment)
		}
		if f.options.Release >= 204 {
			add(prefix+"name", col.Name)
		}
		return v.As(&schema)
	}
	add("masked", "true")
	return m.hide(v.As(&schema), &declared)
}

func (f *Format) cutShort(v *connect.Value, col *value.Column, length int) *connect.Value {
	if v.Schema.Type != connect.String && (!col.IsBinary() || f.options.Release < 207) {
		return v
	}
	return &connect.Value{Schema: v.Schema, Read: func(e *format.Encoder) (connect.Datum, bool) {
		d, ok := v.Read(e)
		if v.Schema.Type == connect.Bytes {
			return connect.Datum{Bytes: d.Bytes[:min(len(d.Bytes), length)]}, ok
		}
		end := 0
		for left := length; end < len(d.Bytes) && left > 0; {
			r, size := utf8.DecodeRune(d.Bytes[end:])
			left -= utf16.RuneLen(r)
			if left < 0 { // Java cuts the character in two
				e.Scratch.Altered = true
				return connect.Datum{Bytes: append(slices.Clip(d.Bytes[:end]), '?')}, ok
			}
			end += size
		}
		return connect.Datum{Bytes: d.Bytes[:end]}, ok
	}}
}

// hide changes only text.
func (m *Mapper) hide(v *connect.Value, declared *declaration) *connect.Value {
	switch {
	case !declared.isText():
		return v
	case m.Action == Mask:
		return connect.Constant(v.Schema, connect.Text(strings.Repeat("*", m.Length)))
	}
	hashed, _ := v.Map(v.Schema, func(d connect.Datum) (connect.Datum, error) {
		if m.Action == HashSerialized {
			d.Bytes = serialized(d.Bytes)
		}
		sum := m.Hash()
		sum.Write([]byte(m.Salt))
		sum.Write(d.Bytes)
		digits := hex.AppendEncode(nil, sum.Sum(nil))
		if declared.length > 0 {
			digits = digits[:min(len(digits), declared.length)]
		}
		return connect.Datum{Bytes: digits}, nil
	})
	return hashed
}

// serialized returns a string as Java's ObjectOutputStream writes it: each UTF-16 unit as UTF-8 would, and zero in two bytes.
func serialized(text []byte) []byte {
	var body []byte
	for _, unit := range utf16.Encode([]rune(string(text))) {
		switch {
		case unit > 0 && unit < 0x80:
			body = append(body, byte(unit))
		case unit < 0x800:
			body = append(body, 0xc0|byte(unit>>6), 0x80|byte(unit)&0x3f)
		default:
			body = append(body, 0xe0|byte(unit>>12), 0x80|byte(unit>>6)&0x3f, 0x80|byte(unit)&0x3f)
		}
	}
	if len(body) > 0xffff {
		return append(binary.BigEndian.AppendUint64([]byte("\xac\xed\x00\x05\x7c"), uint64(len(body))), body...)
	}
	return append(binary.BigEndian.AppendUint16([]byte("\xac\xed\x00\x05\x74"), uint16(len(body))), body...)
}
