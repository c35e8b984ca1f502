package jsontext

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
)

// stride is how many bytes are escaped at a time.
const stride = 64

// AppendEscaped is AppendString less the quotes, for text that is itself JSON. It is quicker with the many quotes in that.
func AppendEscaped(dst, text []byte) (_ []byte, ascii bool) {
	var seen uint64
	for len(text) > 0 {
		var padded [2 * stride]byte
		from, size := &padded, min(len(text), stride)
		if len(text) >= len(padded) {
			from = (*[2 * stride]byte)(text)
		} else {
			copy(padded[size:], spaces)
			copy(padded[:size], text)
		}
		places, union, hasControls := escapesIn((*[stride]byte)(from[:]))
		if hasControls {
			break
		}
		dst = slices.Grow(dst, 4*stride)
		spread((*[4 * stride]byte)(dst[len(dst):cap(dst)]), from, places)
		dst, text, seen = dst[:len(dst)+size+bits.OnesCount64(places)], text[size:], seen|union
	}
	if ascii = seen&highBits == 0; len(text) == 0 {
		return dst, ascii
	}
	start := len(dst)
	dst, restIsASCII := AppendStringASCII(dst, text)
	return append(dst[:start], dst[start+1:len(dst)-1]...), ascii && restIsASCII
}

var spaces = strings.Repeat(" ", stride)

// escapesIn returns a bit for each quote and backslash, and the union of the bytes.
// Adding to the low seven bits of a byte sets its high bit if they are past some value.
func escapesIn(text *[stride]byte) (places, union uint64, hasControls bool) {
	const sevenBits, gather = lowBits * 0x7f, 0x0002040810204081 // a product with that has a word's high bits in its top byte
	printable := uint64(highBits)
	for i := 0; i < stride; i += 8 {
		word := binary.LittleEndian.Uint64(text[i:])
		low := word & sevenBits
		others := ((low^lowBits*'"')+sevenBits)&((low^lowBits*'\\')+sevenBits) | word
		places = places>>8 | (highBits&^others)*gather&(0xff<<56)
		union, printable = union|word, printable&((low+lowBits*(0x80-' '))|word)
	}
	return places, union, printable != highBits
}

// spread writes a stride with a backslash before the bytes at some places.
// From each on it copies more than it needs, which is quicker than to count.
func spread(to *[4 * stride]byte, from *[2 * stride]byte, places uint64) {
	const short = 16
	start, added := 0, 0
	for ; ; places &= places - 1 {
		end := bits.TrailingZeros64(places)
		*(*[short]byte)(to[(start+added)&(2*stride-1):]) = [short]byte(from[start&(stride-1):])
		if end-start > short {
			copy(to[start+added:], from[start:end])
		}
		if places == 0 {
			return
		}
		to[(end+added)&(2*stride-1)], start, added = '\\', end, added+1
	}
}
