package kafka

import "sync"

const (
	// blockSize is the one that Kafka's snappy compresses at a time.
	blockSize = 32 << 10
	// smallBlock is as far as a batch grows on its own, since a request may have thousands with one record each.
	smallBlock = 4 << 10
)

var spareBlocks = sync.Pool{New: func() any { return new([blockSize]byte) }}

// blocks hold bytes that are never copied to grow. All but the last are full.
type blocks struct {
	full [][]byte
	last []byte
}

func (b *blocks) size() int { return len(b.full)*blockSize + len(b.last) }

func (b *blocks) all() [][]byte { return append(b.full, b.last) }

// hasRoom reports whether so many bytes may be appended to the last block.
func (b *blocks) hasRoom(n int) bool { return len(b.last)+n <= max(cap(b.last), smallBlock) }

func (b *blocks) write(data []byte) {
	for !b.hasRoom(len(data)) {
		next := spareBlocks.Get().(*[blockSize]byte)[:0] //nolint:forcetypeassert // the pool has nothing else
		if cap(b.last) < blockSize {
			b.last = append(next, b.last...)
			continue
		}
		n := blockSize - len(b.last)
		b.full, b.last, data = append(b.full, append(b.last, data[:n]...)), next, data[n:]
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
