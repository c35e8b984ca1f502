package format

import (
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
)

// A Cutter makes records of chunks, which it must be given in order.
// It cuts a transaction at the same changes however that was spread over units and chunks.
type Cutter struct {
	fill     Filler
	partSize int

	done Progress // of this transaction, with what an earlier run has published
	met  int64    // changes of this transaction, in this run

	record     Record
	key, value []byte

	// The part of a list that is being gathered.
	items   []byte // each with its comma
	counts  []Count
	largest int
}

// fillSlack is room for a filler whose text grows between an item and the end of its part.
const fillSlack = 64

// NewCutter returns a cutter that takes up its first transaction after some progress.
func NewCutter(f Format, partSize int, resume Progress) *Cutter {
	return &Cutter{fill: f.NewFiller(), partSize: partSize, done: resume}
}

// Cut calls emit with each record that the chunk completes.
func (c *Cutter) Cut(chunk *Chunk, emit func(*Record) error) (err error) {
	for i := 0; i < len(chunk.entries) && err == nil; i++ {
		e, r := &chunk.entries[i], c.begin(chunk, &chunk.entries[i])
		isWhole := e.last && c.done == Progress{} && (e.items.Len() == 1 || e.items.Len() > 1 && e.Value.Len() <= c.partSize)
		switch {
		case e.ListAt > 0 && isWhole:
			r.Progress = Progress{1, int64(e.items.Len())}
			err = emit(r)
		case e.ListAt > 0:
			err = c.cutList(chunk, e, emit)
		case e.isMessage:
			err = c.complete(chunk, e)
			if err == nil {
				err = emit(r)
			}
		default:
			err = emit(r)
		}
		// What only moves the checkpoint can come before the transaction that is resumed.
		if e.last && r.Transaction.Outcome != 0 {
			c.done, c.met = Progress{}, 0
		}
	}
	c.record.Key, c.record.Value, c.record.Origin = nil, nil, Origin{} // each keeps a row alive
	if max(cap(c.value), cap(c.items)) > 4*max(c.partSize, ChunkSize, len(c.items)) {
		c.value, c.items = nil, append([]byte(nil), c.items...)
	}
	return err
}

func (c *Cutter) begin(chunk *Chunk, e *Entry) *Record {
	r := &c.record
	r.Key, r.Value, r.Headers, r.Constant = e.Key.In(chunk.text), e.Value.In(chunk.text), r.Headers[:0], e.Constant
	r.Topic, r.Spread, r.Origin, r.Tombstone = e.Topic, e.Spread, e.Origin, e.isMessage && r.Value == nil
	r.Transaction, r.Piece, r.Last, r.Resumed = &chunk.unit.pieces[e.piece].Header, e.piece, e.last, false
	r.Counts, r.LargestChange, r.Millis = chunk.counts[e.counts.Start:e.counts.End], e.largest, e.Millis
	for _, h := range chunk.headers[e.headers.Start:e.headers.End] {
		r.Headers = append(r.Headers, Header{h.name, h.value.In(chunk.text)})
	}
	return r
}

// complete makes one record of an entry with no list, which counts as one change.
func (c *Cutter) complete(chunk *Chunk, e *Entry) error {
	r := &c.record
	c.met++
	r.Resumed = c.met <= c.done.Changes
	if !r.Resumed {
		c.done = Progress{int(c.met), c.met}
	}
	r.Progress = c.done
	if e.Hole.Start > 0 {
		c.value = append(c.fill(append(c.value[:0], chunk.text[e.Value.Start:e.Hole.Start]...), r), chunk.text[e.Hole.End:e.Value.End]...)
		r.Value = c.value
	}
	if len(r.Counts) > 0 {
		r.LargestChange = len(r.Value)
	}
	if e.Finish != nil {
		return e.Finish(r)
	}
	return nil
}

func (c *Cutter) cutList(chunk *Chunk, e *Entry, emit func(*Record) error) error {
	start, ends, listEnd := e.ListAt, chunk.itemEnds[e.items.Start:e.items.End], e.ListAt
	if len(ends) > 0 {
		listEnd = ends[len(ends)-1]
	}
	r, around := &c.record, e.Value.Len()-e.Hole.Len()-(listEnd-e.ListAt)
	for _, run := range chunk.counts[e.counts.Start:e.counts.End] {
		for range run.N {
			item := chunk.text[start:ends[0]]
			start, ends = ends[0]+1, ends[1:]
			c.met++
			if c.met <= c.done.Changes {
				continue
			}
			r.Progress.Parts, r.Last = c.done.Parts+1, e.last && len(ends) == 0
			c.value = c.fill(c.value[:0], r)
			if len(c.items) > 0 && around+len(c.value)+len(c.items)+len(item) > c.partSize {
				if err := emit(c.part(chunk, e, listEnd, false)); err != nil {
					return err
				}
			}
			c.items = slices.Grow(c.items, len(item)+around+len(c.value)+fillSlack)
			c.items, c.counts, c.largest = append(append(c.items, item...), ','), addCount(c.counts, 0, run), max(c.largest, len(item))
			c.done.Changes++
		}
	}
	if !e.last {
		return nil
	}
	return emit(c.part(chunk, e, listEnd, true))
}

// part makes a record of the items that are gathered, in their own buffer, since one can be a huge row.
// After the first, its key ends in /N.
func (c *Cutter) part(chunk *Chunk, e *Entry, listEnd int, last bool) *Record {
	r, text := &c.record, chunk.text
	r.Value, r.Last, r.Counts, r.LargestChange = nil, last, c.counts, c.largest
	if len(c.items) == 0 {
		return r
	}
	if c.done.Parts > 0 {
		c.key = jsontext.AppendInt(append(append(c.key[:0], e.Key.In(text)...), '/'), int64(c.done.Parts))
		r.Key = c.key
	}
	c.done.Parts++
	r.Progress = c.done
	c.value = append(c.fill(append(c.value[:0], text[e.Value.Start:e.Hole.Start]...), r), text[e.Hole.End:e.ListAt]...)
	r.Value = append(slices.Insert(c.items[:len(c.items)-1], 0, c.value...), text[listEnd:e.Value.End]...)
	c.items, c.counts, c.largest = r.Value[:0], c.counts[:0], 0
	return r
}
