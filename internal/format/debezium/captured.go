package debezium

import (
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
)

// Captured has a connector's own lists. The zero value captures all. Any goroutine may use it.
type Captured struct {
	Databases, OtherDatabases javatext.Patterns
	Tables, OtherTables       javatext.Patterns
	Signals                   []string // tables that it captures whatever the lists say
}

func chooses(include, exclude javatext.Patterns, name string) bool {
	if include != nil {
		return include.Matches(name)
	}
	return !exclude.Matches(name)
}

// Database reports whether the connector looks at one.
func (c *Captured) Database(name string) bool { return chooses(c.Databases, c.OtherDatabases, name) }

// Table reports whether the connector publishes a table's rows.
func (c *Captured) Table(database, table string) bool {
	name := database + "." + table
	return c.Database(database) && chooses(c.Tables, c.OtherTables, name) || c.IsSignal(name)
}

// IsSignal takes database.table.
func (c *Captured) IsSignal(name string) bool {
	return slices.ContainsFunc(c.Signals, func(signal string) bool { return strings.EqualFold(signal, name) })
}
