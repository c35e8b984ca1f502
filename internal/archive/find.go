package archive

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

var (
	// ErrNoSuchPath says that a path that was given is wrong.
	ErrNoSuchPath = errors.New("no such file or folder")
	// ErrNoBinlogs says that a folder has nothing to read.
	ErrNoBinlogs = &parser.Fault{Problem: "no binlogs", Remedy: "Give the folder that has files such as mysql-bin.000001"}
)

// Find lists the binlogs at the paths, in the order to read them.
func Find(paths []string, logger *slog.Logger) ([]File, error) {
	var files []File
	for _, path := range paths {
		found, err := findAt(path, logger)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	return inOrder(files), nil
}

func findAt(path string, logger *slog.Logger) (files []File, err error) {
	if path == Stdin {
		return []File{{Path: Stdin, Name: "stdin"}}, nil
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s: %w", path, ErrNoSuchPath)
	case err != nil:
		return nil, err
	case !info.IsDir():
		return []File{{Path: path, Name: trimCompression(info.Name()), Size: info.Size()}}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		inside := filepath.Join(path, entry.Name())
		if Number(trimCompression(entry.Name())) == 0 {
			logger.Info("passing over a file that is not a binlog", "path", inside)
			continue
		}
		found, err := findAt(inside, logger)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	if len(files) == 0 {
		return nil, &parser.Error{File: path, Err: ErrNoBinlogs}
	}
	return files, nil
}

// inOrder sorts each series by number, since .999999 comes before .1000000, and keeps the series as they were given.
func inOrder(files []File) []File {
	firstSeen := map[string]int{}
	for i, file := range slices.Backward(files) {
		series, _ := splitName(file.Name)
		firstSeen[series] = i
	}
	slices.SortStableFunc(files, func(a, b File) int {
		seriesA, numberA := splitName(a.Name)
		seriesB, numberB := splitName(b.Name)
		return cmp.Or(cmp.Compare(firstSeen[seriesA], firstSeen[seriesB]), cmp.Compare(numberA, numberB))
	})
	return files
}
