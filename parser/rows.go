package parser

import "cmp"

// Op is what a rows event does to its rows.
type Op uint8

// The operations.
const (
	Insert Op = iota + 1
	Update
	Delete
)

var opNames = [256]string{Insert: "insert", Update: "update", Delete: "delete"}

func (op Op) String() string { return cmp.Or(opNames[op], "none") }

type rowsLayout struct {
	op         Op
	extraData  bool // version 2
	compressed bool
	partial    bool
}

var rowsLayouts = [256]rowsLayout{
	EventWriteRowsV1:           {op: Insert},
	EventUpdateRowsV1:          {op: Update},
	EventDeleteRowsV1:          {op: Delete},
	EventWriteRows:             {op: Insert, extraData: true},
	EventUpdateRows:            {op: Update, extraData: true},
	EventDeleteRows:            {op: Delete, extraData: true},
	EventPartialUpdateRows:     {op: Update, extraData: true, partial: true},
	EventWriteRowsCompressed1:  {op: Insert, compressed: true},
	EventUpdateRowsCompressed1: {op: Update, compressed: true},
	EventDeleteRowsCompressed1: {op: Delete, compressed: true},
	EventWriteRowsCompressed:   {op: Insert, extraData: true, compressed: true},
	EventUpdateRowsCompressed:  {op: Update, extraData: true, compressed: true},
	EventDeleteRowsCompressed:  {op: Delete, extraData: true, compressed: true},
}

// Rows is a rows event whose rows are still the log's bytes. A [RowReader] reads them.
type Rows struct {
	// Data is a view of the event, and the only one: to keep the rows, replace it with a copy.
	Data          []byte
	TableID       uint64
	Op            Op
	EndsStatement bool // the table maps before it are now void

	layout       rowsLayout
	maxEventSize int
}

// Rows decodes the head of any type of rows event.
//
//	| table id, flags | version 2: length 2, extra data | column count | columns present, twice for an update | rows |
func (e *Event) Rows() (rows Rows, err error) {
	err = e.RowsInto(&rows)
	return rows, err
}

// RowsInto is Rows with no copy.
func (e *Event) RowsInto(r *Rows) error {
	const endsStatement = 0x01
	layout := &rowsLayouts[e.Type]
	c := cursor{rest: e.Body}
	id, flags := e.tableID(&c)
	if layout.extraData {
		c.take(int(c.u16()) - 2)
	}
	r.Data, r.TableID, r.Op, r.EndsStatement = c.rest, id, layout.op, flags&endsStatement != 0
	r.layout, r.maxEventSize = *layout, e.Format.maxEventSize
	return e.check("rows", c.failed || layout.op == 0)
}

// IsWhole reports whether the images have every column that a statement can
// select, as with binlog_row_image=FULL. Damage is for a [RowReader] to find.
func (r *Rows) IsWhole(table *TableMap) bool {
	c, images, width := cursor{rest: r.Data}, 1, table.Width()
	if r.Op == Update {
		images = 2
	}
	if c.packed() != uint64(width) {
		return true
	}
	for range images {
		present := c.bitmap(width)
		if present.hasFirst(width) {
			continue
		}
		for i := range width {
			if !present.has(i) && !table.At(i).Internal && !c.failed {
				return false
			}
		}
	}
	return true
}
