// Package debezium is the format of Debezium's MySQL and MariaDB connectors. It makes their records, which a [connect.Chain] then writes.
package debezium

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/google/uuid"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// Options are the connector's settings. They must be valid.
type Options struct {
	Topics    format.Topics // whose base is topic.prefix
	Connector string
	Release   connect.Release

	Decimals, UnsignedBigints, Binary, TimePrecision string
	AdjustsYears                                     bool

	KeyColumns          string
	Skipped             []string
	Tombstones          bool
	TransactionMetadata bool

	// ShowsStates gives an update that a transform may flatten a header with two hashes: of its value for the row before, and for the row after.
	ShowsStates bool
	// ReadsBothWays follows the record of a dump's row with one that has its values as the log's records do.
	ReadsBothWays bool

	Shaping
	connect.Chain
}

// Shaping has the settings that only a connector's own properties give. The zero value shapes nothing.
type Shaping struct {
	Delimiter, TransactionName string
	SchemaNames, FieldNames    connect.Adjustment
	Columns                    ColumnRules
	Captured                   Captured

	IncludesQuery, IncludesComments, SkipsUnchanged, WithoutContext, RealIsFloat bool
	// IgnoresDDL, if set, takes the place of the statements that the connector passes over by default.
	IgnoresDDL func(sql string) bool
	// SchemaChanges are published, perhaps only those of the captured tables or databases.
	SchemaChanges, OnlyOfTables, OnlyOfDatabases bool
}

// Newest is the last release whose records are known. A later one is taken to write the same.
const Newest connect.Release = 308

// Format is a [format.Format].
type Format struct {
	options   Options
	keyRules  []keyRule
	context   []connect.Member // headers
	frames    sync.Map         // of *connect.Program, by the number of tables; -1 for BEGIN
	packer    connect.Packer
	anySource *connect.Value
	sharing   *sharing
	values    columnValues
}

// New returns the format for one run of a connector.
func New(o Options) (*Format, error) {
	o.Delimiter = cmp.Or(o.Delimiter, ".")
	o.Topics.Template = cmp.Or(o.Topics.Template, o.template())
	if o.Release == 202 && o.FieldNames == "avro" {
		o.FieldNames = connect.AvroOf22
	}
	rules, err := parseKeyRules(o.KeyColumns)
	f := &Format{options: o, keyRules: rules}
	f.sharing, f.anySource = newSharing(f), f.newSource()
	if o.Release >= 302 && !o.WithoutContext {
		for _, header := range [][2]string{
			{contextHeader + "connectorLogicalName", o.Topics.Base}, {contextHeader + "taskId", "0"},
			{contextHeader + "connectorName", o.Connector}, {RunHeader, uuid.NewString()},
		} {
			f.context = append(f.context, member(header[0], connect.ConstantText(header[1], false)))
		}
		if o.Release < 304 {
			f.context = f.context[:3]
		}
	}
	return f, err
}

// Reading returns how the connector takes DDL.
func (o *Options) Reading() schema.Reading {
	r := o.Release
	return schema.Reading{
		AddsColumnKeys: r < 306, ChangeKeepsRequired: r < 305, ModifyKeepsRequired: r < 205, TakesAnyUnique: r < 201,
		KeepsComments: o.IncludesComments, Ignores: o.IgnoresDDL,
	}
}

// template names topics as the connector does.
func (o *Options) template() string {
	return strings.Join([]string{"{topic}", "{database}", "{table}"}, o.Delimiter)
}

// Options returns those that the format was made with.
func (f *Format) Options() *Options { return &f.options }

// Traits says that rows must be whole.
func (f *Format) Traits() format.Traits {
	return format.Traits{
		Topics: f.options.Topics, NeedsRows: true, NewGuide: func() format.Guide { return &guide{format: f} }, ReadBack: f.readBack(),
	}
}

var ops = [...]byte{parser.Insert: 'c', parser.Update: 'u', parser.Delete: 'd'}

func (f *Format) skips(op byte) bool {
	return slices.ContainsFunc(f.options.Skipped, func(skipped string) bool { return len(skipped) == 1 && skipped[0] == op })
}

// Publishes goes by skipped.operations and include.schema.changes.
func (f *Format) Publishes(c *txn.Change) bool {
	if c.Statement == nil {
		return c.Read != 0 || !f.skips(ops[c.Rows.Op])
	}
	return f.truncates(c.Statement) || f.isSchemaChange(c.Statement)
}

func (f *Format) truncates(s *txn.Statement) bool {
	if f.skips('t') || f.options.Release < firstWithTruncates || !format.Truncates(s) {
		return false
	}
	tables, _ := schema.Subjects(s)
	return len(tables) > 0 && f.options.Captured.Table(tables[0].Database, tables[0].Table)
}

const firstWithTruncates = 201

// PlanColumn says what Connect's type of a column is.
func (f *Format) PlanColumn(col *value.Column) {
	if col.Kind = f.typeOf(col).Type.String(); f.options.Binary != "bytes" {
		col.Bytes = value.Hex // or no longer
	}
}

// NewFiller returns nil.
func (*Format) NewFiller() format.Filler { return nil }

func member(name string, v *connect.Value) connect.Member {
	return connect.Member{Name: name, Value: v}
}

// named returns a struct's schema, which before Debezium 2.0 has no version.
func (f *Format) named(name string, version int, optional bool) connect.Schema {
	if f.options.Release < 200 {
		version = 0
	}
	return connect.Schema{Name: name, Version: version, Optional: optional}
}
