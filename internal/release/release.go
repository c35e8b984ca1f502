// Package release compares the numbers of servers' releases.
package release

import (
	"regexp"
	"slices"
	"strconv"
)

// A Number is major, minor and patch. Zero is unknown, and comes before all others.
type Number [3]int

var leadingNumber = regexp.MustCompile(`^(\d{1,3})\.(\d{1,3})\.(\d{1,3})`)

// Of reads the start of a version such as "8.0.21-12" or "8.0.23.mysql_aurora.3.02.0". Forks add theirs after the one they build on.
func Of(version string) (n Number) {
	if match := leadingNumber.FindStringSubmatch(version); match != nil {
		for i, digits := range match[1:] {
			n[i], _ = strconv.Atoi(digits) // the pattern admits only numbers
		}
	}
	return n
}

// AtLeast reports whether this is the given release or a later one.
func (n Number) AtLeast(major, minor, patch int) bool {
	return slices.Compare(n[:], []int{major, minor, patch}) >= 0
}

// LogsIndexExpressions reports whether this MySQL's rows have the hidden columns behind functional indexes.
func (n Number) LogsIndexExpressions() bool { return n.AtLeast(8, 0, 13) && !n.AtLeast(8, 0, 18) }
