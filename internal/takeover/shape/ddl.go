package shape

import (
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/compare"
	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
)

// A Place is where a record or a statement is. The zero one comes before all others.
type Place = compare.Place

func order(p, other Place) int {
	if other == (Place{}) {
		return 1
	}
	return p.Compare(other)
}

// DDL is one statement's changes.
type DDL struct {
	Place   // of its last byte, so that it comes after a snapshot that was taken where it starts
	Changes []schema.Change
}

// changeBetween returns what the statements between two places do to a table, going from the first place to the second.
func changeBetween(statements []DDL, table schema.Name, from, to Place) (sum schema.Change) {
	direction := order(to, from)
	between := slices.DeleteFunc(slices.Clone(statements), func(s DDL) bool {
		return direction == 0 || order(s.Place, from) != direction || to.Compare(s.Place) != direction
	})
	slices.SortStableFunc(between, func(a, b DDL) int { return a.Compare(b.Place) })
	// An online schema change alters a copy, which then takes the table's name.
	names := []schema.Name{table}
	for _, statement := range slices.Backward(between) {
		for _, c := range slices.Backward(statement.Changes) {
			if !slices.ContainsFunc(names, func(name schema.Name) bool { return strings.EqualFold(name.String(), c.Table.String()) }) {
				continue
			}
			if c.From.Table != "" {
				names = append(names, c.From)
			}
			addChange(&sum, c)
		}
	}
	if direction < 0 {
		sum.Added, sum.Removed = sum.Removed, sum.Added
	}
	return sum
}

func addChange(sum *schema.Change, c schema.Change) {
	sum.Added, sum.Removed = append(sum.Added, c.Added...), append(sum.Removed, c.Removed...)
	sum.Redefined, sum.NewDefaults = append(sum.Redefined, c.Redefined...), append(sum.NewDefaults, c.NewDefaults...)
	sum.Keys, sum.Replaced = sum.Keys || c.Keys, sum.Replaced || c.Replaced
}

// Touches reports whether any of some statements makes or changes a table.
func Touches(statements []DDL, table schema.Name) bool {
	return slices.ContainsFunc(statements, func(s DDL) bool {
		return slices.ContainsFunc(s.Changes, func(c schema.Change) bool { return strings.EqualFold(c.Table.String(), table.String()) })
	})
}

// names reports whether a list has the column of a field, whose name may be adjusted, or have a transform's prefix.
func names(list []string, field string) bool {
	plain := func(name string) string { return strings.ToLower(connect.Adjustment("avro").Field("_" + name)) }
	return slices.ContainsFunc(list, func(column string) bool {
		return plain(field) == plain(column) || strings.HasSuffix(plain(field), "_after"+plain(column)) ||
			strings.HasSuffix(plain(field), "_before"+plain(column)) || plain(field) == "_"+plain(column)
	})
}
