package parser

import (
	"fmt"
	"slices"
)

// A Cell is one column of a row image, still as the log's bytes less any length
// in front. The methods of its [Column] give its value.
type Cell struct {
	Data    []byte
	Column  int32 // index in the table map
	Null    bool
	Partial bool // Data is changes to a JSON document: see JSONDiffs
}

// A RowReader cuts a rows event into cells, without decoding or allocating.
// The zero value is ready for Reset, and using it again reuses its memory.
type RowReader struct {
	// The images of the current row, valid until the next call of Next. An insert
	// has no Before and a delete no After, and an image can leave columns out.
	Before, After []Cell

	table         *TableMap
	layout        rowsLayout
	before, after []presentColumn
	jsonColumns   int
	compressed    bool // some column is
	rows          cursor
	started       bool
	err           error

	own                   Layout
	someBefore, someAfter []presentColumn

	inflater       inflater
	maxInflated    int
	inflatedRows   []byte
	inflatedValues []byte
}

// Reset starts on the rows of an event, with the table map that its TableID names.
func (r *RowReader) Reset(rows *Rows, table *TableMap) {
	r.own.measure(table)
	r.ResetWith(rows, table, &r.own)
}

// ResetWith is Reset for a caller that reads many events of one table, and keeps its layout.
func (r *RowReader) ResetWith(rows *Rows, table *TableMap, layout *Layout) {
	r.table, r.layout, r.maxInflated, r.started, r.err = table, rows.layout, rows.maxEventSize, false, nil
	r.before, r.after, r.jsonColumns, r.compressed = nil, nil, layout.jsonColumns, layout.compressed
	c, width := cursor{rest: rows.Data}, table.Width()
	if count := c.packed(); count != uint64(width) || len(layout.columns) != width {
		r.err = ErrMalformed.With("it has %d columns, and the table map of %q has %d", count, r.tableName(), width)
		return
	}
	if rows.Op != Insert {
		r.before = r.present(layout, c.bitmap(width), &r.someBefore)
	}
	if rows.Op != Delete {
		r.after = r.present(layout, c.bitmap(width), &r.someAfter)
	}
	r.Before = slices.Grow(r.Before[:0], len(r.before))[:len(r.before)]
	r.After = slices.Grow(r.After[:0], len(r.after))[:len(r.after)]
	if c.failed {
		r.err = ErrMalformed.With("it ends inside its list of columns")
	}
	if r.err == nil && r.layout.compressed {
		r.inflatedRows, r.err = r.inflater.appendInflated(r.inflatedRows[:0], c.rest, r.maxInflated)
		c.rest = r.inflatedRows
	}
	r.rows = c
}

func (r *RowReader) tableName() string { return r.table.Database + "." + r.table.Table }

// present returns the columns that a bitmap names, in the spare memory unless they are all.
func (r *RowReader) present(layout *Layout, named bitmap, spare *[]presentColumn) []presentColumn {
	if layout.readable && named.hasFirst(len(layout.columns)) {
		return layout.columns
	}
	*spare = (*spare)[:0]
	for i, column := range layout.columns {
		if !named.has(i) {
			continue
		}
		if !column.readable {
			r.err = r.table.layoutError(i)
		}
		*spare = append(*spare, column)
	}
	return *spare
}

// Next moves to the next row. After false, ask Err.
func (r *RowReader) Next() bool {
	// A minimal image of a row of defaults has no columns, and takes no bytes.
	takesNoBytes := len(r.before)+len(r.after) == 0
	if r.err != nil || !r.rows.more() && (r.started || !takesNoBytes) {
		return false
	}
	r.started, r.inflatedValues = true, r.inflatedValues[:0]
	r.readImage(r.before, r.Before)
	var partial bitmap
	if r.layout.partial {
		const partialJSON = 1
		if r.rows.packed()&partialJSON != 0 {
			partial = r.rows.bitmap(r.jsonColumns)
		}
	}
	r.readImage(r.after, r.After)
	if partial != nil {
		for i, column := range r.after {
			r.After[i].Partial = column.jsonIndex >= 0 && partial.has(int(column.jsonIndex))
		}
	}
	if r.compressed && !r.rows.failed {
		r.inflate(r.before, r.Before)
		r.inflate(r.after, r.After)
	}
	if r.err == nil && (r.rows.failed || takesNoBytes && r.rows.more()) {
		r.err = ErrMalformed.With("its rows do not fit the table map of %q", r.tableName())
	}
	return r.err == nil
}

// Err returns what stopped Next, or nil at the end of the rows.
func (r *RowReader) Err() error { return r.err }

// readImage reads one image.
//
//	| a null bit for each column present | the cells that are not null |
func (r *RowReader) readImage(columns []presentColumn, cells []Cell) {
	data, at := r.rows.rest, (len(columns)+7)/8
	if at > len(data) {
		r.rows.fail()
		return
	}
	cells = cells[:len(columns)]
	for i := range columns {
		column, cell := &columns[i], &cells[i]
		null := data[i>>3]&(1<<(i&7)) != 0
		if cell.Column, cell.Null, cell.Partial = column.index, null, false; null {
			cell.Data = nil
			continue
		}
		end := at + int(column.size)
		if column.prefixed && end <= len(data) {
			at, end = end, end+int(littleEndian(data[at:end]))
		}
		if end > len(data) || end < at {
			r.rows.fail()
			return
		}
		cell.Data, at = data[at:end:end], end
	}
	r.rows.rest = data[at:]
}

// inflate is apart from readImage, whose loop is quicker with no call in it.
func (r *RowReader) inflate(columns []presentColumn, cells []Cell) {
	for i := range columns {
		if columns[i].compressed && len(cells[i].Data) > 0 {
			r.inflateCell(&cells[i])
		}
	}
}

// inflateCell undoes MariaDB's column compression. A first byte of zero marks a value stored as it is.
func (r *RowReader) inflateCell(cell *Cell) {
	if cell.Data[0] == 0 {
		cell.Data = cell.Data[1:]
		return
	}
	start := len(r.inflatedValues)
	values, err := r.inflater.appendInflated(r.inflatedValues, cell.Data, r.maxInflated-start) // the limit is for the whole row
	if err != nil {
		r.err = fmt.Errorf("%s: %w", r.table.describe(int(cell.Column)), err)
	}
	r.inflatedValues, cell.Data = values, values[start:]
}
