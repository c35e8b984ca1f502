package schema

import (
	"reflect"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/cache"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/parser/charset"
)

// mostShared bounds each of a packer's caches, in columns.
const mostShared = 1 << 12

// A Packer makes table maps small. However many tables differ, most of their columns do so only by name. The zero value is ready.
type Packer struct {
	columns cache.Map[columnKey, *parser.Column]
	lists   cache.Map[*parser.Column, []parser.PackedColumn] // for the maps that share their Columns
}

// A columnKey tells most columns apart.
type columnKey struct {
	kind                                   parser.ColumnType
	nullable, seemsNullable, unsigned      bool
	length, precision, scale               int
	charset                                *charset.Charset
	spelling, labels, usual, comment, uses string
}

// Pack returns a copy of a map, which shares its columns with those before it.
func (p *Packer) Pack(table *parser.TableMap) *parser.TableMap {
	if len(table.Columns) == 0 {
		return table
	}
	p.columns.Limit, p.lists.Limit = mostShared, mostShared
	list, isKnown := p.lists.Get(&table.Columns[0])
	if !isKnown {
		list = p.pack(table.Columns)
		p.lists.Put(&table.Columns[0], list, len(list))
	}
	packed := *table
	packed.Columns, packed.Packed = nil, list
	return &packed
}

func (p *Packer) pack(columns []parser.Column) []parser.PackedColumn {
	var all []byte
	for i := range columns {
		all = append(all, columns[i].Name...)
	}
	list, names := make([]parser.PackedColumn, len(columns)), string(all)
	nameless := new(parser.Column)
	for i := range columns {
		*nameless = columns[i]
		list[i].Name, names, nameless.Name = names[:len(nameless.Name)], names[len(nameless.Name):], ""
		list[i].Column = p.share(nameless)
	}
	return list
}

func (p *Packer) share(c *parser.Column) *parser.Column {
	key := columnKey{
		c.Type, c.Nullable, c.SeemsNullable, c.Unsigned, c.Length, c.Precision, c.Scale, c.Charset,
		c.Spelling, strings.Join(c.Labels, ","), c.Default, c.Comment, strings.Join(c.Uses, ","),
	}
	shared, isKnown := p.columns.Get(key)
	if !isKnown || !reflect.DeepEqual(shared, c) {
		shared = new(*c)
		p.columns.Put(key, shared, 1+len(c.Labels)/8)
	}
	return shared
}
