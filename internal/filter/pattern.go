package filter

import (
	"fmt"
	"path"
	"regexp"
	"strings"
)

// A pattern is a glob for each part of a name: database, table and perhaps column.
type pattern struct {
	text  string
	globs []string
}

var patternShapes = map[int]string{2: "db.table, such as shop.*", 3: "db.table.column, such as shop.*.email"}

// parsePattern splits at dots that have no backslash in front.
func parsePattern(text string, parts int) (pattern, error) {
	p, start := pattern{text: text}, 0
	for i := 0; i <= len(text); i++ {
		switch {
		case i == len(text) || text[i] == '.':
			p.globs, start = append(p.globs, strings.Trim(text[start:i], "`")), i+1
		case text[i] == '\\' && i+1 < len(text):
			i++
		}
	}
	valid := len(p.globs) == parts
	for _, glob := range p.globs {
		_, err := path.Match(glob, "")
		valid = valid && err == nil && glob != ""
	}
	if !valid {
		return p, fmt.Errorf(`%q is not %s; * and ? are wildcards, and \. is a dot in a name`, text, patternShapes[parts])
	}
	return p, nil
}

func parsePatterns(texts []string, parts int) (patterns []pattern, err error) {
	for _, text := range texts {
		p, err := parsePattern(text, parts)
		if err != nil {
			return nil, err
		}
		patterns = append(patterns, p)
	}
	return patterns, nil
}

// CheckPatterns returns an error for the first text that is not a pattern of two or three parts.
func CheckPatterns(texts []string, parts int) error {
	_, err := parsePatterns(texts, parts)
	return err
}

// matches compares as many parts as it is given names for.
func (p *pattern) matches(foldCase bool, names ...string) bool {
	for i, name := range names {
		if !matchGlob(p.globs[i], name, foldCase) {
			return false
		}
	}
	return true
}

// matchGlob hides slashes, which mean nothing special in a name.
func matchGlob(glob, name string, foldCase bool) bool {
	if foldCase {
		glob, name = strings.ToLower(glob), strings.ToLower(name)
	}
	matched, _ := path.Match(strings.ReplaceAll(glob, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00")) // parsePattern has checked it
	return matched
}

func isLiteral(glob string) bool { return !strings.ContainsAny(glob, "*?[") }

// WholeName compiles a regular expression that must match all of a name, in any case.
func WholeName(pattern string) (*regexp.Regexp, error) {
	if _, err := regexp.Compile(pattern); err != nil {
		return nil, err
	}
	return regexp.Compile("(?i)^(?:" + strings.TrimSpace(pattern) + ")$")
}
