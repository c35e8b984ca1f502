package canal

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

func (f *canalFormat) readBack() format.ReadBack {
	return format.ReadBack{
		Split: f.split, SourceFields: []string{"database", "table", "type", "es", "sql"}, SourceOf: sourceOf,
		RowFields: func(*format.Table) []string { return []string{"data"} }, WithRowOf: withRowOf,
	}
}

func withRowOf(blank *format.Record, earlier *format.Earlier) (_ []byte, isDone bool, _ error) {
	rows := jsontext.Scanner{Text: jsontext.ValueOf(earlier.Value, "data")}
	rows.Enter('[')
	for range earlier.Row {
		rows.Value()
	}
	row := rows.Value()
	return jsontext.With(blank.Value, "data", slices.Concat([]byte("["), row, []byte("]"))), len(row) > 0, nil
}

// A message has the fields of one that say what has happened.
type message struct{ database, table, kind, time, sql, keyNames, rows, old []byte }

func readMessage(value []byte) (m message) {
	for name, member := range jsontext.Members(withUsualEscapes(value)) {
		switch string(name) {
		case "database":
			m.database = member
		case "table":
			m.table = member
		case "type":
			m.kind = member
		case "es":
			m.time = member
		case "sql":
			m.sql = member
		case "pkNames":
			m.keyNames = member
		case "data":
			m.rows = member
		case "old":
			m.old = member
		}
	}
	return m
}

// split gives each row a key, since Canal gives none, and may put other rows together in a message than we do.
func (f *canalFormat) split(dst, _, value []byte, show func(key, value []byte)) []byte {
	m := readMessage(value)
	rows, old := jsontext.Scanner{Text: m.rows}, jsontext.Scanner{Text: m.old}
	dst = append(append(dst[:0], `{"es":`...), m.time...)
	switch old.Enter('['); {
	case m.kind == nil:
		show(nil, value)
		return dst
	case !rows.Enter('['):
		dst = append(append(append(dst, `,"sql":`...), m.sql...), '}')
		show(nil, dst)
		return dst
	}
	dst = append(append(append(append(append(append(dst, `,"database":`...), m.database...), `,"table":`...), m.table...), `,"type":`...), m.kind...)
	columns := f.normalizers.Of(m.database, m.table)
	for lead, row := len(dst), rows.Value(); len(row) > 0; row = rows.Value() {
		if dst = dst[:lead]; old.Peek() == '{' {
			dst = format.AppendNormalized(append(dst, `,"old":`...), old.Value(), columns)
		}
		dst = append(dst, `,"data":`...)
		start := len(dst)
		dst = append(format.AppendNormalized(dst, row, columns), '}')
		end := len(dst)
		if dst = m.appendKey(dst, dst[start:end-1]); len(dst) == end {
			show(nil, dst)
		} else {
			show(dst[end:], dst[:end])
		}
	}
	return dst
}

// appendKey appends nothing for a table that has none.
func (m *message) appendKey(dst, row []byte) []byte {
	if !bytes.HasPrefix(m.keyNames, []byte(`["`)) {
		return dst
	}
	dst = append(append(dst, m.database...), m.table...)
	for column, value := range jsontext.Members(row) {
		names := jsontext.Scanner{Text: m.keyNames}
		for names.Enter('['); names.Peek() == '"'; {
			if bytes.Equal(jsontext.Unquoted(names.Value()), column) {
				dst = append(dst, value...)
			}
		}
	}
	return dst
}

func sourceOf(fields [][]byte, s *format.Source) {
	*s = format.Source{Database: s.Database, Table: s.Table, Time: time.UnixMilli(jsontext.Natural(fields[3])), IsPlaced: fields[3] != nil}
	jsontext.Update(&s.Database, fields[0])
	jsontext.Update(&s.Table, fields[1])
	if kind := jsontext.Unquoted(fields[2]); len(kind) > 0 {
		s.Op, s.IsDelete = kind[0], string(kind) == "DELETE"
	}
	if fields[4] != nil {
		sql := jsontext.Read[string](fields[4])
		s.IsAside = txn.CanCarryCredential(sql) || strings.HasSuffix(sql, "<withheld>")
	}
}
