// Package filter decides which tables and columns go out.
package filter

import (
	"errors"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// Options are patterns of two parts for tables, and of three for columns.
type Options struct {
	Include, Exclude []string
	Drop, Mask, Hash []string
	HashKey          []byte
	FoldCase         bool // of databases and tables
	// ToolSchemas are left out as the server's own are.
	ToolSchemas []string
	// Captured applies to rows, besides the patterns.
	Captured Captured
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
	Captured Captured

	include, exclude []pattern
	columns          [Drop + 1][]pattern
	hashKey          []byte
	foldCase         bool
	systemSchemas    []string
	used             map[string]bool // the patterns that have matched
}

// New returns an error for a pattern that is not one.
func New(options Options) (*Filter, error) {
	f := &Filter{Captured: options.Captured, hashKey: options.HashKey, foldCase: options.FoldCase, used: map[string]bool{}}
	f.systemSchemas = slices.Concat(ServerSchemas, options.ToolSchemas)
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
	return f.ChoosesTables() || len(f.columns[Drop])+len(f.columns[Mask])+len(f.columns[Hash]) > 0
}

func (f *Filter) anyMatches(patterns []pattern, names ...string) (matched bool) {
	for _, p := range patterns {
		if p.matches(f.foldCase, names...) {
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
	matches := func(p pattern) bool { return p.matches(f.foldCase, database, table) }
	return (len(f.include) == 0 || slices.ContainsFunc(f.include, matches)) && !slices.ContainsFunc(f.exclude, matches)
}

// KeepsDatabase reports whether some table of a database could go out.
func (f *Filter) KeepsDatabase(database string) bool {
	return (len(f.include) == 0 || f.anyMatches(f.include, database)) &&
		!slices.ContainsFunc(f.exclude, func(p pattern) bool { return p.globs[1] == "*" && p.matches(f.foldCase, database) })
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

// ColumnRules say what happens to each column of one table. The zero value keeps all.
type ColumnRules struct {
	HashKey []byte
	actions []Action
}

// KeepAll reports whether no rule touches the table.
func (r ColumnRules) KeepAll() bool { return r.actions == nil }

// Action returns what happens to a column.
func (r ColumnRules) Action(column int) Action {
	if r.actions == nil {
		return Keep
	}
	return r.actions[column]
}

// Faults of a column rule, which is never skipped.
var (
	errUnnamed = &parser.Fault{
		Problem: "a column rule can't be applied to a table whose columns have no known names",
		Remedy:  "Supply the table's definition with --schema or `binlog2kafka reset --schema FILE`, or exclude the table",
	}
	errNoColumn = &parser.Fault{
		Problem: "a column rule names a column that its table doesn't have, so what it should hide may go by another name",
		Remedy:  "Correct the rule; if the table has the column only some of the time, end the rule in *",
	}
)

// Columns returns the rules for a table.
func (f *Filter) Columns(table *parser.TableMap) (ColumnRules, error) {
	rules, name := ColumnRules{HashKey: f.hashKey}, table.Database+"."+table.Table
	for action := Hash; action <= Drop; action++ {
		for _, p := range f.columns[action] {
			// Servers that ignore case log names in another than people type: hiding too much is the safe mistake.
			if !p.matches(true, table.Database, table.Table) {
				continue
			}
			if !table.HasNames {
				return rules, errUnnamed.With("%q, for %q", p.text, name)
			}
			if rules.actions == nil {
				rules.actions = make([]Action, len(table.Columns))
			}
			found := false
			for i := range table.Columns {
				if matchGlob(p.globs[2], table.Columns[i].Name, true) {
					rules.actions[i], found, f.used[p.text] = action, true, true
				}
			}
			if !found && isLiteral(p.text) {
				return rules, errNoColumn.With("%q", p.text)
			}
		}
	}
	return rules, nil
}
