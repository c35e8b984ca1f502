package parser

import (
	"errors"
	"io"
)

// windowSize makes reads few, and keeps what they bring in the processor's cache.
const windowSize = 256 << 10

// largeWindow is the size past which a buffer is given up once its event is done with.
const largeWindow = 16 * windowSize

// firstWindow is for the many files that are small, or are opened only for their heads.
const firstWindow = 8 << 10

// A window shows the next bytes of a slice or of a stream.
type window struct {
	unread []byte
	source io.Reader // nil over a slice
	buffer []byte
	err    error // what ended the source
}

// fill tries to make n bytes unread. Fewer with no error means the input's end.
func (w *window) fill(n int) error {
	if w.source == nil {
		return nil
	}
	for len(w.unread) < n && w.err == nil {
		w.makeRoom(n)
		have := len(w.unread)
		var got int
		got, w.err = io.ReadAtLeast(w.source, w.unread[have:cap(w.unread)], 1)
		w.unread = w.unread[:have+got]
	}
	if len(w.unread) >= n || errors.Is(w.err, io.EOF) {
		return nil
	}
	return w.err
}

// makeRoom leaves space after the unread bytes. Past its usual size the buffer grows at most eightfold, and
// only when full, so a false length costs no more than a few times the bytes that arrive.
func (w *window) makeRoom(n int) {
	if cap(w.unread) > len(w.unread) {
		return
	}
	switch have := len(w.unread); {
	case len(w.buffer) < windowSize:
		w.buffer = make([]byte, min(max(firstWindow, 8*len(w.buffer)), windowSize))
	case have == len(w.buffer):
		size := n
		for size > 8*have { // so that the last step leaves little behind
			size = (size + 7) / 8
		}
		w.buffer = make([]byte, size)
	case len(w.buffer) > largeWindow && n <= windowSize:
		w.buffer = make([]byte, windowSize)
	}
	w.unread = w.buffer[:copy(w.buffer, w.unread)]
}

// discard drops n bytes, by seeking where the source can, and reports whether
// there were that many.
func (w *window) discard(n int64) (bool, error) {
	if seeker, ok := w.source.(io.Seeker); ok && w.err == nil && n > int64(len(w.unread)) {
		// Reading the last byte finds the end of a file, which seeking doesn't. A pipe refuses to seek.
		if _, err := seeker.Seek(n-int64(len(w.unread))-1, io.SeekCurrent); err == nil {
			n, w.unread = 1, w.buffer[:0]
		}
	}
	for n > int64(len(w.unread)) {
		n -= int64(len(w.unread))
		w.unread = w.buffer[:0]
		if err := w.fill(1); err != nil || len(w.unread) == 0 {
			return false, err
		}
	}
	w.unread = w.unread[n:]
	return true, nil
}
