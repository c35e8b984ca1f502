package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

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
		s, err := a.expand(given)
		switch last := len(sources) - 1; {
		case err != nil:
			return nil, err
		case last >= 0 && s.named && sources[last].named && s.label == sources[last].label && filepath.Dir(s.path) == filepath.Dir(sources[last].path):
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

// splitLabel takes LABEL=PATH apart, unless the whole names something, as dt=2026-* may in a partitioned bucket.
func splitLabel(given string) (label, rest string) {
	parts := labelled.FindStringSubmatch(given)
	if parts == nil {
		return "", given
	}
	_, err := os.Stat(given)
	if matches, _ := filepath.Glob(given); err == nil || len(matches) > 0 {
		return "", given
	}
	return parts[1], parts[2]
}

func (a *Archive) expand(given string) (s source, err error) {
	s.label, s.path = splitLabel(given)
	info, err := os.Stat(s.path)
	switch {
	case err == nil:
		s.named = !info.IsDir()
		return s, s.add(s.path, info, 0)
	case !errors.Is(err, fs.ErrNotExist):
		return s, err
	}
	matches, _ := filepath.Glob(s.path) // a malformed pattern matches nothing
	if len(matches) == 0 && (!a.options.Growing || !strings.ContainsAny(s.path, "*?[")) {
		return s, fmt.Errorf("%s: %w", given, ErrNoSuchPath)
	}
	for _, match := range matches {
		if err := s.visit(match, 0); err != nil {
			return s, err
		}
	}
	return s, nil
}

// visit ignores a file that has gone since it was listed, as a sync job's temporary ones do.
func (s *source) visit(path string, depth int) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		if _, isLink := os.Readlink(path); isLink != nil || Number(TrimCompression(path)) == 0 {
			return nil
		}
	}
	if err != nil {
		return err
	}
	return s.add(path, info, depth)
}

// maxDepth ends a loop of links.
const maxDepth = 16

func (s *source) add(at string, info fs.FileInfo, depth int) error {
	if !info.IsDir() {
		if info.Mode().IsRegular() || s.named {
			s.files = append(s.files, File{at, path.Join(s.label, TrimCompression(filepath.Base(at))), info.Size(), info.ModTime()})
		}
		return nil
	}
	// Hidden folders hold snapshots and a sync job's partial files.
	if name := filepath.Base(at); depth > 0 && (strings.HasPrefix(name, ".") || name == "lost+found") || depth > maxDepth {
		return nil
	}
	entries, err := os.ReadDir(at)
	for _, entry := range entries {
		if err == nil {
			err = s.visit(filepath.Join(at, entry.Name()), depth+1)
		}
	}
	return err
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
		return a.expandIndexes(s)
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
		switch what := a.describe(ctx, file); {
		case temporaryName.MatchString(base):
			a.passOver(slog.LevelInfo, file.Path, "it has a temporary file's name")
		case packedName.MatchString(base) && !slices.ContainsFunc(found, func(f File) bool { return f.Name == strings.TrimSuffix(file.Name, path.Ext(base)) }):
			s.files = append(s.files, file) // to be refused, with what it is
		case what != "" && (!numbered(file) || !slices.ContainsFunc(s.files, func(f File) bool { return Series(f.Name) == Series(file.Name) })):
			if a.passOver(slog.LevelInfo, file.Path, "it is "+what); content == "" {
				content = fmt.Sprintf("%s is %s", filepath.Base(file.Path), what)
			}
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

func (a *Archive) expandIndexes(s *source) error {
	given := s.files
	s.files = nil
	for _, file := range given {
		if !strings.HasSuffix(file.Path, ".index") {
			s.files = append(s.files, file)
		} else if err := a.readIndex(s, file.Path); err != nil {
			return err
		}
	}
	return nil
}

// readIndex looks beside the index first, since it has the paths of the machine that wrote it.
func (a *Archive) readIndex(s *source, index string) error {
	text, err := os.ReadFile(index)
	if err != nil {
		return err
	}
	before := len(s.files)
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		if line = strings.ReplaceAll(strings.TrimSpace(line), `\`, "/"); line == "" {
			continue
		}
		folder, listed := filepath.Dir(index), len(s.files)
		for _, at := range []string{filepath.Join(folder, path.Base(line)), filepath.Join(folder, line), line} {
			for _, suffix := range append([]string{""}, compressionSuffixes...) {
				if info, err := os.Stat(at + suffix); err == nil && !info.IsDir() && len(s.files) == listed && (at != line || path.IsAbs(line)) {
					_ = s.add(at+suffix, info, 0) // only a folder can fail
				}
			}
		}
		switch {
		case len(s.files) > listed || a.options.Growing:
		case a.options.AllowGaps:
			a.passOver(slog.LevelWarn, line, "the index lists it, and it isn't there")
		default:
			return fmt.Errorf("%s: %w. %s", index, ErrGap.With("the index lists %.200q, which is not beside it", path.Base(line)), ErrGap.Remedy)
		}
	}
	if len(s.files) == before && !a.options.Growing {
		return fmt.Errorf("%s: %w. %s", index, errNoBinlogs.With("the index lists none that exists"), errNoBinlogs.Remedy)
	}
	return nil
}
