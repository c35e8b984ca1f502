// Package format turns transactions into the records that are published.
//
// A [Unit] of work needs nothing but itself, so [Encoder]s on every core can
// turn units into [Chunk]s of text. One [Cutter] then takes the chunks in
// order, and makes records of them.
package format

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// Options are the settings that shape the output.
type Options struct {
	PartSize       int
	Int64AsStrings bool
	// OmitAbove, unless zero, is the size of a record past which a row's largest values are left out.
	OmitAbove int
	// Executed asks for [Piece.Executed].
	Executed bool

	// Dialect is nil for the transaction format.
	Dialect Dialect
	Topics  Topics
}

// A Table is the plan for writing the rows behind one table map. It never changes.
type Table struct {
	Map  *parser.TableMap
	Name string // database.table
	// Topic is empty in the transaction format.
	Topic string
	// Warnings say where its records may not be those of the format's own tool.
	Warnings []Warning

	heads   [parser.Delete + 1][]byte // by op: the change as far as its first image
	columns []column
	layout  *parser.Layout
	isTwin  bool

	// What a dialect has planned.
	key                 []int // columns
	keyNames            []string
	keyHead, valueHead  []byte
	valueNames, trailer []byte
	spread              Spread
	spreadBy            []int // columns
}

// A Warning is a line for the log.
type Warning struct{ Message, Detail string }

func (t *Table) warn(message, detail string) {
	t.Warnings = append(t.Warnings, Warning{message, detail})
}

type column struct {
	*parser.Column
	key    []byte // ,"name":
	write  valueWriter
	null   []byte   // what stands for NULL
	zero   []byte   // and for a zero date, where that can't be written
	labels [][]byte // as JSON values
	kind   string   // its type in Kafka Connect
	hidden bool
	// disguise, if set, replaces the JSON value that ends dst from start on.
	disguise func(dst []byte, start int) []byte
	masked   bool
}

// NewTable makes the plan for a table map, which must not change afterwards.
func NewTable(table *parser.TableMap, rules filter.ColumnRules, options Options) (*Table, error) {
	t := &Table{Map: table, Name: table.Database + "." + table.Table, columns: make([]column, len(table.Columns)), layout: table.Layout()}
	for i := range table.Columns {
		t.columns[i] = newColumn(&table.Columns[i], options)
		t.columns[i].key = append(appendName([]byte{','}, columnName(table, i)), ':')
		t.columns[i].obey(rules.Action(i), rules.HashKey)
	}
	if options.Dialect != nil {
		t.Topic = options.Topics.For(table.Database, table.Table)
		return t, options.Dialect.plan(t)
	}
	t.planHeads()
	return t, nil
}

// Twin returns the transaction format's plan for another table with the same columns and rules, and shares what it can.
func (t *Table) Twin(table *parser.TableMap) *Table {
	twin := &Table{Map: table, Name: table.Database + "." + table.Table, columns: t.columns, layout: t.layout, isTwin: true}
	twin.planHeads()
	return twin
}

func (t *Table) planHeads() {
	for op := parser.Insert; op <= parser.Delete; op++ {
		head := []byte(`{"op":"` + op.String() + `","db":`)
		head = appendName(append(appendName(head, t.Map.Database), `,"table":`...), t.Map.Table)
		t.heads[op] = bytes.Clone(t.appendKeyNames(head)) // with no spare room, for there can be very many
	}
}

// Weight returns about how much memory the plan takes, in columns.
func (t *Table) Weight() int {
	const bytesPerColumn, own = 200, 3
	if t.isTwin {
		return own
	}
	return own + len(t.columns) + len(t.valueHead)/bytesPerColumn
}

func columnName(table *parser.TableMap, i int) string {
	if name := table.Columns[i].Name; name != "" {
		return name
	}
	return "@" + strconv.Itoa(i+1)
}

// appendKeyNames leaves out a key that has lost a column, since the rest would pass for one.
func (t *Table) appendKeyNames(dst []byte) []byte {
	table := t.Map
	if len(table.PrimaryKey) == 0 || slices.ContainsFunc(table.PrimaryKey, func(part parser.KeyPart) bool { return t.columns[part.Column].hidden }) {
		return dst
	}
	dst = append(dst, `,"key":[`...)
	for _, part := range table.PrimaryKey {
		dst = append(appendName(dst, columnName(table, part.Column)), ',')
	}
	return closeList(dst, ']')
}

// appendName writes a name, which servers keep in UTF-8, as a string.
func appendName(dst []byte, name string) []byte {
	return jsontext.AppendString(dst, []byte(strings.ToValidUTF8(name, "\uFFFD")))
}

// closeList ends an array or an object in which every item was followed by a comma.
func closeList(dst []byte, bracket byte) []byte {
	return append(bytes.TrimSuffix(dst, []byte{','}), bracket)
}
