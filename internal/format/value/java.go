package value

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/parser/charset"
)

// What the formats of other tools share, since those are all written in Java.

// UseJavaText gives a column its name and labels as Jackson writes them.
func (col *Column) UseJavaText() {
	col.isJava = true
	for i, label := range col.Labels {
		col.JSONLabels[i] = []byte(javatext.Quote(label))
	}
}

// JavaFloat writes a FLOAT or a DOUBLE.
func JavaFloat(_ *Scratch, dst []byte, col *Column, data []byte) []byte {
	return AppendJavaFloat(dst, col.Float(data), 8*len(data))
}

// AppendJavaFloat puts what is no number in quotes.
func AppendJavaFloat(dst []byte, f float64, bitSize int) []byte {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return append(javatext.AppendFloat(append(dst, '"'), f, bitSize), '"')
	}
	return javatext.AppendFloat(dst, f, bitSize)
}

// JavaText writes [Scratch.Text].
func JavaText(s *Scratch, dst []byte, col *Column, data []byte) []byte {
	return javatext.AppendString(dst, s.Text(col, data))
}

// Text returns a string's UTF-8, which lasts until the scratch is used again.
// It has U+FFFD for what doesn't convert: these formats have no other way to say it.
func (s *Scratch) Text(col *Column, data []byte) []byte {
	from := cmp.Or(col.Charset, charset.UTF8MB4)
	var whole bool
	switch {
	case col.Plugin != 0:
		s.Bytes = col.AppendPlugin(s.Bytes[:0], data)
		return s.Bytes
	case from == charset.UTF8MB4 && utf8.Valid(data):
	default:
		s.Bytes, whole = from.AppendUTF8(s.Bytes[:0], data)
		data, s.Altered = s.Bytes, s.Altered || !whole
		if !whole {
			s.checkGuess(col)
		}
	}
	if col.Type == parser.TypeChar {
		return bytes.TrimRight(data, " ")
	}
	return data
}

// Valid replaces what is not UTF-8.
func (s *Scratch) Valid(text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	s.Altered = true
	return bytes.ToValidUTF8(text, []byte("\uFFFD"))
}

// AppendBase64 appends bytes as a string.
func AppendBase64(dst, data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"')
}

// Vector returns a VECTOR's elements, which last until the scratch is used again.
func (s *Scratch) Vector(col *Column, data []byte) []float32 {
	var err error
	s.floats, err = col.AppendVector(s.floats[:0], data)
	s.Check(err)
	return s.floats
}

// PlainDecimal returns a DECIMAL's digits, which last until the scratch is used again.
func (s *Scratch) PlainDecimal(col *Column, data []byte) []byte {
	var err error
	s.Bytes, err = col.AppendDecimal(s.Bytes[:0], data)
	if err != nil {
		s.Check(err)
		return []byte("0")
	}
	return s.Bytes
}

// ConnectorJSON is how the binlog library under the connectors prints JSON.
func ConnectorJSON() parser.JSONStyle {
	return parser.JSONStyle{String: javatext.AppendWideString, Double: appendExactDouble, ShortFractions: true, Opaque: AppendBase64}
}

// appendExactDouble writes out every digit of a number that Java would give an exponent.
func appendExactDouble(dst []byte, f float64) []byte {
	const mostDigits = 1074
	if text := javatext.AppendFloat(dst, f, 64); bytes.IndexByte(text[len(dst):], 'E') < 0 {
		return text
	}
	return bytes.TrimSuffix(bytes.TrimRight(strconv.AppendFloat(dst, f, 'f', mostDigits, 64), "0"), []byte{'.'})
}

// LaterConnectorJSON is how that library prints JSON from 0.42 on.
func LaterConnectorJSON() parser.JSONStyle {
	style := ConnectorJSON()
	style.Double = func(dst []byte, f float64) []byte {
		switch {
		case f != math.Trunc(f):
			return strconv.AppendFloat(dst, f, 'f', -1, 64)
		case math.Abs(f) < 1e15:
			return strconv.AppendFloat(dst, f, 'f', 1, 64)
		}
		return appendExactDouble(dst, f)
	}
	return style
}

// Unquoted returns what Java's toString gives for a value that we wrote as JSON.
func Unquoted(value []byte) []byte {
	var text string
	switch {
	case len(value) == 0 || value[0] != '"':
	case bytes.IndexByte(value, '\\') < 0:
		return value[1 : len(value)-1]
	case json.Unmarshal(value, &text) == nil:
		return []byte(text)
	}
	return value
}
