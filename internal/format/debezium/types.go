package debezium

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"strconv"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A cellReader returns false for a value that Debezium has no form for, such as a zero date.
type cellReader func(s *value.Scratch, col *value.Column, data []byte) (connect.Datum, bool)

// A columnType is a column's type in Kafka Connect, and the way to its values.
type columnType struct {
	connect.Schema
	read cellReader
}

func plain(t connect.Type, read cellReader) columnType {
	return columnType{connect.Schema{Type: t}, read}
}

func logical(t connect.Type, name string, read cellReader, parameters ...connect.Parameter) columnType {
	return columnType{connect.Schema{Type: t, Name: name, Version: 1, Parameters: parameters}, read}
}

const enumName = "io.debezium.data.Enum"

// typeOf goes by the DDL's spelling where that is known, as Debezium does.
func (f *Format) typeOf(col *value.Column) columnType {
	switch t := col.Type; {
	case t.IsInteger():
		return f.integerType(col)
	case value.IsVector(col.Column):
		vector := logical(connect.Array, "io.debezium.data.FloatVector", readVector)
		vector.Items = connect.Required(connect.Float32)
		return vector
	case col.IsBinary():
		return f.binaryType()
	case col.Plugin == parser.PluginUUID:
		return logical(connect.String, "io.debezium.data.Uuid", readText)
	case t.IsString():
		return plain(connect.String, readText)
	}
	switch col.Type {
	case parser.TypeFloat, parser.TypeDouble:
		return f.floatType(col)
	case parser.TypeDecimal:
		return f.decimalType(col)
	case parser.TypeBit:
		if col.Precision == 1 {
			return plain(connect.Boolean, readBoolean)
		}
		return logical(connect.Bytes, "io.debezium.data.Bits", readBits, connect.Parameter{Name: "length", Value: strconv.Itoa(col.Precision)})
	case parser.TypeEnum:
		return logical(connect.String, enumName, f.enumReader(col), allowed(col))
	case parser.TypeSet:
		return logical(connect.String, "io.debezium.data.EnumSet", setReader(col), allowed(col))
	case parser.TypeJSON:
		return logical(connect.String, "io.debezium.data.Json", f.jsonReader())
	case parser.TypeGeometry:
		return plain(connect.Struct, nil)
	case parser.TypeNull, parser.TypeTypedArray: // only the server's own columns have these
		return plain(connect.String, func(*value.Scratch, *value.Column, []byte) (d connect.Datum, ok bool) { return d, false })
	}
	return f.temporalType(col)
}

func (f *Format) integerType(col *value.Column) columnType {
	// Before 2.1 the connector doesn't know that ZEROFILL alone takes the sign away.
	kind, unsigned := connect.Int64, col.Unsigned && (f.options.Release >= 201 || !strings.HasSuffix(col.Spelling, "zerofill") ||
		strings.Contains(col.Spelling, "unsigned"))
	switch t := col.Type; {
	case strings.HasPrefix(col.Declared, "boolean"):
		return plain(connect.Boolean, readBoolean)
	case t == parser.TypeBigInt && unsigned && f.options.UnsignedBigints == "precise":
		schema := connect.DecimalOf(20, 0)
		if f.options.Release < 204 {
			schema.Parameters = schema.Parameters[:1]
		}
		return columnType{schema, func(s *value.Scratch, col *value.Column, data []byte) (connect.Datum, bool) {
			s.Bytes = jsontext.AppendUint(s.Bytes[:0], col.Uint(data))
			return connect.Datum{Bytes: s.Bytes}, true
		}}
	case t == parser.TypeTinyInt && !unsigned && f.options.Release >= 307:
		kind = connect.Int8
	case t == parser.TypeTinyInt, t == parser.TypeSmallInt && !unsigned:
		kind = connect.Int16
	case t == parser.TypeSmallInt, t == parser.TypeMediumInt, t == parser.TypeInt && !unsigned:
		kind = connect.Int32
	}
	if unsigned && col.Type != parser.TypeBigInt {
		return plain(kind, readUnsigned)
	}
	return plain(kind, readSigned)
}

func readSigned(_ *value.Scratch, col *value.Column, data []byte) (connect.Datum, bool) {
	return connect.Datum{Int: col.Int(data)}, true
}

func readUnsigned(_ *value.Scratch, col *value.Column, data []byte) (connect.Datum, bool) {
	return connect.Datum{Int: int64(col.Uint(data))}, true
}

func readBoolean(_ *value.Scratch, col *value.Column, data []byte) (connect.Datum, bool) {
	return connect.Truth(col.Uint(data) != 0), true
}

func readText(s *value.Scratch, col *value.Column, data []byte) (connect.Datum, bool) {
	return connect.Datum{Bytes: s.Text(col, data)}, true
}

func (f *Format) floatType(col *value.Column) columnType {
	isSingle := col.Type == parser.TypeFloat && !strings.Contains(col.Declared, "(") && f.options.Release >= 200
	if isSingle || strings.HasPrefix(col.Declared, "real") && (f.options.Release < 308 || f.options.RealIsFloat) {
		return plain(connect.Float32, func(_ *value.Scratch, col *value.Column, data []byte) (connect.Datum, bool) {
			return connect.Real(float64(float32(col.Float(data)))), true
		})
	}
	return plain(connect.Float64, func(_ *value.Scratch, col *value.Column, data []byte) (connect.Datum, bool) {
		return connect.Real(col.Float(data)), true
	})
}

func (f *Format) decimalType(col *value.Column) columnType {
	t := plain(connect.String, func(s *value.Scratch, col *value.Column, data []byte) (connect.Datum, bool) {
		return f.decimal(s.PlainDecimal(col, data)), true
	})
	switch f.options.Decimals {
	case "precise":
		t.Schema = connect.DecimalOf(col.Precision, col.Scale)
	case "double":
		t.Type = connect.Float64
	}
	return t
}

// decimal takes plain digits.
func (f *Format) decimal(digits []byte) connect.Datum {
	if f.options.Decimals == "double" {
		number, _ := strconv.ParseFloat(string(digits), 64) // no DECIMAL is out of range
		return connect.Real(number)
	}
	return connect.Datum{Bytes: digits}
}

func readBits(s *value.Scratch, col *value.Column, data []byte) (connect.Datum, bool) {
	s.Bytes = binary.LittleEndian.AppendUint64(s.Bytes[:0], col.Uint(data))
	return connect.Datum{Bytes: s.Bytes[:len(data)]}, true
}

var binaryModes = map[string]func(dst, data []byte) []byte{
	"hex": hex.AppendEncode, "base64": base64.StdEncoding.AppendEncode, "base64-url-safe": base64.URLEncoding.AppendEncode,
}

func (f *Format) binaryType() columnType {
	kind, encode := connect.String, binaryModes[f.options.Binary]
	if encode == nil {
		kind = connect.Bytes
	}
	return plain(kind, func(s *value.Scratch, col *value.Column, data []byte) (connect.Datum, bool) {
		s.Bytes = s.Bytes[:0]
		if col.Type == parser.TypeChar {
			s.Bytes = col.AppendBytes(s.Bytes, data)
			data = s.Bytes
		}
		if encode != nil {
			start := len(s.Bytes)
			s.Bytes = encode(s.Bytes, data)
			data = s.Bytes[start:]
		}
		return connect.Datum{Bytes: data}, true
	})
}

func labelsOf(col *value.Column, escapesCommas bool) [][]byte {
	labels := make([][]byte, len(col.Labels))
	for i, label := range col.Labels {
		labels[i] = bytes.ToValidUTF8([]byte(label), []byte("\uFFFD"))
		if escapesCommas {
			labels[i] = bytes.ReplaceAll(labels[i], []byte(","), []byte(`\,`))
		}
	}
	return labels
}

func allowed(col *value.Column) connect.Parameter {
	return connect.Parameter{Name: "allowed", Value: string(bytes.Join(labelsOf(col, true), []byte(",")))}
}

func (f *Format) enumReader(col *value.Column) cellReader {
	labels := labelsOf(col, f.options.Release < 307)
	return func(s *value.Scratch, col *value.Column, data []byte) (d connect.Datum, _ bool) {
		if index := s.Label(col, data); index > 0 && s.IsOfDump { // no snapshot escapes a comma
			s.Bytes = append(s.Bytes[:0], strings.ToValidUTF8(col.Labels[index-1], "\uFFFD")...)
			d.Bytes = s.Bytes
		} else if index > 0 {
			d.Bytes = labels[index-1]
		}
		return d, true
	}
}

func setReader(col *value.Column) cellReader {
	labels := labelsOf(col, false)
	return func(s *value.Scratch, col *value.Column, data []byte) (connect.Datum, bool) {
		s.Bytes = s.Bytes[:0]
		for mask := s.Members(col, data); mask != 0; mask &= mask - 1 {
			s.Bytes = append(append(s.Bytes, labels[bits.TrailingZeros64(mask)]...), ',')
		}
		return connect.Datum{Bytes: s.Bytes[:max(len(s.Bytes)-1, 0)]}, true
	}
}

func (f *Format) jsonReader() cellReader {
	style := value.ConnectorJSON()
	if f.options.Release >= 308 {
		style = value.LaterConnectorJSON()
	}
	return func(s *value.Scratch, col *value.Column, data []byte) (connect.Datum, bool) {
		if s.IsOfDump { // a snapshot has what SELECT prints
			return connect.Datum{Bytes: s.Valid(s.Document(parser.JSONStyle{Spaced: true}, data))}, true
		}
		if len(data) > 0 || s.Patch != nil {
			return connect.Datum{Bytes: s.Valid(s.Document(style, data))}, true
		}
		return connect.Text("{}"), !col.Nullable
	}
}

func readVector(s *value.Scratch, col *value.Column, data []byte) (connect.Datum, bool) {
	items := connect.Datum{Bytes: s.Bytes[:0]}
	for _, element := range s.Vector(col, data) {
		items = items.With(connect.Real(float64(element)))
	}
	s.Bytes = items.Bytes
	return items, true
}
