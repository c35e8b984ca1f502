package parser

import (
	"fmt"
	"slices"
)

// A TableMap describes a table to the rows events that follow it. It owns its
// memory, so it outlives its event.
type TableMap struct {
	Database string
	Table    string
	Columns  []Column
	// Packed is nil in a map that is decoded. A caller that keeps very many may set it in place of Columns.
	Packed []PackedColumn

	// PrimaryKey has the key's columns in the key's order, where they are known.
	PrimaryKey []KeyPart
	// PromotedKey says that PrimaryKey is a unique key of NOT NULL columns, which servers log in place of a missing
	// PRIMARY KEY. No server logs the difference: it counts only where the columns are Declared.
	PromotedKey bool
	// Identity is the key that a connector knows a row by, which can be a unique one.
	// No server logs it: it counts only where the columns are Declared.
	Identity []KeyPart

	HasNames bool // Name is set on the columns
	HasSigns bool // Unsigned is

	// Of the server that wrote it.
	MariaDB       bool
	ServerVersion string
}

// A KeyPart is one column of a key.
type KeyPart struct {
	Column int
	Prefix int // how many characters count; zero for all
}

// Clone returns a copy whose columns and key the caller may change.
func (t *TableMap) Clone() *TableMap {
	clone := *t.Unpacked()
	clone.Columns, clone.PrimaryKey, clone.Identity = slices.Clone(clone.Columns), slices.Clone(t.PrimaryKey), slices.Clone(t.Identity)
	return &clone
}

// maxColumns is the servers' own limit, with room for the columns that they add.
const maxColumns = 4096 + 128

// tableID reads the post-header that table maps and rows events share.
//
//	| table id 6, or 4 in early 5.1 | flags 2 |
func (e *Event) tableID(c *cursor) (id uint64, flags uint16) {
	if e.Format.PostHeaderLength(e.Type) == 6 {
		return uint64(c.u32()), c.u16()
	}
	both := c.u64()
	return both & (1<<48 - 1), uint16(both >> 48)
}

// TableID returns the number that a table map gives its table, and the bytes
// that describe the table. Under one format description, equal bytes decode to
// equal maps, so they make a cache key; the number is good for one statement only.
func (e *Event) TableID() (id uint64, description []byte, err error) {
	c := e.open(EventTableMap)
	id, _ = e.tableID(&c)
	return id, c.rest, e.check("a table id", c.failed)
}

// TableMap decodes a table map event. With [ErrUnsupported], for a column type
// that isn't known, it still returns the table's name.
//
//	| length 1, database, 0 | length 1, table, 0 | count | types | length, metadata | nullable bits | optional metadata |
func (e *Event) TableMap() (*TableMap, error) {
	c := e.open(EventTableMap)
	e.tableID(&c)
	t := &TableMap{Database: c.tableName(), Table: c.tableName(), MariaDB: e.Format.MariaDB, ServerVersion: e.Format.ServerVersion}
	types := c.packedBytes()
	metadata := cursor{rest: c.packedBytes()}
	nullable := c.bitmap(len(types))
	if err := e.check("a table map", c.failed || len(types) == 0 || len(types) > maxColumns); err != nil {
		return nil, err
	}
	t.Columns = make([]Column, len(types))
	for i, code := range types {
		column := &t.Columns[i]
		column.Nullable = nullable.has(i)
		if !column.readType(code, &metadata) {
			return &TableMap{Database: t.Database, Table: t.Table}, e.Wrap(ErrUnsupported.With("%s has type %d", t.describe(i), code))
		}
		if _, ok := column.layout(); !ok {
			return nil, e.Wrap(ErrMalformed.With("%s has an impossible size", t.describe(i)))
		}
		if t.MariaDB && column.Type.IsOldTemporal() {
			column.Scale = UnknownScale
		}
	}
	if err := e.check("the columns' metadata", metadata.failed || metadata.more() || !t.readOptional(&c, e.Format)); err != nil {
		return nil, err
	}
	t.markInternal()
	return t, nil
}

// describe names a column in an error.
func (t *TableMap) describe(column int) string {
	if name := t.At(column).Name; name != "" {
		return fmt.Sprintf("column %q of %q", name, t.Database+"."+t.Table)
	}
	return fmt.Sprintf("column %d of %q", column+1, t.Database+"."+t.Table)
}

func (c *cursor) tableName() string {
	name := c.packedBytes()
	if c.u8() != 0 {
		c.fail()
	}
	return string(name)
}

// Type codes that only a table map uses: readType turns them into others.
const (
	codeNewDate           = 14
	codeCompressedBlob    = 140
	codeCompressedVarchar = 141
	codeEarlyTypedArray   = 244 // MySQL 8.0.17
	codeTinyBlob          = 249
	codeMediumBlob        = 250
	codeLongBlob          = 251
	codeVarString         = 253
)

// readType takes the type's share of the metadata, and reports whether it knows the type.
func (col *Column) readType(code byte, metadata *cursor) bool {
	col.Type = ColumnType(code)
	switch col.Type {
	case TypeFloat, TypeDouble:
		metadata.u8()
	case TypeTime, TypeDateTime, TypeTimestamp:
		col.Scale = int(metadata.u8())
	case TypeDecimal:
		col.Precision, col.Scale = int(metadata.u8()), int(metadata.u8())
	case TypeBit:
		col.Precision = int(metadata.u8()) + 8*int(metadata.u8())
	case TypeVarchar, codeCompressedVarchar:
		col.Type, col.Length, col.Compressed = TypeVarchar, int(metadata.u16()), code == codeCompressedVarchar
	case TypeBlob, codeTinyBlob, codeMediumBlob, codeLongBlob, codeCompressedBlob:
		col.Type, col.Length, col.Compressed = TypeBlob, int(metadata.u8()), code == codeCompressedBlob
	case TypeJSON, TypeGeometry, TypeVector:
		col.Length = int(metadata.u8())
	case TypeChar, TypeEnum, TypeSet, codeVarString:
		return col.readRealType(metadata.u8(), metadata.u8())
	case TypeTypedArray, codeEarlyTypedArray:
		col.Type, col.Length, col.Internal, col.element = TypeTypedArray, 4, true, ColumnType(metadata.u8())
		metadata.take(arrayElementMetadataSizes[col.element])
	case codeNewDate:
		col.Type = TypeDate
	default:
		return columnTypeNames[code] != ""
	}
	return true
}

var arrayElementMetadataSizes = map[ColumnType]int{TypeVarchar: 3, TypeDecimal: 2, TypeTime: 1, TypeDateTime: 1, TypeTimestamp: 1}

// readRealType tells CHAR, ENUM and SET apart. Two bits of the real type, which
// are set in all three, hold the inverted high bits of the length.
func (col *Column) readRealType(realType, length uint8) bool {
	const highBits = 0x30
	col.Type, col.Length = ColumnType(realType|highBits), int(^realType&highBits)<<4|int(length)
	if col.Type == codeVarString {
		col.Type = TypeChar
	}
	return col.Type == TypeChar || col.Type == TypeEnum || col.Type == TypeSet
}
