package schema

import (
	"cmp"
	"slices"
	"strings"
	"unique"

	"github.com/binlog2kafka/binlog2kafka/parser/charset"
)

// An editor changes a copy of a catalogue.
type editor struct {
	reading   Reading
	catalog   Catalog
	owned     [chunkCount]bool // copied since the last clone
	published *Catalog         // the last clone, until something changes
	foldCase  bool
	onSet     func(key)
	// followsLog says that its statements are a server's own, and not a dump's.
	followsLog bool
	// readsPrinted says that they are what a server has printed for SHOW CREATE TABLE.
	readsPrinted bool

	// About the statement that is being applied.
	at            string // its place, for messages
	serverCharset *charset.Charset
	tookEffect    bool // whatever IF NOT EXISTS leaves open
	misfit        bool // it has been found not to fit a definition
	// doubtHint ends the reason for a doubt that a wrong start may have caused.
	doubtHint string
}

func newEditor(from *Catalog, foldCase bool) *editor {
	e := &editor{foldCase: foldCase}
	e.restore(from)
	return e
}

func (e *editor) restore(from *Catalog) {
	if e.catalog, e.owned, e.published = (Catalog{}), [chunkCount]bool{}, from; from != nil {
		e.catalog = *from
	}
}

// clone returns a copy of the catalogue that later edits don't reach.
func (e *editor) clone() *Catalog {
	if e.published == nil {
		e.published, e.owned = new(e.catalog), [chunkCount]bool{}
	}
	return e.published
}

func (e *editor) fold(k key) key {
	if e.foldCase {
		k.Name = k.Lower()
	}
	return k
}

func (e *editor) get(k key) string { return e.catalog.get(e.fold(k)) }

// set removes the entry for an empty value.
func (e *editor) set(k key, value string) {
	if k = e.fold(k); e.onSet != nil {
		e.onSet(k)
	}
	e.put(k, value)
}

func (e *editor) put(k key, value string) {
	if e.catalog.get(k) == value {
		return
	}
	i := k.chunk()
	e.published, value = nil, unique.Make(value).Value() // tables with one definition share its text
	if e.owned[i] {
		setEntry(e.catalog.chunks[i].entries, k.String(), value)
		return
	}
	old := cmp.Or(e.catalog.chunks[i], new(chunk))
	e.catalog.chunks[i] = &chunk{old.entries, append(slices.Clip(old.edits), [2]string{k.String(), value})}
	if len(old.edits) == mostEdits {
		e.catalog.chunks[i], e.owned[i] = &chunk{entries: e.catalog.chunk(i)}, true
	}
}

func keyOf(kind string, name Name) key { return key{kind: kind, Name: name} }

func tableKey(name Name) key { return keyOf(tableEntry, name) }

func (e *editor) exists(name Name) bool { return e.get(tableKey(name)) != "" }

// isAbsent reports whether a table is known not to exist.
func (e *editor) isAbsent(name Name) bool {
	return !e.exists(name) && (e.database(name.Database).whole || e.get(keyOf(droppedEntry, name)) != "")
}

func (e *editor) table(name Name) (*Table, string) { return decodeTable(e.get(tableKey(name))) }

func (e *editor) doubt(name Name, why string) { e.set(tableKey(name), doubtMark+why) }

// definitionEntries are a table's definition, and the entries that go where it goes.
var definitionEntries = []string{tableEntry, dumpedEntry, declaredEntry, rowlessEntry}

func (e *editor) drop(name Name) {
	for _, kind := range definitionEntries {
		e.set(keyOf(kind, name), "")
	}
}

func (e *editor) duplicate(from, to Name) {
	for _, kind := range definitionEntries {
		e.set(keyOf(kind, to), e.get(keyOf(kind, from)))
	}
}

func (e *editor) move(from, to Name) {
	if e.fold(tableKey(from)) != e.fold(tableKey(to)) {
		e.duplicate(from, to)
		e.drop(from)
	}
}

// otherSpelling finds a table whose name differs only by case.
func (e *editor) otherSpelling(name Name) (Name, bool) {
	if e.foldCase || e.exists(name) {
		return Name{}, false
	}
	wanted := tableKey(name)
	for text := range e.catalog.chunk(wanted.chunk()) {
		if strings.EqualFold(text, wanted.String()) {
			return parseKey(text).Name, true
		}
	}
	return Name{}, false
}

func (e *editor) tablesIn(c *Catalog, name string) (names []Name) {
	name = e.fold(databaseKey(name)).Database
	prefix := tableEntry + "\x00" + name + "\x00"
	for i := range chunkCount {
		for text := range c.chunk(i) {
			if strings.HasPrefix(text, prefix) {
				names = append(names, parseKey(text).Name)
			}
		}
	}
	return names
}

type database struct {
	charset Charset
	// whole means that a table which the catalogue lacks does not exist.
	whole bool
}

func (d database) String() string {
	words := []string{unknownCharset}
	if d.charset.Charset != nil {
		words[0] = d.charset.String()
	}
	if d.charset.Assumed {
		words = append(words, "assumed")
	}
	if d.whole {
		words = append(words, "whole")
	}
	return strings.Join(words, " ")
}

func parseDatabase(value string) database {
	words := strings.Split(value, " ")
	return database{Charset{charset.ByName(words[0]), slices.Contains(words, "assumed")}, slices.Contains(words, "whole")}
}

func databaseKey(name string) key { return key{kind: databaseEntry, Name: Name{Database: name}} }

func (e *editor) database(name string) database { return parseDatabase(e.get(databaseKey(name))) }

// databaseCharset falls back to the server's, which is right unless the database was given its own.
func (e *editor) databaseCharset(name string) Charset {
	if known := e.database(name).charset; known.Charset != nil || e.serverCharset == nil {
		return known
	}
	return Charset{e.serverCharset, true}
}

// affected returns the tables that a statement names, and the one that an ALTER would mean on a server that ignores case.
func (e *editor) affected(s statement) []Name {
	if alter, ok := s.(*alterTable); ok {
		if other, found := e.otherSpelling(alter.name); found {
			return append(s.tables(), other)
		}
	}
	return s.tables()
}
