package archive

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"log/slog"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A series is one server's run of files.
type series struct {
	name  string
	files []File
	first Head // zero if it wasn't needed, or can't be read
}

// order keeps servers as they were given, and sorts each one's files by number.
func (a *Archive) order(ctx context.Context, sources []source) (files []File, err error) {
	var all []*series
	for _, s := range sources {
		for _, found := range a.split(ctx, &s, len(sources) > 1) {
			at := slices.IndexFunc(all, func(known *series) bool {
				return known.name == found.name && (known.first.ServerID == found.first.ServerID || known.first.ServerID == 0 ||
					found.first.ServerID == 0)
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
		sortByNumber(s.files)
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
func (a *Archive) split(ctx context.Context, s *source, needHeads bool) (all []*series) {
	byName := map[string]*series{}
	for _, file := range s.files {
		name := Series(file.Name)
		if byName[name] == nil {
			byName[name] = &series{name: name}
			all = append(all, byName[name])
		}
		byName[name].files = append(byName[name].files, file)
	}
	for _, found := range all {
		if sortByNumber(found.files); needHeads || len(all) > 1 {
			found.first, _ = a.head(ctx, found.files[0]) // reading it will tell what is wrong
		}
	}
	if s.named {
		return all
	}
	slices.SortStableFunc(all, func(x, y *series) int { return cmp.Compare(x.first.Time-1, y.first.Time-1) }) // unreadable ones last
	if !slices.ContainsFunc(all, func(found *series) bool { return !found.first.Relay }) {
		return all
	}
	return slices.DeleteFunc(all, func(found *series) bool {
		if found.first.Relay {
			a.passOver(slog.LevelWarn, found.files[0].Path,
				"it starts a series of relay logs, and binlogs are beside them; to read those, name them")
		}
		return found.first.Relay
	})
}

// better returns the more complete of two copies of a file.
func (a *Archive) better(ctx context.Context, x, y File) (File, error) {
	if chosen, known := a.chosen[[2]File{x, y}]; known || x.Path == y.Path {
		return cmp.Or(chosen, x), nil
	}
	headX, errX := a.head(ctx, x)
	headY, errY := a.head(ctx, y)
	if errX == nil && errY == nil && headX.sum != headY.sum {
		return x, &UsageError{fmt.Sprintf("%s and %s have the same name, and are different binlogs. "+
			"If they come from two servers, give each folder as LABEL=PATH, such as old=/a new=/b, "+
			"which keeps the keys unique", x.Path, y.Path)}
	}
	chosen, other := x, y
	if !a.isClosed(ctx, x) && (a.isClosed(ctx, y) || a.length(ctx, y) > a.length(ctx, x)) {
		chosen, other = y, x
	}
	a.chosen[[2]File{x, y}] = chosen
	a.passOver(slog.LevelInfo, other.Path, "it is a copy of "+chosen.Path)
	return chosen, nil
}

// isClosed reports whether a plain file ends in a closing event, which spares decompressing its twin.
func (a *Archive) isClosed(ctx context.Context, file File) bool {
	opened, err := a.options.Store.Open(ctx, file.Path)
	if err != nil {
		return false
	}
	defer opened.Close()
	tail := make([]byte, min(file.Size, headSize))
	if _, err := opened.Seek(file.Size-int64(len(tail)), io.SeekStart); err != nil {
		return false
	}
	if _, err := io.ReadFull(opened, tail); err != nil {
		return false
	}
	for ; len(tail) >= parser.HeaderSize; tail = tail[1:] {
		kind, size, next := parser.EventType(tail[4]), binary.LittleEndian.Uint32(tail[9:]), binary.LittleEndian.Uint32(tail[13:])
		if (kind == parser.EventRotate || kind == parser.EventStop) && int(size) == len(tail) && next == uint32(file.Size) {
			return true
		}
	}
	return false
}

// length returns how much of a file's content can be read.
func (a *Archive) length(ctx context.Context, file File) int64 {
	content, err := OpenContent(ctx, a.options.Store, file.Path)
	if err != nil {
		return 0
	}
	defer content.Close()
	n, _ := io.Copy(io.Discard, content)
	return n
}
