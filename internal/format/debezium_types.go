package format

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
func (d *debeziumDialect) typeOf(col *column) connectType {
	switch t := col.Type; {
	case t.IsInteger():
		return d.integerType(col)
	case t.IsString() && col.isBinary():
		return d.binaryType()
	case col.Plugin == parser.PluginUUID:
		return connectType{kind: "string", name: "io.debezium.data.Uuid", write: writeJavaText}
	case t.IsString():
		return connectType{kind: "string", write: writeJavaText}
	}
	switch col.Type {
	case parser.TypeFloat, parser.TypeDouble:
		return floatType(col)
	case parser.TypeDecimal:
		return d.decimalType(col)
	case parser.TypeBit:
		if col.Precision == 1 {
			return connectType{kind: "boolean", write: writeBoolean}
		}
		return connectType{kind: "bytes", name: "io.debezium.data.Bits", parameters: fmt.Sprintf(`"length":"%d"`, col.Precision), write: writeBits}
	case parser.TypeEnum:
		return connectType{kind: "string", name: "io.debezium.data.Enum", parameters: allowed(col), write: writeEnum}
	case parser.TypeSet:
		return connectType{kind: "string", name: "io.debezium.data.EnumSet", parameters: allowed(col), write: writeJoinedSet}
	case parser.TypeJSON:
		return connectType{kind: "string", name: "io.debezium.data.Json", write: writeConnectJSON}
	case parser.TypeGeometry:
		return d.spatialType(col)
	case parser.TypeVector:
		return connectType{kind: "array", parts: `,"items":{"type":"float","optional":false}`, name: "io.debezium.data.FloatVector", write: writeJavaVector}
	case parser.TypeNull, parser.TypeTypedArray:
		return connectType{kind: "string", write: col.write}
	}
	return d.temporalType(col)
}

func (d *debeziumDialect) integerType(col *column) connectType {
	kind := "int64"
	switch t := col.Type; {
	case strings.HasPrefix(col.Declared, "boolean"):
		return connectType{kind: "boolean", write: writeBoolean}
	case t == parser.TypeBigInt && col.Unsigned && d.UnsignedBigints == "precise":
		return d.connectDecimal(20, 0, func(s *scratch, col *column, data []byte) []byte {
			s.bytes = jsontext.AppendUint(s.bytes[:0], col.Uint(data))
			return s.bytes
		})
	case t == parser.TypeTinyInt && !col.Unsigned && d.Version != "3.6":
		kind = "int8"
	case t == parser.TypeTinyInt, t == parser.TypeSmallInt && !col.Unsigned:
		kind = "int16"
	case t == parser.TypeSmallInt, t == parser.TypeMediumInt, t == parser.TypeInt && !col.Unsigned:
		kind = "int32"
	}
	if col.Unsigned && col.Type != parser.TypeBigInt {
		return connectType{kind: kind, write: writeUnsigned}
	}
	return connectType{kind: kind, write: writeSigned}
}

func writeBoolean(_ *scratch, dst []byte, col *column, data []byte) []byte {
	return strconv.AppendBool(dst, col.Uint(data) != 0)
}

func floatType(col *column) connectType {
	kind, bitSize := "double", 64
	if strings.HasPrefix(col.Declared, "real") || col.Type == parser.TypeFloat && !strings.Contains(col.Declared, "(") {
		kind, bitSize = "float", 32
	}
	return connectType{kind: kind, write: func(_ *scratch, dst []byte, col *column, data []byte) []byte {
		f := col.Float(data)
		if bitSize == 32 {
			f = float64(float32(f))
		}
		return appendJavaFloat(dst, f, bitSize)
	}}
}

func (d *debeziumDialect) decimalType(col *column) connectType {
	if d.Decimals == "precise" {
		return d.connectDecimal(col.Precision, col.Scale, (*scratch).plainDecimal)
	}
	return connectType{kind: d.Decimals, write: func(s *scratch, dst []byte, col *column, data []byte) []byte {
		return d.appendDecimal(s, dst, s.plainDecimal(col, data))
	}}
}

func (d *debeziumDialect) connectDecimal(precision, scale int, digits func(*scratch, *column, []byte) []byte) connectType {
	return connectType{
		kind: "bytes", name: connectDecimal, parameters: fmt.Sprintf(`"scale":"%d","connect.decimal.precision":"%d"`, scale, precision),
		write: func(s *scratch, dst []byte, col *column, data []byte) []byte {
			return d.appendPrecise(s, dst, digits(s, col, data))
		},
	}
}

// appendDecimal takes plain digits.
func (d *debeziumDialect) appendDecimal(s *scratch, dst, digits []byte) []byte {
	switch d.Decimals {
	case "string":
		return append(append(append(dst, '"'), digits...), '"')
	case "double":
		f, _ := strconv.ParseFloat(string(digits), 64) // no DECIMAL is out of range
		return javatext.AppendFloat(dst, f, 64)
	}
	return d.appendPrecise(s, dst, digits)
}

// appendPrecise writes the digits without their point, in as few bytes of two's complement as hold them.
func (d *debeziumDialect) appendPrecise(s *scratch, dst, digits []byte) []byte {
	const longestInt64 = 18
	if d.DecimalFormat == "numeric" {
		return javatext.AppendDecimal(dst, digits)
	}
	var buffer [40]byte
	if len(digits) > longestInt64 {
		n, _ := s.number.SetString(string(bytes.Replace(digits, []byte("."), nil, 1)), 10)
		negative := n.Sign() < 0
		if negative {
			n.Not(n)
		}
		size := n.BitLen()/8 + 1
		if negative {
			n.Sub(new(big.Int).Lsh(big.NewInt(1), uint(8*size)), n.Add(n, big.NewInt(1)))
		}
		return appendBase64(dst, n.FillBytes(buffer[:size]))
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
	return appendBase64(dst, binary.BigEndian.AppendUint64(buffer[:0], uint64(n))[8-size:])
}

func writeBits(_ *scratch, dst []byte, col *column, data []byte) []byte {
	var buffer [8]byte
	return appendBase64(dst, binary.LittleEndian.AppendUint64(buffer[:0], col.Uint(data))[:len(data)])
}

func (d *debeziumDialect) binaryType() connectType {
	kind, encode := "string", base64.StdEncoding.AppendEncode
	switch d.Binary {
	case "bytes":
		kind = "bytes"
	case "hex":
		encode = hex.AppendEncode
	case "base64-url-safe":
		encode = base64.URLEncoding.AppendEncode
	}
	return connectType{kind: kind, write: func(s *scratch, dst []byte, col *column, data []byte) []byte {
		if col.Type == parser.TypeChar {
			s.bytes = col.AppendBytes(s.bytes[:0], data)
			data = s.bytes
		}
		return append(encode(append(dst, '"'), data), '"')
	}}
}

func escapeCommas(label string) string { return strings.ReplaceAll(label, ",", `\,`) }

func allowed(col *column) string {
	labels := make([]string, len(col.Labels))
	for i, label := range col.Labels {
		labels[i] = escapeCommas(label)
	}
	return `"allowed":` + javaString(strings.Join(labels, ","))
}

func writeJoinedSet(s *scratch, dst []byte, col *column, data []byte) []byte {
	dst = append(dst, '"')
	for mask := s.members(col, data); mask != 0; mask &= mask - 1 {
		label := col.labels[bits.TrailingZeros64(mask)]
		dst = append(append(dst, label[1:len(label)-1]...), ',')
	}
	return closeList(dst, '"')
}

func writeConnectJSON(s *scratch, dst []byte, col *column, data []byte) []byte {
	switch {
	case len(data) > 0 || s.patch != nil:
		return javatext.AppendString(dst, s.valid(s.document(connectorJSON(), data)))
	case col.Nullable:
		return append(dst, col.null...)
	}
	return append(dst, `"{}"`...)
}

func (d *debeziumDialect) spatialType(col *column) connectType {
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
	if d.Version != "3.6" {
		fields, end, version = fields+","+extensions, `,"extensions":null}`, 2
	}
	return connectType{
		kind: "struct", parts: `,"fields":[` + fields + "]", name: "io.debezium.data.geometry.Geometry", version: version, doc: "Geometry",
		write: func(s *scratch, dst []byte, col *column, data []byte) []byte {
			return append(appendWKB(s, append(dst, '{'), col, data), end...)
		},
	}
}

func appendWKB(s *scratch, dst []byte, col *column, data []byte) []byte {
	srid, wkb, err := col.Geometry(data)
	s.check(err)
	if dst = append(appendBase64(append(dst, `"wkb":`...), wkb), `,"srid":`...); srid == 0 {
		return append(dst, "null"...)
	}
	return jsontext.AppendInt(dst, int64(int32(srid)))
}

// writePoint takes what servers store, which is always little-endian.
//
//	| SRID 4 | byte order 1 | type 4 | x 8 | y 8 |
func writePoint(s *scratch, dst []byte, col *column, data []byte) []byte {
	var point [25]byte
	copy(point[:], data)
	dst = appendJavaFloat(append(dst, `{"x":`...), math.Float64frombits(binary.LittleEndian.Uint64(point[9:])), 64)
	dst = appendJavaFloat(append(dst, `,"y":`...), math.Float64frombits(binary.LittleEndian.Uint64(point[17:])), 64)
	return append(appendWKB(s, append(dst, ','), col, data), '}')
}
