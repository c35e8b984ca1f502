package archive

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"io"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A tail is a file's last bytes. It is empty if they can't be read.
type tail struct {
	last []byte
	size int64 // of all that can be read
}

const tailSize = 512

func (t *tail) Write(p []byte) (int, error) {
	t.size += int64(len(p))
	t.last = append(t.last, p[max(0, len(p)-tailSize):]...)
	t.last = t.last[max(0, len(t.last)-tailSize):]
	return len(p), nil
}

// storedTail reads the end of a file as it is stored. It fails only if the store does.
func (a *Archive) storedTail(ctx context.Context, file File) (t tail, err error) {
	opened, err := a.options.Store.Open(ctx, file.Path)
	if err == nil {
		defer opened.Close()
		t.size, err = opened.Seek(max(0, file.Size-tailSize), io.SeekStart)
		if err != nil { // it can be read only from its start
			return tail{}, nil
		}
		_, err = io.Copy(&t, opened)
	}
	return t, storeError(file, err)
}

// contentTail inflates all of a file. It fails only if the store does.
func (a *Archive) contentTail(ctx context.Context, file File) (t tail, err error) {
	content, err := OpenContent(ctx, a.options.Store, file.Path)
	if err == nil {
		defer content.Close()
		_, err = io.Copy(&t, content)
	}
	return t, storeError(file, err)
}

// closing returns the Rotate or Stop event that the file ends in, or nil.
func (t *tail) closing() []byte {
	for event := t.last; len(event) >= parser.HeaderSize; event = event[1:] {
		kind, size := parser.EventType(event[4]), binary.LittleEndian.Uint32(event[9:])
		if (kind == parser.EventRotate || kind == parser.EventStop) && int(size) == len(event) {
			return event
		}
	}
	return nil
}

func (t *tail) isClosed() bool {
	event := t.closing()
	return event != nil && binary.LittleEndian.Uint32(event[13:]) == uint32(t.size)
}

// nextName returns the name that the file's Rotate event gives, or "".
//
//	| header | position 8 | name | checksum 4, or none |
func (t *tail) nextName() string {
	const nameAt = parser.HeaderSize + 8
	event := t.closing()
	if len(event) <= nameAt+crc32.Size || parser.EventType(event[4]) != parser.EventRotate {
		return ""
	}
	if end := len(event) - crc32.Size; crc32.ChecksumIEEE(event[:end]) == binary.LittleEndian.Uint32(event[end:]) {
		event = event[:end]
	}
	if name := string(event[nameAt:]); IsBinlogName(name) {
		return name
	}
	return ""
}
