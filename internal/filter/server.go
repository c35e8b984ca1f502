package filter

import (
	"slices"
	"strings"
)

// ServerSchemas hold a server's accounts, their password hashes, and its own bookkeeping.
var ServerSchemas = []string{"mysql", "sys", "performance_schema", "information_schema"}

// A Reason is why a table is left out whatever the filter's wildcards say.
type Reason uint8

// The reasons.
const (
	NotIgnored   Reason = iota
	Housekeeping        // Amazon RDS's heartbeats
	SystemTable
)

// Ignores returns why a table is left out by default. Any goroutine may ask.
func (f *Filter) Ignores(database, table string) Reason {
	folded := database
	if f.options.FoldCase {
		folded = strings.ToLower(database)
	}
	byName := func(p pattern) bool { return isLiteral(p.globs[0]) && p.matches(f.options.FoldCase, database, table) }
	switch {
	case folded == "mysql" && strings.HasPrefix(table, "rds_"):
		return Housekeeping
	case (slices.Contains(ServerSchemas, folded) || slices.Contains(f.options.ToolSchemas, folded)) && !slices.ContainsFunc(f.include, byName):
		return SystemTable
	}
	return NotIgnored
}

// Selects reports whether a table's rows would go out, and counts no pattern as used. Any goroutine may ask.
func (f *Filter) Selects(database, table string) bool {
	return f.Chooses(database, table) && f.Ignores(database, table) == NotIgnored && f.Captures(database, table)
}

// Captures reports whether the format's own tool would publish a table's rows.
func (f *Filter) Captures(database, table string) bool {
	return f.options.Captures == nil || f.options.Captures(database, table)
}
