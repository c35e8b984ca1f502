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
	"slices"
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

// AppendEscaped is AppendString less the quotes, for text that is itself JSON. It has no branch for each of the many quotes in that.
func AppendEscaped(dst, text []byte) (_ []byte, ascii bool) {
	var seen uint64
	for len(text) >= 8 {
		dst = slices.Grow(dst, 2*min(len(text), 4<<10)+32)
		room, at := dst[:cap(dst)], len(dst)
		for ; len(text) >= 8 && at+32 <= len(room); text = text[8:] {
			word := binary.LittleEndian.Uint64(text)
			if seen |= word; (word-lowBits*' ')&^word&highBits != 0 { // a control character
				break
			}
			at += spread((*[32]byte)(room[at:]), word)
		}
		if dst = room[:at]; len(text) >= 8 && at+32 <= len(room) {
			break
		}
	}
	start := len(dst)
	dst, ascii = AppendStringASCII(dst, text)
	return append(dst[:start], dst[start+1:len(dst)-1]...), ascii && seen&highBits == 0
}

// spread writes a word with a backslash before each quote and backslash, and returns the length of that.
func spread(to *[32]byte, word uint64) int {
	// Each byte of shifts counts those to be escaped up to its own.
	shifts := ((zeroBytes(word^lowBits*'"') | zeroBytes(word^lowBits*'\\')) >> 7) * lowBits
	places := shifts + 0x0706050403020100
	binary.LittleEndian.PutUint64(to[:], lowBits*'\\')
	binary.LittleEndian.PutUint64(to[8:], lowBits*'\\')
	to[places&31], to[places>>8&31], to[places>>16&31], to[places>>24&31] = byte(word), byte(word>>8), byte(word>>16), byte(word>>24)
	to[places>>32&31], to[places>>40&31], to[places>>48&31], to[places>>56&31] = byte(word>>32), byte(word>>40), byte(word>>48), byte(word>>56)
	return int(places>>56) + 1
}

// zeroBytes sets the high bit of each byte that is zero, and of no other.
func zeroBytes(word uint64) uint64 { return ^(word&^highBits + lowBits*0x7f | word) & highBits }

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
