package parser

import (
	"math/bits"

	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
)

const (
	digitsPerGroup = 9
	// maxDecimalDigits is what a server computes with; a column holds 65.
	maxDecimalDigits = 81
)

var (
	groupSizes  = [digitsPerGroup + 1]int{0, 1, 1, 2, 2, 3, 3, 4, 4, 4}
	powersOfTen = [digitsPerGroup + 1]uint32{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}
)

func decimalSize(precision, scale int) (size int, ok bool) {
	if precision < 1 || precision > maxDecimalDigits || scale < 0 || scale > precision {
		return 0, false
	}
	return int(sideSizes[precision-scale] + sideSizes[scale]), true
}

// sideSizes has the bytes that the digits on one side of the point take, by their number.
var sideSizes = func() (sizes [maxDecimalDigits + 1]uint8) {
	for digits := range sizes {
		sizes[digits] = uint8(digits/digitsPerGroup*4 + groupSizes[digits%digitsPerGroup])
	}
	return sizes
}()

// AppendDecimal appends a DECIMAL with the column's scale, such as -0.05.
func (col *Column) AppendDecimal(dst, data []byte) ([]byte, error) {
	return appendDecimal(dst, data, col.Precision, col.Scale)
}

// appendDecimal reads big-endian groups of nine digits, with a shorter group at
// either end. The first bit is set for a positive number, and a negative one
// has every bit inverted.
func appendDecimal(dst, data []byte, precision, scale int) ([]byte, error) {
	if size, ok := decimalSize(precision, scale); !ok || size != len(data) {
		return dst, ErrMalformed.With("a DECIMAL(%d,%d) of %d bytes", precision, scale, len(data))
	}
	if len(data) <= 8 && scale <= digitsPerGroup {
		return appendShortDecimal(dst, data, precision-scale, scale)
	}
	groups := decimalGroups{data: data, flip: 0x80}
	if data[0]&0x80 == 0 {
		groups.invert = 0xff
		dst = append(dst, '-')
	}
	start := len(dst)
	for left := precision - scale; left > 0; {
		digits := int(uint(left-1)%digitsPerGroup) + 1
		left -= digits
		if group := groups.next(digits); len(dst) > start {
			dst = jsontext.AppendPadded(dst, group, digits)
		} else if group != 0 {
			dst = jsontext.AppendUint(dst, uint64(group))
		}
	}
	if len(dst) == start {
		dst = append(dst, '0')
	}
	if scale > 0 {
		dst = append(dst, '.')
	}
	for left := scale; left > 0; left -= digitsPerGroup {
		digits := min(left, digitsPerGroup)
		dst = jsontext.AppendPadded(dst, groups.next(digits), digits)
	}
	if groups.overflowed {
		return dst, errDecimalDigits
	}
	return dst, nil
}

var errDecimalDigits = ErrMalformed.With("a DECIMAL has more digits than its type allows")

// appendShortDecimal takes the usual one, which fits in a word.
func appendShortDecimal(dst, data []byte, whole, scale int) ([]byte, error) {
	unused, fractionBits := uint(64-8*len(data))&63, 8*uint(groupSizes[scale])
	word := bits.ReverseBytes64(littleEndian(data)) ^ 1<<63
	if data[0]&0x80 == 0 {
		dst, word = append(dst, '-'), ^word
	}
	word >>= unused
	fraction, low, high := uint32(word&(1<<fractionBits-1)), uint32(word>>fractionBits), uint32(word>>fractionBits>>32)
	lowDigits := min(whole, digitsPerGroup)
	if fraction >= powersOfTen[scale] || low >= powersOfTen[lowDigits] || high >= powersOfTen[whole-lowDigits] {
		return dst, errDecimalDigits
	}
	dst = jsontext.AppendUint(dst, uint64(high)*1e9+uint64(low))
	if scale == 0 {
		return dst, nil
	}
	return jsontext.AppendPadded(append(dst, '.'), fraction, scale), nil
}

type decimalGroups struct {
	data         []byte
	invert, flip byte
	overflowed   bool
}

func (g *decimalGroups) next(digits int) (group uint32) {
	size := groupSizes[digits]
	for _, b := range g.data[:size] {
		group = group<<8 | uint32(b^g.invert^g.flip)
		g.flip = 0
	}
	g.data = g.data[size:]
	g.overflowed = g.overflowed || group >= powersOfTen[digits]
	return group
}
