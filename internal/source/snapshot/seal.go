package snapshot

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// sealSize is how many stored bytes share a sum.
const sealSize = 256 << 10

var errChanged = &parser.Fault{
	Problem: "the dump has changed since it was first read",
	Remedy:  "Put the original back, and run again. To start over with this one, delete the topics and run `binlog2kafka reset`",
}

// A sealedFile gives out no byte before it has held its block against the seal.
type sealedFile struct {
	stored io.ReadSeekCloser
	file   *file

	block, unread []byte
	next          int // the number of the block that is read next
	isAtEnd       bool
	count         int64 // the offset of unread
}

func (f *sealedFile) Read(p []byte) (int, error) {
	if len(f.unread) == 0 {
		if err := f.fill(); err != nil {
			return 0, err
		}
	}
	n := copy(p, f.unread)
	f.unread, f.count = f.unread[n:], f.count+int64(n)
	return n, nil
}

func (f *sealedFile) fill() error {
	if f.isAtEnd {
		return io.EOF
	}
	n, err := io.ReadFull(f.stored, f.block)
	if f.isAtEnd = errors.Is(err, io.EOF) || err == io.ErrUnexpectedEOF; err != nil && !f.isAtEnd { // only ReadFull's own
		return err
	}
	sum := crc32.ChecksumIEEE(f.block[:n]) + uint32(n)
	if f.next == len(f.file.seal) {
		f.file.seal = append(f.file.seal, sum)
	} else if f.next > len(f.file.seal) || f.file.seal[f.next] != sum {
		return errChanged
	}
	if f.unread, f.next = f.block[:n], f.next+1; n == 0 {
		return io.EOF
	}
	return nil
}

// skipTo takes an offset in a file that is sealed that far.
func (f *sealedFile) skipTo(offset int64) error {
	f.next, f.count, f.unread, f.isAtEnd = int(offset/sealSize), offset-offset%sealSize, nil, false
	_, err := f.stored.Seek(f.count, io.SeekStart)
	if err == nil {
		_, err = io.CopyN(io.Discard, f, offset%sealSize)
	}
	return err
}

// content sums up the seals.
func (d *Dump) content() uint32 {
	sum := crc32.NewIEEE()
	for _, f := range d.files {
		for _, block := range f.seal {
			sum.Write(binary.LittleEndian.AppendUint32(nil, block))
		}
	}
	return max(sum.Sum32(), 1)
}

// sealAll reads the files as they are stored, for a run that resumes and so makes no survey.
func (d *Dump) sealAll(ctx context.Context) error {
	d.Logger.Info("reading the dump through, to see that it is unchanged", "files", len(d.files), "bytes", d.size)
	w := d.walk()
	defer w.close()
	for w.index = range d.files {
		f, err := w.openSealed(ctx)
		if err != nil {
			return err
		}
		for err == nil {
			err = cmp.Or(context.Cause(ctx), f.fill())
		}
		if _ = f.stored.Close(); !errors.Is(err, io.EOF) { // it was only read
			return &parser.Error{File: d.files[w.index].name, Err: err}
		}
	}
	d.isSealed = true
	return nil
}

func (w *walker) openSealed(ctx context.Context) (*sealedFile, error) {
	const filesAhead = 128 // that a bucket may read meanwhile
	var paths []string
	for _, f := range w.dump.files[w.index:min(w.index+filesAhead, len(w.dump.files))] {
		paths = append(paths, f.Path)
	}
	w.store.Expect(paths)
	stored, err := w.store.Open(ctx, paths[0])
	return &sealedFile{stored: stored, file: &w.dump.files[w.index], block: w.block}, err
}
