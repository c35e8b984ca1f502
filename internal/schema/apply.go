package schema

import (
	"fmt"
	"slices"
	"strings"
)

func (e *editor) cannotApply(name Name, err error) {
	e.misfit = true
	e.doubt(name, fmt.Sprintf("the statement at %s does not fit its definition: %v%s", e.at, err, e.doubtHint))
}

// checkSpelling keeps DDL from missing its table on a server that ignores case.
func (e *editor) checkSpelling(name Name) {
	if other, found := e.otherSpelling(name); found {
		e.doubt(other, fmt.Sprintf("the statement at %s names it as %q; if the server ignores case, set source.lower_case_table_names", e.at, name))
	}
}

func (e *editor) define(name Name, table *Table, by *alteration) {
	for i := 0; e.readsPrinted && i < len(table.Columns); i++ {
		c := &table.Columns[i] // servers print definitions in utf8mb3
		c.LabelsNarrowed = c.Charset.width() == 4 && slices.ContainsFunc(c.Labels, func(label string) bool { return strings.Contains(label, "?") })
	}
	e.set(tableKey(name), table.sql())
	if e.followsLog && len(by.columns) > 0 {
		e.set(keyOf(declaredEntry, name), "logged")
	}
}

func (s *createTable) apply(e *editor) {
	// Some servers log the statement whether or not the table was there, perhaps with other columns.
	if s.ifNotExists && !e.tookEffect && !e.isAbsent(s.name) {
		return
	}
	e.set(keyOf(droppedEntry, s.name), "")
	if s.like.Table != "" {
		if e.duplicate(s.like, s.name); !e.reading.KeepsComments {
			return
		}
		if table, _ := e.table(s.name); table != nil { // a connector copies those of the columns only
			table.Comment = ""
			e.set(tableKey(s.name), table.sql())
		}
		return
	}
	e.drop(s.name)
	s.reading = e.reading
	switch table, err := s.applyTo(new(Table), e.databaseCharset(s.name.Database)); {
	case s.doubt != "":
		e.doubt(s.name, s.doubt)
	case err != nil:
		e.cannotApply(s.name, err)
	default:
		e.define(s.name, table, &s.alteration)
	}
}

func (s *alterTable) apply(e *editor) {
	e.checkSpelling(s.name)
	s.reading = e.reading
	if old, _ := e.table(s.name); old != nil {
		if table, err := s.applyTo(old, e.databaseCharset(s.name.Database)); err != nil {
			e.cannotApply(s.name, err)
		} else {
			e.define(s.name, table, &s.alteration)
		}
	}
	switch {
	case s.renameTo.Table != "":
		e.rename(s.name, s.renameTo)
	case s.copyTo.Table != "":
		e.duplicate(s.name, s.copyTo)
	case s.absorbs.Table != "":
		e.drop(s.absorbs)
	}
}

func (e *editor) rename(from, to Name) {
	if e.fold(tableKey(from)) == e.fold(tableKey(to)) {
		return
	}
	e.checkSpelling(from)
	// No server renames onto a table that exists, so the catalogue is not of this moment.
	inTheWay := e.exists(to)
	e.set(keyOf(droppedEntry, to), "")
	if e.move(from, to); inTheWay {
		e.cannotApply(to, fmt.Errorf("a table %q exists already", to))
	}
}

func (s *renameTables) apply(e *editor) {
	for _, pair := range s.pairs {
		e.rename(pair[0], pair[1])
	}
}

func (s *dropTables) apply(e *editor) {
	for _, name := range s.names {
		e.drop(name)
		if !e.tookEffect && !e.database(name.Database).whole {
			e.set(keyOf(droppedEntry, name), "gone")
		}
	}
}

func (s *changeDatabase) apply(e *editor) {
	known, after := e.database(s.name), database{charset: s.charset.or(Charset{Charset: e.serverCharset}), whole: true}
	switch {
	case s.drops:
		for _, name := range e.tablesIn(&e.catalog, s.name) {
			e.drop(name)
		}
		if !s.creates { // it stays known to be empty, so that CREATE DATABASE IF NOT EXISTS is known to take effect
			after.charset = Charset{}
		}
	case !s.creates && !s.charset.given:
		return
	case !s.creates:
		after.whole = known.whole
	case !s.ifNotExists || e.tookEffect:
	case e.get(databaseKey(s.name)) == "":
		after.charset.Assumed, after.whole = true, false
	case !known.whole || known.charset.Charset != nil || len(e.tablesIn(&e.catalog, s.name)) > 0:
		return
	}
	e.set(databaseKey(s.name), after.String())
}

func (*harmless) apply(*editor) {}

func (s *unreadable) apply(e *editor) {
	for _, name := range s.names {
		if s.creates || e.exists(name) {
			e.doubt(name, fmt.Sprintf("the statement at %s can't be followed: %v", e.at, s.why))
		}
	}
}
