package schema

import "github.com/binlog2kafka/binlog2kafka/txn"

// Effects say what a statement has done, as a connector reports it.
type Effects struct {
	Verb Verb
	// Database is the one that the statement names, if it is about a whole one.
	Database string
	Tables   []Effect
}

// A Verb is a kind of DDL.
type Verb uint8

// The verbs. Other is also that of a statement about an index, and of one that changed nothing.
const (
	Other Verb = iota
	CreateTable
	AlterTable
	RenameTables
	DropTables
	CreateOrDropDatabase
)

// An Effect is that on one table.
type Effect struct {
	Name Name
	Now  *Table // nil if it is gone, or in doubt
}

// A View is a tracker's definitions after some statement. Later ones don't reach it.
type View Tracker

// View returns the definitions in force.
func (t *Tracker) View() *View {
	return &View{options: t.options, editor: newEditor(t.Catalog(), t.options.FoldCase), foundTable: t.foundTable}
}

// EffectsOf takes the last statement that was applied.
func (t *View) EffectsOf(ddl *txn.Statement) *Effects {
	effects := new(Effects)
	switch s := readLogged(ddl).(type) {
	case *createTable:
		if !s.temporary && !t.foundTable {
			effects.Verb, effects.Tables = CreateTable, []Effect{{Name: s.name}}
		}
	case *alterTable:
		switch {
		case s.renameTo.Table != "":
			effects.Verb, effects.Tables = AlterTable, []Effect{{Name: s.renameTo}}
		case !s.ofIndex:
			effects.Verb, effects.Tables = AlterTable, []Effect{{Name: s.name}}
		}
	case *renameTables:
		effects.Verb = RenameTables
		for _, pair := range s.pairs {
			effects.Tables = append(effects.Tables, Effect{Name: pair[1]})
		}
	case *dropTables:
		effects.Verb = DropTables
		for _, name := range s.names {
			effects.Tables = append(effects.Tables, Effect{Name: name})
		}
	case *changeDatabase:
		if s.creates || s.drops {
			effects.Verb, effects.Database = CreateOrDropDatabase, s.name
		}
	}
	for i := range effects.Tables {
		effects.Tables[i].Now, _ = t.editor.table(effects.Tables[i].Name)
	}
	return effects
}

// Identity returns the names of the columns that a connector knows a row by.
func (t *Table) Identity() (names []string) {
	for _, part := range t.identity() {
		names = append(names, part.Column)
	}
	return names
}
