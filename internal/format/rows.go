package format

import (
	"bytes"
	"slices"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A Dialect is the format of some CDC tool, with records for rows and not for transactions.
type Dialect interface {
	// Publishes reports whether the tool has records for a change.
	Publishes(*txn.Change) bool

	plan(*Table) error
	// headers returns those that every record of a table has.
	headers() []Header
	begin(*Encoder, *piece)
	change(*Encoder, *piece, *change) error
	end(*Encoder, *piece)
	// fillHole appends what only the transaction's earlier records can tell, and counts this one among them.
	fillHole(dst []byte, made *entry, before *orders) []byte
}

// An entry is a dialect's record in a chunk, or the end of a transaction.
type entry struct {
	key, value, header extent
	headerName         string
	// hole, unless zero, is the place in the text for what only the records before this one can tell.
	hole     int
	topic    string
	spread   Spread
	count    Count
	origin   Origin
	standing Standing
	piece    int
	ends     bool
}

// An extent is a stretch of a chunk's text. An empty one is null.
type extent struct{ start, end int }

func (x extent) in(text []byte) []byte {
	if x.start == x.end {
		return nil
	}
	return text[x.start:x.end]
}

// rowState is an encoder's memory for its dialect.
type rowState struct {
	nowMillis, nowNanos int64
	firstEntry          int // of the piece, in the chunk
	// Text that the rows of one change, or of one piece, repeat.
	lead, tail, clock []byte
	spare, joined     []byte
	commitAt          int // where Maxwell's mark would go in the last row
}

func (e *Encoder) rowPiece(p *piece, changes []change) error {
	dialect := e.options.Dialect
	if e.firstEntry = len(e.chunk.entries); !p.Passed {
		now := time.Now()
		e.nowMillis, e.nowNanos, e.clock = now.UnixMilli(), now.UnixNano(), e.clock[:0]
		if !p.Continued {
			dialect.begin(e, p)
		}
	}
	for i := range changes {
		if err := dialect.change(e, p, &changes[i]); err != nil {
			e.chunk.entries = e.chunk.entries[:e.firstEntry]
			return err
		}
	}
	if !p.last {
		return nil
	}
	if !p.Passed {
		dialect.end(e, p)
	}
	e.add(&entry{ends: true})
	return nil
}

func (e *Encoder) add(made *entry) {
	made.piece = e.span.piece
	made.count.Altered, e.scratch.altered = e.scratch.altered, false
	e.chunk.entries = append(e.chunk.entries, *made)
}

// extend takes the chunk's text after more was appended to it, and returns what is new.
func (e *Encoder) extend(text []byte) extent {
	start := len(e.chunk.text)
	e.chunk.text = text
	return extent{start, len(text)}
}

// makeRowRoom is called between records, and moves to a new chunk if this one is full.
func (e *Encoder) makeRowRoom() error {
	if len(e.chunk.text) < ChunkSize {
		return nil
	}
	if err := e.rehearseOnce(); err != nil {
		return err
	}
	e.firstEntry = 0
	return e.nextChunk()
}

// eachRow calls write with the number of each row, which is then in e.row.
func (e *Encoder) eachRow(c *change, write func(row int)) error {
	e.row.ResetWith(&c.Rows, c.Table, c.table.layout)
	for row := 0; e.scratch.err == nil && e.row.Next(); row++ {
		if err := e.makeRowRoom(); err != nil {
			return err
		}
		write(row)
	}
	return e.scratch.errorAt(c, e.row.Err())
}

// current returns the image that says what the row is now, or was last.
func (e *Encoder) current(op parser.Op) []parser.Cell {
	if op == parser.Delete {
		return e.row.Before
	}
	return e.row.After
}

// cellOf takes an image that is whole.
func cellOf(image []parser.Cell, column int) *parser.Cell {
	if column < len(image) && int(image[column].Column) == column {
		return &image[column]
	}
	return findCell(image, int32(column))
}

func (e *Encoder) appendCell(dst []byte, t *Table, image []parser.Cell, column int) []byte {
	cell, col := cellOf(image, column), &t.columns[column]
	if cell.Null {
		return append(dst, col.null...)
	}
	return e.scratch.appendUnusual(dst, col, cell, e.row.Before)
}

// changes reports whether the current row, an update, changes a column.
func (e *Encoder) changes(column int) bool {
	old, now := cellOf(e.row.Before, column), cellOf(e.row.After, column)
	return old.Null != now.Null || now.Partial || !bytes.Equal(old.Data, now.Data)
}

// appendChanged appends an object with the old values of the columns that an update changed.
func (e *Encoder) appendChanged(dst []byte, t *Table) []byte {
	dst = append(dst, '{')
	for i := range t.columns {
		if !t.columns[i].hidden && e.changes(i) {
			dst = append(e.appendCell(append(dst, t.columns[i].key[1:]...), t, e.row.Before, i), ',')
		}
	}
	return closeList(dst, '}')
}

// errHiddenKey says that a column rule takes away what tells a table's rows apart.
var errHiddenKey = &parser.Fault{
	Problem: "a column rule drops or masks a column that this format makes its keys of",
	Remedy:  "Hash it with filter.columns.hash, or exclude the table",
}

func (t *Table) checkShown(columns []int) error {
	if at := slices.IndexFunc(columns, func(i int) bool { return t.columns[i].hidden || t.columns[i].masked }); at >= 0 {
		return errHiddenKey.With("%q of %q", t.columns[columns[at]].Name, t.Name)
	}
	return nil
}

func (t *Table) columnsOf(key []parser.KeyPart) (columns []int) {
	for _, part := range key {
		if !t.columns[part.Column].Internal {
			columns = append(columns, part.Column)
		}
	}
	return columns
}

// IsDefined reports whether more is known of the table than its map says.
func (t *Table) IsDefined() bool { return len(t.columns) > 0 && t.columns[0].Declared != "" }

func lexerOf(s *txn.Statement) sqltext.Lexer {
	sql := sqltext.NewLexer(s.SQL, sqltext.DialectOf(s.Session.SQLMode, s.MariaDB))
	sql.SkipSettings()
	return sql
}

// Truncates reports whether a statement is TRUNCATE TABLE.
func Truncates(s *txn.Statement) bool {
	sql := lexerOf(s)
	return sql.Accept("TRUNCATE")
}
