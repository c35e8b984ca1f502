package debezium

import (
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// What a record takes from the log before its own piece.

// orders counts a transaction's records, in all and by table.
type orders struct {
	total  int64
	tables []tableOrder
	latest int // among the tables
}

type tableOrder struct {
	name    string
	records int64
}

func (o *orders) add(table string) {
	if len(o.tables) == 0 || o.tables[o.latest].name != table {
		o.latest = slices.IndexFunc(o.tables, func(t tableOrder) bool { return t.name == table })
	}
	if o.latest < 0 {
		o.latest, o.tables = len(o.tables), append(o.tables, tableOrder{name: table})
	}
	o.tables[o.latest].records++
	o.total++
}

func ordersOf(e *format.Encoder) *orders {
	if e.Own == nil {
		e.Own = new(orders)
	}
	return e.Own.(*orders)
}

// A prelude is the [format.Piece.Own] of one that has statements, or goes on with a transaction.
type prelude struct {
	orders
	// row is the number that the last row before it had in its event, which the record of DDL repeats.
	row         int
	definitions *schema.View
}

func preludeOf(e *format.Encoder) (p prelude) {
	p, _ = e.Piece.Own.(prelude)
	return p
}

// A guide counts what the units hold, so that a later one can be encoded at the same time.
type guide struct {
	format  *Format
	counter format.Encoder
	row     int // of the units that are handed on
}

func (g *guide) Begin(u *format.Unit, piece *format.Piece, definitions *schema.View) any {
	counted := ordersOf(&g.counter)
	if !piece.Continued {
		*counted = orders{}
	}
	if !piece.Continued && !piece.HasDDL && !piece.HasDML {
		return nil
	}
	before := prelude{orders: orders{total: counted.total, tables: slices.Clone(counted.tables)}, definitions: definitions}
	if piece.HasDDL {
		before.row = g.lastRow(u)
	}
	return before
}

func (g *guide) End(u *format.Unit) {
	g.row = g.lastRow(u)
	if !g.format.options.TransactionMetadata {
		return
	}
	for _, c := range u.Unfinished() {
		c.Of.Plan.(*plan).count(&g.counter, &c.Change)
	}
}

func (g *guide) lastRow(u *format.Unit) int {
	if o := &g.format.options; !o.SchemaChanges && g.format.skips('t') {
		return 0
	}
	for _, c := range slices.Backward(u.Changes()) {
		if c.Statement == nil {
			row := -1
			g.counter.Scratch.Err = nil
			for g.counter.ReadRows(c.Of, &c.Change); g.counter.NextRow(); {
				row++
			}
			return row
		}
	}
	return g.row
}

// NeedsColumns is true for TRUNCATE, whose record has the schema of its table's rows.
func (g *guide) NeedsColumns(s *txn.Statement) bool {
	form := g.format.options.Value.Form()
	return (!form.IsJSON || form.HasSchemas) && !g.format.skips('t') && format.Truncates(s)
}

// count leaves errors for the encoding to find.
func (p *plan) count(e *format.Encoder, c *txn.Change) {
	if c.Statement != nil {
		return
	}
	e.Change, e.Scratch.Err = c, nil
	for e.ReadRows(p.table, c); e.NextRow(); {
		for _, k := range p.kindsOf(e, c.Rows.Op) {
			if p.isNumbered(k) {
				ordersOf(e).add(p.table.Name)
			}
		}
	}
}
