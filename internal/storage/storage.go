// Package storage lists and opens files, wherever they lie. It knows nothing of what is in them.
package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// An Opener opens files by their paths.
type Opener interface {
	Open(ctx context.Context, path string) (io.ReadSeekCloser, error)
}

// A Store is a place that has files. Any goroutine may use it.
type Store interface {
	Opener
	// List returns the file at a path; or else the files in a folder and in its folders, hidden ones aside;
	// or else those that a glob matches. If there is none of these, its error is [fs.ErrNotExist].
	List(ctx context.Context, path string) ([]Object, error)
	// Relist is List for a path that is watched. Its answer may be a little old, and older still for paths that sort before from.
	Relist(ctx context.Context, path, from string) ([]Object, error)
	// InOrder returns an opener for files that are read one after another.
	InOrder() Sequence
}

// A Sequence may read ahead. It belongs to one goroutine, which reads one of its files at a time.
type Sequence interface {
	Opener
	// Expect says which files come next.
	Expect(paths []string)
	Close()
}

// An Object is one file of a store.
type Object struct {
	Path     string
	Size     int64
	Modified time.Time
	Err      error // why it can't be opened, as for a link to nothing
}

// ErrChanged says that the rest of a file can't be read, since another has taken its place.
var ErrChanged = errors.New("it was replaced while it was being read. Run again, which goes on from the checkpoint")

// A SetupError says that no other try will get further: a path, an address, a credential or a permission is wrong.
type SetupError struct{ text string }

func (e *SetupError) Error() string { return e.text }

// SetupErrorf returns a [SetupError].
func SetupErrorf(format string, args ...any) error { return &SetupError{fmt.Sprintf(format, args...)} }

// IsFile reports whether a listing is of a path that names one file.
func IsFile(listed []Object, path string) bool {
	name, _ := CutOptions(path)
	return len(listed) == 1 && listed[0].Path == name
}

// ReadFile returns all of a small file.
func ReadFile(ctx context.Context, from Opener, path string) ([]byte, error) {
	file, err := from.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// AsText follows a byte order mark, if there is one. PowerShell's > writes UTF-16.
func AsText(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

// ReadText returns all of a small file that people may have saved.
func ReadText(ctx context.Context, from Opener, path string) ([]byte, error) {
	data, err := ReadFile(ctx, from, path)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(AsText(bytes.NewReader(data)))
}

// Seek returns the offset that the arguments of [io.Seeker] stand for.
func Seek(current, size, offset int64, whence int) (int64, error) {
	offset += [...]int64{io.SeekStart: 0, io.SeekCurrent: current, io.SeekEnd: size}[whence]
	if offset < 0 {
		return current, errors.New("a seek goes before the start of its file")
	}
	return offset, nil
}
