package debezium

import (
	"encoding/binary"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A kind is one of the records that a table's changes make.
type kind uint8

const (
	created kind = iota
	updated
	deleted
	tombstone
	// An update that changes the key makes these three.
	oldKeyDeleted
	oldKeyTombstone
	newKeyCreated
	read
	truncated
)

var opOf = [...]byte{'c', 'u', 'd', OpTombstone, 'd', OpTombstone, 'c', OpSnapshot, 't'}

// A plan writes a table's records.
type plan struct {
	format *Format
	table  *format.Table
	key    []int // columns
	*compiler
}

// An image has the row before or after a change. Its key is nil if the table has none.
type image struct{ key, row *connect.Value }

// PlanTable chooses the table's key.
func (f *Format) PlanTable(t *format.Table) (format.Plan, error) {
	p := &plan{format: f, table: t, key: f.keyOf(t)}
	if len(t.Columns) > 0 && !t.IsDefined() {
		t.Warn("a table is known only from the log, which leaves out defaults and BOOLEAN, "+
			"so its keys and values may differ from Debezium's",
			"give the connector's history topic as --schema")
	}
	if p.compiler = f.sharedCompiler(p); p.compiler == nil {
		p.compiler = newCompiler(p)
		t.Weight += weightOf(t)
	}
	if len(f.options.Transforms) > 0 && len(t.Columns) > 0 {
		program, _ := p.program(created) // its error waits for a row
		t.FinalTopic = program.Topic()
	}
	return p, t.CheckShown(p.key)
}

func (p *plan) imageOf(op parser.Op) *image {
	f, t := p.format, p.table
	var key, row []connect.Member
	for _, i := range p.key {
		key = append(key, member(f.options.FieldNames.Field(t.ColumnName(i)), f.valueOf(t, i, op)))
	}
	for i := range t.Columns {
		if col := &t.Columns[i]; !col.Hidden && f.options.Columns.Keeps(t.Name+"."+col.Name) {
			row = append(row, member(f.options.FieldNames.Field(t.ColumnName(i)), f.shaped(t, col, f.valueOf(t, i, op))))
		}
	}
	names := f.options.SchemaNames
	made := &image{row: connect.NewStruct(connect.Schema{Name: names.Schema(p.name + ".Value"), Optional: true}, row...)}
	if key != nil {
		made.key = connect.NewStruct(connect.Schema{Name: names.Schema(p.name + ".Key")}, key...)
	}
	return made
}

func (p *plan) recordOf(k kind) connect.Record {
	before, after := p.images[0](), p.images[1]()
	r, none := connect.Record{Topic: p.table.Topic, Key: after.key}, connect.Null(after.row.Schema)
	switch k {
	case created, newKeyCreated, read:
		r.Value = p.envelope(k, none, after.row)
	case updated:
		r.Value = p.envelope(k, before.row, after.row)
	case deleted, oldKeyDeleted:
		r.Key, r.Value = before.key, p.envelope(k, before.row, none)
	case tombstone, oldKeyTombstone:
		return p.format.options.TombstoneOf(p.recordOf(k - 1))
	case truncated:
		r.Key, r.Value = nil, p.envelope(k, none, none)
	}
	switch k {
	case oldKeyDeleted:
		r.AddHeader("__debezium.newkey", after.key)
	case newKeyCreated:
		r.AddHeader("__debezium.oldkey", before.key)
	}
	r.Headers = slices.Concat(r.Headers, p.format.context)
	return r
}

func (p *plan) envelope(k kind, before, after *connect.Value) *connect.Value {
	f, version := p.format, 1
	source := f.source(p.table.Map.Database, &p.table.Map.Table, k == truncated)
	if k == read {
		source = f.sourceOfRead(source)
	}
	members := []connect.Member{
		member("before", before), member("after", after), member("source", source),
		member("op", connect.ConstantText(string(opOf[k]), false)), member("ts_ms", f.clock(1e6, true)),
	}
	if f.options.Release >= 206 {
		members, version = append(members, member("ts_us", f.clock(1e3, true)), member("ts_ns", f.clock(1, true))), 2
	}
	at := len(members)
	if f.options.Release >= 207 {
		at = 3
	}
	members = slices.Insert(members, at, member("transaction", f.transactionBlock(k < read)))
	return connect.NewStruct(f.named(f.options.SchemaNames.Schema(p.name+".Envelope"), version, false), members...)
}

func (p *plan) Encode(e *format.Encoder, c *txn.Change) error {
	if c.Statement != nil {
		return p.encodeStatement(e, c)
	}
	return e.EachRow(p.table, c, func(row int) {
		count := &format.Count{Table: p.table, Op: c.Rows.Op}
		for _, k := range p.kindsOf(e, c.Rows.Op) {
			if p.add(e, k, format.Origin{Change: c, Table: p.table, Row: row}, count) {
				count = nil
			}
		}
		if c.Read != 0 && p.format.options.ReadsBothWays {
			e.Scratch.IsOfDump = false
			p.add(e, read, format.Origin{Change: c, Table: p.table, Row: row}, nil)
			e.Scratch.IsOfDump = true
		}
	})
}

func (p *plan) encodeStatement(e *format.Encoder, c *txn.Change) error {
	before := preludeOf(e)
	e.RowNumber = before.row
	if p.format.truncates(c.Statement) {
		p.add(e, truncated, format.Origin{Change: c, Table: p.table, Row: e.RowNumber}, new(format.Count))
	}
	if p.format.isSchemaChange(c.Statement) {
		p.format.addSchemaChanges(e, c, before.definitions.EffectsOf(c.Statement))
	}
	return e.ErrorIn(c)
}

func (p *plan) add(e *format.Encoder, k kind, origin format.Origin, count *format.Count) bool {
	program, err := p.program(k)
	origin.Op = opOf[k]
	switch {
	case origin.Op == OpTombstone && !p.format.options.Tombstones:
		return false
	case err != nil:
		e.Scratch.Check(err)
		return false
	case p.isNumbered(k):
		ordersOf(e).add(p.table.Name)
	}
	if o := &p.format.options; k == updated && o.ShowsStates && len(o.Transforms) > 0 {
		after, is := e.Row.After, program.Hash(e)
		e.Row.After = e.Row.Before
		was := program.Hash(e)
		e.Row.After = after
		e.AddHeader(StatesHeader, e.Extend(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(e.Text, was), is)))
	}
	return program.Add(e, origin, count)
}

func (p *plan) isNumbered(k kind) bool {
	return p.format.options.TransactionMetadata && opOf[k] != OpTombstone && k < read
}

var (
	ofInsert, ofUpdate    = []kind{created}, []kind{updated}
	ofRead                = []kind{read}
	ofDelete, ofKeyChange = []kind{deleted, tombstone}, []kind{oldKeyDeleted, oldKeyTombstone, newKeyCreated}
)

// kindsOf returns the records of the encoder's row.
func (p *plan) kindsOf(e *format.Encoder, op parser.Op) []kind {
	switch {
	case e.Change.Read != 0:
		return ofRead
	case op == parser.Insert:
		return ofInsert
	case op == parser.Delete:
		return ofDelete
	case p.format.options.SkipsUnchanged && connect.Same(e, p.images[0]().row, p.images[1]().row):
		return nil
	// A change can be too fine for the key to show.
	case slices.ContainsFunc(p.key, e.Changes) && !connect.Same(e, p.images[0]().key, p.images[1]().key):
		return ofKeyChange
	}
	return ofUpdate
}
