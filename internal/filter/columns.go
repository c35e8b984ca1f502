package filter

import (
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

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
	errUndefined = &parser.Fault{
		Problem: "a column rule hides a column of a table whose definition is unknown, so another column may be generated from it and show it",
		Remedy: "Supply the table's definition with --schema or `binlog2kafka reset --schema FILE`. " +
			"If no other column is generated from a hidden one, set filter.columns.assume_none_generated",
	}
	errNoColumn = &parser.Fault{
		Problem: "a column rule names a column that its table doesn't have, so what it should hide may go by another name",
		Remedy:  "Correct the rule; if the table has the column only some of the time, end the rule in *",
	}
)

// HidesColumns reports whether there is any rule for columns.
func (f *Filter) HidesColumns() bool {
	return len(f.columns[Drop])+len(f.columns[Mask])+len(f.columns[Hash]) > 0
}

// Columns returns the rules for a table. A rule holds for a column under each name that its values have or get.
func (f *Filter) Columns(table *parser.TableMap) (ColumnRules, error) {
	rules, name := ColumnRules{HashKey: f.options.HashKey}, sqltext.TableName{Database: table.Database, Table: table.Table}
	if !f.HidesColumns() {
		return rules, nil
	}
	table, tables := table.Unpacked(), f.tablesBehind(name)
	var behind [][]string // by column
	for action := Hash; action <= Drop; action++ {
		for _, p := range f.columns[action] {
			// Servers that ignore case log names in another than people type: hiding too much is the safe mistake.
			isFor := func(t sqltext.TableName) bool { return p.matches(true, t.Database, t.Table) }
			if !slices.ContainsFunc(tables, isFor) {
				continue
			}
			if !table.HasNames {
				return rules, errUnnamed.With("%q, for %q", p.text, name)
			}
			if rules.actions == nil {
				rules.actions, behind = make([]Action, len(table.Columns)), f.columnsBehind(table, tables)
			}
			found := false
			for i, names := range behind {
				if slices.ContainsFunc(names, func(column string) bool { return matchGlob(p.globs[2], column, true) }) {
					rules.actions[i], found, f.used[p.text] = action, true, true
				}
			}
			if !found && isLiteral(p.text) && (isFor(name) || slices.ContainsFunc(shadowed(name), isFor)) {
				return rules, errNoColumn.With("%q, for %q", p.text, name)
			}
		}
	}
	hidesSomeNotAll := slices.Contains(rules.actions, Keep) && slices.Max(rules.actions) != Keep
	isDefined := func(c parser.Column) bool { return c.Declared != "" } // no table map says that
	if !f.options.AssumesNoneGenerated && hidesSomeNotAll && !slices.ContainsFunc(table.Columns, isDefined) {
		return rules, errUndefined.With("%q", name)
	}
	return rules, nil
}
