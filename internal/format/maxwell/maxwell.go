// Package maxwell is the format of Maxwell's daemon.
package maxwell

import (
	"slices"
	"strings"

	"github.com/twmb/murmur3"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// Options are Maxwell's settings. They must be valid.
type Options struct {
	KeyFormat     string
	PartitionBy   string
	PartitionHash string
	Fields        []string // that are opt-in
	XOffset       bool
}

// Database is where Maxwell keeps its own state.
const Database = "maxwell"

type maxwellFormat struct {
	options Options
	topics  format.Topics
	// normalizers are for reading back.
	normalizers format.Normalizers
}

// New returns the format.
func New(options Options, topics format.Topics) format.Format {
	return &maxwellFormat{options: options, topics: topics}
}

func (f *maxwellFormat) Traits() format.Traits {
	return format.Traits{Topics: f.topics, NeedsRows: true, Copies: 1, ReadBack: f.readBack()}
}

func (*maxwellFormat) Publishes(c *txn.Change) bool { return c.Statement == nil }
func (*maxwellFormat) Begin(*format.Encoder)        {}
func (*maxwellFormat) End(*format.Encoder)          {}

func (f *maxwellFormat) has(field string) bool { return slices.Contains(f.options.Fields, field) }

func (f *maxwellFormat) NewFiller() format.Filler {
	return func(dst []byte, r *format.Record) []byte {
		switch {
		case r.Last:
			return append(dst, `,"commit":true`...)
		case f.options.XOffset:
			return jsontext.AppendInt(append(dst, `,"xoffset":`...), r.Progress.Changes-1)
		}
		return dst
	}
}

func (*maxwellFormat) PlanColumn(col *value.Column) {
	col.UseJavaText()
	col.Write = writerFor(col)
}

func writerFor(col *value.Column) value.Writer {
	switch t := col.Type; {
	case col.IsBinary(), t == parser.TypeVector:
		return func(_ *value.Scratch, dst []byte, _ *value.Column, data []byte) []byte {
			return value.AppendBase64(dst, data)
		}
	case t.IsString():
		return value.JavaText
	case t == parser.TypeFloat, t == parser.TypeDouble:
		return value.JavaFloat
	case t == parser.TypeDecimal:
		return func(s *value.Scratch, dst []byte, col *value.Column, data []byte) []byte {
			return javatext.AppendDecimal(dst, s.PlainDecimal(col, data))
		}
	case col.IsTimestamp():
		return value.DateTime
	case t == parser.TypeEnum:
		return func(s *value.Scratch, dst []byte, col *value.Column, data []byte) []byte {
			if col.Uint(data) == 0 {
				return append(dst, "null"...)
			}
			return value.Enum(s, dst, col, data)
		}
	case t == parser.TypeJSON:
		return func(s *value.Scratch, dst []byte, _ *value.Column, data []byte) []byte {
			return append(dst, s.Valid(s.Document(value.ConnectorJSON(), data))...)
		}
	case t == parser.TypeGeometry:
		return value.Quoted(value.WKT)
	}
	return value.For(col.Column)
}

type plan struct {
	format        *maxwellFormat
	table         *format.Table
	key, spreadBy []int    // columns
	keyNames      []string // as they stand before each value
	spread        format.Spread

	keyHead, valueHead, keyColumns string
}

func (f *maxwellFormat) PlanTable(t *format.Table) (format.Plan, error) {
	database, table := javatext.Quote(t.Map.Database), javatext.Quote(t.Map.Table)
	p := &plan{format: f, table: t, valueHead: `{"database":` + database + `,"table":` + table}
	if f.normalizers.Learn(t, normalizerOf); !t.Map.PromotedKey {
		p.key = t.ColumnsOf(t.Map.PrimaryKey)
	}
	if len(p.key) > 0 && !t.IsDefined() {
		t.Warn("a table is known only from the log, which shows a UNIQUE key as the primary key where there is none; "+
			"Maxwell would not key by that", "give the table's definition with --schema")
	}
	p.keyHead = p.valueHead
	if f.options.KeyFormat == "array" {
		p.keyHead = "[" + database + "," + table + ",["
	}
	var names []string
	for _, i := range p.key {
		names = append(names, javatext.Quote(t.Columns[i].Name))
		if name := strings.ToLower(t.Columns[i].Name); f.options.KeyFormat == "array" {
			p.keyNames = append(p.keyNames, "{"+javatext.Quote(name)+":")
		} else {
			p.keyNames = append(p.keyNames, ","+javatext.Quote("pk."+name)+":")
		}
	}
	if f.has("primary_key_columns") {
		p.keyColumns = `,"primary_key_columns":[` + strings.Join(names, ",") + "]"
	}
	switch f.options.PartitionBy {
	case "database":
		p.spread.Hash = f.hash([]byte(t.Map.Database))
	case "table":
		p.spread.Hash = f.hash([]byte(t.Map.Table))
	case "primary_key":
		p.spread.Hash, p.spreadBy = f.hash([]byte(t.Map.Database+t.Map.Table)), p.key
	}
	return p, t.CheckShown(p.key)
}

func (f *maxwellFormat) hash(text []byte) int32 {
	const seed = 25342
	if f.options.PartitionHash == "murmur3" {
		return int32(murmur3.SeedSum32(seed, text))
	}
	return javatext.HashCode(text)
}
