package parser

import "fmt"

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
	rows          cursor
	started       bool
	err           error

	inflater       inflater
	maxInflated    int
	inflatedRows   []byte
	inflatedValues []byte
}

// A presentColumn is one that the event's images hold.
type presentColumn struct {
	cellLayout
	compressed bool
	index      int32
	jsonIndex  int32 // among all of the table's JSON columns; -1 for another type
}

// Reset starts on the rows of an event, with the table map that its TableID names.
func (r *RowReader) Reset(rows *Rows, table *TableMap) {
	r.table, r.layout, r.maxInflated, r.started, r.err = table, rows.layout, rows.maxEventSize, false, nil
	r.before, r.after = r.before[:0], r.after[:0]
	c := cursor{rest: rows.Data}
	if count := c.packed(); count != uint64(len(table.Columns)) {
		r.err = ErrMalformed.With("it has %d columns, and the table map of %q has %d", count, r.tableName(), len(table.Columns))
		return
	}
	if rows.Op != Insert {
		r.before = r.appendPresent(r.before, c.bitmap(len(table.Columns)))
	}
	if rows.Op != Delete {
		r.after = r.appendPresent(r.after, c.bitmap(len(table.Columns)))
	}
	r.Before, r.After = resized(r.Before, len(r.before)), resized(r.After, len(r.after))
	if c.failed {
		r.err = ErrMalformed.With("it ends inside its list of columns")
	}
	if r.err == nil && r.layout.compressed {
		r.inflatedRows, r.err = r.inflater.appendInflated(r.inflatedRows[:0], c.rest, r.maxInflated)
		c.rest = r.inflatedRows
	}
	r.rows = c
}

func resized(cells []Cell, n int) []Cell {
	if cap(cells) < n {
		return make([]Cell, n)
	}
	return cells[:n]
}

func (r *RowReader) tableName() string { return r.table.Database + "." + r.table.Table }

func (r *RowReader) appendPresent(columns []presentColumn, present bitmap) []presentColumn {
	r.jsonColumns = 0
	for i := range r.table.Columns {
		column, jsonIndex := &r.table.Columns[i], -1
		if column.Type == TypeJSON {
			jsonIndex = r.jsonColumns
			r.jsonColumns++
		}
		if !present.has(i) {
			continue
		}
		layout, ok := column.layout()
		if !ok {
			r.err = r.table.layoutError(i)
		}
		columns = append(columns, presentColumn{layout, column.Compressed, int32(i), int32(jsonIndex)})
	}
	return columns
}

func (t *TableMap) layoutError(column int) error {
	if t.Columns[column].Scale == UnknownScale {
		return ErrFractionWidth.With("%s", t.describe(column))
	}
	return ErrMalformed.With("%s has an impossible size", t.describe(column))
}

// Readable returns the error that a RowReader would give for the table's
// columns, before there are rows to try it on.
func (t *TableMap) Readable() error {
	for i := range t.Columns {
		if _, ok := t.Columns[i].layout(); !ok {
			return t.layoutError(i)
		}
	}
	return nil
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
	c := r.rows
	nulls := c.bitmap(len(columns))
	cells = cells[:len(columns)]
	for i := range columns {
		column, cell := &columns[i], &cells[i]
		cell.Column, cell.Null, cell.Partial = column.index, nulls.has(i), false
		if cell.Null {
			cell.Data = nil
			continue
		}
		cell.Data = c.take(int(column.size))
		if column.prefixed {
			cell.Data = c.take(int(littleEndian(cell.Data)))
			if column.compressed && len(cell.Data) > 0 {
				r.inflateCell(cell)
			}
		}
	}
	r.rows = c
}

// inflateCell undoes MariaDB's column compression. A first byte of zero marks a value stored as it is.
func (r *RowReader) inflateCell(cell *Cell) {
	if cell.Data[0] == 0 {
		cell.Data = cell.Data[1:]
		return
	}
	start := len(r.inflatedValues)
	values, err := r.inflater.appendInflated(r.inflatedValues, cell.Data, r.maxInflated)
	if err != nil {
		r.err = fmt.Errorf("%s: %w", r.table.describe(int(cell.Column)), err)
	}
	r.inflatedValues, cell.Data = values, values[start:]
}
