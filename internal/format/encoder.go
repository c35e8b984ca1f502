package format

import (
	"cmp"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// ChunkSize is the size at which a chunk is handed on. A row of nulls grows a
// hundredfold as text, so a unit's own size is no bound on its output.
const ChunkSize = 1 << 20

// A Chunk is encoded text for a [Cutter]. It refers to its unit, which must outlive it.
type Chunk struct {
	unit   *Unit
	text   []byte
	spans  []span
	ends   []int // of each change in text
	counts []Count

	entries []entry // of a dialect, in place of the three above
}

// A span is a piece, or as much of it as is in one chunk. Its text is laid out
// as a whole message, so that one that is whole, and fits, needs no copying.
type span struct {
	piece                 int
	start, headEnd, end   int // in text
	firstEnd, firstCount  int // in ends and counts
	changes, countEntries int
	largestChange         int
	first, last           bool
}

// A Count is a run of changes of one kind.
type Count struct {
	Table   *Table    // nil for a statement
	Op      parser.Op // of rows
	DML     bool      // of a statement
	Omitted bool      // the rows lack values that were too large
	Altered bool      // they have values that the dialect has no exact form for
	N       int
}

// Capacity returns the bytes that the chunk holds on to.
func (c *Chunk) Capacity() int { return cap(c.text) }

func (c *Chunk) reset(u *Unit) {
	*c = Chunk{unit: u, text: c.text[:0], spans: c.spans[:0], ends: c.ends[:0], counts: c.counts[:0], entries: c.entries[:0]}
}

// An Outlet gives an encoder empty chunks, and takes full ones in order.
type Outlet struct {
	Empty func() *Chunk
	Full  func(*Chunk) error
}

// An Encoder turns units into chunks. Each goroutine needs its own.
type Encoder struct {
	options Options
	scratch scratch
	heads   heads
	row     parser.RowReader

	outlet    Outlet
	chunk     *Chunk
	span      span
	rehearsed bool

	rowState
}

// NewEncoder returns an encoder for the format of the options.
func NewEncoder(options Options) *Encoder { return &Encoder{options: options} }

// Encode sends the outlet all of a unit, or all that comes before the transaction that fails.
func (e *Encoder) Encode(u *Unit, outlet Outlet) error {
	e.outlet, e.chunk = outlet, outlet.Empty()
	e.chunk.reset(u)
	var err error
	for i := 0; i < len(u.pieces) && err == nil; i++ {
		if u.pieces[i].Rehearsal {
			err = rehearse(u.changesOf(i), &e.options)
		} else {
			err = e.piece(u, i)
		}
	}
	return cmp.Or(outlet.Full(e.chunk), err)
}

func (e *Encoder) piece(u *Unit, i int) error {
	p, changes := &u.pieces[i], u.changesOf(i)
	if len(e.chunk.text) >= ChunkSize/2 {
		if err := e.nextChunk(); err != nil {
			return err
		}
	}
	// A transaction in several units has had its rehearsal, if it needs one.
	e.span.piece, e.rehearsed = i, !p.Unchecked || p.Continued || !p.last
	if e.options.Dialect != nil {
		return e.rowPiece(p, changes)
	}
	e.openSpan(i, !p.Continued, len(changes) > 0)
	for j := range changes {
		if err := e.change(&changes[j]); err != nil {
			return err
		}
	}
	e.closeSpan(p.last)
	return nil
}

func (e *Encoder) openSpan(piece int, first, hasChanges bool) {
	c := e.chunk
	e.span = span{piece: piece, first: first, start: len(c.text), firstEnd: len(c.ends), firstCount: len(c.counts)}
	if hasChanges {
		c.text = e.heads.append(c.text, &c.unit.pieces[piece].Header, &e.options)
	}
	e.span.headEnd = len(c.text)
	c.text = append(c.text, wholePart...)
}

func (e *Encoder) closeSpan(last bool) {
	c, s := e.chunk, &e.span
	c.text = append(closeList(c.text, messageEnd[0]), messageEnd[1:]...)
	s.end, s.last, s.changes, s.countEntries = len(c.text), last, len(c.ends)-s.firstEnd, len(c.counts)-s.firstCount
	c.spans = append(c.spans, *s)
}

func (e *Encoder) nextChunk() error {
	full := e.chunk
	e.chunk = e.outlet.Empty()
	e.chunk.reset(full.unit)
	return e.outlet.Full(full)
}

func (e *Encoder) rehearseOnce() error {
	if e.rehearsed {
		return nil
	}
	e.rehearsed = true
	return rehearse(e.chunk.unit.changesOf(e.span.piece), &e.options)
}

// makeRoom moves to a new chunk inside a piece, after which its first parts can go out.
func (e *Encoder) makeRoom() error {
	if err := e.rehearseOnce(); err != nil {
		return err
	}
	e.closeSpan(false)
	err := e.nextChunk()
	e.openSpan(e.span.piece, false, true)
	return err
}

func (e *Encoder) change(c *change) error {
	if c.Statement != nil {
		e.endChange(e.scratch.appendStatement(e.chunk.text, c.Statement, &e.options), Count{DML: c.Statement.DML})
		return e.scratch.errorAt(c, nil)
	}
	for e.row.ResetWith(&c.Rows, c.Table, c.table.layout); e.scratch.err == nil && e.row.Next(); {
		if len(e.chunk.text) >= ChunkSize && len(e.chunk.ends) > e.span.firstEnd {
			if err := e.makeRoom(); err != nil {
				return err
			}
		}
		kind := Count{Table: c.table, Op: c.Rows.Op}
		if e.options.OmitAbove == 0 {
			e.endChange(e.scratch.appendRow(e.chunk.text, c.table, kind.Op, &e.row), kind)
			continue
		}
		var text []byte
		room := e.options.OmitAbove - (e.span.headEnd - e.span.start) - recordFrame
		text, kind.Omitted = e.scratch.appendRowWithin(e.chunk.text, room, c.table, kind.Op, &e.row)
		e.endChange(text, kind)
	}
	return e.scratch.errorAt(c, e.row.Err())
}

func (e *Encoder) endChange(text []byte, kind Count) {
	c := e.chunk
	e.span.largestChange = max(e.span.largestChange, len(text)-len(c.text))
	c.text, c.ends = append(text, ','), append(c.ends, len(text))
	c.counts = addCount(c.counts, e.span.firstCount, kind)
}

// addCount counts one change, in the last run if that is of its kind and not before from.
func addCount(counts []Count, from int, kind Count) []Count {
	if n := len(counts); n > from {
		if kind.N = counts[n-1].N; counts[n-1] == kind {
			counts[n-1].N++
			return counts
		}
	}
	kind.N = 1
	return append(counts, kind)
}

// errorAt takes the error that writing a change left, or else the one given.
func (s *scratch) errorAt(c *change, err error) error {
	if s.err != nil {
		err, s.err = s.err, nil
	}
	if err == nil {
		return nil
	}
	return c.Wrap(err)
}

// rehearse finds the errors in changes before any part of their transaction is published.
func rehearse(changes []change, options *Options) error {
	var s scratch
	var row parser.RowReader
	var text []byte
	for i := range changes {
		c := &changes[i]
		if c.Statement != nil {
			text = s.appendStatement(text[:0], c.Statement, options)
		} else {
			for row.ResetWith(&c.Rows, c.Table, c.table.layout); s.err == nil && row.Next(); {
				text = s.appendRow(text[:0], c.table, c.Rows.Op, &row)
			}
		}
		if err := s.errorAt(c, row.Err()); err != nil {
			return err
		}
	}
	return nil
}
