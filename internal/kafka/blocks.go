package kafka

import "sync"

const (
	// blockSize is the one that Kafka's snappy compresses at a time.
	blockSize = 32 << 10
	// A batch grows on its own this far before it takes a block; farther if it is one of many, or their blocks would be mostly empty.
	ownGrowth, ownGrowthOfMany = 4 << 10, blockSize / 2
)

var spareBlocks = sync.Pool{New: func() any { return new([blockSize]byte) }}

// blocks hold bytes that are never copied to grow. All but the last are full.
type blocks struct {
	full [][]byte
	last []byte
	// borrows is true if full blocks may be views of what was written. Such blocks are not released.
	borrows     bool
	isOneOfMany bool
}

func (b *blocks) size() int { return len(b.full)*blockSize + len(b.last) }

func (b *blocks) all() [][]byte { return append(b.full, b.last) }

// hasRoom reports whether so many bytes may be appended to the last block.
func (b *blocks) hasRoom(n int) bool {
	size := len(b.last) + n
	return size <= max(cap(b.last), ownGrowth) || b.isOneOfMany && size <= ownGrowthOfMany
}

func (b *blocks) write(data []byte) {
	for !b.hasRoom(len(data)) {
		next := spareBlocks.Get().(*[blockSize]byte)[:0] //nolint:forcetypeassert // the pool has nothing else
		if cap(b.last) < blockSize {
			b.last = append(next, b.last...)
			continue
		}
		n := blockSize - len(b.last)
		b.full, b.last, data = append(b.full, append(b.last, data[:n]...)), next, data[n:]
		for ; b.borrows && len(data) > blockSize; data = data[blockSize:] {
			b.full = append(b.full, data[:blockSize])
		}
	}
	b.last = append(b.last, data...)
}

func (b *blocks) release() {
	for _, block := range b.all() {
		if cap(block) == blockSize {
			spareBlocks.Put((*[blockSize]byte)(block[:blockSize]))
		}
	}
	*b = blocks{}
}
