package schema

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
)

// A Mismatch is something that changes a table's rows with no rows in the log.
type Mismatch struct {
	Table Name
	Cause string
	At    string // the last place in the log; empty for a foreign key
}

// Untraced gathers mismatches from statements, which it is shown in order. The zero value has none.
type Untraced struct {
	places map[Mismatch]string
	// cascades has each table's foreign keys that change its rows, by their names or "".
	cascades map[Name][]string
}

var causes = []struct {
	words []string
	text  string
}{
	{[]string{"DROP", "PARTITION"}, "a dropped partition"}, {[]string{"TRUNCATE", "PARTITION"}, "a truncated partition"},
	{[]string{"EXCHANGE", "PARTITION"}, "an exchanged partition"}, {[]string{"CONVERT", "PARTITION"}, "a converted partition"},
	{[]string{"CONVERT", "TABLE"}, "a converted partition"}, {[]string{"IMPORT", "TABLESPACE"}, "an imported tablespace"},
	{[]string{"IMPORT", "PARTITION"}, "an imported tablespace"},
}

// See takes a statement and its place in the log, or "" for a definition.
func (u *Untraced) See(statement Record, at string) {
	if u.places == nil {
		u.places, u.cascades = map[Mismatch]string{}, map[Name][]string{}
	}
	note := func(cause string, tables ...Name) {
		for i := 0; i < len(tables) && at != ""; i++ {
			u.places[Mismatch{Table: tables[i], Cause: cause}] = at
		}
	}
	words := sqltext.NewLexer(statement.SQL, sqltext.Dialect{AnyServer: true})
	words.SkipSettings()
	switch s := statement.read().(type) {
	case *harmless:
		if words.Accept("TRUNCATE") {
			note("TRUNCATE", s.names...)
		}
	case *dropTables:
		if !s.temporary {
			note("a DROP TABLE before it was made again", s.names...)
		}
	case *renameTables:
		for _, pair := range s.pairs {
			u.cascades[pair[1]], u.cascades[pair[0]] = u.cascades[pair[0]], nil
		}
	case *createTable:
		if !s.ifNotExists {
			delete(u.cascades, s.name)
		}
		u.scan(words, s.name, func(string) {})
	case *alterTable:
		u.scan(words, s.name, func(cause string) { note(cause, present(s.name, s.exchanges, s.copyTo)...) })
	}
}

func (u *Untraced) scan(words sqltext.Lexer, table Name, note func(cause string)) {
	for key, name := "", ""; words.Peek().Kind != sqltext.End; {
		for _, cause := range causes {
			if words.Accept(cause.words...) {
				note(cause.text)
			}
		}
		switch {
		case words.Accept("CONSTRAINT") && !words.Peek().Is("FOREIGN"):
			key = strings.ToLower(words.Next().Text)
		case words.Accept("DROP", "FOREIGN", "KEY"):
			words.Accept("IF", "EXISTS")
			dropped := strings.ToLower(words.Next().Text)
			u.cascades[table] = slices.DeleteFunc(u.cascades[table], func(name string) bool { return name == dropped })
		case (words.Accept("ON", "DELETE") || words.Accept("ON", "UPDATE")) && words.AcceptAny("CASCADE", "SET"):
			u.cascades[table] = slices.Compact(append(u.cascades[table], name))
		case words.Accept("REFERENCES"):
			name, key = key, ""
		default:
			words.Next()
		}
	}
}

// Of returns the mismatches of the tables that a condition accepts, by table.
func (u *Untraced) Of(accepts func(Name) bool) []Mismatch {
	all := slices.Collect(maps.Keys(u.places))
	for i := range all {
		all[i].At = u.places[all[i]]
	}
	for table, keys := range u.cascades {
		if len(keys) > 0 {
			all = append(all, Mismatch{Table: table, Cause: "a foreign key that cascades"})
		}
	}
	slices.SortFunc(all, func(a, b Mismatch) int {
		return cmp.Or(cmp.Compare(a.Table.String(), b.Table.String()), cmp.Compare(a.Cause, b.Cause))
	})
	return slices.DeleteFunc(all, func(m Mismatch) bool { return !accepts(m.Table) })
}
