package snapshot

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// Before 0.16 mydumper escapes strings as the server's sql_mode has it, and doesn't say how. Under NO_BACKSLASH_ESCAPES
// it leaves backslashes and double quotes as they are, so that its rows can't be read.

var (
	errUnescaped = &parser.Fault{
		Problem: "the dump was taken under NO_BACKSLASH_ESCAPES by a mydumper before 0.16, whose strings then can't be read back",
		Remedy:  "Take it with a later mydumper, or with mysqldump",
	}
	errMayBeUnescaped = &parser.Fault{
		Problem: "a string has a backslash, and nothing shows whether that is an escape, as it is unless the server had NO_BACKSLASH_ESCAPES",
		Remedy:  "If the server's sql_mode didn't have that, set source.assume_backslash_escapes. If it did, use mydumper 0.16 or later, or mysqldump",
	}
)

// escapeEvidence has the first rows that speak of the way in which a dump's strings are written.
type escapeEvidence struct {
	unescaped, unclear config.Position
	isEscaped          bool
}

func (e *escapeEvidence) note(row []byte, at config.Position, q *quoting) {
	if e.unescaped.File != "" || bytes.IndexByte(row, '\\') < 0 && !bytes.Contains(row, []byte("''")) {
		return
	}
	for i := 0; i+1 < len(row); i++ {
		switch b, next := row[i], row[i+1]; {
		case q.leads[b] && q.trails[next]:
			i++
		case b == '\'' && next == '\'', b == '\\' && !strings.ContainsRune(`0'"nrZ\`, rune(next)):
			e.unescaped = at
			return
		case b == '\\':
			e.isEscaped = e.isEscaped || next == '0' || next == '"' || next == '\'' && i+2 < len(row) && row[i+2] != '\''
			e.unclear, i = cmp.Or(e.unclear, at), i+1
		}
	}
}

func (e *escapeEvidence) check(assumesEscapes bool) error {
	switch {
	case e.unescaped.File != "":
		return &parser.Error{File: e.unescaped.File, Offset: e.unescaped.Offset, Err: errUnescaped}
	case e.unclear.File != "" && !e.isEscaped && !assumesEscapes:
		return &parser.Error{File: e.unclear.File, Offset: e.unclear.Offset, Err: errMayBeUnescaped}
	}
	return nil
}
