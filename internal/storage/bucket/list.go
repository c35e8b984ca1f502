package bucket

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"gocloud.dev/blob"

	"github.com/binlog2kafka/binlog2kafka/internal/storage"
)

const (
	pageSize   = 1000
	maxObjects = 250_000
	// wholeEvery is how many listings of a watched path go by before one starts at its beginning again.
	wholeEvery = 12
)

// A listing is the last answer for a path.
type listing struct {
	found   []storage.Object
	at      time.Time
	partial int // how many in a row have begun further on
}

// List takes a prefix for a folder.
func (s *Store) List(ctx context.Context, given string) ([]storage.Object, error) {
	if !storage.IsURL(given) {
		return s.local.List(ctx, given)
	}
	return s.list(ctx, given, "", new(listing))
}

// Relist spares requests, which cost money.
func (s *Store) Relist(ctx context.Context, given, from string) ([]storage.Object, error) {
	if !storage.IsURL(given) {
		return s.local.List(ctx, given)
	}
	s.lock.Lock()
	last := s.listings[given]
	s.lock.Unlock()
	switch {
	case last != nil && time.Since(last.at) < s.options.ListInterval:
		return last.answer(given)
	case last == nil || last.partial+1 >= wholeEvery || storage.IsFile(last.found, given) ||
		!slices.ContainsFunc(last.found, func(o storage.Object) bool { return from != "" && strings.HasPrefix(o.Path, from) }):
		return s.List(ctx, given)
	}
	earlier := slices.DeleteFunc(slices.Clone(last.found), func(o storage.Object) bool { return o.Path >= from })
	return s.list(ctx, given, from, &listing{found: earlier, partial: last.partial + 1})
}

func (l *listing) answer(given string) ([]storage.Object, error) {
	if len(l.found) == 0 {
		name, _ := storage.CutOptions(given)
		return nil, &fs.PathError{Op: "list", Path: name, Err: fs.ErrNotExist}
	}
	return l.found, nil
}

func (s *Store) list(ctx context.Context, given, from string, l *listing) ([]storage.Object, error) {
	b, key, err := s.locate(given)
	if err != nil {
		return nil, err
	}
	err = s.addPages(ctx, b, key, strings.TrimPrefix(from, b.url+"/"), l)
	// Reading one object may be allowed where listing is not.
	if len(l.found) == 0 && from == "" && key != "" && !strings.HasSuffix(key, "/") && (err == nil || errors.Is(err, errRefused)) {
		o, statErr := s.stat(ctx, b, key)
		if statErr == nil {
			l.found, err = []storage.Object{o.Object}, nil
		} else if err == nil && !errors.Is(statErr, fs.ErrNotExist) {
			err = statErr
		}
	}
	if err != nil {
		return nil, err
	}
	slices.SortFunc(l.found, func(a, b storage.Object) int { return strings.Compare(a.Path, b.Path) }) // not every bucket does
	l.at = time.Now()
	s.lock.Lock()
	defer s.lock.Unlock()
	s.listings[given] = l
	return l.answer(given)
}

func (s *Store) addPages(ctx context.Context, b *bucket, folder, from string, l *listing) error {
	folder = strings.TrimSuffix(folder, "/")
	options := &blob.ListOptions{Prefix: strings.TrimPrefix(folder+"/", "/"), BeforeList: b.before(from)}
	if glob := strings.IndexAny(folder, "*?["); glob >= 0 {
		options.Prefix = folder[:glob]
	}
	for token := blob.FirstPageToken; len(token) > 0; {
		var page []*blob.ListObject
		err := b.try(ctx, b.url+"/"+options.Prefix, requestTimeout, func(ctx context.Context, opened *blob.Bucket) error {
			found, next, err := opened.ListPage(ctx, token, pageSize, options)
			if err == nil {
				page, token = found, next
			}
			return err
		})
		if errors.Is(err, fs.ErrNotExist) {
			return b.errMissing()
		} else if err != nil {
			return err
		}
		for _, listed := range page {
			if listed.Key >= from && isUnder(folder, listed.Key) {
				found := storage.Object{Path: b.url + "/" + listed.Key, Size: listed.Size, Modified: listed.ModTime}
				s.remember(&object{found, b, listed.Key, b.cloud.version(listed.As)})
				l.found = append(l.found, found)
			}
		}
		if len(l.found) > maxObjects {
			return storage.SetupErrorf("%s/%s has over %d objects: give a longer prefix, or a glob", b.url, folder, maxObjects)
		}
	}
	return nil
}

// isUnder reports whether a key is a file that a glob matches, or is in a folder that it matches and in no hidden one.
func isUnder(glob, key string) bool {
	parts, depth := strings.Split(key, "/"), strings.Count(glob, "/")+1
	if glob == "" {
		depth = 0
	}
	if len(parts) < depth || strings.HasSuffix(key, "/") {
		return false
	}
	top := strings.Join(parts[:depth], "/")
	matches, _ := path.Match(glob, top) // a malformed pattern matches nothing
	isHidden := func(folder string) bool { return strings.HasPrefix(folder, ".") }
	return (matches || top == glob) && !slices.ContainsFunc(parts[depth:max(depth, len(parts)-1)], isHidden)
}
