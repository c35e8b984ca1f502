package value

import (
	"unicode/utf8"

	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/parser/charset"
)

// A BytesForm is how a format writes a string of bytes.
type BytesForm uint8

// The forms.
const (
	Base64 BytesForm = iota
	Hex
	Latin1
)

// Measure returns about the most that a cell takes as text, and in the scratch on the way there.
func (col *Column) Measure(data []byte) (text, scratch int) {
	n := len(data)
	isBytes := col.IsBinary() || col.Type == parser.TypeGeometry || col.Type == parser.TypeVector || col.Name == "" && !utf8.Valid(data)
	switch {
	case col.Hidden:
		return 0, 0
	case col.Type == parser.TypeJSON:
		return measureDocument(data)
	case col.Type == parser.TypeGeometry && col.Bytes != Latin1, IsVector(col.Column) && col.Bytes != Latin1: // as numbers
		return 4 * n, n
	case isBytes && col.Bytes == Base64:
		return n/3*4 + 4, 0
	case isBytes && col.Bytes == Hex:
		return 2 * n, 2 * n
	}
	escapes, isASCII := jsontext.Measure(data)
	var size int
	switch {
	case isASCII && (col.Charset == nil || col.Charset.KeepsASCII()):
		return n + escapes, col.scratchFor(n)
	case isBytes:
		size = 2 * n
	case col.Charset != charset.UTF8MB4 && col.Charset != charset.UTF8MB3 || !utf8.Valid(data):
		size = 3 * n
	default: // Java writes a character of four bytes as two escapes
		return n + escapes + 8*countWide(data), col.scratchFor(n)
	}
	return size + escapes, size
}

// measureDocument is for a document that is written as JSON, and that as a string.
func measureDocument(data []byte) (text, scratch int) {
	count := func(size, escapes int) { text, scratch = text+size+2*escapes+min(size, escapes), scratch+size+escapes }
	var digits []byte
	rest, err := parser.JSONStyle{
		Spaced: true,
		String: func(dst, s []byte) []byte {
			escapes, _ := jsontext.Measure(s)
			count(len(s)+8*countWide(s), escapes+len(`""`))
			return dst
		},
		Double: func(dst []byte, f float64) []byte {
			digits = appendExactDouble(digits[:0], f)
			count(len(digits), 0)
			return dst
		},
	}.Append(nil, data)
	if err != nil { // which is for the encoder to report
		return 0, 0
	}
	return text + len(rest), 2 * (scratch + len(rest))
}

// scratchFor is for text that needs no conversion, which some formats copy all the same.
func (col *Column) scratchFor(n int) int {
	if col.Charset == charset.UTF8MB4 {
		return 0
	}
	return n
}

func countWide(text []byte) (n int) {
	const firstOfFourBytes = 0xf0
	for _, b := range text {
		if b >= firstOfFourBytes {
			n++
		}
	}
	return n
}
