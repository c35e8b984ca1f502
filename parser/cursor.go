package parser

import (
	"encoding/binary"
	"math/bits"
)

// A cursor reads fields from the front of a slice. Reading past the end yields
// zeros and marks it as failed, so a decoder checks once, when it is done.
type cursor struct {
	rest   []byte
	failed bool
}

func (c *cursor) fail() { c.rest, c.failed = nil, true }

func (c *cursor) more() bool { return len(c.rest) > 0 }

func (c *cursor) take(n int) []byte {
	if uint(n) > uint(len(c.rest)) {
		c.fail()
		return nil
	}
	taken := c.rest[:n:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cursor) takeRest() []byte { return c.take(len(c.rest)) }

// sub takes n bytes as a cursor of their own.
func (c *cursor) sub(n int) cursor {
	taken := c.take(n)
	return cursor{rest: taken, failed: c.failed}
}

func (c *cursor) u8() uint8 {
	if b := c.take(1); len(b) == 1 {
		return b[0]
	}
	return 0
}

func (c *cursor) u16() uint16 {
	if b := c.take(2); len(b) == 2 {
		return binary.LittleEndian.Uint16(b)
	}
	return 0
}

func (c *cursor) u32() uint32 {
	if b := c.take(4); len(b) == 4 {
		return binary.LittleEndian.Uint32(b)
	}
	return 0
}

func (c *cursor) u64() uint64 {
	if b := c.take(8); len(b) == 8 {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

func (c *cursor) uintN(n int) uint64 { return littleEndian(c.take(n)) }

// packed reads the client protocol's integer: one byte up to 250, or 252, 253
// or 254 and then two, three or eight bytes.
func (c *cursor) packed() uint64 {
	switch first := c.u8(); first {
	case 252:
		return c.uintN(2)
	case 253:
		return c.uintN(3)
	case 254:
		return c.u64()
	case 251, 255:
		c.fail()
		return 0
	default:
		return uint64(first)
	}
}

// count accepts n as a number of items only if that many bytes remain, so that
// a damaged count can't size an allocation or a loop.
func (c *cursor) count(n uint64) int {
	if n > uint64(len(c.rest)) {
		c.fail()
		return 0
	}
	return int(n)
}

func (c *cursor) packedBytes() []byte { return c.take(c.count(c.packed())) }

func (c *cursor) shortBytes() []byte { return c.take(int(c.u8())) }

// varlen reads the integer of MySQL's serialization library: the first byte's
// trailing one bits count the bytes that follow, and the other bits are the value.
func (c *cursor) varlen() uint64 {
	first := c.u8()
	extra := bits.TrailingZeros8(^first)
	if extra == 8 {
		return c.u64()
	}
	return (c.uintN(extra)<<8 | uint64(first)) >> (extra + 1)
}

// signedVarlen reads a varlen whose lowest bit is the sign.
func (c *cursor) signedVarlen() int64 {
	n := c.varlen()
	return int64(n>>1) ^ -int64(n&1)
}

// littleEndian takes up to eight bytes.
func littleEndian(b []byte) uint64 {
	// Two loads that overlap cover every length with no loop.
	switch n := len(b); {
	case n >= 4:
		return uint64(binary.LittleEndian.Uint32(b)) | uint64(binary.LittleEndian.Uint32(b[n-4:]))<<(8*(n-4)&63)
	case n >= 2:
		return uint64(b[0]) | uint64(binary.LittleEndian.Uint16(b[n-2:]))<<(8*(n-2)&63)
	case n == 1:
		return uint64(b[0])
	}
	return 0
}

func bigEndian(b []byte) uint64 {
	var n uint64
	for _, octet := range b {
		n = n<<8 | uint64(octet)
	}
	return n
}

// A bitmap counts from the lowest bit of its first byte.
type bitmap []byte

func (c *cursor) bitmap(bits int) bitmap { return c.take((bits + 7) / 8) }

func (b bitmap) has(i int) bool { return i>>3 < len(b) && b[i>>3]&(1<<(i&7)) != 0 }

// hasFirst reports whether all of the first n bits are set.
func (b bitmap) hasFirst(n int) bool {
	for _, octet := range b {
		if n <= 8 {
			return bits.TrailingZeros8(^octet) >= n
		}
		if n -= 8; octet != 0xff {
			break
		}
	}
	return false
}

// hasFromTop counts from the highest bit of each byte, as optional metadata does.
func (b bitmap) hasFromTop(i int) bool { return b.has(i ^ 7) }
