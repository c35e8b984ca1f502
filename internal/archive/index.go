package archive

import (
	"context"
	"fmt"
	"log/slog"
	"path"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/compression"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
)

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

// A finder returns the file at a path, if there is one.
type finder func(path string) (storage.Object, bool)

// finderIn lists a bucket's folder once, which spares a request for each file.
func (a *Archive) finderIn(ctx context.Context, folder string) (finder, error) {
	if !storage.IsURL(folder) {
		return func(path string) (storage.Object, bool) {
			if listed, _ := a.options.Store.List(ctx, path); storage.IsFile(listed, path) && listed[0].Err == nil {
				return listed[0], true
			}
			return storage.Object{}, false
		}, nil
	}
	listed, err := a.options.Store.Relist(ctx, folder, "")
	byPath := map[string]storage.Object{}
	for _, object := range listed {
		byPath[object.Path] = object
	}
	return func(path string) (storage.Object, bool) { return byPath[path], byPath[path].Path != "" }, err
}

// addListed looks beside the index first, since that has the paths of the machine that wrote it.
func (s *source) addListed(find finder, folder, line string) (isThere bool) {
	places := []string{storage.Join(folder, path.Base(line)), storage.Join(folder, line)}
	if path.IsAbs(line) {
		places = append(places, line)
	}
	for _, at := range places {
		for _, suffix := range append([]string{""}, compression.Suffixes()...) {
			if object, ok := find(at + suffix); ok {
				s.add(object)
				return true
			}
		}
	}
	return false
}

func (a *Archive) readIndex(ctx context.Context, s *source, index string) error {
	text, err := storage.ReadText(ctx, a.options.Store, index)
	if err != nil {
		return err
	}
	folder := storage.Dir(index)
	find, err := a.finderIn(ctx, folder)
	if err != nil {
		return err
	}
	_, s.isOfBinlogServer = find(storage.Join(folder, binlogServerFile))
	before := len(s.files)
	for line := range strings.Lines(string(text)) {
		line = strings.ReplaceAll(strings.TrimSpace(line), `\`, "/")
		switch {
		case line == "", s.addListed(find, folder, line), a.options.Growing:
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
