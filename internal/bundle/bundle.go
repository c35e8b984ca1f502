// Package bundle shows tar and zip files as folders. The path of a file in one is BUNDLE!/NAME, and BUNDLE! is the folder.
// No name in a bundle is ever a path on disk.
package bundle

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"strings"
	"sync"

	"github.com/binlog2kafka/binlog2kafka/internal/compression"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// Faults of a bundle.
var (
	ErrDamaged  = &parser.Fault{Problem: "the tar or zip file is damaged or cut short", Remedy: "Copy it again from the backup"}
	ErrTooLarge = &parser.Fault{
		Problem: "the tar or zip file inflates past the limit", Remedy: "If you trust it, raise storage.max_inflation, or unpack it",
	}
	errUnsupported = &parser.Fault{Problem: "a file in a tar or zip file can't be read", Remedy: "Unpack it, and give the folder"}
)

const mark = "!"

var (
	suffix = regexp.MustCompile(`(?i)\.(tar|zip|tgz|tbz2?|txz|tzst)$`)
	inside = regexp.MustCompile(`(?is)^(.*\.(?:tar|zip|tgz|tbz2?|txz|tzst|tar\.\w+))!(/.*)?$`)
)

// TrimSuffix returns a name less any .tar, .zip, .tar.gz or the like.
func TrimSuffix(name string) string {
	if stem := compression.TrimSuffix(name); suffix.MatchString(stem) {
		return suffix.ReplaceAllString(stem, "")
	}
	return name
}

// IsName reports whether a name is a bundle's.
func IsName(name string) bool { return TrimSuffix(name) != name }

// Inside returns the path that lists a bundle's files. Opening it gives the only one, with no listing.
func Inside(bundle string) string { return bundle + mark }

// Split returns the bundle that a path is in, or "".
func Split(path string) (bundle, name string) {
	if !strings.Contains(path, mark) {
		return "", ""
	}
	if parts := inside.FindStringSubmatch(path); parts != nil {
		return parts[1], parts[2]
	}
	return "", ""
}

// A Store adds the files in bundles to another store.
type Store struct {
	storage.Store
	options Options

	lock     sync.Mutex
	contents map[string]*contents // by the bundle's path
	seen     map[string]storage.Object
}

// Options are a store's limits.
type Options struct {
	// MaxInflation is how many times its own size a bundle may inflate to.
	MaxInflation int
	// SpillSize is how much of a compressed tar file each sequence may keep in SpillDir, to read its files in another order.
	SpillSize int64
	SpillDir  string
}

// New returns a store that has read no bundle yet.
func New(outer storage.Store, o Options) *Store {
	return &Store{Store: outer, options: o, contents: map[string]*contents{}, seen: map[string]storage.Object{}}
}

// List reads a bundle through once, and again only if a listing has shown it changed.
func (s *Store) List(ctx context.Context, path string) (found []storage.Object, err error) {
	bundle, name := Split(path)
	if bundle == "" {
		return s.note(s.Store.List(ctx, path))
	}
	all, err := s.contentsOf(ctx, bundle)
	if err != nil {
		return nil, err
	}
	if m := all.byName[name]; m != nil {
		return []storage.Object{m.Object}, nil
	}
	for _, m := range all.members {
		if all.byName[m.name] == m && strings.HasPrefix(m.name, strings.TrimSuffix(name, "/")+"/") {
			found = append(found, m.Object)
		}
	}
	if found == nil && name != "" {
		return nil, &fs.PathError{Op: "list", Path: path, Err: fs.ErrNotExist}
	}
	return found, nil
}

// Relist notes the bundles that have changed.
func (s *Store) Relist(ctx context.Context, path, from string) ([]storage.Object, error) {
	if bundle, _ := Split(path); bundle != "" {
		return s.List(ctx, path)
	}
	return s.note(s.Store.Relist(ctx, path, from))
}

func (s *Store) note(listed []storage.Object, err error) ([]storage.Object, error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	for _, object := range listed {
		if known, isKnown := s.seen[object.Path]; isKnown && known != object {
			delete(s.contents, object.Path)
		}
		if IsName(object.Path) {
			s.seen[object.Path] = object
		}
	}
	return listed, err
}

func (s *Store) contentsOf(ctx context.Context, bundle string) (*contents, error) {
	s.lock.Lock()
	all, modified := s.contents[bundle], s.seen[bundle].Modified
	s.lock.Unlock()
	if all != nil {
		return all, nil
	}
	c, err := s.openCursor(ctx, s, bundle)
	if err == nil {
		defer c.close()
		all, err = c.list(modified)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", bundle, err)
	}
	s.lock.Lock()
	defer s.lock.Unlock()
	s.contents[bundle] = all
	return all, nil
}

// Open opens a file, in a bundle or not.
func (s *Store) Open(ctx context.Context, path string) (io.ReadSeekCloser, error) {
	return s.open(ctx, path, s.Store, new(cursors))
}

func (s *Store) open(ctx context.Context, path string, outer storage.Opener, idle *cursors) (io.ReadSeekCloser, error) {
	bundle, name := Split(path)
	switch around, _ := Split(bundle); {
	case bundle == "":
		return outer.Open(ctx, path)
	case name == "" && around == "":
		return s.openOnly(ctx, outer, bundle)
	case name == "":
		return s.openOnly(ctx, s, bundle)
	}
	all, err := s.contentsOf(ctx, bundle)
	if err != nil {
		return nil, err
	}
	m := all.byName[name]
	if m == nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	}
	return &memberReader{member: m, all: all, idle: idle, openCursor: func() (*cursor, error) { return s.openCursor(ctx, s, bundle) }}, m.Err
}

// InOrder keeps its place in a compressed tar file, which can only be read from its start.
func (s *Store) InOrder() storage.Sequence {
	// One cursor is for looking at the next file, and one for reading it.
	return &sequence{store: s, outer: s.Store.InOrder(), idle: cursors{most: 2, stash: stash{dir: s.options.SpillDir, room: s.options.SpillSize}}}
}

type sequence struct {
	store *Store
	outer storage.Sequence
	idle  cursors
}

func (q *sequence) Open(ctx context.Context, path string) (io.ReadSeekCloser, error) {
	return q.store.open(ctx, path, q.outer, &q.idle)
}

func (q *sequence) Expect(paths []string) {
	outside := make([]string, len(paths))
	for i, path := range paths {
		outside[i] = strings.TrimSuffix(path, mark)
	}
	q.outer.Expect(outside)
}

func (q *sequence) Close() {
	q.outer.Close()
	q.idle.trim(0)
	q.idle.stash.close()
}
