package archive

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"
	"sync/atomic"

	"github.com/binlog2kafka/binlog2kafka/internal/bundle"
	"github.com/binlog2kafka/binlog2kafka/internal/compression"
	"github.com/binlog2kafka/binlog2kafka/internal/memory"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// headSize is enough to tell what a file is.
const headSize = 512

// An openFile is a file's events, whatever it is wrapped in.
type openFile struct {
	*parser.Reader
	disk       diskReader
	compressed bool
	isWrapped  bool
	spill      overflow
}

// A diskReader counts a file's bytes as they lie on disk, and ends with its context.
type diskReader struct {
	ctx    context.Context //nolint:containedctx // io.Reader has no other way to take one
	source io.ReadCloser
	offset atomic.Int64
}

func (d *diskReader) Read(p []byte) (n int, err error) {
	if err = context.Cause(d.ctx); err == nil {
		n, err = d.source.Read(p)
	}
	d.offset.Add(int64(n))
	return n, err
}

func (d *diskReader) Seek(offset int64, whence int) (int64, error) {
	return seek(d.source, offset, whence)
}

func seek(source io.Reader, offset int64, whence int) (int64, error) {
	if seeker, ok := source.(io.Seeker); ok {
		return seeker.Seek(offset, whence)
	}
	return 0, errors.ErrUnsupported
}

// A peeked reader hands out again what was read to tell what it is.
type peeked struct {
	head   []byte
	source io.Reader
}

// peek reads past the magic only for what isn't a binlog, so that a slow pipe isn't waited for.
func peek(source io.Reader) (*peeked, error) {
	head, err := io.ReadAll(io.LimitReader(source, int64(len(parser.Magic))))
	if err == nil && !isBinlog(head) && compression.Of(head, "") == nil {
		var more []byte
		more, err = io.ReadAll(io.LimitReader(source, headSize))
		head = append(head, more...)
	}
	return &peeked{head, source}, err
}

func (p *peeked) Read(buffer []byte) (int, error) {
	if len(p.head) == 0 {
		return p.source.Read(buffer)
	}
	n := copy(buffer, p.head)
	p.head = p.head[n:]
	return n, nil
}

// Seek comes only after the head has been read.
func (p *peeked) Seek(offset int64, whence int) (int64, error) { return seek(p.source, offset, whence) }

func (a *Archive) open(ctx context.Context, from storage.Opener, file File) (*openFile, error) {
	f := &openFile{spill: overflow{dir: a.options.SpillDir}, isWrapped: strings.HasSuffix(file.Path, bundle.Inside(""))}
	content, err := f.openContent(ctx, from, file.Path, a.options.Stdin)
	if err == nil && bytes.HasPrefix(content.head, []byte(parser.EncryptedMagic)) {
		content, err = a.decrypted(content)
	}
	switch {
	case err != nil:
	case isBinlog(content.head):
		f.Reader, err = parser.NewReader(content, parser.Options{MaxEventSize: memory.OfProcess().Event(), Overflow: &f.spill,
			MaxOverflowSize: memory.LargestEvent})
	case len(content.head) > 0 && bytes.HasPrefix([]byte(parser.Magic), content.head):
		err = parser.ErrCutHeader.With("it ends inside the magic")
	default:
		err = parser.ErrNotBinlog.With("it is %s", whatIs(content.head))
	}
	if mayBeEncryptedByWALG(file, content, err) {
		err = errWALG
	}
	if err != nil {
		f.close()
		return nil, &parser.Error{File: file.Name, Err: err}
	}
	return f, nil
}

func (a *Archive) decrypted(content io.Reader) (*peeked, error) {
	plain, err := decrypt(content, a.options.Keyring)
	if err != nil {
		return nil, err
	}
	head, err := peek(plain)
	if err == nil && len(head.head) >= len(parser.Magic) && !bytes.HasPrefix(head.head, []byte(parser.Magic)) {
		err = errKey.With("the keyring's key of that name does not open it")
	}
	return head, err
}

func (f *openFile) openContent(ctx context.Context, from storage.Opener, path string, stdin io.Reader) (_ *peeked, err error) {
	f.disk.ctx = ctx
	if path == Stdin && stdin != nil {
		f.disk.source = interruptible(ctx, stdin)
	} else if f.disk.source, err = openOrCompressed(ctx, from, path); err != nil {
		return nil, err
	}
	stored, err := peek(&f.disk)
	method := compression.Of(stored.head, path)
	if err != nil || method == nil || isBinlog(stored.head) {
		return stored, err
	}
	f.compressed = true
	content, err := method.NewReader(stored)
	if err != nil {
		return nil, err
	}
	return peek(content)
}

// openOrCompressed finds a file that has been compressed since it was listed, as fetch and backup jobs do.
func openOrCompressed(ctx context.Context, from storage.Opener, path string) (io.ReadSeekCloser, error) {
	opened, err := from.Open(ctx, path)
	if !errors.Is(err, fs.ErrNotExist) {
		return opened, err
	}
	for _, suffix := range compression.Suffixes() {
		if compressed, missing := from.Open(ctx, path+suffix); missing == nil {
			return compressed, nil
		}
	}
	return nil, err
}

// interruptible lets a read of a silent pipe end with the context.
func interruptible(ctx context.Context, source io.Reader) io.ReadCloser {
	reader, writer := io.Pipe()
	stop := context.AfterFunc(ctx, func() { writer.CloseWithError(context.Cause(ctx)) })
	go func() {
		defer stop()
		_, err := io.Copy(writer, source)
		writer.CloseWithError(err)
	}()
	return reader
}

// diskOffset returns about how much of the file on disk has been read.
func (f *openFile) diskOffset(size int64) int64 {
	offset := f.Position()
	if f.compressed {
		offset = f.disk.offset.Load()
	}
	if f.isWrapped { // its bytes are counted once they are out of the bundle
		return min(offset, size)
	}
	return offset
}

func (f *openFile) close() {
	if f.Reader != nil {
		f.Close()
	}
	f.spill.close()
	if f.disk.source != nil {
		_ = f.disk.source.Close() // it was only read
	}
}

// OpenContent opens any file, and undoes its compression.
func OpenContent(ctx context.Context, from storage.Opener, path string) (io.ReadCloser, error) {
	f := new(openFile)
	unwrapped, err := f.openContent(ctx, from, path, nil)
	if err != nil {
		f.close()
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{unwrapped, f.disk.source}, nil
}
