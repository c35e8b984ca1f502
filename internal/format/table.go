package format

import (
	"slices"
	"strconv"
	"sync/atomic"
	"unique"

	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A Table is the plan for writing the rows behind one table map. It never changes.
type Table struct {
	Map   *parser.TableMap
	Name  string                // database.table
	ID    unique.Handle[string] // of the name, for a key that doesn't keep the plan alive
	Topic string
	// FinalTopic is where its rows end up, or empty if that depends on the row.
	FinalTopic string
	Columns    []value.Column
	// HasCompressed is true if a small event can hold a large row.
	HasCompressed bool
	// Warnings say where its records may not be those of the format's own tool.
	Warnings []Warning

	Plan   Plan
	layout *parser.Layout
	size   atomic.Int64
}

// Size returns about how many bytes it takes.
func (t *Table) Size() int { return int(t.size.Load()) }

// Grow adds to that, for what its plan makes later. Any goroutine may call it.
func (t *Table) Grow(bytes int) { t.size.Add(int64(bytes)) }

// A Warning is a line for the log.
type Warning struct{ Message, Detail string }

// Warn adds to the table's warnings.
func (t *Table) Warn(message, detail string) {
	t.Warnings = append(t.Warnings, Warning{message, detail})
}

// ColumnName returns @1 for a first column that has no known name.
func (t *Table) ColumnName(i int) string {
	if name := t.Columns[i].Name; name != "" {
		return name
	}
	return "@" + strconv.Itoa(i+1)
}

// IsDefined reports whether more is known of the table than its map says.
func (t *Table) IsDefined() bool { return len(t.Columns) > 0 && t.Columns[0].Declared != "" }

// ColumnsOf returns those of a key, less the server's own.
func (t *Table) ColumnsOf(key []parser.KeyPart) (columns []int) {
	for _, part := range key {
		if !t.Columns[part.Column].Internal {
			columns = append(columns, part.Column)
		}
	}
	return columns
}

var errHiddenKey = &parser.Fault{
	Problem: "a column rule drops or masks a column that this format makes its keys of",
	Remedy:  "Hash it with filter.columns.hash, or exclude the table",
}

// CheckShown refuses a column rule that takes away what tells the table's rows apart.
func (t *Table) CheckShown(key []int) error {
	if at := slices.IndexFunc(key, func(i int) bool { return t.Columns[i].Hidden || t.Columns[i].Masked }); at >= 0 {
		return errHiddenKey.With("%q of %q", t.Columns[key[at]].Name, t.Name)
	}
	return nil
}
