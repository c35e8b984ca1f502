package parser

import (
	"bytes"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zlib"
)

// An inflater undoes MariaDB's compression of events and of column values, and
// keeps its decompressors for the next time.
type inflater struct {
	stored  bytes.Reader
	wrapped io.ReadCloser
	bare    io.ReadCloser
}

// Bits of the first byte of compressed data.
const (
	inflateMethodMask = 0xf0
	inflateZlib       = 0x80
	inflateBare       = 0x08 // deflate with no zlib wrapper
	inflateWidthMask  = 0x07
)

// maxDeflateRatio is the most that a byte can inflate to.
const maxDeflateRatio = 1032

// appendInflated appends what data inflates to.
//
//	| method and width 1 | original length, big-endian, 1 to 4 | stream |
func (f *inflater) appendInflated(dst, data []byte, limit int) ([]byte, error) {
	c := cursor{rest: data}
	first := c.u8()
	size := bigEndian(c.take(int(first & inflateWidthMask)))
	if c.failed || first&inflateMethodMask != inflateZlib {
		return dst, ErrMalformed.With("compressed data has no zlib header")
	}
	if size > uint64(limit) {
		return dst, ErrTooLarge.With("it inflates to %d bytes, where the limit is %d", size, limit)
	}
	stream, err := f.open(c.rest, first&inflateBare != 0)
	if err == nil {
		out := bytes.NewBuffer(dst)
		out.Grow(int(min(size, maxDeflateRatio*uint64(len(data)))) + bytes.MinRead) // growing by halves would take four times as much
		var got int64
		// One byte more than is declared makes the stream check its own end.
		if got, err = out.ReadFrom(io.LimitReader(stream, int64(size)+1)); err == nil && uint64(got) == size {
			return out.Bytes(), nil
		}
	}
	return dst, ErrMalformed.With("compressed data does not inflate to the %d bytes that it declares", size)
}

func (f *inflater) open(stream []byte, bare bool) (_ io.Reader, err error) {
	f.stored.Reset(stream)
	if bare {
		if used, ok := f.bare.(flate.Resetter); ok {
			return f.bare, used.Reset(&f.stored, nil)
		}
		f.bare = flate.NewReader(&f.stored)
		return f.bare, nil
	}
	if used, ok := f.wrapped.(zlib.Resetter); ok {
		return f.wrapped, used.Reset(&f.stored, nil)
	}
	f.wrapped, err = zlib.NewReader(&f.stored)
	return f.wrapped, err
}
