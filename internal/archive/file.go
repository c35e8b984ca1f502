// Package archive finds binlog files, puts them in order, and reads them as one
// stream, in which it proves that nothing is missing.
package archive

import (
	"regexp"
	"strconv"
	"strings"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// A File is one binlog on disk.
type File struct {
	Path string
	Name string // as in keys: the base name, less any .gz or .zst
	Size int64  // on disk
}

// TotalSize returns the bytes of the files on disk.
func TotalSize(files []File) (total int64) {
	for _, file := range files {
		total += file.Size
	}
	return total
}

func trimCompression(name string) string {
	for _, suffix := range []string{".gz", ".zst", ".zstd", ".gzip"} {
		if stem, ok := strings.CutSuffix(name, suffix); ok {
			return stem
		}
	}
	return name
}

var numberedName = regexp.MustCompile(`^(.*)\.(\d{6,18})$`)

// splitName returns the name of a file's series, and its number in it, or zero.
func splitName(name string) (series string, number uint64) {
	match := numberedName.FindStringSubmatch(name)
	if match == nil {
		return name, 0
	}
	number, _ = strconv.ParseUint(match[2], 10, 64) // the pattern admits only numbers
	return match[1], number
}

// Number returns the number in a binlog's name, or zero.
func Number(name string) uint64 {
	_, number := splitName(name)
	return number
}
