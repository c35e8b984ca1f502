package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/bundle"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// errNoBinlogs says that a folder has nothing to read.
var errNoBinlogs = &parser.Fault{Problem: "no binlogs are there", Remedy: "Give the folder that has files such as mysql-bin.000001"}

// A source is the files of one path, or of a run of paths that a shell may have made of a glob.
type source struct {
	label, path string
	files       []File
	named       bool // each was named, and not found
	// isOfBinlogServer is true for a folder of Percona Binlog Server's.
	isOfBinlogServer bool
}

// list returns what the paths have. If it has listed before, a store need not look again before from.
func (a *Archive) list(ctx context.Context, from string) ([]source, error) {
	if slices.Contains(a.options.Paths, Stdin) {
		if len(a.options.Paths) > 1 {
			return nil, storage.SetupErrorf("standard input (-) can't be read together with other paths")
		}
		return []source{{files: []File{{Path: Stdin, Name: "stdin"}}, named: true}}, nil
	}
	var sources []source
	for _, given := range a.options.Paths {
		s, err := a.expand(ctx, given, from)
		switch last := len(sources) - 1; {
		case err != nil:
			return nil, err
		case last >= 0 && s.named && sources[last].named && s.label == sources[last].label &&
			storage.Dir(s.path) == storage.Dir(sources[last].path):
			sources[last].files = append(sources[last].files, s.files...)
		default:
			sources = append(sources, s)
		}
	}
	return sources, nil
}

// arrange picks the binlogs from what is listed, names them, and puts them in order.
func (a *Archive) arrange(ctx context.Context, listed []source) (_ []File, err error) {
	sources := slices.Clone(listed)
	for i := range sources {
		s := &sources[i]
		s.files = slices.Clone(s.files)
		err = a.choose(ctx, s)
		if err == nil {
			err = a.giveOwnNames(ctx, s)
		}
		if err == nil {
			err = a.orderByGTID(ctx, s, i+1)
		}
		if err != nil {
			return nil, err
		}
	}
	return a.order(ctx, sources)
}

var labelled = regexp.MustCompile(`^(\w[\w.-]*)=(.+)$`)

// expand takes LABEL=PATH apart, unless the whole names something, as dt=2026-* may in a partitioned bucket.
func (a *Archive) expand(ctx context.Context, given, from string) (source, error) {
	list := a.options.Store.List
	if a.listed != nil {
		list = func(ctx context.Context, path string) ([]storage.Object, error) {
			return a.options.Store.Relist(ctx, path, from)
		}
	}
	s := source{path: given}
	listed, err := list(ctx, given)
	if parts := labelled.FindStringSubmatch(given); err != nil && parts != nil {
		s.label, s.path = parts[1], parts[2]
		listed, err = list(ctx, s.path)
	}
	switch {
	// A bucket has no empty folders.
	case errors.Is(err, fs.ErrNotExist) && a.options.Growing && (strings.ContainsAny(s.path, "*?[") || storage.IsURL(s.path)):
	case errors.Is(err, fs.ErrNotExist):
		return s, fmt.Errorf("%s: %w", given, ErrNoSuchPath)
	case err != nil:
		return s, err
	}
	s.named = storage.IsFile(listed, s.path)
	s.path, _ = storage.CutOptions(s.path)
	return s, s.addAll(listed)
}

func (s *source) addAll(listed []storage.Object) error {
	for _, object := range listed {
		if object.Err == nil {
			s.add(object)
		} else if Number(storedName(object.Path)) > 0 {
			return object.Err
		}
	}
	return nil
}

// add takes a bundle with a binlog's name for that binlog.
func (s *source) add(o storage.Object) {
	file := File{Path: o.Path, Name: path.Join(s.label, storedName(o.Path)), Size: o.Size, modified: o.Modified}
	if bundle.IsName(o.Path) && Number(file.Name) > 0 {
		file.Path = bundle.Inside(o.Path)
	}
	s.files = append(s.files, file)
}
