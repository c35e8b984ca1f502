// Package jsontext appends JSON strings and numbers to a buffer. The standard
// library's encoders replace or refuse bytes that are not UTF-8, and look at one
// byte at a time; this is the innermost loop of a replay.
package jsontext

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// AppendString appends text in quotes. Bytes above 127 pass unchecked.
func AppendString(dst, text []byte) []byte {
	dst, _ = AppendStringASCII(dst, text)
	return dst
}

// AppendStringASCII is AppendString that also reports whether text was all
// ASCII, which spares the caller a check for UTF-8 or a conversion.
func AppendStringASCII(dst, text []byte) (_ []byte, ascii bool) {
	dst = append(dst, '"')
	var seen uint64
	for {
		n, octets := plainPrefix(text)
		seen |= octets
		dst = append(dst, text[:n]...)
		if n == len(text) {
			return append(dst, '"'), seen&highBits == 0
		}
		dst, text = appendEscape(dst, text[n]), text[n+1:]
	}
}

// plainPrefix counts the bytes before the first that needs an escape, eight at
// a time, and returns the union of the bits of those that it looked at.
func plainPrefix(text []byte) (n int, seen uint64) {
	for ; n+8 <= len(text); n += 8 {
		word := binary.LittleEndian.Uint64(text[n:])
		seen |= word
		// Subtracting sets a byte's high bit if it was below the amount. The lowest such bit is exact.
		quote, backslash := word^lowBits*'"', word^lowBits*'\\'
		if found := ((word - lowBits*' ') | (quote - lowBits) | (backslash - lowBits)) &^ word & highBits; found != 0 {
			return n + bits.TrailingZeros64(found)/8, seen
		}
	}
	for ; n < len(text); n++ {
		b := text[n]
		if b < ' ' || b == '"' || b == '\\' {
			break
		}
		seen |= uint64(b)
	}
	return n, seen
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

func appendEscape(dst []byte, b byte) []byte {
	if short := shortEscapes[b]; short != 0 {
		return append(dst, '\\', short)
	}
	const digits = "0123456789abcdef"
	return append(dst, '\\', 'u', '0', '0', digits[b>>4], digits[b&15])
}

// AppendFloat appends the shortest number that reads back to the same 32 or 64
// bits. JSON has no number for NaN and the infinities, so they become strings.
func AppendFloat(dst []byte, f float64, bitSize int) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(dst, `"-Infinity"`...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, bitSize)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, bitSize)
}
