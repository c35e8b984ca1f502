// Package jsontext appends JSON strings and numbers to a buffer. The standard
// library's encoders replace or refuse bytes that are not UTF-8, and look at one
// byte at a time; this is the innermost loop of a replay.
//
// Its functions may write to dst's spare capacity past the end of what they return.
package jsontext

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"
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

// escapes sets the high bit of a word's first byte that needs an escape, and perhaps of later ones.
// Subtracting sets a byte's high bit if it was below the amount. Flipping one bit puts the quote just above the controls.
func escapes(word uint64) uint64 {
	controlOrQuote, backslash := word^lowBits*(' '^'"'), word^lowBits*'\\'
	return ((controlOrQuote - lowBits*(' '+1)) | (backslash - lowBits)) &^ word & highBits
}

// plainPrefix counts the bytes before the first that needs an escape, eight at
// a time, and returns the union of the bits of those that it looked at.
func plainPrefix(text []byte) (n int, seen uint64) {
	if len(text) < 8 {
		for n, b := range text {
			if b < ' ' || b == '"' || b == '\\' {
				return n, seen
			}
			seen |= uint64(b)
		}
		return len(text), seen
	}
	for last := len(text) - 8; ; n = min(n+8, last) { // the last word overlaps the one before
		word := binary.LittleEndian.Uint64(text[n : n+8])
		seen |= word
		if found := escapes(word); found != 0 {
			return n + bits.TrailingZeros64(found)/8, seen
		}
		if n == last {
			return len(text), seen
		}
	}
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

func appendEscape(dst []byte, b byte) []byte {
	if short := shortEscapes[b]; short != 0 {
		return append(dst, '\\', short)
	}
	const digits = "0123456789abcdef"
	return append(dst, '\\', 'u', '0', '0', digits[b>>4], digits[b&15])
}

// AppendName appends a name, which servers keep in UTF-8, as a string.
func AppendName(dst []byte, name string) []byte {
	return AppendString(dst, []byte(strings.ToValidUTF8(name, "\uFFFD")))
}

// Close ends an array or an object in which every item was followed by a comma.
func Close(dst []byte, bracket byte) []byte {
	return append(bytes.TrimSuffix(dst, []byte{','}), bracket)
}

// Measure returns how many bytes the escapes of text add to it, and whether it is all ASCII.
func Measure(text []byte) (added int, ascii bool) {
	var seen uint64
	for {
		n, octets := plainPrefix(text)
		if seen |= octets; n == len(text) {
			return added, seen&highBits == 0
		}
		if added++; shortEscapes[text[n]] == 0 {
			added += len("0000")
		}
		text = text[n+1:]
	}
}

// Enclose makes an object of the members from start on, which each have a comma in front.
func Enclose(dst []byte, start int) []byte {
	if len(dst) == start {
		return append(dst, "{}"...)
	}
	dst[start] = '{'
	return append(dst, '}')
}
