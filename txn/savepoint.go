package txn

import (
	"cmp"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/release"
	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

type savepoint struct {
	name savepointName
	mark journalMark
}

// A savepointName is both readings of a logged name, since some servers don't double the backticks in it.
type savepointName [2]string

const escaped, verbatim = 0, 1

// readSavepointName takes a name as servers write it after the keywords: in backticks, in double quotes under
// ANSI_QUOTES, or bare under sql_quote_show_create=0. A lexer would take a bare 0x61 for the name a.
func readSavepointName(sql, keywords string, rest *sqltext.Lexer) savepointName {
	text, isServers := strings.CutPrefix(sql, keywords)
	switch {
	case !isServers:
	case isEnclosed(text, '`'):
		inner := text[1 : len(text)-1]
		if strings.Contains(strings.ReplaceAll(inner, "``", ""), "`") {
			return savepointName{inner, inner}
		}
		return savepointName{strings.ReplaceAll(inner, "``", "`"), inner}
	case isEnclosed(text, '"'):
		name := strings.ReplaceAll(text[1:len(text)-1], `""`, `"`)
		return savepointName{name, name}
	case !strings.ContainsAny(text, " \t\r\n;#/-"):
		return savepointName{text, text}
	}
	// The oldest servers log the statement as it was typed.
	name := rest.Next()
	if name.Is("SAVEPOINT") && rest.Peek().IsName() {
		name = rest.Next()
	}
	return savepointName{name.Text, name.Text}
}

func isEnclosed(text string, quote byte) bool {
	return len(text) >= 2 && text[0] == quote && text[len(text)-1] == quote
}

// An escaping has the reading that is right for each of a server's statements.
type escaping struct{ inSavepoint, inRollback int }

var escapings = []escaping{{escaped, escaped}, {escaped, verbatim}, {verbatim, verbatim}}

// escapingOf knows the releases that have been seen to have one.
func escapingOf(format *parser.Format) (_ escaping, known bool) {
	switch number := release.Of(format.ServerVersion); {
	case format.MariaDB:
		return escaping{escaped, escaped}, number.AtLeast(10, 0, 0)
	case number.AtLeast(5, 7, 0) && !number.AtLeast(5, 7, 21):
		return escaping{escaped, verbatim}, true
	default:
		return escaping{escaped, escaped}, number.AtLeast(8, 0, 19)
	}
}

// findSavepoint returns the places of the savepoints that a name can mean.
func (a *Assembler) findSavepoint(name savepointName, format *parser.Format) (places []int) {
	fold := sqltext.FoldGeneral
	if format.MariaDB && release.Of(format.ServerVersion).AtLeast(11, 5, 0) { // since then it heeds accents
		fold = strings.ToUpper
	}
	try := func(way escaping) {
		wanted := fold(name[way.inRollback])
		for i, point := range slices.Backward(a.savepoints) {
			if fold(point.name[way.inSavepoint]) == wanted {
				places = append(places, i)
				return
			}
		}
	}
	if way, known := escapingOf(format); known {
		try(way)
	}
	if len(places) == 0 {
		for _, way := range escapings {
			try(way)
		}
	}
	return slices.Compact(places)
}

func (a *Assembler) rollbackTo(e *parser.Event, name savepointName) error {
	places, changes := a.findSavepoint(name, e.Format), a.current.changes
	if len(places) == 0 {
		return ErrOutOfPlace.With("ROLLBACK TO names no savepoint of its transaction")
	}
	if len(places) > 1 {
		changes.unreadable = cmp.Or(changes.unreadable, a.locate(errWhichSavepoint))
		return nil
	}
	point := a.savepoints[places[0]]
	if changes.statements > point.mark.statements {
		a.notify(UndoneStatement, e)
	}
	a.savepoints = a.savepoints[:places[0]+1]
	return changes.rewind(point.mark)
}
