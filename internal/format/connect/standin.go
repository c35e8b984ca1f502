package connect

import (
	"regexp"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
)

// A program that is compiled for these names can serve any table with its columns. They are as plain as a name can be, so that they
// come through every escape and adjustment unchanged, and no default or label has them by chance.
const (
	AnyDatabase = "database_5f0c2e9ab7d14e68a3c1"
	AnyTable    = "table_5f0c2e9ab7d14e68a3c1"
)

var (
	plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	anyName   = regexp.MustCompile(AnyDatabase + "|" + AnyTable)
)

// CanShare reports whether a table's names only show up in its records, and decide nothing. They then don't need a program of their own.
func (c *Chain) CanShare(database, table string) bool {
	return len(c.Transforms) == 0 && c.Key.Form().IsJSON && c.Value.Form().IsJSON && c.Headers.Form() == Form{} &&
		plainName.MatchString(database) && plainName.MatchString(table)
}

// Share makes a program for [AnyTable] write the names of the table that is being encoded. Its origin says which topic that has.
func (p *Program) Share() {
	p.key.steps, p.value.steps, p.isShared = p.key.steps.withNames(), p.value.steps.withNames(), true
}

func (all steps) withNames() (named steps) {
	for _, s := range all {
		for at := anyName.FindStringIndex(s.text); at != nil; at = anyName.FindStringIndex(s.text) {
			named = append(named, step{text: s.text[:at[0]], read: nameReader(s.text[at[0]:at[1]] == AnyTable), write: appendAsIs})
			s.text = s.text[at[1]:]
		}
		if s.group != nil {
			s.group = &group{s.group.withNames(), s.group.name}
		}
		named = append(named, s)
	}
	return named
}

func nameReader(ofTable bool) Reader {
	return func(e *format.Encoder) (Datum, bool) {
		name := e.Change.Table.Database
		if ofTable {
			name = e.Change.Table.Table
		}
		e.Scratch.Bytes = append(e.Scratch.Bytes[:0], name...)
		return Datum{Bytes: e.Scratch.Bytes}, true
	}
}

func appendAsIs(dst []byte, d Datum) []byte { return append(dst, d.Bytes...) }
