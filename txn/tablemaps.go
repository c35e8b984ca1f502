package txn

import (
	"cmp"

	"github.com/binlog2kafka/binlog2kafka/internal/cache"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// About so many bytes go to a map besides its description, to each column's name, and to each column that it shares with no other.
const mapSize, nameSize, columnSize = 300, 32, 256

// A binding is what to do with the rows behind one table map: refuse them with
// err, else read them by table, or with neither, drop them.
type binding struct {
	table *parser.TableMap
	err   error
}

// tableMaps decodes each distinct table map once, since servers repeat them
// before every statement, and knows those of the current statement by their ids.
type tableMaps struct {
	catalog   Catalog
	cache     cache.Map[string, describedTable]
	counted   cache.Map[*parser.Column, struct{}] // a catalogue may give many tables the same columns
	latest    [256]describedTable                 // by the low bits of their ids, to spare hashing a description
	statement []mappedTable
	version   string // of the server that wrote those in the cache
}

type describedTable struct {
	binding
	description string
}

type mappedTable struct {
	binding
	id uint64
}

func (m *tableMaps) configure(o *Options) {
	m.catalog, m.cache.Limit = o.Catalog, cmp.Or(o.MapMemory, DefaultMapMemory)
	if m.counted.Limit = m.cache.Limit / 16; o.Forget != nil {
		m.cache.OnDrop = func(dropped describedTable) {
			if dropped.table != nil {
				o.Forget(dropped.table)
			}
		}
	}
}

func (m *tableMaps) add(file string, e *parser.Event) error {
	id, description, err := e.TableID()
	if err != nil {
		return err
	}
	if m.addKnown(id, description) {
		return nil
	}
	table, err := e.TableMap()
	if table == nil {
		return err
	}
	bound := m.bind(table, err)
	if bound.err == nil {
		m.remember(description, bound)
	} else if err == nil {
		bound.err = e.Wrap(bound.err)
	}
	bound.err = parser.InFile(file, bound.err)
	m.set(id, &bound)
	return nil
}

// addKnown does nothing unless the map is in the cache.
func (m *tableMaps) addKnown(id uint64, description []byte) bool {
	latest := &m.latest[uint8(id)]
	if len(description) == 0 || latest.description != string(description) {
		known, cached := cache.GetBytes(&m.cache, description)
		if !cached {
			return false
		}
		*latest = known
	}
	m.set(id, &latest.binding)
	return true
}

func (m *tableMaps) set(id uint64, bound *binding) {
	if earlier := m.find(id); earlier != nil {
		*earlier = *bound
	} else {
		m.statement = append(m.statement, mappedTable{*bound, id})
	}
}

// bind lets the catalog drop even a table that can't be decoded.
func (m *tableMaps) bind(table *parser.TableMap, undecodable error) binding {
	bound, err := table, error(nil)
	if m.catalog != nil {
		if bound, err = m.catalog.Bind(table); bound == nil && err == nil {
			return binding{}
		}
	}
	if err = cmp.Or(undecodable, err); err != nil {
		return binding{table, err}
	}
	return binding{bound, bound.Readable()}
}

// remember is not for an error, which names one place only.
func (m *tableMaps) remember(description []byte, bound binding) {
	weight := mapSize + len(description)
	for i := 0; bound.table != nil && i < bound.table.Width(); i++ {
		column := bound.table.At(i).Column
		if _, isShared := m.counted.Get(column); !isShared {
			weight += columnSize
			m.counted.Put(column, struct{}{}, columnSize)
		}
		weight += nameSize
	}
	key := string(description)
	m.cache.Put(key, describedTable{bound, key}, weight)
}

func (m *tableMaps) find(id uint64) *binding {
	for i := range m.statement {
		if m.statement[i].id == id {
			return &m.statement[i].binding
		}
	}
	return nil
}

func (m *tableMaps) endStatement() { m.statement = m.statement[:0] }

// begin keeps the maps from one file to the next of the same version, since files may be small and many.
func (m *tableMaps) begin(format *parser.Format) {
	if format.ServerVersion != m.version {
		m.forgetAll()
	}
	m.version = format.ServerVersion
}

func (m *tableMaps) forgetAll() {
	m.cache.Clear()
	m.counted.Clear()
	clear(m.latest[:])
}
