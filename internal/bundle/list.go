package bundle

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/storage"
)

const (
	maxMembers = 100_000
	// keptBytes of each of the first keptMembers files stay in memory, so that looking at their heads needs no second pass.
	keptBytes, keptMembers = 1 << 10, 16 << 10

	tarBlock = 512
)

// A member is a file in a bundle.
type member struct {
	storage.Object
	bundle, name string
	bundleSize   int64
	index        int   // in a zip file
	offset       int64 // in a tar file
	rank         int   // by name
	first        []byte
}

type contents struct {
	members []*member
	ranked  []*member
	byName  map[string]*member // the last of each name, as unpacking would leave it
}

// An entry is what a tar or zip file says of one of its own.
type entry struct {
	name     string
	size     int64
	isFolder bool
	problem  string // why it can't be read
	open     func() (io.Reader, error)
}

// entries returns a function that gives each in turn, and then [io.EOF].
func (c *cursor) entries() func() (entry, error) {
	next, index := c.zipEntries(), -1
	if c.zipped == nil {
		next = c.tarEntries()
	}
	return func() (entry, error) {
		index++
		if index > maxMembers {
			return entry{}, fmt.Errorf("%w. %s", errUnsupported.With("it has over %d files", maxMembers), errUnsupported.Remedy)
		}
		return next(index)
	}
}

func (c *cursor) zipEntries() func(index int) (entry, error) {
	var total int64
	return func(index int) (entry, error) {
		if index == len(c.zipped.File) {
			return entry{}, io.EOF
		}
		file := c.zipped.File[index]
		e := entry{name: file.Name, size: int64(file.UncompressedSize64), isFolder: file.Mode().IsDir()}
		e.open = func() (io.Reader, error) { return c.readZipped(index) }
		if !file.Mode().IsRegular() {
			e.problem = "a link"
		}
		total += e.size
		return e, errors.Join(c.admit(e.size), c.admit(total))
	}
}

func (c *cursor) tarEntries() func(index int) (entry, error) {
	tarred, end := tar.NewReader(c), int64(0)
	return func(int) (entry, error) {
		h, err := tarred.Next()
		switch {
		case errors.Is(err, io.EOF) && c.offset < end+tarBlock:
			return entry{}, c.blame(errors.New("it lacks its closing blocks"))
		case errors.Is(err, io.EOF) && c.isCompressed: // the checksum comes last
			if _, err := io.Copy(io.Discard, c); err != nil {
				return entry{}, c.blame(err)
			}
			return entry{}, io.EOF
		case errors.Is(err, io.EOF):
			return entry{}, io.EOF
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return entry{}, c.blame(err)
		}
		e := entry{name: h.Name, size: h.Size, isFolder: h.Typeflag == tar.TypeDir || h.Typeflag == tar.TypeXGlobalHeader}
		e.open = func() (io.Reader, error) { return c.source.Explain(ErrDamaged, tarred), nil }
		switch end = c.offset; {
		case h.Typeflag == tar.TypeGNUSparse || h.PAXRecords["GNU.sparse.major"]+h.PAXRecords["GNU.sparse.size"] != "":
			e.problem = "a sparse file"
		case h.Typeflag != tar.TypeReg:
			e.problem = "a link"
		default:
			end += (h.Size + tarBlock - 1) / tarBlock * tarBlock
		}
		return e, c.admit(c.offset + h.Size)
	}
}

func (c *cursor) list(modified time.Time) (*contents, error) {
	all, next := &contents{byName: map[string]*member{}}, c.entries()
	for index := 0; ; index++ {
		e, err := next()
		if errors.Is(err, io.EOF) {
			all.rank()
			return all, nil
		} else if err != nil {
			return nil, err
		}
		if e.isFolder {
			continue
		}
		m := &member{bundle: c.path, name: path.Clean("/" + strings.ReplaceAll(e.name, `\`, "/")), bundleSize: c.size, index: index, offset: c.offset}
		m.Object = storage.Object{Path: Inside(c.path) + m.name, Size: e.size, Modified: modified}
		if e.problem != "" {
			m.Err = fmt.Errorf("%q: %w. %s", m.Path, errUnsupported.With("it is %s", e.problem), errUnsupported.Remedy)
		} else if index < keptMembers {
			m.first = e.first()
		}
		all.members, all.byName[m.name] = append(all.members, m), m
	}
}

func (all *contents) rank() {
	all.ranked = slices.SortedStableFunc(slices.Values(all.members), func(a, b *member) int { return strings.Compare(a.name, b.name) })
	for i, m := range all.ranked {
		m.rank = i
	}
}

// first returns nil if they can't be read. Reading the file then says why.
func (e *entry) first() []byte {
	content, err := e.open()
	if err != nil {
		return nil
	}
	first := make([]byte, min(e.size, keptBytes))
	if n, err := io.ReadFull(content, first); err != nil || n == 0 {
		return nil
	}
	// A zip file's checksum is checked at a member's end.
	if e.size <= keptBytes {
		if _, err := io.Copy(io.Discard, content); err != nil {
			return nil
		}
	}
	return first
}
