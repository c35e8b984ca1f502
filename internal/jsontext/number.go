package jsontext

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

const zeros = lowBits * '0'

// eightDigits returns the digits of a number below 10^8, one in each byte with the first lowest.
// Each step halves all groups at once, and divides by multiplying.
func eightDigits(n uint32) uint64 {
	fours := uint64(n/1e4) | uint64(n%1e4)<<32
	hundreds := fours * 10486 >> 20 & 0x0000007f_0000007f
	twos := hundreds | (fours-100*hundreds)<<16
	tens := twos * 103 >> 10 & 0x000f_000f_000f_000f
	return tens | (twos-10*tens)<<8
}

// appendLast appends the last bytes of a word. It writes a whole word, past the end of what it returns.
func appendLast(dst []byte, word uint64, count int) []byte {
	return binary.LittleEndian.AppendUint64(dst, word>>(8*uint(8-count)&63))[:len(dst)+count]
}

// AppendPadded appends a number of up to nine digits in exactly that many, with zeros in front.
func AppendPadded(dst []byte, n uint32, digits int) []byte {
	if digits > 8 {
		dst, digits = append(dst, '0'+byte(n/1e8%10)), 8
	}
	return appendLast(dst, eightDigits(n%1e8)|zeros, digits)
}

// AppendUint is strconv.AppendUint in base 10, with no loop and no copy.
func AppendUint(dst []byte, n uint64) []byte {
	if n >= 1e8 {
		return binary.LittleEndian.AppendUint64(AppendUint(dst, n/1e8), eightDigits(uint32(n%1e8))|zeros)
	}
	const lastDigit = 1 << 56
	digits := eightDigits(uint32(n))
	return appendLast(dst, digits|zeros, 8-bits.TrailingZeros64(digits|lastDigit)/8)
}

// AppendInt is AppendUint with a sign.
func AppendInt(dst []byte, n int64) []byte {
	if n < 0 {
		dst, n = append(dst, '-'), -n
	}
	return AppendUint(dst, uint64(n))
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
