// Package schema knows every table's columns at every moment of a log, with no
// database: from a dump, and from the DDL in the log.
//
// It reads DDL itself, down to columns and keys and no further. The SQL parsers
// that Go has each add 6 to 16 MB to the binary, and read about 130 of the 176
// hard statements in testdata/ddl: they lack MariaDB, spatial types or invisible
// columns, and one reads statements in part with no error. Each failure would
// stop an export over syntax that doesn't matter here.
//
// The reader fails closed. A word that it doesn't know puts the table in doubt,
// and every table map is held against the catalogue before its rows get names.
package schema

import (
	"cmp"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/parser/charset"
)

// A Name is a table and its database.
type Name = sqltext.TableName

// A Table is a definition as the server stores it, which is not always as it was declared.
type Table struct {
	Columns []Column
	Keys    []Key
	Charset Charset // for columns that are added with none
	Engine  string  // in lower case; empty if it wasn't named
	Comment string  // as SQL, if the [Reading] keeps it
	// Versioned is MariaDB's system versioning with the columns that it adds itself, row_start and row_end.
	Versioned bool
	// period is MariaDB's application-time period. Its name is empty if the table has none.
	period period
	// keptIdentity is a connector's key, where earlier DDL has made it another than Keys suggest.
	keptIdentity *Key
}

// A Charset is a character set, if it is known.
type Charset struct {
	*charset.Charset
	// Assumed means that it is the server's default, taken because the database's own is unknown.
	Assumed bool
}

// A Column is one column of a table.
type Column struct {
	Name string
	Type
	Nullable bool
	// SeemsNullable is true if only a key, AUTO_INCREMENT or a server's setting keeps NULL out. A connector goes by the words.
	SeemsNullable bool
	// WasRequired is true if the connector takes it for NOT NULL all the same, as its [Reading] says.
	WasRequired   bool
	Default       string // as SQL; empty for none
	Comment       string // likewise, if the [Reading] keeps it
	AutoIncrement bool
	Generated     bool // from an expression, which isn't kept
	// Uses has the columns that its expression, or that of its default, is computed from.
	Uses      []string
	Invisible bool
	// LabelsNarrowed is true if a ? in a label may stand for a character that a dump's definitions can't hold.
	LabelsNarrowed bool
	// Period marks the columns of system versioning that a table declares: "START" or "END".
	Period string
	// spelling is empty if it is the type's own text.
	spelling string
}

// OnUpdate ends the spelling of a column that an update sets.
const OnUpdate = " on update"

// Spelled returns the type in the words that it was declared with, less any labels. A connector passes those on.
func (c *Column) Spelled() string {
	if c.spelling != "" || c.hasLabels() {
		return cmp.Or(c.spelling, c.Kind)
	}
	return c.String()
}

// A Type is a column's type.
type Type struct {
	// Kind is the type's plain name, such as "int" or "point". Strings of text and
	// of bytes alike are "char", "varchar" and "text".
	Kind string
	// Length is characters; the digits of a DECIMAL; the bits of a BIT; or for
	// "text" its size, from 1 for TINYTEXT to 4 for LONGTEXT.
	Length   int
	Scale    int
	Unsigned bool
	Charset  Charset
	Labels   []string
	Alias    string // "boolean" or "real" if it was declared so, which the server forgets
}

// A Key is an index.
type Key struct {
	Name   string // primaryKey for that
	Unique bool
	Hash   bool // USING HASH
	Parts  []KeyPart
	// withoutOverlaps says that its last two parts are the end and the start of the table's period.
	withoutOverlaps bool
}

type period struct{ name, start, end string }

const primaryKey = "PRIMARY"

// A KeyPart is a column, or with no name an expression.
type KeyPart struct {
	Column string
	Prefix int
	place  int // of an expression's hidden column among all that are logged, from 1; zero if it isn't known
}

// sameName compares names of columns and keys, which never heed case.
func sameName(a, b string) bool { return strings.EqualFold(a, b) }

func sameColumns(a, b []KeyPart) bool {
	return slices.EqualFunc(a, b, func(x, y KeyPart) bool { return sameName(x.Column, y.Column) })
}

func columnNamed(columns []Column, name string) int {
	return slices.IndexFunc(columns, func(c Column) bool { return sameName(c.Name, name) })
}

func (t *Table) column(name string) int { return columnNamed(t.Columns, name) }

func (t *Table) columnNames() (names []string) {
	for _, c := range t.Columns {
		names = append(names, c.Name)
	}
	return names
}

func (t *Table) key(name string) int {
	return slices.IndexFunc(t.Keys, func(k Key) bool { return sameName(k.Name, name) })
}

// generatedKey is the column that MySQL gives a table with no primary key, under sql_generate_invisible_primary_key.
const generatedKey = "my_row_id"

// hasGeneratedKey goes by the shape, as MySQL does: it doesn't remember who added the column.
func (t *Table) hasGeneratedKey() bool {
	key := t.key(primaryKey)
	if key < 0 || len(t.Keys[key].Parts) != 1 || t.column(t.Keys[key].Parts[0].Column) != 0 {
		return false
	}
	c := &t.Columns[0]
	return sameName(c.Name, generatedKey) && c.Kind == "bigint" && c.Unsigned && c.AutoIncrement && c.Invisible
}

// isSolid reports whether every character set is known for sure.
func (t *Table) isSolid() bool {
	unsure := func(c Charset) bool { return c.Charset == nil || c.Assumed }
	return !unsure(t.Charset) && !slices.ContainsFunc(t.Columns, func(c Column) bool { return c.hasCharset() && unsure(c.Charset) })
}

func (t *Type) isString() bool { return t.Kind == "char" || t.Kind == "varchar" || t.Kind == "text" }

// isStoredApart reports whether the type is a BLOB underneath.
func (t *Type) isStoredApart() bool {
	logged := kinds[t.Kind].logged
	return logged == parser.TypeBlob || logged == parser.TypeJSON || logged == parser.TypeGeometry
}

func (t *Type) hasLabels() bool { return t.Kind == "enum" || t.Kind == "set" }

func (t *Type) hasCharset() bool { return t.isString() || t.hasLabels() }

func (t *Type) isBinary() bool { return t.Charset.Charset == charset.Binary }

// width returns the most bytes that a character takes, or 1 if that is unknown.
func (c Charset) width() int {
	if c.Charset == nil {
		return 1
	}
	return c.MaxLength()
}
