package parser

import (
	"encoding/binary"
	"hash/crc32"
	"runtime"
)

// ReadAhead has other goroutines read the stream, cut it into blocks of whole events, check those, and inflate their compressed
// transactions. The reader then returns what it would have. It is for a source that never waits for more to be written, since it
// fills each block. It must come after the format description, and after any SkipTo. Call Close before the source is closed.
func (r *Reader) ReadAhead() {
	if r.ahead != nil || r.source == nil || r.format == nil {
		return
	}
	const mostCores = 8
	count := min(runtime.GOMAXPROCS(0), mostCores) + 3
	r.ahead = &lookahead{spare: make(chan *block, count)}
	for range count {
		r.ahead.spare <- new(block)
	}
}

// Close ends any reading ahead. If some was under way, the reader is of no more use.
func (r *Reader) Close() {
	if a := r.ahead; a != nil && a.blocks != nil {
		close(a.stop)
		for range a.blocks {
			continue
		}
		r.window, r.ahead, r.failure = window{}, nil, ErrReaderFailed
	}
}

// A lookahead cuts a stream into blocks for as long as its events are ordinary. It leaves any other, and every fault, to its reader.
type lookahead struct {
	stream  window      // which its goroutine owns until blocks is closed
	blocks  chan *block // nil while the reader has the stream
	stop    chan struct{}
	spare   chan *block
	current *block
}

// A block is whole events.
type block struct {
	buffer, events []byte
	ends           []int32 // of each event
	isChecked      bool
	hasPayloads    bool

	payloads inflatedPayloads
	ready    chan struct{} // nil if there is nothing to wait for
}

// advance gives the reader the next block, or else the stream for one event.
func (r *Reader) advance() {
	a := r.ahead
	if a.blocks == nil {
		a.stream, a.blocks, a.stop = r.window, make(chan *block, cap(a.spare)), make(chan struct{})
		go a.cut(r.format)
	}
	if a.current != nil {
		a.spare <- a.current
	}
	a.current = <-a.blocks
	if a.current == nil {
		r.window, r.isChecked, r.payloads, a.blocks = a.stream, false, nil, nil
		return
	}
	r.window, r.isChecked, r.payloads = window{unread: a.current.events}, a.current.isChecked, nil
	if a.current.ready != nil {
		<-a.current.ready
		r.payloads = a.current.payloads.each
	}
}

func (a *lookahead) cut(format *Format) {
	defer close(a.blocks)
	for w := &a.stream; ; {
		var b *block
		select {
		case b = <-a.spare:
		case <-a.stop:
			return
		}
		_ = w.fill(windowSize) // the reader gets that error when it comes to it
		if b.frame(w.unread, format); len(b.events) == 0 {
			a.spare <- b
			return
		}
		if cap(b.buffer) != windowSize {
			b.buffer = make([]byte, windowSize)
		}
		w.unread = append(b.buffer[:0], w.unread[len(b.events):]...)
		b.buffer, w.buffer = w.buffer, w.unread[:cap(w.unread)]
		b.isChecked, b.ready = !format.Checksums || b.check(), nil
		if b.hasPayloads && b.isChecked {
			b.ready = make(chan struct{})
			go func() {
				defer close(b.ready)
				b.payloads.inflate(b.events, format)
			}()
		}
		a.blocks <- b
	}
}

// frame takes the ordinary events that some bytes begin with.
func (b *block) frame(data []byte, format *Format) {
	const typeAt, sizeAt = 4, 9
	end := 0
	b.ends, b.hasPayloads = b.ends[:0], false
	for rest := data; len(rest) >= HeaderSize && end < windowSize; rest = data[end:] {
		kind, size := EventType(rest[typeAt]), int64(binary.LittleEndian.Uint32(rest[sizeAt:]))
		if size < int64(format.HeaderLength+checksumSize) || size > int64(min(len(rest), windowSize)) || kind == EventFormatDescription {
			break
		}
		end += int(size)
		b.ends, b.hasPayloads = append(b.ends, int32(end)), b.hasPayloads || kind == EventTransactionPayload
	}
	b.events = data[:end]
}

// check sums the block in one go, which for small events is several times as quick. A right checksum with some bits flipped
// leaves the CRC as it began, and a wrong one spoils it to the end.
func (b *block) check() bool {
	flip := func() {
		const restart = 0x6dd90a9d // the four bytes whose CRC is zero
		for _, end := range b.ends {
			sum := b.events[end-checksumSize : end]
			binary.LittleEndian.PutUint32(sum, binary.LittleEndian.Uint32(sum)^restart)
		}
	}
	flip()
	defer flip()
	return crc32.ChecksumIEEE(b.events) == 0
}
