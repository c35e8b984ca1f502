package parser

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"math"
	"strconv"

	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
)

// MaxJSONDepth bounds the nesting of a JSON document. MySQL stops at 100.
const MaxJSONDepth = 200

// The types of MySQL's binary JSON.
const (
	jsonSmallObject = iota
	jsonLargeObject
	jsonSmallArray
	jsonLargeArray
	jsonLiteral
	jsonInt16
	jsonUint16
	jsonInt32
	jsonUint32
	jsonInt64
	jsonUint64
	jsonDouble
	jsonString
	jsonOpaque = 15
)

var (
	jsonLiterals     = [...]string{"null", "true", "false"}
	jsonIntegerSizes = [...]int{jsonInt16: 2, jsonUint16: 2, jsonInt32: 4, jsonUint32: 4, jsonInt64: 8, jsonUint64: 8}
)

// A jsonValue is a type, and bytes that start with a value of it.
type jsonValue struct {
	kind byte
	data []byte
}

// jsonDocument splits off the type. A document of no bytes is JSON null.
func jsonDocument(data []byte) jsonValue {
	if len(data) == 0 {
		return jsonValue{jsonLiteral, []byte{0}}
	}
	return jsonValue{data[0], data[1:]}
}

func (v jsonValue) isContainer() bool { return v.kind <= jsonLargeArray }

// A jsonContainer is an object or an array. Its counts and offsets take two
// bytes, or four if it is large. An edit in place leaves holes among the values.
//
//	| count | size | key offset, length 2 | ... | type 1, value or its offset | ... | keys | values |
type jsonContainer struct {
	data         []byte
	keys, values []byte
	count, width int
	object       bool
}

func (v jsonValue) container() (box jsonContainer, ok bool) {
	box.width, box.object = 2, v.kind <= jsonLargeObject
	if v.kind == jsonLargeObject || v.kind == jsonLargeArray {
		box.width = 4
	}
	keysAt := uint64(2 * box.width)
	if uint64(len(v.data)) < keysAt {
		return box, false
	}
	count, size, valuesAt := box.number(v.data), box.number(v.data[box.width:]), keysAt
	if box.object {
		valuesAt += count * uint64(box.width+2)
	}
	end := valuesAt + count*uint64(box.width+1)
	if max(size, end) > uint64(len(v.data)) {
		return box, false
	}
	box.count, box.data, box.keys, box.values = int(count), v.data[:size:size], v.data[keysAt:valuesAt], v.data[valuesAt:end]
	return box, true
}

// number reads a count or an offset.
func (box *jsonContainer) number(at []byte) uint64 {
	if box.width == 2 {
		return uint64(binary.LittleEndian.Uint16(at))
	}
	return uint64(binary.LittleEndian.Uint32(at))
}

func (box *jsonContainer) key(i int) ([]byte, bool) {
	entry := box.keys[i*(box.width+2):]
	start := box.number(entry)
	end := start + uint64(binary.LittleEndian.Uint16(entry[box.width:]))
	if end > uint64(len(box.data)) {
		return nil, false
	}
	return box.data[start:end:end], true
}

// value returns a value with no data if its offset is out of bounds.
func (box *jsonContainer) value(i int) jsonValue {
	entry := box.values[i*(box.width+1):][:box.width+1]
	kind := entry[0]
	if kind >= jsonLiteral && kind <= jsonUint32 && jsonIntegerSizes[kind] <= box.width {
		return jsonValue{kind, entry[1:]}
	}
	return jsonValue{kind, box.data[min(box.number(entry[1:]), uint64(len(box.data))):]}
}

// AppendJSON appends a document in MySQL's binary JSON as text: as SELECT
// prints it, less the white space between tokens.
func AppendJSON(dst, data []byte) ([]byte, error) { return JSONStyle{}.Append(dst, data) }

// A JSONStyle prints documents as some other program does. What is left zero is as in [AppendJSON].
type JSONStyle struct {
	Spaced bool // after each colon and comma
	String func(dst, text []byte) []byte
	Double func(dst []byte, f float64) []byte
	// ShortFractions leaves out the zeros that end a time's fraction.
	ShortFractions bool
	// Opaque prints a value that is no number, date or time.
	Opaque func(dst, data []byte) []byte
}

// Append is [AppendJSON] in this style.
func (s JSONStyle) Append(dst, data []byte) ([]byte, error) {
	w := s.newWriter(dst, len(data))
	w.value(jsonDocument(data), 0)
	return w.text, w.err
}

type jsonWriter struct {
	style JSONStyle
	text  []byte
	// Offsets can point many times at one value, so text could grow without
	// bound. No honest byte turns into more than a few.
	limit int
	err   error
}

func (s JSONStyle) newWriter(dst []byte, inputSize int) jsonWriter {
	return jsonWriter{style: s, text: dst, limit: len(dst) + 8*inputSize + 64}
}

func (w *jsonWriter) separator(mark byte) {
	if w.text = append(w.text, mark); w.style.Spaced {
		w.text = append(w.text, ' ')
	}
}

func (w *jsonWriter) require(ok bool) {
	if !ok && w.err == nil {
		w.err = ErrMalformed.With("a JSON value is not valid binary JSON")
	}
}

func (w *jsonWriter) value(v jsonValue, depth int) {
	c := cursor{rest: v.data}
	switch v.kind {
	case jsonSmallObject, jsonLargeObject, jsonSmallArray, jsonLargeArray:
		w.container(v, depth+1)
	case jsonLiteral:
		literal := int(c.u8())
		w.require(literal < len(jsonLiterals))
		w.text = append(w.text, jsonLiterals[literal%len(jsonLiterals)]...)
	case jsonInt16, jsonInt32, jsonInt64:
		w.text = jsontext.AppendInt(w.text, new(Column).Int(c.take(jsonIntegerSizes[v.kind])))
	case jsonUint16, jsonUint32, jsonUint64:
		w.text = jsontext.AppendUint(w.text, c.uintN(jsonIntegerSizes[v.kind]))
	case jsonDouble:
		w.double(math.Float64frombits(c.u64()))
	case jsonString:
		w.string(c.jsonBytes())
	case jsonOpaque:
		w.opaque(ColumnType(c.u8()), c.jsonBytes())
	default:
		c.fail()
	}
	w.require(!c.failed && len(w.text) <= w.limit)
}

func (w *jsonWriter) container(v jsonValue, depth int) {
	if depth > MaxJSONDepth {
		w.err = ErrMalformed.With("a JSON value is nested more than %d deep", MaxJSONDepth)
		return
	}
	box, ok := v.container()
	w.require(ok)
	brackets := jsonBrackets(box.object)
	w.text = append(w.text, brackets[0])
	for i := 0; i < box.count && w.err == nil; i++ {
		if i > 0 {
			w.separator(',')
		}
		if box.object {
			key, ok := box.key(i)
			w.require(ok)
			w.string(key)
			w.separator(':')
		}
		w.value(box.value(i), depth)
	}
	w.text = append(w.text, brackets[1])
}

func jsonBrackets(object bool) string {
	if object {
		return "{}"
	}
	return "[]"
}

// jsonBytes reads a length of seven bits a byte, lowest first, and that many bytes.
func (c *cursor) jsonBytes() []byte {
	if data := c.rest; len(data) > 0 && data[0] < 0x80 && int(data[0]) < len(data) {
		end := 1 + int(data[0])
		c.rest = data[end:]
		return data[1:end:end]
	}
	const longest = 5
	length, width := binary.Uvarint(c.rest)
	if width <= 0 || width > longest {
		c.fail()
		return nil
	}
	c.rest = c.rest[width:]
	return c.take(c.count(length))
}

// string passes on bytes that are not UTF-8, which some servers let in: the caller can tell.
func (w *jsonWriter) string(text []byte) {
	if w.style.String != nil {
		w.text = w.style.String(w.text, text)
	} else {
		w.text = jsontext.AppendString(w.text, text)
	}
}

// double keeps a point or an exponent, so that the number reads back as a double.
func (w *jsonWriter) double(f float64) {
	w.require(!math.IsNaN(f) && !math.IsInf(f, 0))
	start := len(w.text)
	if w.style.Double != nil {
		// Written out in full it can take a thousand digits, so it counts as the eight bytes that it is.
		w.text = w.style.Double(w.text, f)
		w.limit += len(w.text) - start - 8
		return
	}
	if size := math.Abs(f); size != 0 && (size < 1e-15 || size >= 1e15) {
		w.text = strconv.AppendFloat(w.text, f, 'e', -1, 64)
		if plus := bytes.IndexByte(w.text[start:], '+'); plus >= 0 {
			w.text = append(w.text[:start+plus], w.text[start+plus+1:]...)
		}
		return
	}
	w.text = strconv.AppendFloat(w.text, f, 'f', -1, 64)
	if bytes.IndexByte(w.text[start:], '.') < 0 {
		w.text = append(w.text, ".0"...)
	}
}

// opaque prints a value of a column type that JSON has no type for.
func (w *jsonWriter) opaque(kind ColumnType, data []byte) {
	c := cursor{rest: data}
	switch {
	case kind == TypeDecimal:
		precision, scale := int(c.u8()), int(c.u8())
		var err error
		w.text, err = appendDecimal(w.text, c.rest, precision, scale)
		w.require(err == nil)
	case kind == TypeDate || kind.IsOldTemporal():
		w.temporal(kind, int64(c.u64()))
	case w.style.Opaque != nil:
		w.text = w.style.Opaque(w.text, data)
	case kind == codeVarString:
		w.string(data)
	default:
		w.text = jsontext.AppendUint(append(w.text, `"base64:type`...), uint64(kind))
		w.text = append(w.text, ':')
		// The server breaks base64 into lines of 76 characters.
		const bytesPerLine = 57
		for ; len(data) > bytesPerLine; data = data[bytesPerLine:] {
			w.text = append(base64.StdEncoding.AppendEncode(w.text, data[:bytesPerLine]), `\n`...)
		}
		w.text = append(base64.StdEncoding.AppendEncode(w.text, data), '"')
	}
	w.require(!c.failed)
}

func (w *jsonWriter) temporal(kind ColumnType, packed int64) {
	t := unpackDateTime(packed)
	w.text = append(w.text, '"')
	switch kind {
	case TypeDate:
		w.text = t.AppendDate(w.text)
	case TypeOldTime:
		t = unpackTime(packed)
		w.text = t.AppendTime(w.text, maxFractionDigits)
	default:
		w.text = t.AppendTime(append(t.AppendDate(w.text), ' '), maxFractionDigits)
	}
	if w.style.ShortFractions && kind != TypeDate {
		w.text = bytes.TrimSuffix(bytes.TrimRight(w.text, "0"), []byte{'.'})
	}
	w.text = append(w.text, '"')
	w.require(t.check() == nil)
}
