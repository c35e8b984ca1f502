package debezium

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/binlog2kafka/binlog2kafka/internal/cache"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// Where a table's names decide nothing, a few programs write the usual records of all tables, by lists of their fields.
// That spares each of thousands the time and the memory for its own.

// A sharedTable has those lists.
type sharedTable struct {
	standIn  *plan // whose programs it uses
	key, row []connect.SharedField
	records  atomic.Int32 // counted up to busyAfter
	isBusy   atomic.Bool
}

// A table's own programs are a tenth quicker, so the first few to have so many records get them.
const busyAfter, mostBusy = 1000, 128

// usesShared is asked for each record. Any goroutine may ask.
func (p *plan) usesShared() bool {
	t, busy := p.shared, p.format.sharing.busy
	if t == nil {
		return false
	}
	if t.records.Load() < busyAfter && t.records.Add(1) == busyAfter && busy.Load() < mostBusy {
		busy.Add(1)
		t.isBusy.Store(true)
		runtime.AddCleanup(t, func(busy *atomic.Int32) { busy.Add(-1) }, busy) // DDL has every table planned anew
	}
	return !t.isBusy.Load()
}

func sharedOf(t *format.Table) *sharedTable { return t.Plan.(*plan).shared } //nolint:forcetypeassert // the table is this format's

var (
	sharedKey = connect.SharedFields{Of: func(t *format.Table) []connect.SharedField { return sharedOf(t).key }, IsKey: true}
	sharedRow = connect.SharedFields{Of: func(t *format.Table) []connect.SharedField { return sharedOf(t).row }}
)

// A sharing belongs to the goroutine that plans.
type sharing struct {
	withKey, withNone *plan
	busy              *atomic.Int32 // tables
	columns           cache.Map[*value.Shape, *connect.SharedColumn]
	rows              cache.Map[*value.Column, []connect.SharedField] // for tables with one definition
}

const (
	// mostShared bounds each of those caches, in columns.
	mostShared = 1 << 12
	// These are in bytes.
	sharedFieldSize, sharedColumnSize, columnValueSize = 24, 800, 128
	// longestSharedPrefix leaves room for any two names in a schema's, which is cut short as a topic's is.
	longestSharedPrefix = 100
)

func newSharing(f *Format) *sharing {
	standIn := &format.Table{Map: &parser.TableMap{Database: connect.AnyDatabase, Table: connect.AnyTable}}
	s := &sharing{busy: new(atomic.Int32), withKey: &plan{format: f, table: standIn, key: []int{0}}, withNone: &plan{format: f, table: standIn}}
	s.columns.Limit, s.rows.Limit = mostShared, mostShared
	return s
}

func (p *plan) isStandIn() bool { return p.table == p.format.sharing.withKey.table }

// of returns nil for a table whose names could change its records.
func (s *sharing) of(p *plan) *sharedTable {
	o, t := &p.format.options, p.table
	if len(t.Columns) == 0 || !o.Columns.isEmpty() || len(o.Topics.Base) > longestSharedPrefix || !o.CanShare(t.Map.Database, t.Map.Table) ||
		o.SchemaNames.Schema(t.Name) != t.Name {
		return nil
	}
	row := s.rowOf(p)
	if row == nil {
		return nil
	}
	shared := &sharedTable{standIn: s.withNone, row: row}
	for _, i := range p.key {
		shared.standIn, shared.key = s.withKey, append(shared.key, s.field(p, i))
	}
	return shared
}

func (s *sharing) rowOf(p *plan) []connect.SharedField {
	t := p.table
	row, isKnown := s.rows.Get(&t.Columns[0])
	if isKnown {
		return row
	}
	row = make([]connect.SharedField, 0, len(t.Columns))
	for i := range t.Columns {
		var quoted [64]byte
		key := t.Columns[i].Key
		if string(javatext.AppendQuoted(quoted[:0], p.format.options.FieldNames.Field(t.ColumnName(i)))) != key[1:len(key)-1] {
			return nil
		} else if !t.Columns[i].Hidden {
			row = append(row, s.field(p, i))
		}
	}
	t.Grow(sharedFieldSize * len(row))
	s.rows.Put(&t.Columns[0], row, len(t.Columns))
	return row
}

func (s *sharing) field(p *plan, column int) connect.SharedField {
	shape := p.table.Columns[column].Shape
	shared, isKnown := s.columns.Get(shape)
	if !isKnown {
		shared = p.format.options.ShareColumn(p.format.valueOf(p.table, cell{column: &value.Column{Shape: shape}, index: anyColumn}))
		s.columns.Put(shape, shared, 1+len(shape.Labels)/8)
		p.table.Grow(sharedColumnSize)
	}
	return connect.SharedField{SharedColumn: shared, Column: column}
}

// columnValues are for tables with programs of their own, which still share what each column is read by. Any goroutine may use them.
type columnValues struct {
	lock  sync.Mutex
	known cache.Map[placedShape, *connect.Value]
}

type placedShape struct {
	*value.Shape
	column int
	op     parser.Op
}

func (s *columnValues) of(p *plan, column int, op parser.Op) *connect.Value {
	t, f := p.table, p.format
	if len(f.options.Columns.Booleans) > 0 { // those go by name
		t.Grow(columnValueSize)
		return f.valueOf(t, cell{&t.Columns[column], column, op})
	}
	s.lock.Lock()
	defer s.lock.Unlock()
	key := placedShape{t.Columns[column].Shape, column, op}
	v, isKnown := s.known.Get(key)
	if !isKnown {
		v, s.known.Limit = f.valueOf(t, cell{&value.Column{Shape: key.Shape}, column, op}), mostShared
		s.known.Put(key, v, 1+len(key.Labels)/8)
		t.Grow(columnValueSize)
	}
	return v
}
