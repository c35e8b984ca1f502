package format

import (
	"slices"

	"github.com/binlog2kafka/binlog2kafka/txn"
)

// Orders counts a transaction's records, in all and by table.
type Orders struct {
	Total  int64
	Tables []TableOrder
	Latest int // among the tables
}

// A TableOrder counts the records of one table.
type TableOrder struct {
	Name    string
	Records int64
}

// Add counts a record.
func (o *Orders) Add(table string) {
	if len(o.Tables) == 0 || o.Tables[o.Latest].Name != table {
		o.Latest = slices.IndexFunc(o.Tables, func(t TableOrder) bool { return t.Name == table })
	}
	if o.Latest < 0 {
		o.Latest, o.Tables = len(o.Tables), append(o.Tables, TableOrder{Name: table})
	}
	o.Tables[o.Latest].Records++
	o.Total++
}

// Clone returns a copy that shares nothing.
func (o *Orders) Clone() *Orders { return &Orders{o.Total, slices.Clone(o.Tables), o.Latest} }

func (o *Orders) resume(earlier *Orders) {
	o.Total, o.Tables, o.Latest = 0, o.Tables[:0], 0
	if earlier != nil {
		o.Total, o.Tables = earlier.Total, append(o.Tables, earlier.Tables...)
	}
}

// A Numberer is the plan of a format that numbers its records.
type Numberer interface {
	// Number adds a change's records to the encoder's orders, and writes nothing.
	Number(*Encoder, *txn.Change)
}

// Number counts a change's records, so that the next piece of its transaction can be encoded at the same time as this.
func (e *Encoder) Number(t *Table, c *txn.Change) {
	if plan, ok := t.plan.(Numberer); ok {
		e.Change, e.Scratch.Err = c, nil
		plan.Number(e, c)
	}
}
