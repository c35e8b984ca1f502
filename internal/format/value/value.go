// Package value writes the cells of rows as JSON.
package value

import (
	"encoding/base64"
	"math/bits"
	"strings"
	"unicode/utf8"

	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/parser/charset"
)

// A Writer appends one cell as JSON. It leaves an error in the scratch.
type Writer func(s *Scratch, dst []byte, col *Column, data []byte) []byte

// Scratch is the memory that one goroutine's writers share.
type Scratch struct {
	Bytes []byte
	Err   error
	// Altered says that the format had no exact form for a value.
	Altered bool
	// IsOfDump says that the rows are a dump's.
	IsOfDump bool
	// Patch is to be applied to the next JSON value.
	Patch []parser.JSONDiff
	// Substitute, if set, may write something in a cell's place.
	Substitute func(dst []byte, col *Column, cell *parser.Cell) (_ []byte, has bool)

	floats []float32
}

// Check keeps the first error.
func (s *Scratch) Check(err error) {
	if err != nil && s.Err == nil {
		s.Err = err
	}
}

// For returns the writer that keeps all of a column's values exactly.
func For(col *parser.Column) Writer {
	switch t := col.Type; {
	case t.IsInteger() && !col.Unsigned:
		return Signed
	case IsVector(col):
		return writeVector
	case t.IsString() && col.Plugin != 0:
		return Quoted(func(_ *Scratch, dst []byte, col *Column, data []byte) []byte { return col.AppendPlugin(dst, data) })
	case t.IsString() && col.Charset == charset.Binary:
		return writeBinary
	case t.IsString() && (col.Charset == nil || col.Charset.KeepsASCII()):
		return writeMostlyASCII
	case t.IsString():
		return writeText
	case t == parser.TypeEnum && col.Labels != nil:
		return Enum
	case t == parser.TypeSet && col.Labels != nil:
		return writeSet
	}
	switch col.Type {
	case parser.TypeFloat, parser.TypeDouble:
		return writeFloat
	case parser.TypeDecimal:
		return writeDecimal
	case parser.TypeDate:
		return writeDate
	case parser.TypeTime, parser.TypeOldTime:
		return writeTime
	case parser.TypeDateTime, parser.TypeOldDateTime:
		return DateTime
	case parser.TypeTimestamp, parser.TypeOldTimestamp:
		return writeTimestamp
	case parser.TypeJSON, parser.TypeTypedArray:
		return writeJSON
	case parser.TypeGeometry:
		return writeGeometry
	case parser.TypeNull:
		return func(_ *Scratch, dst []byte, _ *Column, _ []byte) []byte { return append(dst, "null"...) }
	}
	return Unsigned
}

// Quoted puts what a writer writes in quotes.
func Quoted(write Writer) Writer {
	return func(s *Scratch, dst []byte, col *Column, data []byte) []byte {
		return append(write(s, append(dst, '"'), col, data), '"')
	}
}

// Signed writes an integer.
func Signed(_ *Scratch, dst []byte, col *Column, data []byte) []byte {
	return jsontext.AppendInt(dst, col.Int(data))
}

// Unsigned writes an integer, a BIT or a YEAR.
func Unsigned(_ *Scratch, dst []byte, col *Column, data []byte) []byte {
	return jsontext.AppendUint(dst, col.Uint(data))
}

func writeFloat(_ *Scratch, dst []byte, col *Column, data []byte) []byte {
	return jsontext.AppendFloat(dst, col.Float(data), 8*len(data))
}

func writeDecimal(s *Scratch, dst []byte, col *Column, data []byte) []byte {
	dst, err := col.AppendDecimal(append(dst, '"'), data)
	s.Check(err)
	return append(dst, '"')
}

func writeDate(s *Scratch, dst []byte, col *Column, data []byte) []byte {
	t, err := col.Temporal(data)
	s.Check(err)
	return append(t.AppendDate(append(dst, '"')), '"')
}

func writeTime(s *Scratch, dst []byte, col *Column, data []byte) []byte {
	t, err := col.Temporal(data)
	s.Check(err)
	return append(t.AppendTime(append(dst, '"'), col.Scale), '"')
}

// DateTime writes a date and a time as MySQL prints them.
func DateTime(s *Scratch, dst []byte, col *Column, data []byte) []byte {
	t, err := col.Temporal(data)
	s.Check(err)
	return append(t.AppendTime(append(t.AppendDate(append(dst, '"')), ' '), col.Scale), '"')
}

func writeTimestamp(s *Scratch, dst []byte, col *Column, data []byte) []byte {
	t, err := col.Temporal(data)
	s.Check(err)
	return AppendUTC(dst, &t, col.Scale)
}

// AppendUTC appends a moment in RFC 3339.
func AppendUTC(dst []byte, t *parser.Temporal, digits int) []byte {
	return append(t.AppendTime(append(t.AppendDate(append(dst, '"')), 'T'), digits), 'Z', '"')
}

// writeMostlyASCII writes first and checks after: most text needs no conversion.
func writeMostlyASCII(s *Scratch, dst []byte, col *Column, data []byte) []byte {
	if n := len(data); col.Type != parser.TypeChar || n == 0 || data[n-1] != ' ' {
		text, ascii := jsontext.AppendStringASCII(dst, data)
		if ascii || col.Charset == charset.UTF8MB4 && utf8.Valid(data) {
			return text
		}
		dst = text[:len(dst)]
	}
	return writeText(s, dst, col, data)
}

func writeText(s *Scratch, dst []byte, col *Column, data []byte) []byte {
	var converts bool
	s.Bytes, converts = col.AppendText(s.Bytes[:0], data)
	if !converts {
		s.checkGuess(col)
		return appendBytes(dst, data)
	}
	return jsontext.AppendString(dst, s.Bytes)
}

var errGuessedCharset = &parser.Fault{
	Problem: "text depends on the character set of its table's database, which is unknown",
	Remedy: "Give the database's CREATE DATABASE with --schema, or where the pipeline has begun, the table's definition to " +
		"`binlog2kafka reset --schema FILE`. If the database has the server's character set, source.assume_server_charset takes that from the start",
}

// checkGuess is for text that its column's character set doesn't fit.
func (s *Scratch) checkGuess(col *Column) {
	if col.CharsetGuessed {
		s.Check(errGuessedCharset)
	}
}

func writeBinary(s *Scratch, dst []byte, col *Column, data []byte) []byte {
	if col.Type == parser.TypeChar && len(data) < col.Length {
		s.Bytes = col.AppendBytes(s.Bytes[:0], data)
		data = s.Bytes
	}
	return appendBytes(dst, data)
}

func appendBytes(dst, data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, `{"base64":"`...), data), `"}`...)
}

func appendTextOrBytes(dst, data []byte) []byte {
	text, ascii := jsontext.AppendStringASCII(dst, data)
	if ascii || utf8.Valid(data) {
		return text
	}
	return appendBytes(text[:len(dst)], data)
}

// errNoSuchLabel says that the labels that a column is read by are not those that it was written with.
var errNoSuchLabel = &parser.Fault{
	Problem: "an ENUM or SET value is past the column's last label",
	Remedy: "If the labels came from a schema file, supply the definition that the table had at this point; " +
		"otherwise restore the file from another copy",
}

// Enum writes an ENUM's label.
func Enum(s *Scratch, dst []byte, col *Column, data []byte) []byte {
	if index := s.Label(col, data); index > 0 {
		return append(dst, col.JSONLabels[index-1]...)
	}
	return append(dst, `""`...)
}

// Label returns the number of an ENUM's label, from 1, or zero if it has none.
func (s *Scratch) Label(col *Column, data []byte) uint64 {
	index := col.Uint(data)
	if index > uint64(len(col.JSONLabels)) {
		s.Check(errNoSuchLabel)
		return 0
	}
	if col.LabelsGuessed && index > 0 {
		s.checkLabel(col.Labels[index-1])
	}
	return index
}

// Members returns a SET's mask, or none if it names a label that the column lacks.
func (s *Scratch) Members(col *Column, data []byte) uint64 {
	mask := col.Uint(data)
	if bits.Len64(mask) > len(col.JSONLabels) {
		s.Check(errNoSuchLabel)
		return 0
	}
	for left := mask; col.LabelsGuessed && left != 0; left &= left - 1 {
		s.checkLabel(col.Labels[bits.TrailingZeros64(left)])
	}
	return mask
}

var errGuessedLabel = &parser.Fault{
	Problem: "a label comes from a dump and has a ?, which is also how servers print an emoji in a definition",
	Remedy: "Give the table's definition with its real labels as the last --schema, or to `binlog2kafka reset --schema FILE`. " +
		"If the ? is real, set source.allow_question_marks",
}

func (s *Scratch) checkLabel(label string) {
	if strings.Contains(label, "?") {
		s.Check(errGuessedLabel)
	}
}

func writeSet(s *Scratch, dst []byte, col *Column, data []byte) []byte {
	dst = append(dst, '[')
	for mask := s.Members(col, data); mask != 0; mask &= mask - 1 {
		dst = append(append(dst, col.JSONLabels[bits.TrailingZeros64(mask)]...), ',')
	}
	return jsontext.Close(dst, ']')
}

func writeGeometry(s *Scratch, dst []byte, col *Column, data []byte) []byte {
	srid, wkb, err := col.Geometry(data)
	s.Check(err)
	dst = jsontext.AppendUint(append(dst, `{"srid":`...), uint64(srid))
	return append(base64.StdEncoding.AppendEncode(append(dst, `,"wkb":"`...), wkb), `"}`...)
}

func writeVector(s *Scratch, dst []byte, col *Column, data []byte) []byte {
	dst = append(dst, '[')
	for _, element := range s.Vector(col, data) {
		dst = append(jsontext.AppendFloat(dst, float64(element), 32), ',')
	}
	return jsontext.Close(dst, ']')
}

func writeJSON(s *Scratch, dst []byte, _ *Column, data []byte) []byte {
	return appendTextOrBytes(dst, s.Document(parser.JSONStyle{}, data))
}

// Document returns a JSON value's text, which lasts until the scratch is used again.
func (s *Scratch) Document(style parser.JSONStyle, data []byte) []byte {
	var err error
	if s.Patch != nil {
		s.Bytes, err = style.AppendPatched(s.Bytes[:0], data, s.Patch)
	} else {
		s.Bytes, err = style.Append(s.Bytes[:0], data)
	}
	s.Check(err)
	return s.Bytes
}

// writePartialJSON writes the whole new document if the old one is there, and else the steps.
func writePartialJSON(s *Scratch, dst []byte, col *Column, before *parser.Cell, data []byte) []byte {
	diffs, err := parser.JSONDiffs(data)
	s.Check(err)
	if before != nil {
		s.Patch = diffs
		dst, s.Patch = col.Write(s, dst, col, before.Data), nil
		return dst
	}
	dst = append(dst, `{"json_diff":[`...)
	for _, diff := range diffs {
		dst = append(append(append(dst, `{"op":"`...), diff.Op.String()...), `","path":`...)
		dst = appendTextOrBytes(dst, diff.Path)
		if diff.Op != parser.JSONRemove {
			dst = writeJSON(s, append(dst, `,"value":`...), nil, diff.Value)
		}
		dst = append(dst, "},"...)
	}
	return append(jsontext.Close(dst, ']'), '}')
}

// AppendGTID appends null for none.
func AppendGTID(dst []byte, gtid parser.GTID) []byte {
	if gtid.IsZero() {
		return append(dst, "null"...)
	}
	return append(gtid.Append(append(dst, '"')), '"')
}
