// Package archive finds binlog files, puts them in order, and reads them as one
// stream, in which it proves that nothing is missing.
package archive

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/compression"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// ErrNoSuchPath says that a path that was given is wrong.
var ErrNoSuchPath = errors.New("no such file or folder")

// Options say where an archive is.
type Options struct {
	// Paths are files, folders, globs, index files or Stdin, each perhaps as LABEL=PATH.
	Paths    []string
	Keyring  string // the file with the keys of MySQL's encrypted logs
	SpillDir string
	Store    storage.Store
	Stdin    io.Reader
	Logger   *slog.Logger

	// Growing means that files may still arrive, so none need be there yet.
	Growing bool
	// AllowGaps lets an index file list more than is there, and a file come too late to be read.
	AllowGaps bool
	// HasStart means that the reading begins at a place of its own, so that no earlier file is wanted.
	HasStart bool
}

// An Archive is the files to read, in order. It belongs to one goroutine at a time.
type Archive struct {
	Files []File
	// places has the index of each name, and firstOfSeries that of each series. Like Files, they are replaced and never changed.
	places, firstOfSeries map[string]int
	offsets               []int64 // the bytes before each file, and then of all

	options    Options
	passedOver map[string]bool // the paths that the log has told of
	chosen     map[[2]version]string
	heads      map[version]Head
	listed     []source // as the store last gave them
	listing    listing
	naming

	byGTID, isRewritten, hasPieces bool
	earliest                       *parser.GTIDSet // what came before the first file, if GTIDs have put that first
}

// Open lists an archive's files.
func Open(ctx context.Context, options Options) (*Archive, error) {
	a := &Archive{options: options, passedOver: map[string]bool{}, chosen: map[[2]version]string{}, heads: map[version]Head{}}
	a.ownNames = map[string]string{}
	if _, err := readKeyring(options.Keyring); err != nil {
		return nil, err
	}
	a.setFiles(nil)
	return a, a.Relist(ctx)
}

func (a *Archive) setFiles(files []File) {
	a.Files, a.places, a.firstOfSeries = files, make(map[string]int, len(files)), map[string]int{}
	for i, file := range slices.Backward(files) {
		a.places[file.Name], a.firstOfSeries[Series(file.Name)] = i+1, i+1 // so that a missing one reads as -1
	}
	a.offsets = make([]int64, len(files)+1)
	for i, file := range files {
		a.offsets[i+1] = a.offsets[i] + file.Size
	}
}

// Size returns the bytes of the files as they are stored.
func (a *Archive) Size() int64 { return a.offsets[len(a.Files)] }

// IsStdin reports whether the archive can be read only once.
func (a *Archive) IsStdin() bool { return len(a.Files) == 1 && a.Files[0].Path == Stdin }

// Index returns a file's place, or -1.
func (a *Archive) Index(name string) int { return a.places[name] - 1 }

// Only returns the archive of one of the files.
func (a *Archive) Only(index int) *Archive {
	only := *a
	only.setFiles(a.Files[index : index+1 : index+1])
	return &only
}

// Clone returns a copy that keeps its list of files, for another goroutine to compare names by.
func (a *Archive) Clone() *Archive { return new(*a) }

// Fork returns a copy that another goroutine may read, and list again.
func (a *Archive) Fork() *Archive {
	fork := *a
	fork.passedOver, fork.chosen, fork.heads, fork.ownNames = maps.Clone(a.passedOver), maps.Clone(a.chosen), maps.Clone(a.heads), maps.Clone(a.ownNames)
	return &fork
}

// Resolve returns the archive's name for a file that someone has named, with or
// without its folder, compression or label. The file needn't be there, but its series must.
func (a *Archive) Resolve(typed string) (name string, ok bool) {
	typed = compression.TrimSuffix(filepath.ToSlash(typed))
	base := a.ownName(path.Base(typed))
	typed = strings.TrimSuffix(typed, path.Base(typed)) + base
	candidates := map[string]bool{}
	for _, file := range a.Files {
		if Series(path.Base(file.Name)) == Series(base) {
			name = beside(file.Name, base)
			candidates[name] = true
			if name == typed || strings.HasSuffix(typed, "/"+name) && name != base {
				return name, true
			}
		}
	}
	return name, len(candidates) == 1
}

// Compare orders two names. Either may be missing from the archive, but not its series.
func (a *Archive) Compare(x, y string) int {
	if x == y {
		return 0
	}
	if i, j := a.Index(x), a.Index(y); i >= 0 && j >= 0 {
		return cmp.Compare(i, j)
	}
	return cmp.Or(cmp.Compare(a.firstOfSeries[Series(x)], a.firstOfSeries[Series(y)]), compareNames(x, y))
}

// BeginsBefore reports whether the archive has gained files before those that a pipeline began with.
func (a *Archive) BeginsBefore(first string, before *parser.GTIDSet) bool {
	if a.earliest != nil && before != nil {
		return !new(a.earliest.Unreached(before)).IsEmpty()
	}
	return a.Index(first) > 0
}

// Relist looks at the store again, while no stream is reading.
func (a *Archive) Relist(ctx context.Context) error { return a.refresh(ctx, -1) }

// refresh lists the files again. Those up to the given place keep it, even if they have gone.
func (a *Archive) refresh(ctx context.Context, upTo int) error {
	if a.glance(ctx, upTo) {
		return nil
	}
	noted := a.beginListing()
	listed, err := a.list(ctx, a.laterThan(upTo))
	if noted.took = time.Since(noted.at); err == nil {
		a.listing = noted
	}
	if err != nil || upTo >= 0 && slices.EqualFunc(listed, a.listed, func(x, y source) bool { return slices.Equal(x.files, y.files) }) {
		return err
	}
	found, err := a.arrange(ctx, listed)
	if err != nil {
		return err
	}
	a.listed = listed
	files := slices.Clone(a.Files[:upTo+1])
	reached := map[string]uint64{}
	for _, file := range files {
		reached[Series(file.Name)] = Number(file.Name)
	}
	for _, file := range found {
		switch i := a.Index(file.Name); {
		case i >= 0 && i <= upTo:
			files[i] = file
		case Number(file.Name) < reached[Series(file.Name)] && a.Compare(file.Name, files[0].Name) < 0 && !a.options.HasStart && !a.options.AllowGaps:
			return storage.SetupErrorf("%s has come after %s and later files were read, so its rows can't be published in their order. "+
				"To have them, start over under another --name with empty topics; to go on without them, take the file away", file.Path, files[0].Name)
		case Number(file.Name) < reached[Series(file.Name)]: // it lies before the start, or in a gap that was allowed or has no transaction
			a.passOver(slog.LevelWarn, file.Path, "it came after later files had been read")
		default:
			files = append(files, file)
		}
	}
	a.setFiles(files)
	return nil
}

// laterThan returns a path that all files after one sort behind, or "" if their names don't promise that.
func (a *Archive) laterThan(index int) string {
	if index < 0 {
		return ""
	}
	stem := func(f File) string {
		if name := storedName(f.Path); !collectorName.MatchString(name) {
			return storage.Join(storage.Dir(f.Path), Series(name))
		}
		return storage.Dir(f.Path)
	}
	file := a.Files[index]
	if !storage.IsURL(file.Path) || stem(a.Files[0]) != stem(file) || stem(a.Files[len(a.Files)-1]) != stem(file) {
		return ""
	}
	return storage.Join(storage.Dir(file.Path), storedName(file.Path))
}

// loggedPassOvers keeps a folder full of other things from flooding the log.
const loggedPassOvers = 50

func (a *Archive) passOver(level slog.Level, path, why string) {
	if a.passedOver[path] {
		return
	}
	a.passedOver[path] = true
	switch {
	case level != slog.LevelInfo || len(a.passedOver) <= loggedPassOvers:
	case len(a.passedOver) == loggedPassOvers+1:
		why += "; more such files are logged at level debug"
	default:
		level = slog.LevelDebug
	}
	a.options.Logger.Log(context.Background(), level, "passing over a file", "path", path, "because", why)
}
