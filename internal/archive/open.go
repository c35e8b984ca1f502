package archive

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

const (
	// maxZstdWindow is what the zstd command reads with no special flag.
	maxZstdWindow = 128 << 20
	// headSize is enough to tell what a file is.
	headSize = 512
)

// errCompression says that a .gz or .zst file is damaged.
var errCompression = &parser.Fault{Problem: "the compressed file is damaged or cut short", Remedy: "Copy it again from the backup"}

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
	offset int64
	err    error
}

func (d *diskReader) Read(p []byte) (n int, err error) {
	if err = context.Cause(d.ctx); err == nil {
		n, err = d.source.Read(p)
	}
	if d.offset += int64(n); err != nil && !errors.Is(err, io.EOF) {
		d.err = err
	}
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
	if err == nil && !isBinlog(head) && !isGzip(head) && !isZstd(head) {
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

func (a *Archive) open(ctx context.Context, file File) (*openFile, error) {
	f := &openFile{disk: diskReader{ctx: ctx}}
	content, err := f.openContent(ctx, a.options.Store, file.Path, a.options.Stdin)
	if err == nil && bytes.HasPrefix(content.head, []byte(parser.EncryptedMagic)) {
		content, err = a.decrypted(content)
	}
	switch {
	case err != nil:
	case isBinlog(content.head):
		spill := &overflow{dir: a.options.SpillDir}
		f.closers = append(f.closers, spill.close)
		f.Reader, err = parser.NewReader(content, parser.Options{MaxEventSize: maxEventSize(), Overflow: spill,
			MaxOverflowSize: LargestEvent})
	case len(content.head) > 0 && bytes.HasPrefix([]byte(parser.Magic), content.head):
		err = parser.ErrCutHeader.With("it ends inside the magic")
	default:
		err = parser.ErrNotBinlog.With("it is %s", whatIs(content.head))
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

// openContent knows compression by content, since names lie.
func (f *openFile) openContent(ctx context.Context, from storage.Store, path string, stdin io.Reader) (*peeked, error) {
	if path == Stdin && stdin != nil {
		f.disk.source = f.interruptible(ctx, stdin)
	} else {
		opened, err := openOrCompressed(ctx, from, path)
		if err != nil {
			return nil, err
		}
		f.disk.source, f.closers = opened, append(f.closers, func() { _ = opened.Close() })
	}
	stored, err := peek(&f.disk)
	var content io.Reader
	switch {
	case err != nil:
		return nil, err
	case isGzip(stored.head):
		content, err = gzip.NewReader(bufio.NewReaderSize(stored, 64<<10))
	case isZstd(stored.head):
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(bufio.NewReaderSize(stored, 64<<10), zstd.WithDecoderConcurrency(1),
			zstd.WithDecoderMaxWindow(maxZstdWindow)); err == nil {
			content, f.closers = decoder, append(f.closers, decoder.Close)
		}
	default:
		return stored, nil
	}
	if f.compressed = true; err != nil {
		return nil, f.disk.blame(err)
	}
	return peek(decompressor{content, &f.disk})
}

// openOrCompressed finds a file that has been compressed since it was listed, as fetch and backup jobs do.
func openOrCompressed(ctx context.Context, from storage.Store, path string) (io.ReadSeekCloser, error) {
	opened, err := from.Open(ctx, path)
	for _, suffix := range compressionSuffixes {
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
		if compressed, missing := from.Open(ctx, path+suffix); missing == nil {
			return compressed, nil
		}
	}
	return opened, err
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

var isGzip = startsWith("\x1f\x8b")

// isZstd also knows the skippable frame that parallel compressors start with.
func isZstd(head []byte) bool {
	return bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")) || len(head) >= 4 && head[0]&0xf0 == 0x50 &&
		string(head[1:4]) == "\x2a\x4d\x18"
}

type decompressor struct {
	content io.Reader
	disk    *diskReader
}

func (d decompressor) Read(p []byte) (int, error) {
	n, err := d.content.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = d.disk.blame(err)
	}
	return n, err
}

// blame tells a failed read, which another try may get past, from damage.
func (d *diskReader) blame(err error) error {
	if d.err != nil {
		return d.err
	}
	return errCompression.With("%v", err)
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

type content struct {
	io.Reader
	file *openFile
}

func (c content) Close() error {
	c.file.close()
	return nil
}

// OpenContent opens any file, and undoes gzip or zstd.
func OpenContent(ctx context.Context, from storage.Store, path string) (io.ReadCloser, error) {
	f := &openFile{disk: diskReader{ctx: ctx}}
	unwrapped, err := f.openContent(ctx, from, path, nil)
	if err != nil {
		f.close()
		return nil, err
	}
	return content{unwrapped, f}, nil
}
