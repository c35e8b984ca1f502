package maxwell

import (
	"bytes"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
)

func (f *maxwellFormat) readBack() format.ReadBack {
	return format.ReadBack{
		Split: f.split, SourceFields: []string{"database", "table", "type", "ts", "xid"}, SourceOf: sourceOf,
		RowFields: func(*format.Table) []string { return []string{"data"} },
		WithRowOf: withRowOf,
	}
}

func withRowOf(blank *format.Record, earlier *format.Earlier) (_ []byte, isDone bool, _ error) {
	isDone = true
	deleted := jsontext.Replace(blank.Value, func(name string, value []byte) []byte {
		if name == "data" || name == "primary_key" {
			value = jsontext.ValueOf(earlier.Value, name)
		}
		isDone = isDone && value != nil
		return value
	})
	return deleted, isDone, nil
}

// split leaves out the fields that depend on Maxwell's settings and filters, and a key that names no row.
func (f *maxwellFormat) split(dst, key, value []byte, show func(key, value []byte)) []byte {
	if bytes.Contains(key, []byte(`,"_uuid":"`)) || bytes.HasSuffix(key, []byte(",[]]")) {
		key = nil
	}
	if !bytes.HasPrefix(value, []byte("{")) {
		show(key, value)
		return dst
	}
	dst = append(dst[:0], '{')
	var database []byte
	var columns map[string]format.Normalizer
	for name, member := range jsontext.Members(value) {
		switch string(name) {
		case "database":
			database = member
		case "table":
			columns = f.normalizers.Of(database, member)
		case "type", "ts", "xid", "data", "old":
		default:
			continue
		}
		dst = append(format.AppendNormalized(append(append(append(dst, '"'), name...), `":`...), member, columns), ',')
	}
	dst = jsontext.Close(dst, '}')
	show(key, dst)
	return dst
}

func sourceOf(fields [][]byte, s *format.Source) {
	*s = format.Source{Database: s.Database, Table: s.Table, Time: time.Unix(jsontext.Natural(fields[3]), 0), XID: jsontext.Natural(fields[4])}
	jsontext.Update(&s.Database, fields[0])
	jsontext.Update(&s.Table, fields[1])
	switch kind := jsontext.Unquoted(fields[2]); string(kind) {
	case "":
	case "insert", "update", "delete":
		s.IsPlaced, s.Op, s.IsDelete = true, kind[0], kind[0] == 'd'
	case "bootstrap-insert":
		s.IsPlaced, s.IsSnapshot = true, true
	default: // DDL, and what frames a bootstrap
		s.IsAside = true
	}
}
