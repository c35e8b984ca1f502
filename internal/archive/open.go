package archive

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// maxEventSize is the most that a server writes in one event.
const maxEventSize = 1 << 30

// ErrCompression says that a .gz or .zst file is damaged.
var ErrCompression = &parser.Fault{Problem: "the compressed file is damaged or cut short", Remedy: "Copy it again from the backup"}

// An openFile is a file's events, whatever it is wrapped in.
type openFile struct {
	*parser.Reader
	disk       diskReader
	compressed bool
	closers    []func()
}

// A diskReader counts a file's bytes as they lie on disk, and ends with its context.
type diskReader struct {
	ctx    context.Context //nolint:containedctx // io.Reader has no other way to take one
	source io.Reader
	head   []byte // read to tell what the file is, and still to be handed out
	offset int64
	err    error
}

func (d *diskReader) Read(p []byte) (n int, err error) {
	switch {
	case d.ctx.Err() != nil:
		err = context.Cause(d.ctx)
	case len(d.head) > 0:
		n = copy(p, d.head)
		d.head = d.head[n:]
	default:
		n, err = d.source.Read(p)
	}
	if d.offset += int64(n); err != nil && !errors.Is(err, io.EOF) {
		d.err = err
	}
	return n, err
}

func (d *diskReader) Seek(offset int64, whence int) (int64, error) {
	if seeker, ok := d.source.(io.Seeker); ok && len(d.head) == 0 {
		return seeker.Seek(offset, whence)
	}
	return 0, errors.ErrUnsupported
}

const headSize = 512

func (d *diskReader) peek() ([]byte, error) {
	head := make([]byte, headSize)
	n, _ := io.ReadAtLeast(d, head, len(parser.Magic))
	d.head, d.offset = head[:n], 0
	return d.head, d.err
}

func open(ctx context.Context, file File, stdin io.Reader) (_ *openFile, err error) {
	f := &openFile{disk: diskReader{ctx: ctx}}
	defer func() {
		if err != nil {
			f.close()
			if _, located := errors.AsType[*parser.Error](err); !located {
				err = &parser.Error{Err: err}
			}
			err = parser.InFile(file.Name, err)
		}
	}()
	if file.Path == Stdin {
		f.disk.source = f.interruptible(ctx, stdin)
	} else {
		opened, err := os.Open(file.Path)
		if err != nil {
			return nil, err
		}
		f.disk.source, f.closers = opened, append(f.closers, func() { _ = opened.Close() })
	}
	content, err := f.unwrap()
	if err != nil {
		return nil, err
	}
	f.Reader, err = parser.NewReader(content, parser.Options{MaxEventSize: maxEventSize})
	return f, err
}

// interruptible lets a read of a silent pipe end with the context.
func (f *openFile) interruptible(ctx context.Context, source io.Reader) io.Reader {
	reader, writer := io.Pipe()
	go func() {
		_, err := io.Copy(writer, source)
		writer.CloseWithError(err)
	}()
	stop := context.AfterFunc(ctx, func() { writer.CloseWithError(context.Cause(ctx)) })
	f.closers = append(f.closers, func() { stop(); _ = reader.Close() })
	return reader
}

// unwrap knows compression by content, since names lie.
func (f *openFile) unwrap() (io.Reader, error) {
	head, err := f.disk.peek()
	var content io.Reader
	switch {
	case err != nil:
		return nil, err
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		content, err = gzip.NewReader(bufio.NewReaderSize(&f.disk, 64<<10))
	case isZstd(head):
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(bufio.NewReaderSize(&f.disk, 64<<10), zstd.WithDecoderConcurrency(1)); err == nil {
			content, f.closers = decoder, append(f.closers, decoder.Close)
		}
	default:
		return &f.disk, nil
	}
	f.compressed = true
	return decompressor{content, &f.disk}, f.disk.blame(err)
}

// isZstd also knows the skippable frame that parallel compressors start with.
func isZstd(head []byte) bool {
	return bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")) || len(head) >= 4 && head[0]&0xf0 == 0x50 && string(head[1:4]) == "\x2a\x4d\x18"
}

type decompressor struct {
	content io.Reader
	disk    *diskReader
}

func (d decompressor) Read(p []byte) (int, error) {
	n, err := d.content.Read(p)
	return n, d.disk.blame(err)
}

// blame tells a failed read, which another try may get past, from damage.
func (d *diskReader) blame(err error) error {
	switch {
	case err == nil || errors.Is(err, io.EOF):
		return err
	case d.err != nil:
		return d.err
	}
	return ErrCompression.With("%v", err)
}

// diskOffset returns about how much of the file on disk has been read.
func (f *openFile) diskOffset() int64 {
	if f.compressed {
		return f.disk.offset
	}
	return f.Position()
}

func (f *openFile) close() {
	for _, closer := range f.closers {
		closer()
	}
	f.closers = nil
}
