package debezium

import (
	"encoding/binary"
	"slices"
	"sync/atomic"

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
	// shared is nil unless the format's own programs can write its usual records. own is nil until it needs others.
	shared *sharedTable
	own    atomic.Pointer[compiler]
}

// PlanTable chooses the table's key.
func (f *Format) PlanTable(t *format.Table) (format.Plan, error) {
	p := &plan{format: f, table: t, key: f.keyOf(t)}
	if len(t.Columns) > 0 && !t.IsDefined() {
		t.Warn("a table is known only from the log, which leaves out defaults and BOOLEAN, "+
			"so its keys and values may differ from Debezium's",
			"give the connector's history topic as --schema")
	}
	p.shared = f.sharing.of(p)
	if len(f.options.Transforms) > 0 && len(t.Columns) > 0 {
		program, _ := p.program(created) // its error waits for a row
		t.FinalTopic = program.Topic()
	}
	return p, t.CheckShown(p.key)
}

// keyIn returns the key in the image that an operation leaves, or nil if the table has none.
func (p *plan) keyIn(op parser.Op) *connect.Value {
	if len(p.key) == 0 {
		return nil
	}
	f, t, members := p.format, p.table, make([]connect.Member, 0, len(p.key))
	schema := connect.Schema{Name: p.schemaName("Key")}
	if p.isStandIn() {
		return sharedKey.Struct(schema, op)
	}
	for _, i := range p.key {
		members = append(members, member(f.options.FieldNames.Field(t.ColumnName(i)), f.values.of(p, i, op)))
	}
	return connect.NewStruct(schema, members...)
}

func (p *plan) rowIn(op parser.Op) *connect.Value {
	f, t, members := p.format, p.table, make([]connect.Member, 0, len(p.table.Columns))
	schema := connect.Schema{Name: p.schemaName("Value"), Optional: true}
	if p.isStandIn() {
		return sharedRow.Struct(schema, op)
	}
	for i := range t.Columns {
		if col := &t.Columns[i]; !col.Hidden && f.options.Columns.Keeps(t.Name+"."+col.Name) {
			members = append(members, member(f.options.FieldNames.Field(t.ColumnName(i)), f.shaped(t, col, f.values.of(p, i, op))))
		}
	}
	return connect.NewStruct(schema, members...)
}

// schemaName goes by the connector's own name for the topic. That is slow to make, and is the table's unless a template differs or this is a stand-in.
func (p *plan) schemaName(part string) string {
	o, t := &p.format.options, p.table.Map
	topic := p.table.Topic
	if own := (format.Topics{Base: o.Topics.Base, Template: o.template()}); own != o.Topics || topic == "" {
		topic = own.For(t.Database, t.Table)
	}
	return o.SchemaNames.Schema(topic + "." + part)
}

func (p *plan) recordOf(k kind) connect.Record {
	op := parser.Insert
	switch opOf[k] {
	case OpTombstone:
		return p.format.options.TombstoneOf(p.recordOf(k - 1))
	case 'd':
		op = parser.Delete
	}
	row := p.rowIn(op)
	r, none := connect.Record{Topic: p.table.Topic, Key: p.keyIn(op)}, connect.Null(row.Schema)
	switch k {
	case updated:
		r.Value = p.envelope(k, p.rowIn(parser.Delete), row)
	case deleted, oldKeyDeleted:
		r.Value = p.envelope(k, row, none)
	case truncated:
		r.Key, r.Value = nil, p.envelope(k, none, none)
	default:
		r.Value = p.envelope(k, none, row)
	}
	switch k {
	case oldKeyDeleted:
		r.AddHeader("__debezium.newkey", p.keyIn(parser.Insert))
	case newKeyCreated:
		r.AddHeader("__debezium.oldkey", p.keyIn(parser.Delete))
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
	return connect.NewStruct(f.named(p.schemaName("Envelope"), version, false), members...)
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
	case p.format.options.SkipsUnchanged && p.compiler().rows.areSame(e, p, (*plan).rowIn):
		return nil
	// A change can be too fine for the key to show.
	case slices.ContainsFunc(p.key, e.Changes) && !p.compiler().keys.areSame(e, p, (*plan).keyIn):
		return ofKeyChange
	}
	return ofUpdate
}
