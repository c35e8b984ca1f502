package parser

import (
	"hash/crc32"
	"io"
	"slices"
)

// An Overflow is room outside memory, such as a temporary file. A reader uses it from offset zero for each event anew.
type Overflow interface {
	io.WriterAt
	io.ReaderAt
}

const (
	// overflowAbove is the size from which a payload goes to the overflow.
	overflowAbove = 16 << 20
	// overflowHead is how much of it stays in memory: its own header, and enough to tell it from another.
	overflowHead = 4 << 10
)

func (r *Reader) overflows(h *Header) bool {
	return h.Type == EventTransactionPayload && h.Size > overflowAbove && r.overflow != nil && r.source != nil
}

// readOverflowing takes a payload off the stream a window at a time, and checks it as it goes.
func (r *Reader) readOverflowing(e *Event) error {
	length := int64(e.Size)
	if r.format.Checksums {
		length -= checksumSize
	}
	var sum uint32
	var tail []byte
	for done := int64(0); done < int64(e.Size); {
		want := int(min(int64(e.Size)-done, windowSize))
		if err := r.fill(want); err != nil {
			return err
		}
		if len(r.unread) < want {
			return ErrCutBody.With("%d of its %d bytes are there", done+int64(len(r.unread)), e.Size)
		}
		piece := r.unread[:want]
		if _, err := r.overflow.WriteAt(piece, done); err != nil {
			return err
		}
		if done == 0 {
			e.Raw = slices.Clone(piece[:overflowHead])
		}
		summed := int(min(max(length-done, 0), int64(want)))
		sum, tail = crc32.Update(sum, crc32.IEEETable, piece[:summed]), append(tail, piece[summed:]...)
		r.unread, done = r.unread[want:], done+int64(want)
	}
	header := int64(r.format.HeaderLength)
	e.Body, e.Format, e.overflow = e.Raw[header:], r.format, io.NewSectionReader(r.overflow, header, length-header)
	if e.Raw = append(e.Raw, tail...); r.format.Checksums {
		return compareChecksums(storedChecksum(tail), sum)
	}
	return nil
}

// WriteTo writes all of the event as it is stored, even if Raw is cut short.
func (e *Event) WriteTo(w io.Writer) (int64, error) {
	if e.overflow == nil {
		n, err := w.Write(e.Raw)
		return int64(n), err
	}
	whole, _, _ := e.overflow.Outer()
	return io.Copy(w, io.NewSectionReader(whole, 0, int64(e.Size)))
}
