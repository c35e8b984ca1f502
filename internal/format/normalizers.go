package format

import (
	"maps"
	"sync"

	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
)

// A Normalizer appends the same text for a column's value as we write it and as a format's own tool does.
type Normalizer func(dst, member []byte) []byte

// Normalizers has those of each table's columns. The zero value has none, and any goroutine may use it.
type Normalizers struct {
	lock sync.RWMutex
	// tables is by the names of a database, a table and a column, as a record has them. An inner map never changes.
	tables map[string]map[string]map[string]Normalizer
}

// Learn adds a table's to those of its earlier definitions. of returns nil for a column that needs none.
func (n *Normalizers) Learn(t *Table, of func(*value.Column) Normalizer) {
	n.lock.Lock()
	defer n.lock.Unlock()
	database, table, columns := javatext.Quote(t.Map.Database), javatext.Quote(t.Map.Table), map[string]Normalizer{}
	for i := range t.Columns {
		if normalize := of(&t.Columns[i]); normalize != nil && t.Columns[i].Redact == nil {
			columns[string(jsontext.Unquoted([]byte(javatext.Quote(t.Columns[i].Name))))] = normalize
		}
	}
	if len(columns) == 0 {
		return
	} else if n.tables == nil {
		n.tables = map[string]map[string]map[string]Normalizer{}
	}
	if n.tables[database] == nil {
		n.tables[database] = map[string]map[string]Normalizer{}
	}
	maps.Copy(columns, n.tables[database][table])
	n.tables[database][table] = columns
}

// Of returns those of a table's columns, by their names.
func (n *Normalizers) Of(database, table []byte) map[string]Normalizer {
	n.lock.RLock()
	defer n.lock.RUnlock()
	return n.tables[string(database)][string(table)]
}

// AppendNormalized appends an object of columns, or any other value as it is.
func AppendNormalized(dst, row []byte, columns map[string]Normalizer) []byte {
	copied, scanner := 0, jsontext.Scanner{Text: row}
	if len(columns) == 0 || !scanner.Enter('{') {
		return append(dst, row...)
	}
	for name, isThere := scanner.Name(); isThere; name, isThere = scanner.Name() {
		if member, normalize := scanner.Value(), columns[string(name)]; normalize != nil {
			dst, copied = normalize(append(dst, row[copied:scanner.At-len(member)]...), member), scanner.At
		}
	}
	return append(dst, row[copied:]...)
}
