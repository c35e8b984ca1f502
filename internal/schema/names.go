package schema

import (
	"slices"

	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A Change is what a statement's own words say that it does to one table, whatever the table was like before.
type Change struct {
	Table Name
	// From is the name that the table had before, if the statement renames it.
	From Name

	Added, Removed, Redefined []string // columns; one that is renamed is removed and added
	NewDefaults               []string
	Keys                      bool // a unique key may come or go
	// Replaced is true if the table is made anew, or changed in an unknown way.
	Replaced bool
}

// ChangesOf returns those of logged DDL.
func ChangesOf(ddl *txn.Statement) []Change { return changesOf(readLogged(ddl)) }

// RecordedChanges returns those of a record of a connector's history.
func RecordedChanges(record Record) []Change { return changesOf(record.read()) }

func changesOf(s statement) (changes []Change) {
	switch s := s.(type) {
	case *createTable:
		if !s.temporary && !s.ifNotExists { // applications run that one at every start
			changes = append(changes, Change{Table: s.name, Replaced: true})
		}
	case *alterTable:
		changes = append(changes, s.changeOf(s.name))
		if s.renameTo.Table != "" {
			changes = append(changes, Change{Table: s.renameTo, From: s.name, Replaced: true})
		}
	case *renameTables:
		for _, pair := range s.pairs {
			changes = append(changes, Change{Table: pair[1], From: pair[0], Replaced: true})
		}
	case *unreadable:
		for _, name := range s.names {
			changes = append(changes, Change{Table: name, Replaced: true})
		}
	}
	return changes
}

func (a *alteration) changeOf(table Name) Change {
	c := Change{Table: table}
	c.Keys = len(a.dropKeys) > 0 || a.dropsPrimary || slices.ContainsFunc(a.addKeys, func(k keyChange) bool { return k.Unique })
	for _, column := range a.columns {
		c.Redefined = append(c.Redefined, column.Name)
		if column.replaces != column.Name {
			c.Added = append(c.Added, column.Name)
		}
		if column.replaces != column.Name && column.replaces != "" {
			c.Removed = append(c.Removed, column.replaces)
		}
	}
	for _, renamed := range a.renames {
		c.Added, c.Removed = append(c.Added, renamed.to), append(c.Removed, renamed.name)
	}
	for _, dropped := range a.dropColumns {
		c.Removed = append(c.Removed, dropped.name)
	}
	for _, set := range a.defaults {
		c.NewDefaults = append(c.NewDefaults, set.name)
	}
	return c
}
