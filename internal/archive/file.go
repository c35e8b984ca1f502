package archive

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// A File is one binlog on disk.
type File struct {
	Path     string
	Name     string // as in keys: any label and a slash, then the base name less any .gz or .zst
	Size     int64  // on disk
	modified time.Time
}

func totalSize(files []File) (total int64) {
	for _, file := range files {
		total += file.Size
	}
	return total
}

var compressionSuffixes = []string{".gz", ".zst", ".zstd", ".gzip"}

// TrimCompression returns a name less any .gz or .zst.
func TrimCompression(name string) string {
	for _, suffix := range compressionSuffixes {
		if stem, ok := strings.CutSuffix(name, suffix); ok {
			return stem
		}
	}
	return name
}

// minDigits is how many a server writes at least.
const minDigits = 6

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

// Series returns a binlog's name less its number.
func Series(name string) string {
	series, _ := splitName(name)
	return series
}

// IsBinlogName reports whether a name is one that a server gives a binlog, with no folder in it.
func IsBinlogName(name string) bool {
	return Number(name) > 0 && !strings.ContainsAny(name, "/\\\x00") && !strings.HasPrefix(name, ".")
}

// Successor returns the name of the next file.
func Successor(name string) string {
	series, number := splitName(name)
	return fmt.Sprintf("%s.%0*d", series, minDigits, number+1)
}

// beside returns a base name with the label of another file's name.
func beside(name, base string) string { return path.Join(path.Dir(name), base) }

// compareNames orders two files of one series. Numbers outgrow six digits, so their text won't do.
func compareNames(a, b string) int { return cmp.Compare(Number(a), Number(b)) }
