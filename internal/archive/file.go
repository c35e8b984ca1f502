package archive

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/bundle"
	"github.com/binlog2kafka/binlog2kafka/internal/compression"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// A File is one binlog in a store.
type File struct {
	Path     string
	Name     string // as in keys: any label and a slash, then the server's name for it
	Size     int64  // as it is stored
	modified time.Time
	// group is the same, and not zero, for the files of one path that GTIDs alone have put in order.
	group int
}

// A version is a file's content, as far as a listing can tell.
type version struct {
	path     string
	size     int64
	modified time.Time
}

func (f File) version() version { return version{f.Path, f.Size, f.modified} }

// storedName returns a path's last part, less the suffixes of what is wrapped around the binlog.
func storedName(stored string) string {
	return compression.TrimSuffix(bundle.TrimSuffix(strings.TrimSuffix(path.Base(filepath.ToSlash(stored)), bundle.Inside(""))))
}

// A server writes at least minDigits, and its numbers never need more than maxDigits.
const minDigits, maxDigits = 6, 18

// splitName returns the name of a file's series, and its number in it, or zero.
func splitName(name string) (series string, number uint64) {
	dot := strings.LastIndexByte(name, '.')
	digits := name[dot+1:]
	if number, err := strconv.ParseUint(digits, 10, 64); err == nil && dot >= 0 && len(digits) >= minDigits && len(digits) <= maxDigits {
		return name[:dot], number
	}
	return name, 0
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
	return numbered(series, number+1)
}

func numbered(series string, number uint64) string {
	return fmt.Sprintf("%s.%0*d", series, minDigits, number)
}

// beside returns a base name with the label of another file's name.
func beside(name, base string) string { return path.Join(path.Dir(name), base) }

// compareNames orders two files of one series. Numbers outgrow six digits, so their text won't do.
func compareNames(a, b string) int { return cmp.Compare(Number(a), Number(b)) }
