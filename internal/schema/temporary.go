package schema

import (
	"fmt"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/txn"
)

// withoutTemporaries returns what a statement does to real tables. Outside row
// logging, a temporary table hides a real one of its name from its own session's DDL.
func (e *editor) withoutTemporaries(s statement, group *txn.Header, ddl *txn.Statement) statement {
	session := fmt.Sprintf("%d/%d", group.ServerID, ddl.Thread)
	entry := func(name Name) key { return key{temporaryEntry, name, session} }
	isTemporary := func(name Name) bool { return ddl.ThreadSpecific && e.get(entry(name)) != "" }
	rename := func(from, to Name) {
		e.set(entry(from), "")
		e.set(entry(to), "exists")
	}
	switch s := s.(type) {
	case *createTable:
		if s.temporary {
			e.set(entry(s.name), "exists")
			return new(harmless)
		}
		if isTemporary(s.like) {
			return &dropTables{names: []Name{s.name}} // its columns are unknown
		}
	case *alterTable:
		if isTemporary(s.name) {
			if s.renameTo.Table != "" {
				rename(s.name, s.renameTo)
			}
			return new(harmless)
		}
	case *renameTables:
		s.pairs = slices.DeleteFunc(s.pairs, func(pair [2]Name) bool {
			temporary := isTemporary(pair[0])
			if temporary {
				rename(pair[0], pair[1])
			}
			return temporary
		})
	case *dropTables:
		if s.temporary {
			for _, name := range s.names {
				e.set(entry(name), "")
			}
			return new(harmless)
		}
	}
	return s
}
