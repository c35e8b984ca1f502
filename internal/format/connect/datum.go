package connect

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math"
	"math/big"
	"math/bits"
)

// A Datum is one value that is not null. Its schema says how to take it.
type Datum struct {
	// Int has an integer, a boolean as 0 or 1, a float's bits, or the length of an array.
	Int int64
	// Bytes has valid UTF-8, bytes, a decimal's plain digits, or an array's items.
	Bytes []byte
}

// Text returns a string's datum.
func Text(text string) Datum { return Datum{Bytes: []byte(text)} }

// Truth returns a boolean's datum.
func Truth(holds bool) Datum {
	if holds {
		return Datum{Int: 1}
	}
	return Datum{}
}

// Real returns a float's datum.
func Real(f float64) Datum { return Datum{Int: int64(math.Float64bits(f))} }

// Float returns what [Real] was given.
func (d Datum) Float() float64 { return math.Float64frombits(uint64(d.Int)) }

// Equal reports whether two of one schema are the same.
func (d Datum) Equal(other Datum) bool {
	return d.Int == other.Int && bytes.Equal(d.Bytes, other.Bytes)
}

// With returns an array with one more item.
func (d Datum) With(item Datum) Datum {
	packed := binary.AppendUvarint(binary.AppendVarint(d.Bytes, item.Int), uint64(len(item.Bytes)))
	return Datum{d.Int + 1, append(packed, item.Bytes...)}
}

// Items yields those of an array.
func (d Datum) Items() iter.Seq[Datum] {
	return func(yield func(Datum) bool) {
		for rest := d.Bytes; len(rest) > 0; {
			number, first := binary.Varint(rest)
			size, second := binary.Uvarint(rest[first:])
			rest = rest[first+second:]
			if !yield(Datum{number, rest[:size]}) {
				return
			}
			rest = rest[size:]
		}
	}
}

// Unscaled returns a decimal's digits without their point, in as few bytes of two's complement as hold them.
func Unscaled(buffer *[40]byte, digits []byte) []byte {
	const longestInt64 = 18
	if len(digits) > longestInt64 {
		return unscaledLarge(buffer, digits)
	}
	var n int64
	for _, digit := range digits {
		if digit >= '0' {
			n = 10*n + int64(digit-'0')
		}
	}
	if digits[0] == '-' {
		n = -n
	}
	size := bits.Len64(uint64(n^n>>63))/8 + 1
	binary.BigEndian.PutUint64(buffer[:], uint64(n))
	return buffer[8-size : 8]
}

func unscaledLarge(buffer *[40]byte, digits []byte) []byte {
	n, _ := new(big.Int).SetString(string(bytes.Replace(digits, []byte("."), nil, 1)), 10)
	negative := n.Sign() < 0
	if negative {
		n.Not(n)
	}
	filled := n.FillBytes(buffer[:n.BitLen()/8+1])
	for i := 0; negative && i < len(filled); i++ {
		filled[i] = ^filled[i]
	}
	return filled
}
