package archive

import (
	"cmp"
	"context"
	"log/slog"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/bundle"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
)

// A series is one server's run of files.
type series struct {
	name  string
	files []File
}

// order keeps servers as they were given, and sorts each one's files by number.
func (a *Archive) order(ctx context.Context, sources []source) (files []File, err error) {
	var all []*series
	for _, s := range sources {
		if len(s.files) > 0 && s.files[0].group != 0 {
			all = append(all, &series{files: s.files})
			continue
		}
		split, err := a.split(ctx, &s, len(sources) > 1)
		if err != nil {
			return nil, err
		}
		for _, found := range split {
			at := slices.IndexFunc(all, func(known *series) bool {
				return known.name == found.name && a.areOfOneServer([]File{known.files[0], found.files[0]})
			})
			if at < 0 {
				all = append(all, found)
			} else {
				all[at].files = append(all[at].files, found.files...)
			}
		}
	}
	places := map[string]int{}
	for _, s := range all {
		if s.files[0].group == 0 {
			sortByNumber(s.files)
		}
		for _, file := range s.files {
			at, twice := places[file.Name]
			if !twice {
				places[file.Name], files = len(files), append(files, file)
			} else if files[at], err = a.better(ctx, files[at], file); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}

func sortByNumber(files []File) {
	numbers := make(map[string]uint64, len(files))
	for _, file := range files {
		numbers[file.Name] = Number(file.Name)
	}
	slices.SortStableFunc(files, func(x, y File) int { return cmp.Compare(numbers[x.Name], numbers[y.Name]) })
}

// split returns a source's series. Those that were found together go by age, and a server's relay logs give way to its own.
func (a *Archive) split(ctx context.Context, s *source, needHeads bool) (all []*series, err error) {
	var firsts []File
	for _, files := range bySeries(s.files) {
		all = append(all, &series{name: Series(files[0].Name), files: files})
		firsts = append(firsts, files[0])
	}
	if needHeads || len(all) > 1 {
		err = a.readHeads(ctx, firsts) // if one has none, reading it will tell why
	}
	if s.named || err != nil {
		return all, err
	}
	first := func(s *series) *Head { return a.headOf(s.files[0]) }
	slices.SortStableFunc(all, func(x, y *series) int { return cmp.Compare(first(x).Time-1, first(y).Time-1) }) // unreadable ones last
	if !slices.ContainsFunc(all, func(found *series) bool { return !first(found).Relay }) {
		return all, nil
	}
	return slices.DeleteFunc(all, func(found *series) bool {
		if first(found).Relay {
			a.passOver(slog.LevelWarn, found.files[0].Path,
				"it starts a series of relay logs, and binlogs are beside them; to read those, name them")
		}
		return first(found).Relay
	}), nil
}

// better returns the more complete of two copies of a file.
func (a *Archive) better(ctx context.Context, x, y File) (File, error) {
	pair := [2]version{x.version(), y.version()}
	switch {
	case x.Path == y.Path || a.chosen[pair] == x.Path:
		return x, nil
	case a.chosen[pair] == y.Path:
		return y, nil
	}
	if err := a.readHeads(ctx, []File{x, y}); err != nil {
		return x, err
	}
	if sumX, sumY := a.heads[pair[0]].sum, a.heads[pair[1]].sum; sumX != 0 && sumY != 0 && sumX != sumY {
		return x, storage.SetupErrorf("%s and %s have the same name, and are different binlogs. "+
			"If they come from two servers, give each folder as LABEL=PATH, such as old=/a new=/b, "+
			"which keeps the keys unique", x.Path, y.Path)
	}
	isLonger, err := a.isLonger(ctx, y, x)
	if err != nil {
		return x, err
	} else if isLonger {
		x, y = y, x
	}
	a.chosen[pair] = x.Path
	a.passOver(slog.LevelInfo, y.Path, "it is a copy of "+x.Path)
	return x, nil
}

func (a *Archive) isLonger(ctx context.Context, file, other File) (bool, error) {
	if a.isPlainMember(file) && a.isPlainMember(other) {
		return file.Size > other.Size, nil
	}
	// A plain file that is closed spares inflating its twin.
	for _, f := range []File{other, file} {
		if end, err := a.storedTail(ctx, f); err != nil || end.isClosed() {
			return f == file, err
		}
	}
	own, err := a.contentTail(ctx, file)
	if err != nil {
		return false, err
	}
	others, err := a.contentTail(ctx, other)
	return own.size > others.size, err
}

// isPlainMember reports whether a file is whole in a bundle, where its end would take long to reach.
func (a *Archive) isPlainMember(file File) bool {
	_, name := bundle.Split(file.Path)
	head := a.heads[file.version()]
	return name != "" && head.sum != 0 && !head.isCompressed
}
