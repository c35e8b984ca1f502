package parser

import "github.com/binlog2kafka/binlog2kafka/parser/charset"

// The fields of a table map's optional metadata. Each covers the columns of
// some types only, in the table's order.
const (
	metaSigns                = 1
	metaDefaultCharset       = 2
	metaColumnCharsets       = 3
	metaNames                = 4
	metaSetLabels            = 5
	metaEnumLabels           = 6
	metaGeometryTypes        = 7
	metaPrimaryKey           = 8
	metaPrefixedPrimaryKey   = 9
	metaLabelsDefaultCharset = 10
	metaLabelsCharsets       = 11
	metaVisibility           = 12
	metaVectorDimensions     = 13
)

// readOptional reads the optional metadata, and reports whether it was whole.
//
//	| field 1 | length | value | ... |
func (t *TableMap) readOptional(c *cursor, format *Format) bool {
	for c.more() {
		field := c.u8()
		value := cursor{rest: c.packedBytes()}
		t.readField(field, &value, format)
		if c.failed || value.failed || value.more() {
			return false
		}
	}
	for i := range t.Columns {
		t.Columns[i].convertLabels()
	}
	return true
}

func (t *TableMap) readField(field uint8, c *cursor, format *Format) {
	switch field {
	case metaSigns:
		t.readSigns(c, format)
	case metaDefaultCharset:
		readDefaultCharset(c, t.where(t.hasCharset))
	case metaColumnCharsets:
		readCharsets(c, t.where(t.hasCharset))
	case metaLabelsDefaultCharset:
		readDefaultCharset(c, t.where(hasLabels))
	case metaLabelsCharsets:
		readCharsets(c, t.where(hasLabels))
	case metaNames:
		for i := range t.Columns {
			t.Columns[i].Name = string(c.packedBytes())
		}
		t.HasNames = true
	case metaSetLabels:
		readLabels(c, t.ofType(TypeSet))
	case metaEnumLabels:
		readLabels(c, t.ofType(TypeEnum))
	case metaGeometryTypes:
		for _, column := range t.ofType(TypeGeometry) {
			column.GeometryType = uint8(c.packed())
		}
	case metaPrimaryKey, metaPrefixedPrimaryKey:
		t.readPrimaryKey(c, field == metaPrefixedPrimaryKey)
	case metaVisibility:
		visible := c.bitmap(len(t.Columns))
		for i := range t.Columns {
			t.Columns[i].Invisible = !visible.hasFromTop(i)
		}
	case metaVectorDimensions:
		for _, column := range t.ofType(TypeVector) {
			column.Dimensions = int(uint32(c.packed()))
		}
	default:
		c.takeRest()
	}
}

func (t *TableMap) where(covers func(*Column) bool) []*Column {
	var columns []*Column
	for i := range t.Columns {
		if covers(&t.Columns[i]) {
			columns = append(columns, &t.Columns[i])
		}
	}
	return columns
}

func (t *TableMap) ofType(want ColumnType) []*Column {
	return t.where(func(c *Column) bool { return c.Type == want })
}

func hasLabels(c *Column) bool { return c.Type == TypeEnum || c.Type == TypeSet }

func (t *TableMap) hasCharset(c *Column) bool {
	return c.Type.IsString() || c.element.IsString() || c.Type == TypeVector || c.Type == TypeGeometry && t.MariaDB
}

func (c *cursor) charset() *charset.Charset { return charset.ByCollation(uint32(c.packed())) }

func readCharsets(c *cursor, columns []*Column) {
	for _, column := range columns {
		column.Charset = c.charset()
	}
}

// readDefaultCharset reads the commonest collation, then the exceptions as index and collation.
func readDefaultCharset(c *cursor, columns []*Column) {
	usual := c.charset()
	for _, column := range columns {
		column.Charset = usual
	}
	for c.more() {
		if i := c.packed(); i < uint64(len(columns)) {
			columns[i].Charset = c.charset()
		} else {
			c.fail()
		}
	}
}

func readLabels(c *cursor, columns []*Column) {
	for _, column := range columns {
		column.Labels = make([]string, c.count(c.packed()))
		for i := range column.Labels {
			column.Labels[i] = string(c.packedBytes())
		}
	}
}

func (col *Column) convertLabels() {
	if col.Charset == nil {
		return
	}
	for i, label := range col.Labels {
		if converted, ok := col.Charset.AppendUTF8(nil, []byte(label)); ok {
			col.Labels[i] = string(converted)
		}
	}
}

func (t *TableMap) readPrimaryKey(c *cursor, prefixed bool) {
	for c.more() {
		column := c.packed()
		if column >= uint64(len(t.Columns)) {
			c.fail()
			return
		}
		part := KeyPart{Column: int(column)}
		if prefixed {
			part.Prefix = int(uint32(c.packed()))
		}
		t.PrimaryKey = append(t.PrimaryKey, part)
	}
}
