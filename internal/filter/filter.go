// Package filter decides which tables and columns go out.
package filter

import (
	"errors"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
)

// Options are patterns of two parts for tables, and of three for columns.
type Options struct {
	Include, Exclude []string
	Drop, Mask, Hash []string
	HashKey          []byte
	FoldCase         bool // of databases and tables
	// AssumesNoneGenerated applies column rules to a table with no known definition.
	AssumesNoneGenerated bool
	// ToolSchemas are left out as the server's own are.
	ToolSchemas []string
	// Captures, if set, reports whether the format's own tool would publish a table's rows at all.
	Captures func(database, table string) bool
}

// An Action is what happens to a column. Where rules overlap, the one that hides more wins.
type Action uint8

// The actions.
const (
	Keep Action = iota
	Hash
	Mask
	Drop
)

// A Filter belongs to one goroutine, except where a method says otherwise.
type Filter struct {
	options Options

	include, exclude []pattern
	columns          [Drop + 1][]pattern
	used             map[string]bool                             // the patterns that have matched
	sources          map[sqltext.ColumnName][]sqltext.ColumnName // by links, in lower case
}

// New returns an error for a pattern that is not one.
func New(options Options) (*Filter, error) {
	f := &Filter{options: options, used: map[string]bool{}, sources: map[sqltext.ColumnName][]sqltext.ColumnName{}}
	var errs [5]error
	f.include, errs[0] = parsePatterns(options.Include, 2)
	f.exclude, errs[1] = parsePatterns(options.Exclude, 2)
	f.columns[Drop], errs[2] = parsePatterns(options.Drop, 3)
	f.columns[Mask], errs[3] = parsePatterns(options.Mask, 3)
	f.columns[Hash], errs[4] = parsePatterns(options.Hash, 3)
	return f, errors.Join(errs[:]...)
}

// ChoosesTables reports whether any table can be left out.
func (f *Filter) ChoosesTables() bool { return len(f.include)+len(f.exclude) > 0 }

// IsActive reports whether anything can be left out or changed.
func (f *Filter) IsActive() bool {
	return f.ChoosesTables() || f.HidesColumns()
}

func (f *Filter) anyMatches(patterns []pattern, names ...string) (matched bool) {
	for _, p := range patterns {
		if p.matches(f.options.FoldCase, names...) {
			matched = true
			f.used[p.text] = f.used[p.text] || len(names) == len(p.globs)
		}
	}
	return matched
}

// KeepsTable reports whether a table's changes go out.
func (f *Filter) KeepsTable(database, table string) bool {
	return (len(f.include) == 0 || f.anyMatches(f.include, database, table)) && !f.anyMatches(f.exclude, database, table)
}

// Chooses is KeepsTable for a table that has not been met, so that no pattern counts as used.
func (f *Filter) Chooses(database, table string) bool {
	matches := func(p pattern) bool { return p.matches(f.options.FoldCase, database, table) }
	return (len(f.include) == 0 || slices.ContainsFunc(f.include, matches)) && !slices.ContainsFunc(f.exclude, matches)
}

// KeepsDatabase reports whether some table of a database could go out.
func (f *Filter) KeepsDatabase(database string) bool {
	return (len(f.include) == 0 || f.anyMatches(f.include, database)) &&
		!slices.ContainsFunc(f.exclude, func(p pattern) bool { return p.globs[1] == "*" && p.matches(f.options.FoldCase, database) })
}

// Unused returns the patterns for including tables, and for columns, that have matched nothing so far.
func (f *Filter) Unused() (texts []string) {
	for _, p := range slices.Concat(f.include, f.columns[Drop], f.columns[Mask], f.columns[Hash]) {
		if !f.used[p.text] {
			texts = append(texts, p.text)
		}
	}
	return texts
}
