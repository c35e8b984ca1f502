package format

import (
	"hash/maphash"
	"unsafe"
)

// A Sum hashes bytes, however they are cut into writes. It takes a whole record in one call, which a [maphash.Hash] does 128 bytes at a time.
// Its values hold for one process.
type Sum struct {
	pending []byte
	earlier uint64
}

const mostPending = 16 << 10

var sumSeed = maphash.MakeSeed()

// Reset begins anew, from a number that counts too.
func (s *Sum) Reset(first uint64) { s.pending, s.earlier = s.pending[:0], first }

// Add takes more bytes.
func (s *Sum) Add(data []byte) {
	for room := mostPending - len(s.pending); len(data) > room; room = mostPending {
		s.pending, data = append(s.pending, data[:room]...), data[room:]
		s.Reset(s.Value())
	}
	s.pending = append(s.pending, data...)
}

// Value returns the hash so far.
func (s *Sum) Value() uint64 {
	own := maphash.Comparable(sumSeed, unsafe.String(unsafe.SliceData(s.pending), len(s.pending)))
	if s.earlier == 0 {
		return own
	}
	return maphash.Comparable(sumSeed, [2]uint64{s.earlier, own})
}
