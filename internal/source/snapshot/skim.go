package snapshot

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"regexp"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
)

// mostDefinitions bounds what is kept of a file that isn't rows.
const mostDefinitions = 256 << 20

// A rowRun is rows that are read alike.
type rowRun struct {
	config.Position // of the first
	section         *checkpoint.Section
	shape           rowShape
	rows            int64
	// marks has for each of a row's values the first row where it has a ?, in a character set that may have put it there.
	marks map[int]config.Position
}

// skim is the first pass, which has no definition at hand.
func (d *Dump) skim(ctx context.Context) (*Survey, error) {
	w := d.walk()
	defer w.close()
	f := &Survey{hasRows: map[schema.Name]bool{}}
	w.onLine = func(line []byte, database string) error {
		if len(f.text)+len(line) > mostDefinitions {
			return w.input.fault(errUnreadable.With("over %d MiB of it are not rows", mostDefinitions>>20))
		} else if d.isFolder {
			return nil
		}
		f.text = append(f.text, line...)
		if err := d.noteComment(f, line, database); err != nil {
			return w.input.fault(err)
		}
		return nil
	}
	var last *checkpoint.Section
	for rows := 1; ; rows++ {
		row, err := w.next(ctx)
		if err == nil && rows%checkEvery == 0 {
			err = context.Cause(ctx)
		}
		if errors.Is(err, io.EOF) {
			d.isSealed = true
			return f, nil
		} else if err != nil {
			return nil, cmp.Or(f.escapes.check(true), err)
		}
		s, at := w.input.section, config.Position{File: w.input.name, Offset: w.startOf(row)}
		if s != last && (last == nil || !last.Equal(s)) {
			f.runs = append(f.runs, rowRun{Position: at, section: s, shape: shapeOf(row, s), marks: map[int]config.Position{}})
		}
		run := &f.runs[len(f.runs)-1]
		run.rows, last = run.rows+1, s
		if w.sql != nil && d.isFolder && !w.sql.session.knowsMode {
			f.escapes.note(row, at, w.sql.quoting)
		}
		if s.Charset != "utf8mb4" && s.Charset != "binary" && !d.Settings.AllowQuestionMarks && bytes.IndexByte(row, '?') >= 0 {
			run.noteMarks(row, at)
		}
	}
}

// noteMarks overwrites the row. One that can't be read is for its conversion to report.
func (r *rowRun) noteMarks(row []byte, at config.Position) {
	_, _ = eachValue(row, r.section, quotingOf(r.section), func(n int, l literal) {
		if _, isNoted := r.marks[n]; !isNoted && l.kind == quoted && bytes.IndexByte(l.text, '?') >= 0 {
			r.marks[n] = at
		}
	})
}

var tableComment = regexp.MustCompile(`^-- (Table structure|Dumping data) for table (` + quotedName + `)\s*$`)

func (d *Dump) noteComment(f *Survey, line []byte, database string) error {
	if match := tableComment.FindSubmatch(line); match != nil {
		name := sqltext.NewLexer(string(match[2]), sqltext.Dialect{ANSIQuotes: true})
		f.commented = schema.Name{Database: database, Table: name.Next().Text}
		f.hasRows[d.folded(f.commented)] = f.hasRows[d.folded(f.commented)] || match[1][0] == 'D'
	} else if bytes.HasPrefix(line, []byte("-- WHERE:")) {
		return d.refusePart(f.commented, "it was taken with --where")
	}
	return nil
}

// refusePart returns nil for a table that isn't wanted whole.
func (d *Dump) refusePart(table schema.Name, why string) error {
	if d.Settings.AllowPartialDump || !d.Filter.Selects(table.Database, table.Table) {
		return nil
	}
	return errPartial.With("%q: %s", table, why)
}
