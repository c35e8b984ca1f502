package schema

import (
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/cache"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/parser/charset"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// Options configure a [Tracker].
type Options struct {
	Reading      Reading
	FoldCase     bool // the server's lower_case_table_names is 1 or 2
	RequireNames bool
	// AlibabaRowIDs takes a last BIGINT that the definition of a table with no primary key lacks for Alibaba RDS's row id.
	AlibabaRowIDs bool
	// AssumesSigned takes an integer for signed where nothing says, and AssumesCharset a database's character set for the server's.
	AssumesSigned, AssumesCharset bool
	// AllowsQuestionMarks believes the labels of a dump.
	AllowsQuestionMarks bool
	// Warn is called for a table each time that its map is bound.
	Warn func(table Name, message, detail string)
}

// A Tracker follows the DDL of a log, and completes its table maps. It is a [txn.Catalog].
type Tracker struct {
	options  Options
	editor   *editor
	bindings cache.Map[definition, binding]
	warnings int
	// foundTable is true if the last statement was CREATE TABLE IF NOT EXISTS, of a table that did.
	foundTable bool
}

// NewTracker starts from a catalogue.
func NewTracker(from *Catalog, options Options) *Tracker {
	t := &Tracker{options: options, editor: newEditor(from, options.FoldCase)}
	t.bindings.Limit, t.editor.followsLog, t.editor.reading = maxCachedColumns, true, options.Reading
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
func (t *Tracker) Catalog() *Catalog { return t.editor.clone() }

// Restore goes back to a catalogue.
func (t *Tracker) Restore(to *Catalog) { t.editor.restore(to) }

// LacksRows reports whether a table was neither in the snapshot nor created after it.
func (t *Tracker) LacksRows(name Name) bool {
	return !t.editor.exists(name) || t.editor.get(keyOf(rowlessEntry, name)) != ""
}

// Excerpt returns the definitions of some tables.
func (t *Tracker) Excerpt(tables []*parser.TableMap) Excerpt {
	excerpt := Excerpt{}
	for _, table := range tables {
		for _, kind := range definitionEntries {
			k := keyOf(kind, Name{Database: table.Database, Table: table.Table})
			if value := t.editor.get(k); value != "" || k.kind == tableEntry {
				excerpt[t.editor.fold(k).String()] = value
			}
		}
	}
	return excerpt
}

// Apply follows one statement.
func (t *Tracker) Apply(group *txn.Header, ddl *txn.Statement) {
	e := t.editor
	e.at, e.tookEffect = placeOf(group), ddl.Session.AtomicDDL
	e.serverCharset = charset.ByCollation(uint32(ddl.Session.ServerCollation))
	s := e.withoutTemporaries(readLogged(ddl), group, ddl)
	if e.reading.ignores(ddl.SQL, s) {
		return
	}
	create, creates := s.(*createTable)
	t.foundTable = creates && create.ifNotExists && !e.tookEffect && e.exists(create.name)
	if is[*harmless](s) || is[*renameTables](s) { // no dump has a say in these
		s.apply(e)
		return
	}
	isInDump := slices.ContainsFunc(s.tables(), func(name Name) bool { return e.get(key{laterEntry, name, e.at}) != "" })
	for _, name := range s.tables() {
		// Past its moment, a dump knows of changes that were not logged.
		if dumped := e.get(keyOf(dumpedEntry, name)); dumped != "" && !isInDump {
			e.replace(name, dumped)
		}
		e.set(keyOf(dumpedEntry, name), "")
	}
	affected := e.affected(s)
	s.apply(e)
	for _, name := range affected {
		e.consultDump(name)
	}
}

// consultDump holds what a statement has made of a table against a newer dump. Where they differ, something was not logged, or
// is not in the archive. Nothing says when, so both are kept: the dump's is for the table maps that don't fit the log's.
func (e *editor) consultDump(name Name) {
	later := key{laterEntry, name, e.at}
	fromDump := e.get(later)
	if fromDump == "" {
		return
	}
	e.set(later, "")
	dumped, _ := decodeTable(fromDump)
	switch table, _ := e.table(name); {
	case table == nil || !table.isSolid():
		e.replace(name, fromDump)
	case dumped != nil && !slices.EqualFunc(table.Columns, dumped.Columns, storedAlike):
		e.set(keyOf(dumpedEntry, name), fromDump)
	}
}

func (e *editor) replace(name Name, fromDump string) {
	e.drop(name)
	e.set(tableKey(name), fromDump)
}

// storedAlike passes over what a dump prints otherwise than it was declared.
func storedAlike(a, b Column) bool {
	a.Alias, b.Alias = "", ""
	return sameName(a.Name, b.Name) && a.String() == b.String() && a.Charset == b.Charset
}
