package snapshot

import (
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// batchSize is how much of a dump goes out as one transaction. A checkpoint inside a batch relies on it, so it must not change.
const batchSize = 64 << 10

// A batch is rows of one table from one file.
type batch struct {
	table *table
	start int64
	place checkpoint.DumpPlace // after it

	text    []byte
	ends    []int   // of each row in the text
	offsets []int64 // of each in the file
	changes []txn.Change
	images  []byte
	done    chan error
}

// isOversize is true for a batch that an unusual row has grown.
func (b *batch) isOversize() bool { return cap(b.text) > 4*batchSize }

// convert gives the first and the last row a change each, since a format may mark those.
func (b *batch) convert() (err error) {
	header, values, from := b.table.header(), make([]literal, len(b.table.Columns)), 0
	var starts []int
	b.images, b.changes = b.images[:0], b.changes[:0]
	for i, end := range b.ends {
		if i <= 1 || i == len(b.ends)-1 {
			starts, b.images = append(starts, len(b.images)), append(b.images, header...)
			at := txn.Position{File: b.place.File, Offset: b.offsets[i]}
			b.changes = append(b.changes, txn.Change{Position: at, Event: int32(i), Table: b.table.TableMap, Read: txn.Read})
		}
		b.images, err = b.table.appendImage(b.images, b.text[from:end:end], values)
		if err != nil {
			return &parser.Error{File: b.place.File, Offset: b.offsets[i], Err: err}
		}
		from = end
	}
	starts = append(starts, len(b.images))
	for i := range b.changes {
		b.changes[i].Rows = parser.Rows{Op: parser.Insert, Data: b.images[starts[i]:starts[i+1]]}
	}
	return nil
}
