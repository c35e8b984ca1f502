package txn

import (
	"errors"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// maxCachedColumns bounds the cache to some tens of megabytes.
const maxCachedColumns = 1 << 17

// A binding is what to do with the rows behind one table map: read them by
// table, refuse them with err, or with neither, drop them.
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
		if err != nil && !errors.Is(err, parser.ErrUnsupported) {
			return err
		}
		if bound.err = err; err == nil {
			bound = m.bind(table)
			bound.err = e.Wrap(bound.err)
			m.remember(description, bound, len(table.Columns))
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

func (m *tableMaps) bind(table *parser.TableMap) (bound binding) {
	bound.table = table
	if m.catalog != nil {
		bound.table, bound.err = m.catalog.Bind(table)
	}
	if bound.err == nil && bound.table != nil {
		bound.err = bound.table.Readable()
	}
	return bound
}

// remember leaves out an error, which names one place only.
func (m *tableMaps) remember(description []byte, bound binding, columns int) {
	if bound.err != nil {
		return
	}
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

func (m *tableMaps) forgetAll() {
	m.endStatement()
	m.cache = nil
}
