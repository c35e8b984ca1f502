// Package storage lists and opens files, wherever they lie. It knows nothing of what is in them.
package storage

import (
	"context"
	"io"
	"time"
)

// A Store is a place that has files. Any goroutine may use it.
type Store interface {
	// List returns the file at a path; or else the files in a folder and in its folders, hidden ones aside;
	// or else those that a glob matches. If there is none of these, its error is [fs.ErrNotExist].
	List(ctx context.Context, path string) ([]Object, error)
	Open(ctx context.Context, path string) (io.ReadSeekCloser, error)
}

// An Object is one file of a store.
type Object struct {
	Path     string
	Size     int64
	Modified time.Time
	Err      error // why it can't be opened, as for a link to nothing
}

// IsFile reports whether a listing is of a path that names one file.
func IsFile(listed []Object, path string) bool { return len(listed) == 1 && listed[0].Path == path }

// ReadFile returns all of a small file.
func ReadFile(ctx context.Context, from Store, path string) ([]byte, error) {
	file, err := from.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}
