package bundle

import (
	"context"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/storage"
)

// A memberReader opens its bundle only if it is read past the bytes that the listing has kept.
type memberReader struct {
	*member
	all        *contents
	idle       *cursors
	openCursor func() (*cursor, error)

	position int64
	cursor   *cursor
	content  io.Reader
	failure  error // it may come with the last bytes, where io.ReadFull drops it
}

func (r *memberReader) Read(p []byte) (n int, err error) {
	switch {
	case r.failure != nil:
		return 0, r.failure
	case r.content != nil:
	case r.position >= r.Size:
		return 0, io.EOF
	case r.position < int64(len(r.first)):
		n = copy(p, r.first[r.position:])
		r.position += int64(n)
		return n, nil
	default:
		err = r.begin()
	}
	if err == nil {
		n, err = r.content.Read(p)
	}
	r.position += int64(n)
	if errors.Is(err, io.EOF) && r.position < r.Size {
		err = ErrDamaged.With("it ends inside this file")
	}
	if err != nil && !errors.Is(err, io.EOF) && r.cursor != nil { // nobody else may go on with it
		r.cursor.close()
		r.cursor, r.content, r.failure = nil, nil, err
	}
	return n, err
}

func (r *memberReader) begin() (err error) {
	if r.content = r.idle.stash.read(r.member, r.position); r.content != nil {
		return nil
	}
	r.cursor = r.idle.take(r.member, r.position)
	if r.cursor == nil {
		r.cursor, err = r.openCursor()
	}
	if err == nil {
		err = r.idle.stash.fill(r.cursor, r.all, r.member)
	}
	if err == nil {
		r.content, err = r.cursor.read(r.member, r.position)
	}
	return err
}

func (r *memberReader) Seek(offset int64, whence int) (_ int64, err error) {
	before := r.position
	r.position, err = storage.Seek(r.position, r.Size, offset, whence)
	if r.position != before {
		err = r.Close()
	}
	return r.position, err
}

func (r *memberReader) Close() error {
	if r.cursor != nil {
		r.idle.put(r.cursor)
	}
	r.cursor, r.content = nil, nil
	return nil
}

// An onlyReader reads the one file of a bundle in one pass, and fails at its end if there is another.
type onlyReader struct {
	io.Closer
	name    string // of the bundle
	next    func() (entry, error)
	content io.Reader
	ending  error
}

func (s *Store) openOnly(ctx context.Context, from storage.Opener, bundle string) (io.ReadSeekCloser, error) {
	c, err := s.openCursor(ctx, from, bundle)
	if err != nil {
		return nil, err
	}
	r := &onlyReader{Closer: c.file, name: path.Base(bundle), next: c.entries()}
	e, err := r.nextFile()
	switch {
	case errors.Is(err, io.EOF):
		err = ErrDamaged.With("it has no file")
	case err == nil && e.problem != "":
		err = errUnsupported.With("it is %s", e.problem)
	case err == nil:
		r.content, err = e.open()
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return r, nil
}

// nextFile passes over folders, and the hidden files that macOS adds.
func (r *onlyReader) nextFile() (e entry, err error) {
	for e, err = r.next(); err == nil && (e.isFolder || strings.HasPrefix(path.Base(e.name), ".")); {
		e, err = r.next()
	}
	return e, err
}

func (r *onlyReader) Read(p []byte) (int, error) {
	if r.ending != nil {
		return 0, r.ending
	}
	n, err := r.content.Read(p)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	_, r.ending = r.nextFile()
	if r.ending == nil {
		r.ending = errUnsupported.With("%s is named as one file, and holds more", r.name)
	}
	return n, r.ending
}

func (*onlyReader) Seek(int64, int) (int64, error) { return 0, errors.ErrUnsupported }
