package replica

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/compression"
	"github.com/binlog2kafka/binlog2kafka/internal/memory"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A folder holds the copy, and is locked while it is open.
type folder struct {
	path   string
	handle *os.File

	// wake tells the compressor, if there is one, that a file has begun.
	wake       chan struct{}
	compressor errgroup.Group
}

func openFolder(path string) (*folder, error) {
	if err := os.MkdirAll(path, 0o750); errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.EROFS) {
		return nil, config.Errorf("fetch.dir: %w. Name a folder that can be written to", err)
	} else if err != nil {
		return nil, err
	}
	handle, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	// Some network volumes have no locks, which is no reason to refuse them.
	if err := syscall.Flock(int(handle.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, errors.Join(config.Errorf("another fetch is writing to %s. Stop it, or choose another --dir", path), handle.Close())
	}
	return &folder{path: path, handle: handle, wake: make(chan struct{}, 1)}, nil
}

func (f *folder) close() { _ = f.handle.Close() } // nothing was written through it

func (f *folder) list() ([]archive.File, error) {
	entries, err := os.ReadDir(f.path)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, entry := range entries {
		if !entry.IsDir() {
			paths = append(paths, filepath.Join(f.path, entry.Name()))
		}
	}
	return binlogsAmong(paths)
}

// binlogsAmong returns those of one folder in order, with a plain file after its compressed twin.
func binlogsAmong(paths []string) (files []archive.File, err error) {
	for _, path := range paths {
		if name := compression.TrimSuffix(filepath.Base(path)); archive.IsBinlogName(name) {
			files = append(files, archive.File{Path: path, Name: name})
			if archive.Series(name) != archive.Series(files[0].Name) {
				return nil, config.Errorf("%s holds both %s and %s. Give each server a folder of its own", storage.Dir(path), files[0].Name, name)
			}
		}
	}
	slices.SortFunc(files, func(a, b archive.File) int {
		return cmp.Or(cmp.Compare(archive.Number(a.Name), archive.Number(b.Name)), cmp.Compare(len(b.Path), len(a.Path)))
	})
	return files, nil
}

// copied is as much of a file as the copy has in whole events.
type copied struct {
	name       string
	size       int64
	compressed bool
	hasTail    bool   // that is no whole event
	next       string // if it is closed

	format *parser.Format
	first  []byte
	// The anchor is the last event that the protocol's 32 bits can ask for.
	anchor    int64
	anchorSum uint32
}

// sumOf leaves out the header's flags, which say whether the file is in use.
func sumOf(event []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(event[:parser.HeaderSize-2]), crc32.IEEETable, event[parser.HeaderSize:max(parser.HeaderSize, len(event)-checksumSize)])
}

// findEnd reads the last file up to its first fault. What follows that stays until the server sends something in its place.
func (f *folder) findEnd(ctx context.Context) (*copied, error) {
	files, err := f.list()
	if err != nil || len(files) == 0 {
		return new(copied), err
	}
	last := files[len(files)-1]
	end := &copied{name: last.Name, compressed: filepath.Base(last.Path) != last.Name}
	content, err := archive.OpenContent(ctx, storage.Local{}, last.Path)
	if err != nil {
		return nil, parser.InFile(last.Name, err)
	}
	defer content.Close()
	events, err := parser.NewReader(content, parser.Options{MaxEventSize: memory.LargestEvent})
	for err == nil {
		var event parser.Event
		if event, err = events.Next(); err == nil {
			end.add(&event)
		}
	}
	switch _, isFault := errors.AsType[*parser.Fault](err); {
	case errors.Is(err, io.EOF):
	case !isFault:
		return nil, err
	case end.size == 0 && !isStub(last.Path):
		return nil, &parser.Error{File: last.Name, Err: ErrOtherFile.With("the copy's is no binlog that fetch could have written")}
	default:
		end.hasTail = true
	}
	return end, nil
}

// isStub reports whether a file ends within its first event, or has only zeros from there on, as after a power cut.
func isStub(path string) bool {
	const longestFormat = 300
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, 2*longestFormat))
	return err == nil && len(bytes.TrimRight(head, "\x00")) < longestFormat
}

func (c *copied) add(event *parser.Event) {
	if c.format == nil {
		c.format, c.first = event.Format, slices.Clone(event.Raw)
	}
	if event.Offset <= math.MaxUint32 {
		c.anchor, c.anchorSum = event.Offset, sumOf(event.Raw)
	}
	c.size, c.next = event.End(), ""
	switch rotate, err := event.Rotate(); {
	case event.Type == parser.EventStop:
		c.next = archive.Successor(c.name)
	case err == nil && archive.IsBinlogName(rotate.File):
		c.next = rotate.File
	}
}

// append opens a file after its last whole event.
func (f *folder) append(to *copied) (*os.File, error) {
	if to.compressed {
		return nil, &parser.Error{File: to.name, Offset: to.size, Err: errCompressedTooSoon}
	}
	file, err := os.OpenFile(filepath.Join(f.path, to.name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o640)
	if err != nil {
		return nil, err
	}
	if err := file.Truncate(to.size); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if to.size == 0 {
		_ = f.handle.Sync() // not every volume can; the next run copies a file again that was lost
		f.notify()
	}
	return file, nil
}
