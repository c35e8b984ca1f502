package shape

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
)

// A Place is where a record or a statement is in a server's log, and when. Its time may be unknown.
type Place struct {
	File   string
	Offset int64
	Time   time.Time
}

// compare returns zero if it can't tell.
func (p Place) compare(other Place) int {
	own, others := debezium.FileName(p.File), debezium.FileName(other.File)
	switch {
	case p.File != "" && archive.Series(own) == archive.Series(others):
		return cmp.Or(cmp.Compare(archive.Number(own), archive.Number(others)), cmp.Compare(p.Offset, other.Offset))
	case p.Time.IsZero() || other.Time.IsZero():
		return 0
	}
	return p.Time.Compare(other.Time)
}

// DDL is one statement's changes.
type DDL struct {
	Place   // of its last byte, so that it comes after a snapshot that was taken where it starts
	Changes []schema.Change
}

// changeBetween returns what the statements between two places do to a table, going from the first place to the second.
func changeBetween(statements []DDL, table schema.Name, from, to Place) (sum schema.Change) {
	direction := to.compare(from)
	between := slices.DeleteFunc(slices.Clone(statements), func(s DDL) bool {
		return direction == 0 || s.compare(from) != direction || to.compare(s.Place) != direction
	})
	slices.SortStableFunc(between, func(a, b DDL) int { return a.compare(b.Place) })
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
			sum.Added, sum.Removed = append(sum.Added, c.Added...), append(sum.Removed, c.Removed...)
			sum.Redefined, sum.NewDefaults = append(sum.Redefined, c.Redefined...), append(sum.NewDefaults, c.NewDefaults...)
			sum.Keys, sum.Replaced = sum.Keys || c.Keys, sum.Replaced || c.Replaced
		}
	}
	if direction < 0 {
		sum.Added, sum.Removed = sum.Removed, sum.Added
	}
	return sum
}

// names reports whether a list has a column, in any case.
func names(list []string, column string) bool {
	return slices.ContainsFunc(list, func(name string) bool { return strings.EqualFold(name, column) })
}
