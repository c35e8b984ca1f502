package schema

import (
	"github.com/binlog2kafka/binlog2kafka/internal/cache"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/parser/charset"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// Options configure a [Tracker].
type Options struct {
	FoldCase     bool // the server's lower_case_table_names is 1 or 2
	RequireNames bool
	// Warn is called for a table each time that its map is bound.
	Warn func(table Name, message, detail string)
}

// A Tracker follows the DDL of a log, and completes its table maps. It is a [txn.Catalog].
type Tracker struct {
	options  Options
	editor   *editor
	twins    cache.Map[string, twin] // by definition
	warnings int
}

// NewTracker starts from a catalogue.
func NewTracker(from *Catalog, options Options) *Tracker {
	t := &Tracker{options: options, editor: newEditor(from, options.FoldCase)}
	t.twins.Limit = maxTwinColumns
	t.editor.doubtHint = " (a schema that is newer than the log does this: say when it was taken with --schema-at)"
	// The setting may be newer than the catalogue.
	for k, value := range from.all {
		if folded := t.editor.fold(k); folded != k {
			t.editor.put(k, "")
			t.editor.put(folded, value)
		}
	}
	return t
}

// Catalog returns the definitions in force. It is the same one until they change.
func (t *Tracker) Catalog() *Catalog { return t.editor.snapshot() }

// Restore goes back to a catalogue.
func (t *Tracker) Restore(to *Catalog) { t.editor.restore(to) }

// Excerpt returns the definitions of some tables.
func (t *Tracker) Excerpt(tables []*parser.TableMap) Excerpt {
	excerpt := Excerpt{}
	for _, table := range tables {
		k := t.editor.fold(tableKey(Name{Database: table.Database, Table: table.Table}))
		excerpt[k.String()] = t.editor.get(k)
	}
	return excerpt
}

// Apply follows one statement.
func (t *Tracker) Apply(group *txn.Header, ddl *txn.Statement) {
	e := t.editor
	e.at, e.tookEffect = placeOf(group), ddl.Session.AtomicDDL
	e.serverCharset = charset.ByCollation(uint32(ddl.Session.ServerCollation))
	s := e.withoutTemporaries(readLogged(ddl), group, ddl)
	s.apply(e)
	for _, name := range s.tables() {
		later := key{laterEntry, name, e.at}
		if fromDump := e.get(later); fromDump != "" {
			if table, _ := e.table(name); table == nil || !table.isSolid() {
				e.set(tableKey(name), fromDump)
			}
			e.set(later, "")
		}
	}
}
