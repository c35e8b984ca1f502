// Package javatext writes values as Java and its Jackson library do. A key that
// differs from a connector's by one byte lands on another partition.
package javatext

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
)

// AppendFloat appends 32 or 64 bits as toString does since Java 19: 1.0, 9.9E-4, 1.0E7.
func AppendFloat(dst []byte, f float64, bitSize int) []byte {
	start := len(dst)
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size == 0 || size >= 1e-3 && size < 1e7:
		if dst = strconv.AppendFloat(dst, f, 'f', -1, bitSize); bytes.IndexByte(dst[start:], '.') < 0 {
			dst = append(dst, ".0"...)
		}
		return dst
	}
	// Where one digit would do, Java takes the nearest two: 4.9E-324.
	if dst = strconv.AppendFloat(dst, f, 'E', -1, bitSize); bytes.IndexByte(dst[start:], '.') < 0 {
		dst = strconv.AppendFloat(dst[:start], f, 'E', 1, bitSize)
	}
	mark := bytes.LastIndexByte(dst, 'E') + 1
	exponent, _ := strconv.Atoi(string(dst[mark:]))
	return strconv.AppendInt(dst[:mark], int64(exponent), 10)
}

// AppendDecimal takes plain digits such as -0.00000001, and appends them as BigDecimal's toString does: -1E-8.
func AppendDecimal(dst, plain []byte) []byte {
	const mostZeros = 5
	unsigned := bytes.TrimPrefix(plain, []byte("-"))
	fraction, isSmall := bytes.CutPrefix(unsigned, []byte("0."))
	zeros := min(len(fraction)-len(bytes.TrimLeft(fraction, "0")), len(fraction)-1)
	if !isSmall || zeros <= mostZeros {
		return append(dst, plain...)
	}
	digits := fraction[zeros:]
	if dst = append(append(dst, plain[:len(plain)-len(unsigned)]...), digits[0]); len(digits) > 1 {
		dst = append(append(dst, '.'), digits[1:]...)
	}
	return strconv.AppendInt(append(dst, "E-"...), int64(zeros+1), 10)
}

// AppendString appends UTF-8 in quotes as Jackson does when it writes bytes: what is past U+FFFF as an escaped pair.
func AppendString(dst, text []byte) []byte {
	if quoted, ascii := jsontext.AppendStringASCII(dst, text); ascii && len(quoted) == len(dst)+len(text)+2 {
		return quoted // as most text is, it is ASCII that needs no escapes
	}
	return appendEscaped(dst, text, true)
}

// AppendWideString is AppendString that leaves what is past U+FFFF as it is.
func AppendWideString(dst, text []byte) []byte { return appendEscaped(dst, text, false) }

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

func appendEscaped(dst, text []byte, pairs bool) []byte {
	const fourBytes = 0xf0
	dst = append(dst, '"')
	from := 0
	for i := 0; i < len(text); i++ {
		b := text[i]
		if b >= ' ' && b != '"' && b != '\\' && (b < fourBytes || !pairs) {
			continue
		}
		switch dst = append(dst, text[from:i]...); {
		case shortEscapes[b] != 0:
			dst = append(dst, '\\', shortEscapes[b])
		case b < ' ':
			dst = appendUnit(dst, rune(b))
		default:
			r, size := utf8.DecodeRune(text[i:])
			high, low := utf16.EncodeRune(r)
			dst, i = appendUnit(appendUnit(dst, high), low), i+size-1
		}
		from = i + 1
	}
	return append(append(dst, text[from:]...), '"')
}

func appendUnit(dst []byte, unit rune) []byte {
	const digits = "0123456789ABCDEF"
	return append(dst, '\\', 'u', digits[unit>>12&15], digits[unit>>8&15], digits[unit>>4&15], digits[unit&15])
}

// HashCode returns String's hashCode of UTF-8.
func HashCode(text []byte) (hash int32) {
	for _, r := range string(text) {
		if high, low := utf16.EncodeRune(r); r > math.MaxUint16 {
			hash, r = 31*hash+high, low
		}
		hash = 31*hash + r
	}
	return hash
}

// Quote returns text as a JSON string.
func Quote(text string) string {
	var room [64]byte
	return string(AppendQuoted(room[:0], text))
}

// AppendQuoted is AppendString for text that may not be UTF-8.
func AppendQuoted(dst []byte, text string) []byte {
	return AppendString(dst, []byte(strings.ToValidUTF8(text, "\uFFFD")))
}
