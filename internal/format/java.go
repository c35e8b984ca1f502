package format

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

// What the dialects share, since their tools are all written in Java.

func javaString(text string) string {
	return string(javatext.AppendString(nil, bytes.ToValidUTF8([]byte(text), []byte("\uFFFD"))))
}

// useJavaText gives a column its name and labels as Jackson writes them.
func (col *column) useJavaText() {
	col.key = []byte("," + javaString(col.Name) + ":")
	for i, label := range col.Labels {
		col.labels[i] = []byte(javaString(label))
	}
}

func (col *column) isBinary() bool { return col.Charset == charset.Binary && col.Plugin == 0 }

func writeJavaFloat(_ *scratch, dst []byte, col *column, data []byte) []byte {
	return appendJavaFloat(dst, col.Float(data), 8*len(data))
}

func appendJavaFloat(dst []byte, f float64, bitSize int) []byte {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return append(javatext.AppendFloat(append(dst, '"'), f, bitSize), '"')
	}
	return javatext.AppendFloat(dst, f, bitSize)
}

// writeJavaText has U+FFFD for what doesn't convert: these formats have no other way to say it.
func writeJavaText(s *scratch, dst []byte, col *column, data []byte) []byte {
	from, padded := cmp.Or(col.Charset, charset.UTF8MB4), col.Type == parser.TypeChar
	if col.Plugin != 0 {
		return append(col.AppendPlugin(append(dst, '"'), data), '"')
	}
	if from.KeepsASCII() && (!padded || !bytes.HasSuffix(data, []byte{' '})) {
		if text, isPlain := javatext.AppendPlainString(dst, data); isPlain {
			return text
		}
	}
	var whole bool
	if s.bytes, whole = from.AppendUTF8(s.bytes[:0], data); padded {
		s.bytes = bytes.TrimRight(s.bytes, " ")
	}
	s.altered = s.altered || !whole
	return javatext.AppendString(dst, s.bytes)
}

func (s *scratch) valid(text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	s.altered = true
	return bytes.ToValidUTF8(text, []byte("\uFFFD"))
}

func appendBase64(dst, data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"')
}

func writeJavaVector(s *scratch, dst []byte, col *column, data []byte) []byte {
	var err error
	s.floats, err = col.AppendVector(s.floats[:0], data)
	s.check(err)
	dst = append(dst, '[')
	for _, element := range s.floats {
		dst = append(appendJavaFloat(dst, float64(element), 32), ',')
	}
	return closeList(dst, ']')
}

// plainDecimal returns a DECIMAL's digits, which last until the scratch is used again.
func (s *scratch) plainDecimal(col *column, data []byte) []byte {
	var err error
	if s.bytes, err = col.AppendDecimal(s.bytes[:0], data); err != nil {
		s.check(err)
		return []byte("0")
	}
	return s.bytes
}

// connectorJSON is how the binlog library under Debezium and Maxwell prints JSON.
func connectorJSON() parser.JSONStyle {
	return parser.JSONStyle{String: javatext.AppendWideString, Double: appendExactDouble, ShortFractions: true, Opaque: appendBase64}
}

// appendExactDouble writes out every digit of a number that Java would give an exponent.
func appendExactDouble(dst []byte, f float64) []byte {
	const mostDigits = 1074
	if text := javatext.AppendFloat(dst, f, 64); bytes.IndexByte(text[len(dst):], 'E') < 0 {
		return text
	}
	return bytes.TrimSuffix(bytes.TrimRight(strconv.AppendFloat(dst, f, 'f', mostDigits, 64), "0"), []byte{'.'})
}

// unquoted returns what Java's toString gives for a value that we wrote as JSON.
func unquoted(value []byte) []byte {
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
