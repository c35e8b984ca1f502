package snapshot

import (
	"bytes"
	"cmp"
	"io"
	"regexp"

	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
	"github.com/binlog2kafka/binlog2kafka/parser/charset"
)

// An sqlReader goes by lines between its INSERT statements, as the tools that write them do.
type sqlReader struct {
	*input
	// session has what the statements so far have set.
	session session
	quoting *quoting
	// onLine, if set, gets all that is not data.
	onLine func(line []byte, database string) error

	head                                 []byte
	isInInsert, isInRoutine, isInComment bool
}

// next returns a row's text, which is valid until the next call, or [io.EOF].
func (r *sqlReader) next() ([]byte, error) {
	if r.isInInsert {
		switch after, err := r.skipSpace(); {
		case err != nil:
			return nil, err
		case after == ',':
			r.take(1)
			return r.row()
		case after == 0:
			return nil, r.fault(errCut.With("it ends inside an INSERT"))
		case after != ';':
			return nil, r.fault(errUnreadable.With("a row is followed by neither a comma nor a semicolon"))
		}
		r.take(1)
		r.isInInsert = false
	}
	for !r.isInInsert {
		if err := r.statement(); err != nil {
			return nil, err
		}
	}
	return r.row()
}

func (r *sqlReader) row() ([]byte, error) {
	first, err := r.skipSpace()
	if err == nil && first > 0 && first != '(' {
		err = r.fault(errUnreadable.With("a row doesn't begin with a bracket"))
	}
	n := -1
	if err == nil {
		n, err = r.until(r.quoting.rowEnd)
	}
	if err != nil {
		return nil, err
	} else if n < 0 {
		return nil, r.fault(errCut.With("it ends inside a row"))
	}
	return r.take(n), nil
}

const quotedName = "(?:`(?:[^`]|``)+`|\"(?:[^\"]|\"\")+\"|[^\\s`\"(),.]+)"

var (
	insertHead = regexp.MustCompile(`^(?i:INSERT|REPLACE)(?i:\s+(?:IGNORE|DELAYED))*\s+(?i:INTO)\s+(` + quotedName + `(?:\.` + quotedName + `)?)` +
		`\s*(?:\(((?:\s*` + quotedName + `\s*,?)*)\))?\s*(?i:VALUES)`)
	insertVerb = regexp.MustCompile(`^(?i:INSERT|REPLACE)\b`)
)

// statement takes a line, or the head of an INSERT.
func (r *sqlReader) statement() error {
	const longestHead = 512 << 10
	if r.offset == 0 {
		if _, err := r.more(); err != nil {
			return err
		}
		if bytes.HasPrefix(r.unread, []byte("\xff\xfe")) || bytes.HasPrefix(r.unread, []byte("\xfe\xff")) {
			return r.fault(errUnreadable.With("it is in UTF-16, as PowerShell's > writes it, which also changes bytes: dump with --result-file"))
		}
		r.take(len(r.unread) - len(bytes.TrimPrefix(r.unread, []byte("\ufeff"))))
	}
	if first, err := r.skipSpace(); err != nil || first == 0 {
		if err == nil && r.isInComment {
			err = r.fault(errCut.With("it ends inside a comment"))
		}
		return cmp.Or(err, io.EOF)
	}
	if _, err := r.until(func(text []byte) int { return len(text) - len("REPLACE ") }); err != nil {
		return err
	}
	if r.head != nil && bytes.HasPrefix(r.unread, r.head) {
		r.take(len(r.head))
		r.isInInsert = true
		return nil
	} else if r.isInRoutine || r.isInComment || !insertVerb.Match(r.unread[:min(len(r.unread), len("REPLACE "))]) {
		return r.otherLine()
	}
	var parts [][]byte
	_, err := r.until(func(text []byte) int {
		parts = insertHead.FindSubmatch(text[:min(len(text), longestHead)])
		return max(len(parts)-1, len(text)-longestHead)
	})
	switch {
	case err != nil:
		return err
	case parts == nil && r.isAtEnd && !bytes.Contains(r.unread, []byte("\n")):
		return r.fault(errCut.With("it ends inside an INSERT"))
	case parts == nil:
		return r.fault(errUnreadable.With("an INSERT is not of the form that dumps have"))
	}
	r.begin(r.names(parts[1]), r.names(parts[2]))
	r.head, r.isInInsert = bytes.Clone(r.take(len(parts[0]))), true
	return nil
}

func (r *sqlReader) begin(table, columns []string) {
	s := r.session.Section
	s.Table, s.Columns = table[len(table)-1], columns
	if len(table) > 1 {
		s.Database = table[0]
	}
	if !s.Equal(r.section) {
		r.section = &s
	}
}

func (r *sqlReader) inUTF8(sql []byte) []byte {
	if client := charset.ByName(r.session.Charset); client != nil && client != charset.Binary {
		sql, _ = client.AppendUTF8(nil, sql)
	}
	return sql
}

func (r *sqlReader) names(list []byte) (names []string) {
	for _, name := range anyName.FindAll(r.inUTF8(list), -1) {
		text := string(name)
		if name[0] == '`' || name[0] == '"' {
			text = new(sqltext.NewLexer(text, sqltext.Dialect{ANSIQuotes: true})).Next().Text
		}
		names = append(names, text)
	}
	return names
}

var anyName = regexp.MustCompile(quotedName)
