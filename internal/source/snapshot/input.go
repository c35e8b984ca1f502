package snapshot

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/compression"
	"github.com/binlog2kafka/binlog2kafka/internal/memory"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

const bufferSize = 256 << 10

// An input shows the next bytes of a file, inflated. Its buffer grows to hold a whole row.
type input struct {
	name    string
	stored  *sealedFile
	content io.Reader
	// section is what the last row is of. It is another pointer once that changes.
	section *checkpoint.Section

	buffer, unread []byte
	offset         int64 // of unread, in the content
	isAtEnd        bool
}

func (w *walker) newInput(ctx context.Context, offset int64, s *checkpoint.Section) (*input, error) {
	opened, err := w.openSealed(ctx)
	if err != nil {
		return nil, err
	}
	in := &input{name: opened.file.name, section: s, stored: opened, offset: offset}
	head, err := io.ReadAll(io.LimitReader(opened, compression.MagicSize))
	in.content = io.MultiReader(bytes.NewReader(head), opened)
	switch method := compression.Of(head, opened.file.Path); {
	case err != nil:
	case method != nil:
		in.content, err = method.NewReader(in.content)
		if err == nil {
			_, err = io.CopyN(io.Discard, in.content, offset)
		}
	case offset > 0:
		in.content = opened
		err = opened.skipTo(offset)
	}
	if errors.Is(err, io.EOF) {
		err = errOtherDump.With("it is shorter")
	}
	if err != nil {
		in.close()
		return nil, in.fault(err)
	}
	return in, nil
}

func (in *input) close() { _ = in.stored.stored.Close() } // it was only read

func (in *input) fault(err error) error {
	return &parser.Error{File: in.name, Offset: in.offset, Err: err}
}

var errLongRow = &parser.Fault{
	Problem: "a row or a line of the dump is too long for the memory that this process may have",
	Remedy:  "Allow it ten times the row's size, and 100 MiB more. No row can be longer than 1 GiB",
}

// more adds to the unread bytes, and reports false at the end of the file.
func (in *input) more() (bool, error) {
	switch have, longest := len(in.unread), memory.OfProcess().DumpRow(); {
	case in.isAtEnd:
		return false, nil
	case have > longest:
		return false, in.fault(errLongRow.With("the limit is %d bytes", longest))
	case have >= len(in.buffer)/2 && len(in.buffer) < longest+bufferSize:
		in.buffer = make([]byte, max(bufferSize, min(2*len(in.buffer), longest+bufferSize)))
	case have < bufferSize/2 && len(in.buffer) > bufferSize:
		in.buffer = make([]byte, bufferSize)
	}
	have := copy(in.buffer, in.unread)
	n, err := io.ReadFull(in.content, in.buffer[have:])
	in.unread, in.isAtEnd = in.buffer[:have+n], err == io.EOF || err == io.ErrUnexpectedEOF
	if err != nil && !in.isAtEnd {
		return false, in.fault(err)
	}
	return n > 0, nil
}

func (in *input) take(n int) []byte {
	taken := in.unread[:n]
	in.unread, in.offset = in.unread[n:], in.offset+int64(n)
	return taken
}

// until returns how many bytes a function finds to be a whole, once enough are there. It returns -1 if the file ends first.
func (in *input) until(end func([]byte) int) (int, error) {
	for {
		if n := end(in.unread); n >= 0 {
			return n, nil
		}
		if hasMore, err := in.more(); !hasMore {
			return -1, err
		}
	}
}

// skipSpace returns the next other byte, and leaves it unread. It returns zero at the end of the file.
func (in *input) skipSpace() (byte, error) {
	for {
		for i, b := range in.unread {
			if b > ' ' || b == 0 {
				in.take(i)
				return max(b, 1), nil
			}
		}
		in.take(len(in.unread))
		if hasMore, err := in.more(); !hasMore {
			return 0, err
		}
	}
}
