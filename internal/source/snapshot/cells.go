package snapshot

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"net/netip"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/parser/charset"
)

// A cellWriter appends a value as a row image has it.
type cellWriter func(dst []byte, l literal) ([]byte, error)

var (
	errValue = errors.New("it is no value of its column")
	errLabel = errors.New("it is none of the column's labels, as happens if the dump's character set lacks one of their characters")
)

var integerSizes = map[parser.ColumnType]int{
	parser.TypeTinyInt: 1, parser.TypeSmallInt: 2, parser.TypeMediumInt: 3, parser.TypeInt: 4, parser.TypeBigInt: 8,
}

// shape gives a column the sizes that its cells get, and returns their writer.
func (t *table) shape(col *parser.Column) cellWriter {
	switch kind := col.Type; {
	case col.Plugin != 0:
		col.Length = col.Precision
		return plugin(col.Plugin)
	case kind.IsInteger():
		return integer(integerSizes[kind], col.Unsigned)
	case kind.IsString():
		return t.shapeString(col)
	case kind == parser.TypeFloat || kind == parser.TypeDouble:
		return float(kind == parser.TypeFloat)
	case kind == parser.TypeDecimal:
		precision, scale := col.Precision, col.Scale
		return func(dst []byte, l literal) ([]byte, error) { return appendDecimal(dst, l.text, precision, scale) }
	case kind == parser.TypeBit:
		return bit((col.Precision + 7) / 8)
	case kind == parser.TypeYear:
		return year
	case kind == parser.TypeEnum || kind == parser.TypeSet:
		return t.shapeLabels(col)
	case kind == parser.TypeJSON:
		col.Length = 4
		return t.document
	case kind == parser.TypeGeometry || kind == parser.TypeVector:
		col.Length = 4
		return prefixed(4)
	}
	return t.temporal(col)
}

func appendLittle(dst []byte, n uint64, size int) []byte {
	return binary.LittleEndian.AppendUint64(dst, n)[:len(dst)+size]
}

func appendBig(dst []byte, n uint64, size int) []byte {
	return binary.BigEndian.AppendUint64(dst, n<<(64-8*size))[:len(dst)+size]
}

func prefixed(size int) cellWriter {
	return func(dst []byte, l literal) ([]byte, error) {
		if len(l.text) >= 1<<(8*size) {
			return dst, errValue
		}
		return append(appendLittle(dst, uint64(len(l.text)), size), l.text...), nil
	}
}

// safeDigits is how many never overflow.
const safeDigits = 18

// parseInt is quicker than the library for the usual number.
func parseInt(text []byte, width int) (int64, error) {
	if n, ok := number(text); ok && len(text) <= safeDigits && bits.Len64(n) < width {
		return int64(n), nil
	}
	return strconv.ParseInt(string(text), 10, width)
}

func integer(size int, isUnsigned bool) cellWriter {
	if isUnsigned {
		return func(dst []byte, l literal) ([]byte, error) {
			if n, ok := number(l.text); ok && len(l.text) <= safeDigits && bits.Len64(n) <= 8*size {
				return appendLittle(dst, n, size), nil
			}
			n, err := strconv.ParseUint(string(l.text), 10, 8*size)
			return appendLittle(dst, n, size), err
		}
	}
	return func(dst []byte, l literal) ([]byte, error) {
		n, err := parseInt(l.text, 8*size)
		return appendLittle(dst, uint64(n), size), err
	}
}

func float(isSingle bool) cellWriter {
	return func(dst []byte, l literal) ([]byte, error) {
		f, err := strconv.ParseFloat(string(l.text), 64)
		if err == nil && (math.IsNaN(f) || math.IsInf(f, 0)) {
			err = errValue
		}
		if isSingle { // rounding to six digits can take the largest past its range
			return appendLittle(dst, uint64(math.Float32bits(float32(max(min(f, math.MaxFloat32), -math.MaxFloat32)))), 4), err
		}
		return appendLittle(dst, math.Float64bits(f), 8), err
	}
}

// appendDecimal writes groups of nine digits, counted from the point. The first bit is set for a positive number,
// and a negative one has every bit inverted.
func appendDecimal(dst, text []byte, precision, scale int) ([]byte, error) {
	text, isNegative := bytes.CutPrefix(text, []byte("-"))
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	whole = bytes.TrimLeft(whole, "0")
	if len(text) == 0 || len(whole) > precision-scale || len(fraction) > scale || precision > len(zeros) {
		return dst, errValue
	}
	padded, start, isValid := zeros, len(dst), true
	copy(padded[precision-scale-len(whole):], whole)
	copy(padded[precision-scale:], fraction)
	for at := 0; at < precision; {
		count := min(9, precision-at)
		if left := precision - scale - at; left > 0 {
			count = (left-1)%9 + 1
		}
		group, ok := number(padded[at : at+count])
		dst, at, isValid = appendBig(dst, group, [...]int{0, 1, 1, 2, 2, 3, 3, 4, 4, 4}[count]), at+count, isValid && ok
	}
	dst[start] |= 0x80
	for i := start; isNegative && i < len(dst); i++ {
		dst[i] = ^dst[i]
	}
	if !isValid {
		return dst, errValue
	}
	return dst, nil
}

var zeros = [81]byte(bytes.Repeat([]byte("0"), 81))

// number reads a few digits.
func number(digits []byte) (n uint64, ok bool) {
	for _, digit := range digits {
		if digit-'0' > 9 {
			return 0, false
		}
		n = n*10 + uint64(digit-'0')
	}
	return n, len(digits) > 0
}

func bit(size int) cellWriter {
	return func(dst []byte, l literal) ([]byte, error) {
		if l.kind == bare {
			n, err := strconv.ParseUint(string(l.text), 10, 8*size)
			return appendBig(dst, n, size), err
		} else if l.text = bytes.TrimLeft(l.text, "\x00"); len(l.text) > size {
			return dst, errValue
		}
		return append(append(dst, make([]byte, size-len(l.text))...), l.text...), nil
	}
}

func year(dst []byte, l literal) ([]byte, error) {
	n, ok := number(l.text)
	if !ok || n != 0 && (n <= 1900 || n > 2155) {
		return dst, errValue
	}
	return append(dst, byte(max(n, 1900)-1900)), nil
}

func (t *table) shapeLabels(col *parser.Column) cellWriter {
	indexes := map[string]uint64{}
	for i, label := range slices.Backward(col.Labels) {
		indexes[label] = uint64(i)
	}
	own := col.Charset
	if col.Type == parser.TypeEnum {
		col.Length = 2
		return func(dst []byte, l literal) ([]byte, error) {
			index, isLabel := indexes[string(t.inUTF8(l, own))]
			if !isLabel && len(l.text) > 0 {
				return dst, errLabel
			} else if isLabel {
				index++
			}
			return appendLittle(dst, index, 2), nil
		}
	}
	col.Length = 8
	return func(dst []byte, l literal) ([]byte, error) {
		var mask uint64
		for label := range bytes.SplitSeq(t.inUTF8(l, own), []byte(",")) {
			if index, isLabel := indexes[string(label)]; isLabel && len(l.text) > 0 {
				mask |= 1 << index
			} else if len(l.text) > 0 {
				return dst, errLabel
			}
		}
		return appendLittle(dst, mask, 8), nil
	}
}

func (t *table) inUTF8(l literal, own *charset.Charset) []byte {
	from := t.charset
	switch {
	case l.kind == inUTF8:
		return l.text
	case l.kind == raw || from == charset.Binary || own == charset.Binary:
		from = own
	}
	if from == nil || from == charset.Binary || from == charset.UTF8MB4 || from == charset.UTF8MB3 {
		return l.text
	}
	text, _ := from.AppendUTF8(nil, l.text)
	return text
}

func (t *table) document(dst []byte, l literal) ([]byte, error) {
	start := len(dst)
	dst, err := appendDocument(append(dst, 0, 0, 0, 0), t.inUTF8(l, charset.UTF8MB4))
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst, err
}

func plugin(kind parser.PluginType) cellWriter {
	return func(dst []byte, l literal) ([]byte, error) {
		if kind == parser.PluginUUID {
			id, err := uuid.ParseBytes(l.text)
			return append(append(dst, byte(len(id))), id[:]...), err
		}
		address, err := netip.ParseAddr(string(l.text))
		return append(append(dst, byte(address.BitLen()/8)), address.AsSlice()...), err
	}
}
