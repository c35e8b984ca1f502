package format

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// An Encoder turns units into chunks, and is what a format writes with. Each goroutine needs its own.
type Encoder struct {
	Text    []byte // of the chunk, for the format to append to
	Piece   *Piece
	Row     parser.RowReader
	Scratch value.Scratch
	// Open is for a format whose entry spans changes.
	Open Entry
	// These are for the format's own use. Common is emptied before each piece.
	Common, Lead, Tail, Spare, Answer []byte
	// Document is a cell that a format has taken apart, and Leaves has the parts.
	Document []byte
	Leaves   [][]byte
	// These say what is being encoded. Cell is the format's to set.
	Change    *txn.Change
	Table     *Table
	RowNumber int
	Cell      *parser.Cell
	// Repeats has text of this change's earlier rows.
	Repeats []Repeat
	// Clock, if set, is the time of writing.
	Clock time.Time
	// Own is the format's to keep, for all that it encodes here.
	Own any

	format Format
	spare  *sync.Pool // of chunks
	send   func(*Chunk) error
	chunk  *Chunk

	index                             int // of the piece
	firstEntry, firstCount, firstItem int // of the piece; and of the next entry
	firstHeader, largest              int
	nanos                             int64 // zero until the piece asks the time
	unvalidated                       bool
	validator                         *Encoder

	file       string
	quotedFile []byte
}

// A Repeat is text in the chunk that a format has given a name.
type Repeat struct {
	Name uint64
	Extent
}

// Now returns the time in nanoseconds, which stands still for a piece.
func (e *Encoder) Now() int64 {
	if e.nanos == 0 && e.Clock.IsZero() {
		e.nanos = time.Now().UnixNano()
	} else if e.nanos == 0 {
		e.nanos = e.Clock.UnixNano()
	}
	return e.nanos
}

// NewEncoder returns an encoder that takes its chunks from a pool.
func NewEncoder(f Format, spare *sync.Pool) *Encoder { return &Encoder{format: f, spare: spare} }

// Encode sends chunks with all of a unit, or with all that comes before the transaction that fails.
func (e *Encoder) Encode(u *Unit, send func(*Chunk) error) (err error) {
	e.send = send
	e.startChunk(u)
	for i := 0; i < len(u.pieces) && err == nil; i++ {
		p := &u.pieces[i]
		if len(e.Text) >= ChunkSize/2 {
			if err := e.sendChunk(); err != nil {
				return err
			}
			e.startChunk(u)
		}
		if p.ValidateOnly {
			err = e.validate(i)
			continue
		}
		// A transaction in several units has been validated, if it needs that.
		e.unvalidated = p.Unchecked && !p.Continued && p.Last
		err = e.encodePiece(i)
	}
	err = cmp.Or(e.sendChunk(), err)
	if u.size > ChunkSize { // so that nothing here keeps an unusual row alive
		*e = Encoder{format: e.format, spare: e.spare, Clock: e.Clock}
	}
	return err
}

func (e *Encoder) startChunk(u *Unit) {
	c, _ := e.spare.Get().(*Chunk)
	if c == nil {
		c = new(Chunk)
	}
	*c = Chunk{unit: u, text: c.text, entries: c.entries[:0], counts: c.counts[:0], itemEnds: c.itemEnds[:0], headers: c.headers[:0]}
	e.chunk, e.Text, e.firstEntry, e.firstCount, e.firstItem = c, c.text[:0], 0, 0, 0
	e.firstHeader, e.Repeats = 0, e.Repeats[:0]
}

func (e *Encoder) sendChunk() error {
	e.chunk.text = e.Text
	return e.send(e.chunk)
}

func (e *Encoder) encodePiece(index int) error {
	p, changes := &e.chunk.unit.pieces[index], e.chunk.unit.changesOf(index)
	e.Piece, e.index, e.firstEntry, e.Common = p, index, len(e.chunk.entries), e.Common[:0]
	if !p.Passed {
		if err := e.encodeChanges(changes); err != nil {
			e.chunk.entries = e.chunk.entries[:e.firstEntry]
			return err
		}
	}
	if !p.Last {
		return nil
	}
	if len(e.chunk.entries) == e.firstEntry {
		e.chunk.entries = append(e.chunk.entries, Entry{piece: index})
	}
	e.chunk.entries[len(e.chunk.entries)-1].last = true
	return nil
}

func (e *Encoder) encodeChanges(changes []Change) error {
	e.nanos, e.Repeats, e.Scratch.IsOfDump = 0, e.Repeats[:0], e.Piece.Snapshot != nil
	e.format.Begin(e)
	for i := 0; i < len(changes) && e.Scratch.Err == nil; i++ {
		e.Change, e.Repeats = &changes[i].Change, e.Repeats[:0]
		if size := changes[i].textSize; size > ChunkSize {
			e.Text, e.Scratch.Bytes = slices.Grow(e.Text, size+ChunkSize/2), slices.Grow(e.Scratch.Bytes[:0], changes[i].scratchSize)
		}
		if err := changes[i].Of.Plan.Encode(e, e.Change); err != nil {
			return err
		}
	}
	e.format.End(e)
	if err := e.Scratch.Err; err != nil {
		e.Scratch.Err = nil
		return &parser.Error{File: e.Piece.File, Offset: e.Piece.Offset, Err: err}
	}
	return nil
}

// validate finds the errors in a piece before any part of its transaction is published.
func (e *Encoder) validate(index int) error {
	if e.validator == nil {
		e.validator = NewEncoder(e.format, e.spare)
		e.validator.send = func(c *Chunk) error {
			e.spare.Put(c)
			return nil
		}
	}
	e.validator.startChunk(e.chunk.unit)
	return cmp.Or(e.validator.encodePiece(index), e.validator.sendChunk())
}

// HasChanges reports whether the piece has any.
func (e *Encoder) HasChanges() bool { return len(e.chunk.unit.changesOf(e.index)) > 0 }

// IsFull reports whether it is time for [Encoder.NextChunk].
func (e *Encoder) IsFull() bool { return len(e.Text) >= ChunkSize }

// NextChunk moves to a new chunk between two entries of a piece, whose first records can then go out.
func (e *Encoder) NextChunk() error {
	if e.unvalidated {
		e.unvalidated = false
		if err := e.validate(e.index); err != nil {
			return err
		}
	}
	u := e.chunk.unit
	err := e.sendChunk()
	e.startChunk(u)
	return err
}

// Extend takes the text after more was appended to it, and returns what is new.
func (e *Encoder) Extend(text []byte) Extent {
	start := len(e.Text)
	e.Text = text
	return Extent{start, len(text)}
}

// Count counts a change for the next entry.
func (e *Encoder) Count(kind Count) { e.chunk.counts = addCount(e.chunk.counts, e.firstCount, kind) }

// AddItem takes the text after a change was appended to the next entry's list, and puts a comma after that.
func (e *Encoder) AddItem(text []byte, kind Count) {
	e.largest = max(e.largest, len(text)-len(e.Text))
	e.Text, e.chunk.itemEnds = append(text, ','), append(e.chunk.itemEnds, len(text))
	e.Count(kind)
}

// AddHeader adds one to the next entry.
func (e *Encoder) AddHeader(name string, value Extent) {
	e.chunk.headers = append(e.chunk.headers, ownHeader{name, value})
}

// Add adds an entry, with what has been counted since the last.
func (e *Encoder) Add(entry *Entry) {
	c := e.chunk
	c.entries = append(c.entries, *entry)
	added := &c.entries[len(c.entries)-1]
	added.counts, added.items = Extent{e.firstCount, len(c.counts)}, Extent{e.firstItem, len(c.itemEnds)}
	added.headers, e.firstHeader = Extent{e.firstHeader, len(c.headers)}, len(c.headers)
	added.piece, added.largest, added.isMessage = e.index, e.largest, true
	for i := e.firstCount; e.Scratch.Altered && i < len(c.counts); i++ {
		c.counts[i].Altered = true
	}
	e.firstCount, e.firstItem, e.largest, e.Scratch.Altered = len(c.counts), len(c.itemEnds), 0, false
}

// AppendFile appends a file's name as a string.
func (e *Encoder) AppendFile(dst []byte, name string) []byte {
	if e.file != name || e.quotedFile == nil {
		e.file, e.quotedFile = name, jsontext.AppendName(nil, name)
	}
	return append(dst, e.quotedFile...)
}
