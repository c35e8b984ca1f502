// Package compression undoes what files are compressed with.
package compression

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// ErrDamaged says that a file doesn't inflate.
var ErrDamaged = &parser.Fault{Problem: "the compressed file is damaged or cut short", Remedy: "Copy it again from the backup"}

const (
	// MagicSize is how many of a file's first bytes [Of] needs.
	MagicSize = 4
	// maxWindow is what the zstd command reads with no special flag, and twice what `xz -9` needs.
	maxWindow = 128 << 20
)

// A Method is one way to compress.
type Method struct {
	suffixes []string
	// begins is nil for a method with no magic, which only a name shows.
	begins func(head []byte) bool
	open   func(io.Reader) (io.Reader, error)
}

var methods = []Method{
	{[]string{".gz", ".gzip"}, magic("\x1f\x8b"), func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }},
	{[]string{".zst", ".zstd"}, isZstd, openZstd},
	{[]string{".lz4"}, magic("\x04\x22\x4d\x18"), func(r io.Reader) (io.Reader, error) { return lz4.NewReader(r), nil }},
	{[]string{".xz"}, magic("\xfd7zX"), func(r io.Reader) (io.Reader, error) { return xz.ReaderConfig{DictCap: maxWindow}.NewReader(r) }},
	{[]string{".lzma"}, magic("\x5d\x00\x00"), func(r io.Reader) (io.Reader, error) { return lzma.ReaderConfig{DictCap: maxWindow}.NewReader(r) }},
	{[]string{".bz2", ".bzip2"}, magic("BZh"), func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }},
	{[]string{".br"}, nil, func(r io.Reader) (io.Reader, error) { return brotli.NewReader(r), nil }},
}

func magic(first string) func([]byte) bool {
	return func(head []byte) bool { return bytes.HasPrefix(head, []byte(first)) }
}

// isZstd also knows the skippable frame that parallel compressors start with.
func isZstd(head []byte) bool {
	return magic("\x28\xb5\x2f\xfd")(head) || len(head) >= MagicSize && head[0]&0xf0 == 0x50 && string(head[1:4]) == "\x2a\x4d\x18"
}

// openZstd starts no goroutine, so its reader needs no closing.
func openZstd(r io.Reader) (io.Reader, error) {
	return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
}

// Suffixes returns those of all the methods.
func Suffixes() (all []string) {
	for _, m := range methods {
		all = append(all, m.suffixes...)
	}
	return all
}

// TrimSuffix returns a name less any .gz, .zst or the like.
func TrimSuffix(name string) string {
	suffix := path.Ext(name)
	if slices.ContainsFunc(methods, func(m Method) bool { return slices.Contains(m.suffixes, strings.ToLower(suffix)) }) {
		return strings.TrimSuffix(name, suffix)
	}
	return name
}

// Of returns a file's method, or nil. It goes by content where it can, since names lie.
func Of(head []byte, name string) *Method {
	for i, m := range methods {
		if m.begins != nil && m.begins(head) || m.begins == nil && slices.Contains(m.suffixes, strings.ToLower(path.Ext(name))) {
			return &methods[i]
		}
	}
	return nil
}

// NewReader returns a file's content. Its errors are the source's own, which another try may get past, or else [ErrDamaged].
func (m *Method) NewReader(source io.Reader) (io.Reader, error) {
	stored := &Watched{Reader: source}
	content, err := m.open(bufio.NewReaderSize(stored, 64<<10))
	if err != nil {
		return nil, stored.Blame(ErrDamaged, err)
	}
	return stored.Explain(ErrDamaged, content), nil
}

// A Watched reader remembers its failure, to tell that from damage in what it has read.
type Watched struct {
	io.Reader
	err error
}

func (w *Watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}

// Blame returns the reader's own failure, or else a decoder's error as a fault.
func (w *Watched) Blame(fault *parser.Fault, err error) error {
	if w.err != nil {
		return w.err
	}
	return fault.With("%v", err)
}

// Explain returns a decoder of this reader, with its errors passed through Blame.
func (w *Watched) Explain(fault *parser.Fault, decoder io.Reader) io.Reader {
	return &explained{decoder: decoder, source: w, fault: fault}
}

type explained struct {
	decoder io.Reader
	source  *Watched
	fault   *parser.Fault
	failure error // it may come with the last bytes, where io.ReadFull drops it
}

func (e *explained) Read(p []byte) (int, error) {
	if e.failure != nil {
		return 0, e.failure
	}
	n, err := e.decoder.Read(p)
	if err != nil && (err != io.EOF || e.source.err != nil) { // a decoder wraps the end that comes too soon
		e.failure = e.source.Blame(e.fault, err)
		return n, e.failure
	}
	return n, err
}
