package txn

import (
	"cmp"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// maxCachedColumns bounds the cache to some tens of megabytes.
const maxCachedColumns = 1 << 17

// A binding is what to do with the rows behind one table map: refuse them with
// err, else read them by table, or with neither, drop them.
type binding struct {
	table *parser.TableMap
	err   error
}

// tableMaps decodes each distinct table map once, since servers repeat them
// before every statement, and knows those of the current statement by their ids.
type tableMaps struct {
	catalog       Catalog
	cache         map[string]binding
	cachedColumns int
	statement     []mappedTable
}

type mappedTable struct {
	binding
	id uint64
}

func (m *tableMaps) add(file string, e *parser.Event) error {
	id, description, err := e.TableID()
	if err != nil {
		return err
	}
	bound, cached := m.cache[string(description)]
	if !cached {
		table, err := e.TableMap()
		if table == nil {
			return err
		}
		if bound = m.bind(table, err); bound.err == nil {
			m.remember(description, bound, len(table.Columns))
		} else if err == nil {
			bound.err = e.Wrap(bound.err)
		}
		bound.err = parser.InFile(file, bound.err)
	}
	if earlier := m.find(id); earlier != nil {
		*earlier = bound
	} else {
		m.statement = append(m.statement, mappedTable{bound, id})
	}
	return nil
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
func (m *tableMaps) remember(description []byte, bound binding, columns int) {
	if m.cache == nil || m.cachedColumns > maxCachedColumns {
		m.cache, m.cachedColumns = map[string]binding{}, 0
	}
	m.cache[string(description)] = bound
	m.cachedColumns += columns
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

func (m *tableMaps) forgetAll() { m.cache = nil }
