package txn

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// An origin is what it takes, besides its body, to decode an event later.
type origin struct {
	file   string
	format *parser.Format
	table  *parser.TableMap
}

// A journal keeps the events of one transaction's changes, the earlier ones in
// a spill file and the latest in memory, each as:
//
//	| body length 4 | origin's index 4 | offset 8 | type 1 | low flags 1 | time 4 | number 4 | body |
type journal struct {
	journalFacts
	store   *store
	spilled spillFile
	recent  []byte
	origins []origin
	indexes map[origin]int // of the origins past the first fewOrigins
	change  Change
	query   string // of the rows that are being visited
}

// journalFacts are what a ROLLBACK TO must restore along with the length.
type journalFacts struct {
	statements int   // of DML
	unreadable error // why some rows were left out
	unchecked  bool
}

const (
	entryHeaderSize = 26
	fewOrigins      = 8
)

func (j *journal) size() int64 { return j.spilled.size + int64(len(j.recent)) }

func (j *journal) reset() {
	j.store.release(&j.spilled)
	j.journalFacts, j.recent, j.origins, j.indexes = journalFacts{}, j.recent[:0], j.origins[:0], nil
}

func (j *journal) add(from origin, e *parser.Event, number int32) error {
	j.recent = binary.LittleEndian.AppendUint32(j.recent, uint32(len(e.Body)))
	j.recent = binary.LittleEndian.AppendUint32(j.recent, uint32(j.indexOf(from)))
	j.recent = append(binary.LittleEndian.AppendUint64(j.recent, uint64(e.Offset)), byte(e.Type), byte(e.Flags))
	j.recent = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(j.recent, e.Timestamp), uint32(number))
	if len(j.recent)+len(e.Body) > j.store.memory {
		return j.spill(e.Body)
	}
	j.recent = append(j.recent, e.Body...)
	return nil
}

func (j *journal) indexOf(from origin) int {
	for i, have := range j.origins[:min(len(j.origins), fewOrigins)] {
		if have.table == from.table && have == from {
			return i
		}
	}
	if len(j.origins) >= fewOrigins {
		if i, ok := j.indexes[from]; ok {
			return i
		}
		if j.indexes == nil {
			j.indexes = map[origin]int{}
		}
		j.indexes[from] = len(j.origins)
	}
	j.origins = append(j.origins, from)
	return len(j.origins) - 1
}

// spill moves what is in memory to the file, with more after it.
func (j *journal) spill(more []byte) error {
	if err := j.store.write(&j.spilled, j.recent); err != nil {
		return err
	}
	j.recent = j.recent[:0]
	return j.store.write(&j.spilled, more)
}

type journalMark struct {
	journalFacts
	size int64
}

func (j *journal) mark() journalMark { return journalMark{j.journalFacts, j.size()} }

func (j *journal) rewind(to journalMark) error {
	j.journalFacts = to.journalFacts
	j.recent = j.recent[:max(to.size-j.spilled.size, 0)]
	return j.store.truncate(&j.spilled, to.size)
}

func (j *journal) each(visit func(*Change) error) error {
	var context Context
	j.query = ""
	if j.spilled.size > 0 {
		if err := j.eachSpilled(&context, visit); err != nil {
			return err
		}
	}
	for rest := j.recent; len(rest) > 0; {
		size := entrySize(rest)
		if err := j.decode(rest[:size], &context, visit); err != nil {
			return err
		}
		rest = rest[size:]
	}
	return nil
}

func entrySize(header []byte) int { return entryHeaderSize + int(binary.LittleEndian.Uint32(header)) }

func (j *journal) eachSpilled(context *Context, visit func(*Change) error) error {
	file := bufio.NewReaderSize(io.NewSectionReader(j.spilled.file, 0, j.spilled.size), 256<<10)
	var entry []byte
	defer func() { j.change = Change{} }() // which has a view of the entry
	for left := j.spilled.size; left > 0; left -= int64(len(entry)) {
		header, err := file.Peek(entryHeaderSize)
		if err == nil {
			size := entrySize(header)
			entry = slices.Grow(entry[:0], size)[:size]
			_, err = io.ReadFull(file, entry)
		}
		if err != nil {
			return fmt.Errorf("reading a large transaction back from spill.dir: %w", err)
		}
		if err := j.decode(entry, context, visit); err != nil {
			return err
		}
	}
	return nil
}

// decode visits an entry's change, or adds the entry to the next statement's context.
func (j *journal) decode(entry []byte, context *Context, visit func(*Change) error) (err error) {
	from := &j.origins[binary.LittleEndian.Uint32(entry[4:])]
	e := parser.Event{Body: entry[entryHeaderSize:], Format: from.format}
	e.Offset, e.Type, e.Flags = int64(binary.LittleEndian.Uint64(entry[8:])), parser.EventType(entry[16]), uint16(entry[17])
	change := &j.change
	*change = Change{} // a literal with fields would be built apart and copied
	change.File, change.Offset, change.Type, change.Table = from.file, e.Offset, e.Type, from.table
	change.Time, change.Event = binary.LittleEndian.Uint32(entry[18:]), int32(binary.LittleEndian.Uint32(entry[22:]))
	switch {
	case from.table != nil:
		err = e.RowsInto(&change.Rows)
		change.Query = j.query
	case e.Type == parser.EventRowsQuery || e.Type == parser.EventAnnotateRows:
		query, err := e.RowsQuery()
		j.query = strings.ToValidUTF8(string(query), "\uFFFD")
		return parser.InFile(from.file, err)
	case e.Type == parser.EventIntVar || e.Type == parser.EventRand || e.Type == parser.EventUserVar:
		return parser.InFile(from.file, context.add(&e))
	case e.Type == parser.EventBeginLoadQuery || e.Type == parser.EventAppendBlock:
		return parser.InFile(from.file, context.addBlock(&e))
	default:
		if e.Type != parser.EventExecuteLoadQuery { // a LOAD DATA that failed leaves its file behind
			context.File = nil
		}
		if change.Statement, err = DecodeStatement(&e); err == nil {
			change.Statement.Context, *context = *context, Context{}
		}
	}
	if err != nil {
		return parser.InFile(from.file, err)
	}
	return visit(change)
}
