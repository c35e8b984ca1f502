package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Local is the [Store] of this machine's file system.
type Local struct{}

// Open opens a file.
func (Local) Open(_ context.Context, path string) (io.ReadSeekCloser, error) { return os.Open(path) }

// List follows links.
func (Local) List(_ context.Context, path string) (found []Object, err error) {
	info, err := os.Stat(path)
	switch {
	case err == nil && !info.IsDir(): // it may be a pipe
		return []Object{{Path: path, Size: info.Size(), Modified: info.ModTime()}}, nil
	case err == nil:
		return walk(nil, path, 0)
	case !errors.Is(err, fs.ErrNotExist):
		return nil, err
	}
	matches, _ := filepath.Glob(path) // a malformed pattern matches nothing
	for _, match := range matches {
		found, err = walk(found, match, 0)
		if err != nil {
			break
		}
	}
	return found, err
}

// Relist lists all again.
func (l Local) Relist(ctx context.Context, path, _ string) ([]Object, error) {
	return l.List(ctx, path)
}

// InOrder leaves reading ahead to the kernel.
func (l Local) InOrder() Sequence { return localSequence{l} }

type localSequence struct{ Opener }

func (localSequence) Expect([]string) {}
func (localSequence) Close()          {}

// maxDepth ends a loop of links.
const maxDepth = 16

func walk(found []Object, path string, depth int) ([]Object, error) {
	info, err := os.Stat(path)
	switch name := filepath.Base(path); {
	case errors.Is(err, fs.ErrNotExist):
		if _, noLink := os.Readlink(path); noLink != nil { // it has gone since it was listed, as a sync job's temporary files do
			return found, nil
		}
		return append(found, Object{Path: path, Err: err}), nil
	case err != nil:
		return nil, err
	case info.Mode().IsRegular():
		return append(found, Object{Path: path, Size: info.Size(), Modified: info.ModTime()}), nil
	// Hidden folders hold snapshots, a sync job's partial files, and a Kubernetes volume's own copy.
	case !info.IsDir(), depth > 0 && (strings.HasPrefix(name, ".") || name == "lost+found"), depth > maxDepth:
		return found, nil
	}
	entries, err := os.ReadDir(path)
	for i := 0; i < len(entries) && err == nil; i++ {
		found, err = walk(found, filepath.Join(path, entries[i].Name()), depth+1)
	}
	return found, err
}

// ChangedAt returns when a folder of this machine last gained or lost a file, or zero.
func ChangedAt(folder string) time.Time {
	info, err := os.Stat(folder)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
