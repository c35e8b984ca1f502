package debezium

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

const (
	connectDecimal   = "org.apache.kafka.connect.data.Decimal"
	connectDate      = "org.apache.kafka.connect.data.Date"
	connectTime      = "org.apache.kafka.connect.data.Time"
	connectTimestamp = "org.apache.kafka.connect.data.Timestamp"
)

// typeOf goes by the DDL's spelling where that is known, as Debezium does.
func (f *Format) typeOf(col *value.Column) connectType {
	switch t := col.Type; {
	case t.IsInteger():
		return f.integerType(col)
	case col.IsBinary():
		return f.binaryType()
	case col.Plugin == parser.PluginUUID:
		return connectType{kind: "string", name: "io.debezium.data.Uuid", write: value.JavaText}
	case t.IsString():
		return connectType{kind: "string", write: value.JavaText}
	}
	switch col.Type {
	case parser.TypeFloat, parser.TypeDouble:
		return floatType(col)
	case parser.TypeDecimal:
		return f.decimalType(col)
	case parser.TypeBit:
		if col.Precision == 1 {
			return connectType{kind: "boolean", write: writeBoolean}
		}
		return connectType{kind: "bytes", name: "io.debezium.data.Bits", parameters: fmt.Sprintf(`"length":"%d"`, col.Precision),
			write: writeBits}
	case parser.TypeEnum:
		return connectType{kind: "string", name: "io.debezium.data.Enum", parameters: allowed(col), write: value.Enum}
	case parser.TypeSet:
		return connectType{kind: "string", name: "io.debezium.data.EnumSet", parameters: allowed(col), write: writeJoinedSet}
	case parser.TypeJSON:
		return connectType{kind: "string", name: "io.debezium.data.Json", write: writeConnectJSON}
	case parser.TypeGeometry:
		return f.spatialType(col)
	case parser.TypeVector:
		return connectType{kind: "array", parts: `,"items":{"type":"float","optional":false}`, name: "io.debezium.data.FloatVector",
			write: value.JavaVector}
	case parser.TypeNull, parser.TypeTypedArray:
		return connectType{kind: "string", write: col.Write}
	}
	return f.temporalType(col)
}

func (f *Format) integerType(col *value.Column) connectType {
	kind := "int64"
	switch t := col.Type; {
	case strings.HasPrefix(col.Declared, "boolean"):
		return connectType{kind: "boolean", write: writeBoolean}
	case t == parser.TypeBigInt && col.Unsigned && f.options.UnsignedBigints == "precise":
		return f.connectDecimal(20, 0, func(s *value.Scratch, col *value.Column, data []byte) []byte {
			s.Bytes = jsontext.AppendUint(s.Bytes[:0], col.Uint(data))
			return s.Bytes
		})
	case t == parser.TypeTinyInt && !col.Unsigned && f.options.Version != "3.6":
		kind = "int8"
	case t == parser.TypeTinyInt, t == parser.TypeSmallInt && !col.Unsigned:
		kind = "int16"
	case t == parser.TypeSmallInt, t == parser.TypeMediumInt, t == parser.TypeInt && !col.Unsigned:
		kind = "int32"
	}
	if col.Unsigned && col.Type != parser.TypeBigInt {
		return connectType{kind: kind, write: value.Unsigned}
	}
	return connectType{kind: kind, write: value.Signed}
}

func writeBoolean(_ *value.Scratch, dst []byte, col *value.Column, data []byte) []byte {
	return strconv.AppendBool(dst, col.Uint(data) != 0)
}

func floatType(col *value.Column) connectType {
	kind, bitSize := "double", 64
	if strings.HasPrefix(col.Declared, "real") || col.Type == parser.TypeFloat && !strings.Contains(col.Declared, "(") {
		kind, bitSize = "float", 32
	}
	return connectType{kind: kind, write: func(_ *value.Scratch, dst []byte, col *value.Column, data []byte) []byte {
		f := col.Float(data)
		if bitSize == 32 {
			f = float64(float32(f))
		}
		return value.AppendJavaFloat(dst, f, bitSize)
	}}
}

func (f *Format) decimalType(col *value.Column) connectType {
	if f.options.Decimals == "precise" {
		return f.connectDecimal(col.Precision, col.Scale, (*value.Scratch).PlainDecimal)
	}
	return connectType{kind: f.options.Decimals, write: func(s *value.Scratch, dst []byte, col *value.Column, data []byte) []byte {
		return f.appendDecimal(s, dst, s.PlainDecimal(col, data))
	}}
}

func (f *Format) connectDecimal(precision, scale int, digits func(*value.Scratch, *value.Column, []byte) []byte) connectType {
	return connectType{
		kind: "bytes", name: connectDecimal, parameters: fmt.Sprintf(`"scale":"%d","connect.decimal.precision":"%d"`, scale, precision),
		write: func(s *value.Scratch, dst []byte, col *value.Column, data []byte) []byte {
			return f.appendPrecise(s, dst, digits(s, col, data))
		},
	}
}

// appendDecimal takes plain digits.
func (f *Format) appendDecimal(s *value.Scratch, dst, digits []byte) []byte {
	switch f.options.Decimals {
	case "string":
		return append(append(append(dst, '"'), digits...), '"')
	case "double":
		number, _ := strconv.ParseFloat(string(digits), 64) // no DECIMAL is out of range
		return javatext.AppendFloat(dst, number, 64)
	}
	return f.appendPrecise(s, dst, digits)
}

// appendPrecise writes the digits without their point, in as few bytes of two's complement as hold them.
func (f *Format) appendPrecise(s *value.Scratch, dst, digits []byte) []byte {
	const longestInt64 = 18
	if f.options.DecimalFormat == "numeric" {
		return javatext.AppendDecimal(dst, digits)
	}
	var buffer [40]byte
	if len(digits) > longestInt64 {
		n, _ := s.Number.SetString(string(bytes.Replace(digits, []byte("."), nil, 1)), 10)
		negative := n.Sign() < 0
		if negative {
			n.Not(n)
		}
		size := n.BitLen()/8 + 1
		if negative {
			n.Sub(new(big.Int).Lsh(big.NewInt(1), uint(8*size)), n.Add(n, big.NewInt(1)))
		}
		return value.AppendBase64(dst, n.FillBytes(buffer[:size]))
	}
	var n int64
	for _, digit := range digits {
		if digit >= '0' {
			n = 10*n + int64(digit-'0')
		}
	}
	if digits[0] == '-' {
		n = -n
	}
	size := bits.Len64(uint64(n^n>>63))/8 + 1
	return value.AppendBase64(dst, binary.BigEndian.AppendUint64(buffer[:0], uint64(n))[8-size:])
}

func writeBits(_ *value.Scratch, dst []byte, col *value.Column, data []byte) []byte {
	var buffer [8]byte
	return value.AppendBase64(dst, binary.LittleEndian.AppendUint64(buffer[:0], col.Uint(data))[:len(data)])
}

func (f *Format) binaryType() connectType {
	kind, encode := "string", base64.StdEncoding.AppendEncode
	switch f.options.Binary {
	case "bytes":
		kind = "bytes"
	case "hex":
		encode = hex.AppendEncode
	case "base64-url-safe":
		encode = base64.URLEncoding.AppendEncode
	}
	return connectType{kind: kind, write: func(s *value.Scratch, dst []byte, col *value.Column, data []byte) []byte {
		if col.Type == parser.TypeChar {
			s.Bytes = col.AppendBytes(s.Bytes[:0], data)
			data = s.Bytes
		}
		return append(encode(append(dst, '"'), data), '"')
	}}
}

func escapeCommas(label string) string { return strings.ReplaceAll(label, ",", `\,`) }

func allowed(col *value.Column) string {
	labels := make([]string, len(col.Labels))
	for i, label := range col.Labels {
		labels[i] = escapeCommas(label)
	}
	return `"allowed":` + javatext.Quote(strings.Join(labels, ","))
}

func writeJoinedSet(s *value.Scratch, dst []byte, col *value.Column, data []byte) []byte {
	dst = append(dst, '"')
	for mask := s.Members(col, data); mask != 0; mask &= mask - 1 {
		label := col.JSONLabels[bits.TrailingZeros64(mask)]
		dst = append(append(dst, label[1:len(label)-1]...), ',')
	}
	return jsontext.Close(dst, '"')
}

func writeConnectJSON(s *value.Scratch, dst []byte, col *value.Column, data []byte) []byte {
	switch {
	case len(data) > 0 || s.Patch != nil:
		return javatext.AppendString(dst, s.Valid(s.Document(value.ConnectorJSON(), data)))
	case col.Nullable:
		return append(dst, col.Null...)
	}
	return append(dst, `"{}"`...)
}

func (f *Format) spatialType(col *value.Column) connectType {
	const (
		point      = 1
		srid       = `{"type":"int32","optional":true,"field":"srid"}`
		extensions = `{"type":"map","keys":{"type":"string","optional":false},"values":{"type":"string","optional":false},"optional":true,"field":"extensions"}`
	)
	if col.Declared == "point" || col.Declared == "" && col.GeometryType == point {
		return connectType{
			kind: "struct", name: "io.debezium.data.geometry.Point", doc: "Geometry (POINT)", write: writePoint,
			parts: `,"fields":[{"type":"double","optional":false,"field":"x"},{"type":"double","optional":false,"field":"y"},` +
				`{"type":"bytes","optional":true,"field":"wkb"},` + srid + "]",
		}
	}
	fields, end, version := `{"type":"bytes","optional":false,"field":"wkb"},`+srid, "}", 1
	if f.options.Version != "3.6" {
		fields, end, version = fields+","+extensions, `,"extensions":null}`, 2
	}
	return connectType{
		kind: "struct", parts: `,"fields":[` + fields + "]", name: "io.debezium.data.geometry.Geometry", version: version, doc: "Geometry",
		write: func(s *value.Scratch, dst []byte, col *value.Column, data []byte) []byte {
			return append(appendWKB(s, append(dst, '{'), col, data), end...)
		},
	}
}

func appendWKB(s *value.Scratch, dst []byte, col *value.Column, data []byte) []byte {
	srid, wkb, err := col.Geometry(data)
	s.Check(err)
	dst = append(value.AppendBase64(append(dst, `"wkb":`...), wkb), `,"srid":`...)
	if srid == 0 {
		return append(dst, "null"...)
	}
	return jsontext.AppendInt(dst, int64(int32(srid)))
}

// writePoint takes what servers store, which is always little-endian.
//
//	| SRID 4 | byte order 1 | type 4 | x 8 | y 8 |
func writePoint(s *value.Scratch, dst []byte, col *value.Column, data []byte) []byte {
	var point [25]byte
	copy(point[:], data)
	dst = value.AppendJavaFloat(append(dst, `{"x":`...), math.Float64frombits(binary.LittleEndian.Uint64(point[9:])), 64)
	dst = value.AppendJavaFloat(append(dst, `,"y":`...), math.Float64frombits(binary.LittleEndian.Uint64(point[17:])), 64)
	return append(appendWKB(s, append(dst, ','), col, data), '}')
}
