package sqltext

import (
	_ "embed"
	"strings"
	"sync"
	"unicode/utf8"
)

// generalCI has a line for each group of characters that utf8mb3_general_ci holds equal, with their weight first.
// No rule of Unicode gives it: ß is S, and Й is not И. TestFoldingIsTheServers writes and checks the file.
//
//go:embed general_ci.txt
var generalCI string

var weights = sync.OnceValue(func() map[rune]rune {
	weights := map[rune]rune{}
	for group := range strings.SplitSeq(generalCI, "\n") {
		weight, _ := utf8.DecodeRuneInString(group)
		for _, member := range group {
			weights[member] = weight
		}
	}
	return weights
})

// FoldGeneral makes texts equal that are equal in utf8mb3_general_ci, trailing spaces aside.
func FoldGeneral(text string) string {
	return strings.Map(func(r rune) rune {
		if weight, ok := weights()[r]; ok {
			return weight
		}
		return r
	}, text)
}

// IsASCII reports whether text reads the same in every character set that a client can have.
func IsASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}
