package storage

import (
	"bytes"
	"context"
	"io"
)

// WithFiles is a store that has some more files, in memory. They are for List and Open alone.
type WithFiles struct {
	Store
	Files map[string][]byte // by path
}

// List finds one of those only by its whole path.
func (s WithFiles) List(ctx context.Context, path string) ([]Object, error) {
	if content, has := s.Files[path]; has {
		return []Object{{Path: path, Size: int64(len(content))}}, nil
	}
	return s.Store.List(ctx, path)
}

// Open opens a file.
func (s WithFiles) Open(ctx context.Context, path string) (io.ReadSeekCloser, error) {
	if content, has := s.Files[path]; has {
		return memoryFile{bytes.NewReader(content)}, nil
	}
	return s.Store.Open(ctx, path)
}

type memoryFile struct{ *bytes.Reader }

func (memoryFile) Close() error { return nil }
