package javatext

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dlclark/regexp2/v2"
)

// A Pattern is a regular expression in Java's syntax, which has lookarounds. Any goroutine may use it.
type Pattern struct{ whole, part *regexp2.Regexp }

// notShared finds what Java reads otherwise than the library: an intersection of classes, and its own escapes.
var notShared = regexp.MustCompile(`&&|\\[hHRX]`)

var quoted = regexp.MustCompile(`\\Q(.*?)(?:\\E|$)`)

// Compile returns an error that doesn't quote the text.
func Compile(text string, foldCase bool) (*Pattern, error) {
	text = quoted.ReplaceAllStringFunc(text, func(found string) string { return regexp2.Escape(quoted.FindStringSubmatch(found)[1]) })
	options := []regexp2.CompileOption{regexp2.RE2, regexp2.OptionMaintainCaptureOrder()}
	if foldCase {
		options = append(options, regexp2.IgnoreCase)
	}
	part, err := regexp2.Compile(text, options...)
	if err != nil || notShared.MatchString(text) {
		return nil, errors.New("it is not a regular expression that binlog2kafka can read")
	}
	whole, err := regexp2.Compile(`\A(?:`+text+`)\z`, options...)
	return &Pattern{whole, part}, err
}

// Matches reports whether all of a text does.
func (p *Pattern) Matches(text string) bool {
	matches, _ := p.whole.MatchString(text) // it has no time limit to fail on
	return matches
}

var reference = regexp.MustCompile(`(?s)\\.|\$\{\w*\}|\$\d*`)

// CheckReplacement returns an error if Java would fail on it.
func (p *Pattern) CheckReplacement(replacement string) error {
	for _, found := range reference.FindAllString(replacement, -1) {
		if number, _ := p.group(found); found[0] == '$' && number < 0 {
			return fmt.Errorf("its %s is no group of the expression", found)
		}
	}
	return nil
}

// group takes as many of a reference's digits as name a group, and returns the rest too.
func (p *Pattern) group(reference string) (number int, rest string) {
	if name, isNamed := strings.CutPrefix(reference, "${"); isNamed {
		return p.part.GroupNumberFromName(strings.TrimSuffix(name, "}")), ""
	}
	for end := len(reference); end > 1; end-- {
		if n, err := strconv.Atoi(reference[1:end]); err == nil && slices.Contains(p.part.GetGroupNumbers(), n) {
			return n, reference[end:]
		}
	}
	return -1, ""
}

// Rewrite replaces the first match in a text, if all of the text matches. The replacement must have been checked.
func (p *Pattern) Rewrite(text, replacement string) (_ string, matches bool) {
	if !p.Matches(text) {
		return text, false
	}
	rewritten, _ := p.part.ReplaceFunc(text, func(m regexp2.Match) string {
		return reference.ReplaceAllStringFunc(replacement, func(found string) string {
			if found[0] == '\\' {
				return found[1:]
			}
			number, rest := p.group(found)
			return m.GroupByNumber(number).String() + rest
		})
	}, -1, 1)
	return rewritten, true
}

// Patterns are a list as Debezium's settings have them: with commas between, and blind to case.
type Patterns []*Pattern

// CompileList reads \, as a comma in an expression.
func CompileList(text string) (list Patterns, err error) {
	for item := range strings.SplitSeq(strings.ReplaceAll(text, `\,`, "\x00"), ",") {
		item = strings.TrimSpace(item)
		if item == "" {
			continue
		}
		p, err := Compile(strings.ReplaceAll(item, "\x00", ","), true)
		if err != nil {
			return nil, err
		}
		list = append(list, p)
	}
	return list, nil
}

// Matches reports whether any of them does.
func (list Patterns) Matches(text string) bool {
	return slices.ContainsFunc(list, func(p *Pattern) bool { return p.Matches(text) })
}
