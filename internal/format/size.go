package format

import (
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/internal/memory"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// Measure returns the sizes of a change's largest row, or zero for a change that is too small to matter.
func (t *Table) Measure(c *txn.Change) (largest memory.Row) {
	if s := c.Statement; s != nil {
		if len(s.SQL) > ChunkSize {
			escapes, _ := jsontext.Measure([]byte(s.SQL))
			largest = memory.Row{Stored: 2 * len(s.SQL), Scratch: len(s.SQL), Text: len(s.SQL) + escapes + len(s.Original)/3*4}
		}
		return largest
	}
	const mostInflation = 1032
	if size := len(c.Rows.Data); size <= ChunkSize && (size <= ChunkSize/mostInflation || !t.HasCompressed) {
		return largest
	}
	var rows parser.RowReader
	for rows.ResetWith(&c.Rows, c.Table, t.layout); rows.Next(); { // an error is for the encoder to find
		var row memory.Row
		for _, cell := range slices.Concat(rows.Before, rows.After) {
			var text, scratch int
			if before := value.CellOf(rows.Before, int(cell.Column)); !cell.Partial {
				text, scratch = t.Columns[cell.Column].Measure(cell.Data)
			} else if before != nil { // it becomes that document with some steps more
				text, scratch = t.Columns[cell.Column].Measure(before.Data)
				text, scratch = text+2*len(cell.Data), scratch+2*len(cell.Data)
			}
			row.Stored, row.Text, row.Scratch = row.Stored+len(cell.Data), row.Text+text, max(row.Scratch, scratch)
		}
		if row.Need() > largest.Need() {
			largest = row
		}
	}
	largest.Stored = max(largest.Stored, len(c.Rows.Data))
	return largest
}
