package kafka

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"math"
)

// fields reads a message. After an error it gives zeros.
type fields struct {
	rest []byte
	err  error
}

func (f *fields) take(n int) (taken []byte) {
	if n > len(f.rest) {
		f.rest, f.err = nil, cmp.Or(f.err, io.ErrUnexpectedEOF)
		return make([]byte, 16+1) // the longest field of a fixed size
	}
	taken, f.rest = f.rest[:n], f.rest[n:]
	return taken
}

func (f *fields) int16() int16 { return int16(binary.BigEndian.Uint16(f.take(2))) }
func (f *fields) int64() int64 { return int64(binary.BigEndian.Uint64(f.take(8))) }
func (f *fields) int32() int32 { return int32(binary.BigEndian.Uint32(f.take(4))) }

func (f *fields) number() int {
	n, width := binary.Uvarint(f.rest)
	if width <= 0 || n > math.MaxInt32 {
		f.take(len(f.rest) + 1)
		return 0
	}
	f.take(width)
	return int(n)
}

func (f *fields) length() int  { return max(f.number()-1, 0) }
func (f *fields) text() string { return string(f.take(f.length())) }

func (f *fields) skipTags() {
	for n := f.number(); n > 0 && f.err == nil; n-- {
		f.number()
		f.take(f.number())
	}
}

// each reads a list of structs.
func (f *fields) each(read func()) {
	for n := f.length(); n > 0 && f.err == nil; n-- {
		read()
		f.skipTags()
	}
}

// readMessage takes one with its size from a connection.
func readMessage(from io.Reader, into *bytes.Buffer) fields {
	const believed = 4 << 20 // whatever else answers on the port has no size there
	var size uint32
	err := binary.Read(from, binary.BigEndian, &size)
	if into.Reset(); err == nil {
		into.Grow(int(min(size, believed)) + bytes.MinRead)
		_, err = io.CopyN(into, from, int64(size))
	}
	return fields{rest: into.Bytes(), err: err}
}

// varint and nullable are as records have them.
func (f *fields) varint() int64 {
	n, width := binary.Varint(f.rest)
	if width <= 0 {
		width = len(f.rest) + 1
	}
	f.take(width)
	return n
}

func (f *fields) nullable() []byte {
	if n := f.varint(); n >= 0 {
		return f.take(int(n))
	}
	return nil
}
