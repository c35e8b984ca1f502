package filter

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
)

// StillUnmatched returns those of its table patterns that match none of some tables. It changes no list, since states share them.
func (f *Filter) StillUnmatched(texts []string, tables ...sqltext.TableName) []string {
	for _, name := range tables {
		matches := func(text string) bool {
			p, _ := parsePattern(text, 2) // it has been checked
			return p.matches(f.options.FoldCase, name.Database, name.Table)
		}
		if slices.ContainsFunc(texts, matches) && f.Ignores(name.Database, name.Table) == NotIgnored {
			texts = slices.DeleteFunc(slices.Clone(texts), matches)
		}
	}
	return texts
}

// A Mistake is why a pattern misses a table that it seems to be meant for.
type Mistake string

// The mistakes.
const (
	OtherCase  Mistake = "Patterns heed case, unless source.lower_case_table_names is set"
	Expression Mistake = `Patterns are globs, and not regular expressions: write shop.* for shop\..*`
)

// MistakeFor returns how a table pattern would have to be read to match a table, or "" if no reading does.
func MistakeFor(text string, table sqltext.TableName) Mistake {
	p, err := parsePattern(text, 2)
	if err == nil && p.matches(true, table.Database, table.Table) {
		return OtherCase
	}
	if !strings.ContainsAny(text, `\(|+^`) { // shop.* is an expression too, for shopping.cart
		return ""
	}
	// Properties files and JSON have each backslash twice, and get copied so.
	isMeant, _ := regexp.MatchString("(?i)^(?:"+strings.ReplaceAll(text, `\\`, `\`)+")$",
		table.String()) // what is no expression matches nothing
	if isMeant {
		return Expression
	}
	return ""
}

// Nearest returns the few tables that a pattern which matches none comes closest to, and its mistake if that is plain.
func Nearest(text string, tables []sqltext.TableName) (nearest []string, mistake Mistake) {
	const few = 3
	distances := map[string]int{}
	for _, table := range tables {
		name := table.String()
		distances[name] = 1 + levenshtein.ComputeDistance(strings.ToLower(text), strings.ToLower(name))
		if found := MistakeFor(text, table); found != "" {
			mistake, distances[name] = found, 0
		}
		nearest = append(nearest, name)
	}
	slices.SortFunc(nearest, func(a, b string) int { return cmp.Or(cmp.Compare(distances[a], distances[b]), cmp.Compare(a, b)) })
	nearest = slices.Compact(nearest)
	return nearest[:min(len(nearest), few)], mistake
}

// NearlyExcludes returns an exclude pattern that has matched no table so far, and seems to be meant for this one.
func (f *Filter) NearlyExcludes(table sqltext.TableName) (text string, mistake Mistake) {
	for _, p := range f.exclude {
		if mistake := MistakeFor(p.text, table); mistake != "" && !f.used[p.text] {
			return p.text, mistake
		}
	}
	return "", ""
}
