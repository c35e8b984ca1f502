package bundle

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/compression"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
)

// allowance is what any bundle may inflate to, however small it is.
const allowance = 64 << 20

// A cursor is an open bundle. As a reader, it gives a tar file's bytes once they are inflated, or a zip file's as they are.
type cursor struct {
	path         string
	file         io.ReadSeekCloser
	size, limit  int64
	source       compression.Watched
	isCompressed bool
	offset       int64
	zipped       *zip.Reader // nil for a tar file
}

func (s *Store) openCursor(ctx context.Context, from storage.Opener, path string) (*cursor, error) {
	file, err := from.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	c := &cursor{path: path, file: file}
	if err := c.begin(); err != nil {
		c.close()
		return nil, err
	}
	c.limit = max(allowance, c.size*int64(s.options.MaxInflation))
	return c, nil
}

func (c *cursor) begin() error {
	head, err := io.ReadAll(io.LimitReader(c.file, compression.MagicSize))
	if err == nil {
		c.size, err = c.file.Seek(0, io.SeekEnd)
	}
	if err == nil {
		_, err = c.file.Seek(0, io.SeekStart)
	}
	c.source.Reader, c.limit = c.file, allowance+c.size
	switch method := compression.Of(head, c.path); {
	case err != nil:
	case bytes.HasPrefix(head, []byte("PK\x03\x04")), bytes.HasPrefix(head, []byte("PK\x05\x06")):
		c.zipped, err = zip.NewReader(c, c.size)
		if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
			return c.blame(err)
		}
		return nil
	case method != nil:
		c.isCompressed = true
		c.source.Reader, err = method.NewReader(c.file)
	}
	return err
}

func (c *cursor) close() { _ = c.file.Close() } // it was only read

func (c *cursor) blame(err error) error {
	if limitErr := c.admit(c.offset); limitErr != nil {
		return limitErr
	}
	return c.source.Blame(ErrDamaged, err)
}

// admit takes how far the bundle inflates, as its headers say or as reading has shown.
func (c *cursor) admit(inflated int64) error {
	if inflated > c.limit || inflated < 0 {
		return ErrTooLarge.With("its %d bytes come to over %d", c.size, c.limit)
	}
	return nil
}

func (c *cursor) Read(p []byte) (int, error) {
	n, err := c.source.Read(p)
	c.offset += int64(n)
	return n, cmp.Or(c.admit(c.offset), err)
}

// Seek lets a reader of a plain tar file skip its members.
func (c *cursor) Seek(offset int64, whence int) (_ int64, err error) {
	if c.isCompressed {
		return -1, errors.ErrUnsupported
	}
	c.offset, err = c.file.Seek(offset, whence)
	return c.offset, err
}

// ReadAt is for one reader of a zip file at a time.
func (c *cursor) ReadAt(p []byte, offset int64) (int, error) {
	if _, err := c.Seek(offset, io.SeekStart); err != nil {
		return 0, err
	}
	n, err := io.ReadFull(c, p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}

func (c *cursor) reaches(m *member, from int64) bool {
	return c.path == m.bundle && (!c.isCompressed || c.offset <= m.offset+from)
}

// read returns a member's bytes from an offset on.
func (c *cursor) read(m *member, from int64) (content io.Reader, err error) {
	switch {
	case c.size != m.bundleSize:
		return nil, storage.ErrChanged
	case c.zipped != nil:
		content, err = c.readZipped(m.index)
		if err == nil {
			_, err = io.CopyN(io.Discard, content, from)
		}
		return content, err
	case c.isCompressed:
		_, err = io.CopyN(io.Discard, c, m.offset+from-c.offset)
	default:
		_, err = c.Seek(m.offset+from, io.SeekStart)
	}
	if err != nil {
		return nil, c.blame(err)
	}
	return io.LimitReader(c, m.Size-from), nil
}

func (c *cursor) readZipped(index int) (io.Reader, error) {
	if index >= len(c.zipped.File) {
		return nil, storage.ErrChanged
	}
	const encrypted = 1
	file := c.zipped.File[index]
	if file.Flags&encrypted != 0 {
		return nil, errUnsupported.With("it is encrypted, so it needs `unzip -P PASSWORD`")
	}
	content, err := file.Open()
	switch {
	case errors.Is(err, zip.ErrAlgorithm):
		return nil, errUnsupported.With("it is compressed with zip's method %d", file.Method)
	case err != nil:
		return nil, c.blame(err)
	}
	return c.source.Explain(ErrDamaged, content), nil
}

// cursors are those that nobody is reading.
type cursors struct {
	open  []*cursor
	most  int
	stash stash
}

// take returns the one that is nearest before a place, or nil.
func (all *cursors) take(m *member, from int64) (nearest *cursor) {
	for _, c := range all.open {
		if c.reaches(m, from) && (nearest == nil || c.offset > nearest.offset) {
			nearest = c
		}
	}
	all.open = slices.DeleteFunc(all.open, func(c *cursor) bool { return c == nearest })
	return nearest
}

func (all *cursors) put(c *cursor) {
	all.open = append(all.open, c)
	all.trim(all.most)
}

func (all *cursors) trim(most int) {
	for len(all.open) > most {
		all.open[0].close()
		all.open = all.open[1:]
	}
}
