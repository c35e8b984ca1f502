package schema

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A History is the DDL of a stretch of the log, to take a newer dump back through.
// It is a [txn.Catalog] that drops all rows.
type History struct {
	// ShowsDefaults is as in a [Reading].
	ShowsDefaults bool

	sessions *editor
	steps    []step
	// unnamedRows has for each table the number of steps before its first rows that come without names.
	unnamedRows map[Name]int
}

type step struct {
	group      txn.Header
	statement  statement
	tookEffect bool
}

// NewHistory returns an empty history.
func NewHistory(foldCase bool) *History {
	return &History{sessions: newEditor(nil, foldCase), unnamedRows: map[Name]int{}}
}

func (h *History) folded(name Name) Name { return h.sessions.fold(tableKey(name)).Name }

// Bind notes that a table has rows here.
func (h *History) Bind(table *parser.TableMap) (*parser.TableMap, error) {
	name := h.folded(Name{Database: table.Database, Table: table.Table})
	if _, isMet := h.unnamedRows[name]; !isMet && !table.HasNames {
		h.unnamedRows[name] = len(h.steps)
	}
	return nil, nil
}

// Apply takes the next DDL of the log.
func (h *History) Apply(group *txn.Header, ddl *txn.Statement) {
	if s := h.sessions.withoutTemporaries(readLogged(ddl), group, ddl); !is[*harmless](s) {
		h.steps = append(h.steps, step{*group, s, ddl.Session.AtomicDDL})
	}
}

func placeOf(group *txn.Header) string { return group.File + ":" + strconv.FormatInt(group.Offset, 10) }

// A rewinder edits a dump's catalogue backwards.
type rewinder struct {
	*editor
	dump         *Catalog
	forConnector bool
}

// goneMark is a doubt about a table that the dump lacks, so that all it says is "unknown".
const goneMark = "dropped: "

// Rewind returns the catalogue at the history's start, from a dump that has the
// effect of the statements that inDump accepts. A table that can't be taken back
// is in doubt, and the catalogue knows from where on the dump holds again.
func (h *History) Rewind(dump *Catalog, inDump func(*txn.Header) bool) *Catalog {
	r := rewinder{newEditor(dump, h.sessions.foldCase), dump, h.ShowsDefaults}
	for _, s := range slices.Backward(h.steps) {
		if inDump(&s.group) {
			r.at, r.tookEffect = placeOf(&s.group), s.tookEffect
			for _, name := range r.affected(s.statement) {
				if value := r.get(tableKey(name)); !strings.HasPrefix(value, doubtMark) && !is[*renameTables](s.statement) {
					r.set(key{laterEntry, name, r.at}, value)
				}
			}
			s.statement.undo(&r)
		}
	}
	for _, k := range r.catalog.keys(tableEntry) {
		if why, gone := strings.CutPrefix(r.get(k), doubtMark+goneMark); gone && dump.get(k) == "" {
			r.set(k, "")
		} else if gone {
			r.doubt(k.Name, why)
		}
	}
	return r.clone()
}

func (r *rewinder) reason(what string) string {
	return fmt.Sprintf("the schema is from after %s, where the log %s", r.at, what)
}

func (r *rewinder) forget(name Name) {
	r.doubt(name, goneMark+r.reason("drops or replaces the table of this name"))
}

func (s *createTable) undo(r *rewinder) {
	copied := r.get(tableKey(s.name))
	switch {
	case s.orReplace:
		r.forget(s.name)
	case s.ifNotExists && !r.tookEffect: // if it wasn't there before, it had no rows either
		return
	default:
		r.set(tableKey(s.name), "")
	}
	// A copy shows its original, which takes an online schema change back past its swap.
	if original, _ := r.table(s.like); original == nil && s.like.Table != "" && copied != "" && !strings.HasPrefix(copied, doubtMark) {
		r.set(tableKey(s.like), copied)
	}
}

func (s *alterTable) undo(r *rewinder) {
	switch {
	case s.renameTo.Table != "":
		r.move(s.renameTo, s.name)
	case s.copyTo.Table != "":
		r.set(tableKey(s.copyTo), "")
	case s.absorbs.Table != "":
		r.set(tableKey(s.absorbs), r.get(tableKey(s.name)))
	}
	if other, found := r.otherSpelling(s.name); found {
		r.doubt(other, r.reason("spells its name in another case; if the server ignores case, set source.lower_case_table_names"))
	}
	after, _ := r.table(s.name)
	if after == nil {
		return
	}
	if back := s.inverse(after); back == nil {
		r.doubt(s.name, r.reason("alters its columns in a way that can't be undone"))
	} else if r.forConnector && (len(s.defaults) > 0 || len(s.dropKeys) > 0 && after.key(primaryKey) < 0) {
		r.doubt(s.name, r.reason("changes a default, or drops what may have been its key"))
	} else if before, err := back.applyTo(after, Charset{}); err != nil {
		r.doubt(s.name, r.reason("alters it in a way that the schema doesn't show: "+err.Error()))
	} else {
		r.set(tableKey(s.name), before.sql())
	}
}

func (s *renameTables) undo(r *rewinder) {
	for _, pair := range slices.Backward(s.pairs) {
		r.move(pair[1], pair[0])
	}
}

func (s *dropTables) undo(r *rewinder) {
	for _, name := range s.names {
		r.forget(name)
	}
}

func (s *changeDatabase) undo(r *rewinder) {
	if s.drops {
		for _, name := range append(r.tablesIn(&r.catalog, s.name), r.tablesIn(r.dump, s.name)...) {
			r.forget(name)
		}
		r.set(databaseKey(s.name), "")
	} else if !s.creates && s.charset.given && r.get(databaseKey(s.name)) != "" {
		r.set(databaseKey(s.name), database{whole: r.database(s.name).whole}.String())
	}
}

func (*harmless) undo(*rewinder) {}

// undo puts the same tables in doubt, but makes up none that the dump lacks.
func (s *unreadable) undo(r *rewinder) { (&unreadable{names: s.names, why: s.why}).apply(r.editor) }

// inverse returns the alteration that undoes this one, or nil unless the statement alone tells it.
func (a *alteration) inverse(after *Table) *alteration {
	if len(a.dropColumns) > 0 || a.convertTo.given || a.addVersioning || a.dropVersioning || a.losesPrimaryKey() {
		return nil
	}
	back := &alteration{undoes: true, charset: charsetChoice{given: a.charset.given}, dropsPeriod: a.addPeriod.name != ""}
	for _, c := range a.columns {
		if c.replaces != "" || c.optional {
			return nil
		}
		back.dropColumns = append(back.dropColumns, target{name: c.Name})
	}
	for _, r := range a.renames {
		if r.optional {
			return nil
		}
		back.renames = append(back.renames, target{name: r.to, to: r.name})
	}
	for _, r := range a.renameKeys {
		back.renameKeys = append(back.renameKeys, target{name: r.to, to: r.name})
	}
	for _, added := range a.addKeys {
		if added.Name == "" {
			added.Name = after.lastKeyOn(added.Parts)
		}
		back.dropKeys = append(back.dropKeys, added.Name)
	}
	return back
}

func (a *alteration) losesPrimaryKey() bool {
	return slices.ContainsFunc(a.dropKeys, func(name string) bool { return sameName(name, primaryKey) })
}

func (t *Table) lastKeyOn(parts []KeyPart) string {
	for _, key := range slices.Backward(t.Keys) {
		if key.Name != primaryKey && sameColumns(key.Parts, parts) {
			return key.Name
		}
	}
	return ""
}
