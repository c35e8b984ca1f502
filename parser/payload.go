package parser

import (
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"
)

// Fields of a payload's header, and its kinds of compression.
const (
	payloadEnd              = 0
	payloadSize             = 1
	payloadCompression      = 2
	payloadUncompressedSize = 3

	payloadZstd  = 0
	payloadPlain = 255

	// maxZstdWindow is what zstd's highest level uses.
	maxZstdWindow = 128 << 20
)

// A PayloadReader streams the events inside MySQL's compressed transactions,
// which can be far larger than memory. The zero value is ready for Reset.
type PayloadReader struct {
	inner    Reader
	outer    Header
	size     uint64 // as declared; zero if it isn't
	stored   bytes.Reader
	zstd     *zstd.Decoder
	original *Format // of which unsummed is the copy without checksums
	unsummed *Format
}

// A payloadHead is the fields that a payload begins with.
//
//	| field type, length, value: packed integers | ... | 0 | events, compressed |
type payloadHead struct{ compression, storedSize, size uint64 }

func (c *cursor) payloadHead() (h payloadHead) {
	for field := c.packed(); field != payloadEnd; field = c.packed() {
		// Like a server, go by a known value's own length: MySQL 8.0.21 declares one byte for 251, and writes three.
		length := c.packed()
		switch field {
		case payloadSize:
			h.storedSize = c.packed()
		case payloadCompression:
			h.compression = c.packed()
		case payloadUncompressedSize:
			h.size = c.packed()
		default:
			c.take(c.count(length))
		}
	}
	return h
}

// Reset starts on a transaction payload event, which must stay valid while it is read.
func (p *PayloadReader) Reset(e *Event) error {
	c := e.open(EventTransactionPayload)
	head := c.payloadHead()
	p.size = head.size
	p.stored.Reset(c.rest)
	stored, size := io.Reader(&p.stored), int64(len(c.rest))
	if e.overflow != nil {
		fields := int64(len(e.Body) - len(c.rest))
		size = e.overflow.Size() - fields
		stored = io.NewSectionReader(e.overflow, fields, size)
	}
	if err := e.check("a transaction payload", c.failed || head.storedSize != uint64(size)); err != nil {
		return err
	}
	events := window{unread: e.inflated, buffer: p.inner.buffer}
	if e.inflated == nil {
		var err error
		if events.source, err = p.decompress(head.compression, stored); err != nil {
			return e.Wrap(err)
		}
	}
	if p.original != e.Format {
		unsummed := *e.Format
		unsummed.Checksums = false
		p.original, p.unsummed = e.Format, &unsummed
	}
	p.outer = e.Header
	p.inner = Reader{
		window: events,
		format: p.unsummed, maxEventSize: e.Format.maxEventSize, inPayload: true,
	}
	return nil
}

func (p *PayloadReader) decompress(compression uint64, stored io.Reader) (_ io.Reader, err error) {
	switch {
	case compression == payloadPlain:
		return stored, nil
	case compression != payloadZstd:
		return nil, ErrUnsupported.With("payload compression %d", compression)
	case p.zstd == nil:
		// With no concurrency the decoder starts no goroutine, and needs no Close.
		p.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
	}
	return p.zstd, p.zstd.Reset(stored)
}

// Next returns the next inner event, with the payload's offset, or [io.EOF].
// Its slices are valid until the next call.
func (p *PayloadReader) Next() (event Event, err error) {
	if err := p.NextInto(&event); err != nil {
		return Event{}, err
	}
	return event, nil
}

// NextInto is Next with no copy of the event, which means nothing after an error.
func (p *PayloadReader) NextInto(event *Event) error {
	err := p.inner.NextInto(event)
	read := uint64(p.inner.position)
	switch {
	case p.size != 0 && (read > p.size || errors.Is(err, io.EOF) && read < p.size):
		err = ErrMalformed.With("it does not inflate to the %d bytes that it declares", p.size)
	case err == nil:
		event.Offset = p.outer.Offset
		return nil
	case errors.Is(err, io.EOF):
		return io.EOF
	case errors.Is(err, ErrTooLarge):
		err = errors.Unwrap(err)
	default:
		err = ErrMalformed.With("%d bytes into the payload: %v", read, errors.Unwrap(err))
	}
	return &Error{Offset: p.outer.Offset, Type: p.outer.Type, Err: err}
}

// maxInflatedAhead bounds the memory for one block's payloads.
const maxInflatedAhead = 2 << 20

// inflatedPayloads are those of a block. One that is too large or is damaged is left to a [PayloadReader].
type inflatedPayloads struct {
	each   [][]byte
	buffer []byte
	zstd   *zstd.Decoder
}

func (p *inflatedPayloads) inflate(events []byte, format *Format) {
	if p.zstd == nil {
		p.buffer = make([]byte, maxInflatedAhead)
		p.zstd, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow), // these are valid
			zstd.WithDecodeAllCapLimit(true))
	}
	const slack = 64 // with which the library takes its quicker way
	r, room := Reader{window: window{unread: events}, format: format, maxEventSize: format.maxEventSize, isChecked: true}, p.buffer
	p.each = p.each[:0]
	for e := new(Event); r.NextInto(e) == nil; {
		if e.Type != EventTransactionPayload {
			continue
		}
		c := cursor{rest: e.Body}
		p.each = append(p.each, nil)
		if head := c.payloadHead(); head.compression == payloadZstd && head.size > 0 && head.size < uint64(max(len(room)-slack, 0)) {
			inflated, err := p.zstd.DecodeAll(c.rest, room[:0:head.size+slack])
			if err == nil && uint64(len(inflated)) == head.size {
				p.each[len(p.each)-1], room = inflated, room[len(inflated):]
			}
		}
	}
}
