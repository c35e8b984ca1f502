package parser

import (
	"strconv"

	"github.com/binlog2kafka/binlog2kafka/parser/charset"
)

// ColumnType is how a column is stored in a row image.
type ColumnType uint8

// The column types. The binary string types are the text types with [charset.Binary].
const (
	TypeTinyInt      ColumnType = 1
	TypeSmallInt     ColumnType = 2
	TypeInt          ColumnType = 3
	TypeFloat        ColumnType = 4
	TypeDouble       ColumnType = 5
	TypeNull         ColumnType = 6
	TypeOldTimestamp ColumnType = 7 // before MySQL 5.6.4 and MariaDB 10.1
	TypeBigInt       ColumnType = 8
	TypeMediumInt    ColumnType = 9
	TypeDate         ColumnType = 10
	TypeOldTime      ColumnType = 11
	TypeOldDateTime  ColumnType = 12
	TypeYear         ColumnType = 13
	TypeVarchar      ColumnType = 15
	TypeBit          ColumnType = 16
	TypeTimestamp    ColumnType = 17
	TypeDateTime     ColumnType = 18
	TypeTime         ColumnType = 19
	TypeTypedArray   ColumnType = 20 // behind a multi-valued index
	TypeVector       ColumnType = 242
	TypeJSON         ColumnType = 245
	TypeDecimal      ColumnType = 246
	TypeEnum         ColumnType = 247
	TypeSet          ColumnType = 248
	TypeBlob         ColumnType = 252
	TypeChar         ColumnType = 254
	TypeGeometry     ColumnType = 255
)

var columnTypeNames = [256]string{
	TypeTinyInt: "tinyint", TypeSmallInt: "smallint", TypeMediumInt: "mediumint", TypeInt: "int", TypeBigInt: "bigint",
	TypeFloat: "float", TypeDouble: "double", TypeDecimal: "decimal", TypeBit: "bit", TypeNull: "null",
	TypeDate: "date", TypeYear: "year", TypeTime: "time", TypeDateTime: "datetime", TypeTimestamp: "timestamp",
	TypeOldTime: "time", TypeOldDateTime: "datetime", TypeOldTimestamp: "timestamp",
	TypeChar: "char", TypeVarchar: "varchar", TypeBlob: "blob", TypeEnum: "enum", TypeSet: "set",
	TypeJSON: "json", TypeGeometry: "geometry", TypeVector: "vector", TypeTypedArray: "array",
}

func (t ColumnType) String() string {
	if name := columnTypeNames[t]; name != "" {
		return name
	}
	return "type " + strconv.Itoa(int(t))
}

// IsInteger reports whether [Column.Int] and [Column.Uint] read this type.
func (t ColumnType) IsInteger() bool {
	return t == TypeTinyInt || t == TypeSmallInt || t == TypeMediumInt || t == TypeInt || t == TypeBigInt
}

// IsString reports whether this is a type of text or of bytes.
func (t ColumnType) IsString() bool { return t == TypeChar || t == TypeVarchar || t == TypeBlob }

// IsOldTemporal reports whether this is one of the types for which MariaDB logs no fraction width.
func (t ColumnType) IsOldTemporal() bool {
	return t == TypeOldTime || t == TypeOldDateTime || t == TypeOldTimestamp
}

// PluginType is one of MariaDB's types that a table map shows as BINARY.
type PluginType uint8

// The plugin types. The zero value is none.
const (
	PluginUUID PluginType = iota + 1
	PluginInet4
	PluginInet6
)

// UnknownScale is the Scale of a column in MariaDB's old temporal format.
// Its rows can't be read until the caller has set the real one.
const UnknownScale = -1

// A Column says how to read the cells of one column.
type Column struct {
	Type     ColumnType
	Nullable bool

	// Length is in bytes: the most that a CHAR or VARCHAR holds, the size of an
	// ENUM or SET, and the width of the length in front of a BLOB and its kin.
	Length     int
	Precision  int  // digits of a DECIMAL, bits of a BIT
	Scale      int  // digits after the point, of a DECIMAL or a temporal type
	Compressed bool // MariaDB's COMPRESSED; a RowReader inflates the cells

	element ColumnType // of a typed array

	// Servers log the rest only when asked to. A caller that knows more may set it.

	Name         string
	Unsigned     bool
	Charset      *charset.Charset
	Labels       []string // of an ENUM or SET, in UTF-8 if they convert
	GeometryType uint8    // 0 for any, else WKB's number: 1 is POINT
	Dimensions   int      // of a VECTOR
	Invisible    bool
	Internal     bool // the server keeps it for itself, and no statement can select it
	Plugin       PluginType

	// CharsetGuessed says that text which Charset doesn't fit may well be of another character set.
	CharsetGuessed bool
	// LabelsGuessed says that a ? in a label may stand for another character.
	LabelsGuessed bool

	// No server logs these. They come from the table's definition.

	Declared      string   // the type, such as "boolean" or "varchar(20)"
	Spelling      string   // the type in the words of its DDL, such as "int(11) zerofill"
	Default       string   // as SQL; empty for none
	Comment       string   // likewise; only for a connector that passes comments on
	Uses          []string // the columns that its value is computed from
	WasRequired   bool     // an older connector takes it for NOT NULL all the same
	SeemsNullable bool     // it isn't Nullable, though its declaration doesn't say so
}
