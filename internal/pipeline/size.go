package pipeline

import (
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/memory"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

var errLargeRow = &parser.Fault{
	Problem: "a row is too large for the memory that this process may have",
	Remedy: "Raise the container's limit or `ulimit -d`; or leave the column out with filter.columns.drop; " +
		"or in the transaction format set output.oversize to omit",
}

// mayNotFit reports whether a transaction can have a row that measure refuses.
func (l *loader) mayNotFit(t *txn.Transaction) bool {
	const mostPerByte = 40 // six bytes of text for a control character, in several copies
	return l.options.Memory.Room > 0 && t.Size()*mostPerByte > l.options.Memory.Room
}

// measure returns the sizes of a change's largest row, and refuses one that would have the process killed.
func (l *loader) measure(t *txn.Transaction, change *txn.Change, table *format.Table) (memory.Row, error) {
	row := table.Measure(change)
	if row.Text == 0 {
		return row, nil
	}
	if l.selector.omitsLarge && change.Statement == nil {
		row.Text = min(row.Text, 8*format.ChunkSize)
	}
	row.Copies = l.traits.Copies
	if isAlone := t.Size() < int64(row.Stored+format.ChunkSize/1024); !isAlone && !l.traits.NeedsRows {
		row.Copies += 2 // the part that it becomes, and the one before
	}
	if l.options.Compresses {
		row.Copies++
	}
	if limit := l.options.Memory; limit.Room > 0 && row.Need() > limit.Room {
		return row, change.Wrap(errLargeRow.With("it takes about %d MiB in all, where the limit is %d MiB",
			(limit.Total-limit.Room+row.Need())>>20, limit.Total>>20))
	}
	return row, nil
}
