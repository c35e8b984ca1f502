package format

import (
	"unique"

	"github.com/binlog2kafka/binlog2kafka/internal/cache"
	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// About so many bytes go to a table, to each of its columns, and to each shape that it shares with no other. Those of its map count too.
const tableSize, columnSize, shapeSize = 1000, 100, 400

// mostShared bounds each of a planner's caches, in columns.
const mostShared = 1 << 12

// A Planner plans a format's tables. They share the shapes of the columns that their maps share. It belongs to one goroutine.
type Planner struct {
	format Format
	topics Topics
	shapes cache.Map[shapeKey, *value.Shape]
	alike  cache.Map[*parser.PackedColumn, *Table] // for tables with one definition, and no rules
}

type shapeKey struct {
	*parser.Column
	action   filter.Action
	hasSigns bool
}

// NewPlanner returns one whose tables must all have the same key for hashes.
func NewPlanner(f Format) *Planner {
	p := &Planner{format: f, topics: f.Traits().Topics}
	p.shapes.Limit, p.alike.Limit = mostShared, mostShared
	return p
}

// Plan plans for a table map, which must not change afterwards.
func (p *Planner) Plan(described *parser.TableMap, rules filter.ColumnRules) (_ *Table, err error) {
	t := &Table{Map: described, Name: described.Database + "." + described.Table, Topic: p.topics.For(described.Database, described.Table)}
	t.ID, t.FinalTopic = unique.Make(t.Name), t.Topic
	t.Name = t.ID.Value()
	t.Grow(tableSize)
	if described.Packed == nil || !rules.KeepAll() {
		p.planColumns(t, rules)
	} else if alike, ok := p.alike.Get(&described.Packed[0]); ok {
		t.Columns, t.HasCompressed, t.layout = alike.Columns, alike.HasCompressed, alike.layout
	} else {
		p.planColumns(t, rules)
		p.alike.Put(&described.Packed[0], t, len(t.Columns))
	}
	t.Plan, err = p.format.PlanTable(t)
	return t, err
}

func (p *Planner) planColumns(t *Table, rules filter.ColumnRules) {
	t.Columns, t.layout = make([]value.Column, t.Map.Width()), t.Map.Layout()
	t.Grow(columnSize * len(t.Columns))
	text, ends := make([]byte, 0, 256), make([]int, 1, 64)
	for i := range t.Columns {
		col, described := &t.Columns[i], t.Map.At(i)
		col.Name, col.Shape = described.Name, p.shapeOf(t, shapeKey{described.Column, rules.Action(i), t.Map.HasSigns}, rules.HashKey)
		text, t.HasCompressed = col.AppendKey(text, t.ColumnName(i)), t.HasCompressed || col.Compressed
		ends = append(ends, len(text))
	}
	keys := string(text) // which then lie together
	for i := range t.Columns {
		t.Columns[i].Key = keys[ends[i]:ends[i+1]]
	}
}

func (p *Planner) shapeOf(t *Table, key shapeKey, hashKey []byte) *value.Shape {
	if shape, ok := p.shapes.Get(key); ok {
		return shape
	}
	col := value.NewColumn(key.Column)
	col.SignUnknown = !key.hasSigns && col.Type.IsInteger()
	col.ApplyRule(key.action, hashKey)
	p.format.PlanColumn(col)
	p.shapes.Put(key, col.Shape, 1+len(col.Labels)/8)
	t.Grow(shapeSize)
	return col.Shape
}
