package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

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
}

func (a *Archive) list(ctx context.Context) ([]File, error) {
	if slices.Contains(a.options.Paths, Stdin) {
		if len(a.options.Paths) > 1 {
			return nil, &UsageError{"standard input (-) can't be read together with other paths"}
		}
		return []File{{Path: Stdin, Name: "stdin"}}, nil
	}
	var sources []source
	for _, given := range a.options.Paths {
		s, err := a.expand(ctx, given)
		switch last := len(sources) - 1; {
		case err != nil:
			return nil, err
		case last >= 0 && s.named && sources[last].named && s.label == sources[last].label &&
			filepath.Dir(s.path) == filepath.Dir(sources[last].path):
			sources[last].files = append(sources[last].files, s.files...)
		default:
			sources = append(sources, s)
		}
	}
	for i := range sources {
		if err := a.choose(ctx, &sources[i]); err != nil {
			return nil, err
		}
	}
	return a.order(ctx, sources)
}

var labelled = regexp.MustCompile(`^(\w[\w.-]*)=(.+)$`)

// expand takes LABEL=PATH apart, unless the whole names something, as dt=2026-* may in a partitioned bucket.
func (a *Archive) expand(ctx context.Context, given string) (source, error) {
	s := source{path: given}
	listed, err := a.options.Store.List(ctx, given)
	if parts := labelled.FindStringSubmatch(given); err != nil && parts != nil {
		s.label, s.path = parts[1], parts[2]
		listed, err = a.options.Store.List(ctx, s.path)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist) && a.options.Growing && strings.ContainsAny(s.path, "*?["):
	case errors.Is(err, fs.ErrNotExist):
		return s, fmt.Errorf("%s: %w", given, ErrNoSuchPath)
	case err != nil:
		return s, err
	}
	s.named = storage.IsFile(listed, s.path)
	for _, object := range listed {
		if object.Err == nil {
			s.add(object)
		} else if Number(TrimCompression(object.Path)) > 0 {
			return s, object.Err
		}
	}
	return s, nil
}

func (s *source) add(o storage.Object) {
	s.files = append(s.files, File{o.Path, path.Join(s.label, TrimCompression(filepath.Base(o.Path))), o.Size, o.Modified})
}

var (
	temporaryName = regexp.MustCompile(`(?i)^\.|(~|\.(te?mp|part|partial|filepart|crdownload|download|inprogress|gstmp|_COPYING_|swp))$`)
	packedName    = regexp.MustCompile(`(?i)\.\d{6,}\.(xz|bz2|lz4|zip|7z|tar|tgz|gpg|age|enc)$`)
	copyName      = regexp.MustCompile(`\.\d{6,}\D`)
)

// choose keeps the source's binlogs. A file with a binlog's name is kept unseen,
// so that a damaged one is an error and not passed over.
func (a *Archive) choose(ctx context.Context, s *source) error {
	found := s.files
	numbered := func(f File) bool { return Number(f.Name) > 0 && !temporaryName.MatchString(path.Base(f.Name)) }
	hasNumbered := slices.ContainsFunc(found, numbered)
	if s.named && !hasNumbered {
		return a.expandIndexes(ctx, s)
	}
	s.files = nil
	var content string // of the first that is passed over
	for _, file := range found {
		base := path.Base(file.Name)
		if numbered(file) && (s.named || len(base)-len(Series(base)) == minDigits+1) {
			s.files = append(s.files, file)
			continue
		}
		if a.passedOver[file.Path] && !numbered(file) {
			continue
		}
		isUnpacked := func(f File) bool { return f.Name == strings.TrimSuffix(file.Name, path.Ext(base)) }
		inSeries := func(f File) bool { return Series(f.Name) == Series(file.Name) }
		switch what := a.describe(ctx, file); {
		case temporaryName.MatchString(base):
			a.passOver(slog.LevelInfo, file.Path, "it has a temporary file's name")
		case packedName.MatchString(base) && !slices.ContainsFunc(found, isUnpacked):
			s.files = append(s.files, file) // to be refused, with what it is
		case what != "" && (!numbered(file) || !slices.ContainsFunc(s.files, inSeries)):
			a.passOver(slog.LevelInfo, file.Path, "it is "+what)
			content = cmp.Or(content, fmt.Sprintf("%s is %s", filepath.Base(file.Path), what))
		case numbered(file) || (s.named || !hasNumbered) && !copyName.MatchString(base):
			s.files = append(s.files, file)
		default:
			a.passOver(slog.LevelWarn, file.Path, "it is a binlog with no server's name for one; rename it to have it read")
		}
	}
	switch {
	case len(s.files) > 0 || a.options.Growing:
		return nil
	case len(found) == 0:
		content = "the folder is empty"
	case content == "":
		content = "only files that are temporary, or copies"
	}
	return fmt.Errorf("%s: %w. %s", s.path, errNoBinlogs.With("%s", content), errNoBinlogs.Remedy)
}

func (a *Archive) expandIndexes(ctx context.Context, s *source) error {
	given := s.files
	s.files = nil
	for _, file := range given {
		if !strings.HasSuffix(file.Path, ".index") {
			s.files = append(s.files, file)
		} else if err := a.readIndex(ctx, s, file.Path); err != nil {
			return err
		}
	}
	return nil
}

// addListed looks beside the index first, since that has the paths of the machine that wrote it.
func (a *Archive) addListed(ctx context.Context, s *source, folder, line string) (isThere bool) {
	places := []string{filepath.Join(folder, path.Base(line)), filepath.Join(folder, line)}
	if path.IsAbs(line) {
		places = append(places, line)
	}
	for _, at := range places {
		for _, suffix := range append([]string{""}, compressionSuffixes...) {
			if listed, _ := a.options.Store.List(ctx, at+suffix); storage.IsFile(listed, at+suffix) && listed[0].Err == nil {
				s.add(listed[0])
				return true
			}
		}
	}
	return false
}

func (a *Archive) readIndex(ctx context.Context, s *source, index string) error {
	text, err := storage.ReadFile(ctx, a.options.Store, index)
	if err != nil {
		return err
	}
	before := len(s.files)
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		line = strings.ReplaceAll(strings.TrimSpace(line), `\`, "/")
		switch {
		case line == "", a.addListed(ctx, s, filepath.Dir(index), line), a.options.Growing:
		case a.options.AllowGaps:
			a.passOver(slog.LevelWarn, line, "the index lists it, and it isn't there")
		default:
			return fmt.Errorf("%s: %w. %s", index, ErrGap.With("the index lists %.200q, which is not beside it", path.Base(line)),
				ErrGap.Remedy)
		}
	}
	if len(s.files) == before && !a.options.Growing {
		return fmt.Errorf("%s: %w. %s", index, errNoBinlogs.With("the index lists none that exists"), errNoBinlogs.Remedy)
	}
	return nil
}
