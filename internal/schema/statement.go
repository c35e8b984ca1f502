package schema

import (
	"cmp"

	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A statement is DDL that has been read.
type statement interface {
	// tables returns those that it names.
	tables() []Name
	// apply moves the catalogue from before the statement to after it, and undo the other way.
	apply(*editor)
	undo(*rewinder)
}

type (
	createTable struct {
		name                              Name
		temporary, ifNotExists, orReplace bool
		like                              Name
		alteration
	}
	alterTable struct {
		name, renameTo Name
		// MariaDB turns a partition into a table, and a table into a partition.
		copyTo, absorbs Name
		exchanges       Name // the table that trades its rows with a partition
		ofIndex         bool // it is CREATE or DROP INDEX
		alteration
	}
	renameTables struct{ pairs [][2]Name }
	dropTables   struct {
		names     []Name
		temporary bool
	}
	// CREATE OR REPLACE DATABASE both drops and creates, and ALTER DATABASE does neither.
	changeDatabase struct {
		name                        string
		drops, creates, ifNotExists bool
		charset                     charsetChoice
	}
	// A harmless statement changes no definition: TRUNCATE, a view, a routine, a grant.
	harmless struct {
		names    []Name
		database string // that a routine is in
	}
	// An unreadable statement has done something unknown to its tables.
	unreadable struct {
		names   []Name
		creates bool // the first of them
		why     error
	}
)

func is[S statement](s statement) bool {
	_, ok := s.(S)
	return ok
}

func present(names ...Name) (given []Name) {
	for _, name := range names {
		if name.Table != "" {
			given = append(given, name)
		}
	}
	return given
}

func (s *createTable) tables() []Name { return present(s.name) }
func (s *alterTable) tables() []Name {
	return present(s.name, s.renameTo, s.copyTo, s.absorbs, s.exchanges)
}
func (s *dropTables) tables() []Name   { return s.names }
func (s *harmless) tables() []Name     { return s.names }
func (s *unreadable) tables() []Name   { return s.names }
func (*changeDatabase) tables() []Name { return nil }

func (s *renameTables) tables() (names []Name) {
	for _, pair := range s.pairs {
		names = append(names, pair[:]...)
	}
	return names
}

// Subjects returns the tables that DDL names, or if it names none, its database.
func Subjects(ddl *txn.Statement) (tables []Name, database string) {
	switch s := readNames(ddl).(type) {
	case *changeDatabase:
		return nil, s.name
	case *harmless:
		return s.names, cmp.Or(s.database, ddl.Database)
	default:
		return s.tables(), ddl.Database
	}
}

// Defines reports whether DDL can change the definition of a database, or of a table that isn't temporary.
func Defines(ddl *txn.Statement) bool {
	switch s := readNames(ddl).(type) {
	case *createTable:
		return !s.temporary
	case *dropTables:
		return !s.temporary
	case *harmless:
		return false
	}
	return true
}

// EmptiesMemoryTable reports whether DML is what older servers log for a MEMORY table after a restart, where newer ones log TRUNCATE.
func (c *Catalog) EmptiesMemoryTable(dml *txn.Statement) bool {
	database, table, _ := dml.Target()
	name := Name{Database: database, Table: table}
	if dml.SQL != "DELETE FROM "+quoteTable(name) {
		return false
	}
	defined, _ := c.Table(name)
	return defined != nil && (defined.Engine == "memory" || defined.Engine == "heap")
}
