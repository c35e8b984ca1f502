package value

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/parser/charset"
)

// A Column is the plan for writing one column's cells.
type Column struct {
	*Shape
	Name string
	Key  string // ,"name":
}

// A Shape is all of a column's plan but its name, and is shared by any number of them.
type Shape struct {
	*parser.Column
	Write      Writer
	JSONLabels [][]byte
	Kind       string // its type, in the format's own words
	// Redact, if set, replaces the JSON value that ends dst from start on.
	Redact         func(dst []byte, start int) []byte
	Hidden, Masked bool
	Bytes          BytesForm
	// SignUnknown is true for an integer that may be signed or not.
	SignUnknown bool
	isJava      bool // its texts are quoted as Java does
}

// NewColumn returns the plan that keeps all values exactly. It has no name.
func NewColumn(described *parser.Column) *Column {
	shape := &Shape{Column: described, Write: For(described), Hidden: described.Internal}
	for _, label := range described.Labels {
		shape.JSONLabels = append(shape.JSONLabels, appendTextOrBytes(nil, []byte(label)))
	}
	return &Column{Shape: shape}
}

// AppendKey appends the [Column.Key] for a name.
func (col *Shape) AppendKey(dst []byte, name string) []byte {
	if col.isJava {
		return append(javatext.AppendQuoted(append(dst, ','), name), ':')
	}
	return append(jsontext.AppendName(append(dst, ','), name), ':')
}

// ApplyRule drops, masks or hashes the column.
func (col *Shape) ApplyRule(action filter.Action, hashKey []byte) {
	switch action {
	case filter.Drop:
		col.Hidden = true
	case filter.Mask:
		col.Masked = true
		col.Redact = func(dst []byte, start int) []byte { return append(dst[:start], `"***"`...) }
	case filter.Hash:
		// Hashing the JSON makes equal values equal, whatever their column's width or character set.
		col.Redact = func(dst []byte, start int) []byte {
			keyed := hmac.New(sha256.New, hashKey)
			keyed.Write(dst[start:])
			return append(hex.AppendEncode(append(dst[:start], '"'), keyed.Sum(nil)), '"')
		}
	}
}

// IsBinary reports whether the column holds strings of bytes.
func (col *Column) IsBinary() bool {
	return col.Type.IsString() && col.Charset == charset.Binary && col.Plugin == 0
}

// IsVector reports whether a column is a VECTOR. MariaDB logs one as VARBINARY, so only its definition tells.
func IsVector(col *parser.Column) bool {
	return col.Type == parser.TypeVector || strings.HasPrefix(col.Declared, "vector(")
}

// IsTime reports whether the column is a TIME.
func (col *Column) IsTime() bool {
	return col.Type == parser.TypeTime || col.Type == parser.TypeOldTime
}

// IsTimestamp reports whether the column is a TIMESTAMP.
func (col *Column) IsTimestamp() bool {
	return col.Type == parser.TypeTimestamp || col.Type == parser.TypeOldTimestamp
}

// AppendCell writes any cell. before is the row's image before an update.
func (s *Scratch) AppendCell(dst []byte, col *Column, cell *parser.Cell, before []parser.Cell) []byte {
	if cell.Null {
		return append(dst, "null"...)
	}
	if s.Substitute != nil {
		if text, has := s.Substitute(dst, col, cell); has {
			return text
		}
	}
	start := len(dst)
	if cell.Partial {
		dst = writePartialJSON(s, dst, col, CellOf(before, int(cell.Column)), cell.Data)
	} else {
		dst = col.Write(s, dst, col, cell.Data)
	}
	if col.Redact != nil {
		return col.Redact(dst, start)
	}
	return dst
}

// CellOf returns nil if an image leaves a column out.
func CellOf(image []parser.Cell, column int) *parser.Cell {
	if column < len(image) && int(image[column].Column) == column {
		return &image[column]
	}
	if i := slices.IndexFunc(image, func(cell parser.Cell) bool { return int(cell.Column) == column }); i >= 0 {
		return &image[i]
	}
	return nil
}
