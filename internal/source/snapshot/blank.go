package snapshot

import (
	"slices"
	"strings"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/parser/charset"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// blanks are literals of which each type takes one.
var blanks = []string{"", "0", "null", "1970-01-02", "1970-01-02 00:00:00", "00:00:00", "::", "00000000-0000-0000-0000-000000000000"}

// origin is a POINT with no SRID, as a server stores it.
var origin = "\x00\x00\x00\x00\x01\x01\x00\x00\x00" + strings.Repeat("\x00", 16)

// BlankDelete returns the change that deletes a row of a table with nothing in it: NULL where that may be, and else a zero.
func BlankDelete(described *parser.TableMap) txn.Change {
	t := &table{TableMap: new(*described), section: new(checkpoint.Section), charset: charset.UTF8MB4, zone: time.UTC}
	t.Columns = slices.Clone(t.Columns)
	image := t.header()
	nulls := len(image)
	image = append(image, make([]byte, (len(t.Columns)+7)/8)...)
	for i := range t.Columns {
		col, candidates := &t.Columns[i], blanks
		if col.Type.IsString() && col.Charset == nil {
			col.Charset = t.charset
		}
		write := t.shape(col)
		if col.Nullable {
			image[nulls+i/8] |= 1 << (i % 8)
			continue
		} else if col.Type == parser.TypeGeometry {
			candidates = []string{origin}
		}
		for _, text := range candidates {
			if with, err := write(image, literal{[]byte(text), quoted}); err == nil {
				image = with
				break
			}
		}
	}
	return txn.Change{Table: t.TableMap, Rows: parser.Rows{Op: parser.Delete, Data: image}}
}
