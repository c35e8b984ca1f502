package format

import (
	"encoding/base64"
	"math/big"
	"math/bits"
	"unicode/utf8"

	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/parser/charset"
)

// A valueWriter appends one cell as JSON. It leaves an error in the scratch.
type valueWriter func(s *scratch, dst []byte, col *column, data []byte) []byte

// scratch is the memory that one encoder's value writers share.
type scratch struct {
	bytes  []byte
	floats []float32
	err    error

	number big.Int

	// Of the row that is being written.
	omitted []*parser.Cell
	altered bool              // the dialect had no exact form for a value
	patch   []parser.JSONDiff // to apply to the next JSON value
}

func (s *scratch) check(err error) {
	if err != nil && s.err == nil {
		s.err = err
	}
}

func newColumn(described *parser.Column, options Options) column {
	col := column{Column: described, write: writerFor(described), null: []byte("null"), hidden: described.Internal}
	if options.Int64AsStrings && isWide(described) {
		col.write = quoted(col.write)
	}
	for _, label := range described.Labels {
		col.labels = append(col.labels, appendTextOrBytes(nil, []byte(label)))
	}
	return col
}

// isWide reports whether a column's numbers can pass 2^53, where a double starts to round them.
func isWide(col *parser.Column) bool {
	return col.Type == parser.TypeBigInt || col.Type == parser.TypeBit && col.Precision > 53 ||
		col.Type == parser.TypeSet && col.Labels == nil && col.Length == 8
}

func writerFor(col *parser.Column) valueWriter {
	switch t := col.Type; {
	case t.IsInteger() && !col.Unsigned:
		return writeSigned
	case t.IsString():
		return stringWriterFor(col)
	case t == parser.TypeEnum && col.Labels != nil:
		return writeEnum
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
		return writeDateTime
	case parser.TypeTimestamp, parser.TypeOldTimestamp:
		return writeTimestamp
	case parser.TypeJSON, parser.TypeTypedArray:
		return writeJSON
	case parser.TypeGeometry:
		return writeGeometry
	case parser.TypeVector:
		return writeVector
	case parser.TypeNull:
		return func(_ *scratch, dst []byte, _ *column, _ []byte) []byte { return append(dst, "null"...) }
	}
	return writeUnsigned
}

func stringWriterFor(col *parser.Column) valueWriter {
	switch {
	case col.Plugin != 0:
		return quoted(func(_ *scratch, dst []byte, col *column, data []byte) []byte { return col.AppendPlugin(dst, data) })
	case col.Charset == charset.Binary:
		return writeBinary
	case col.Charset == nil || col.Charset.KeepsASCII():
		return writeMostlyASCII
	}
	return writeText
}

func quoted(write valueWriter) valueWriter {
	return func(s *scratch, dst []byte, col *column, data []byte) []byte {
		return append(write(s, append(dst, '"'), col, data), '"')
	}
}

func writeSigned(_ *scratch, dst []byte, col *column, data []byte) []byte {
	return jsontext.AppendInt(dst, col.Int(data))
}

func writeUnsigned(_ *scratch, dst []byte, col *column, data []byte) []byte {
	return jsontext.AppendUint(dst, col.Uint(data))
}

func writeFloat(_ *scratch, dst []byte, col *column, data []byte) []byte {
	return jsontext.AppendFloat(dst, col.Float(data), 8*len(data))
}

func writeDecimal(s *scratch, dst []byte, col *column, data []byte) []byte {
	dst, err := col.AppendDecimal(append(dst, '"'), data)
	s.check(err)
	return append(dst, '"')
}

func writeDate(s *scratch, dst []byte, col *column, data []byte) []byte {
	t, err := col.Temporal(data)
	s.check(err)
	return append(t.AppendDate(append(dst, '"')), '"')
}

func writeTime(s *scratch, dst []byte, col *column, data []byte) []byte {
	t, err := col.Temporal(data)
	s.check(err)
	return append(t.AppendTime(append(dst, '"'), col.Scale), '"')
}

func writeDateTime(s *scratch, dst []byte, col *column, data []byte) []byte {
	t, err := col.Temporal(data)
	s.check(err)
	return append(t.AppendTime(append(t.AppendDate(append(dst, '"')), ' '), col.Scale), '"')
}

func writeTimestamp(s *scratch, dst []byte, col *column, data []byte) []byte {
	t, err := col.Temporal(data)
	s.check(err)
	return appendUTC(dst, &t, col.Scale)
}

func appendUTC(dst []byte, t *parser.Temporal, digits int) []byte {
	return append(t.AppendTime(append(t.AppendDate(append(dst, '"')), 'T'), digits), 'Z', '"')
}

// writeMostlyASCII writes first and checks after: most text needs no conversion.
func writeMostlyASCII(s *scratch, dst []byte, col *column, data []byte) []byte {
	if n := len(data); col.Type != parser.TypeChar || n == 0 || data[n-1] != ' ' {
		text, ascii := jsontext.AppendStringASCII(dst, data)
		if ascii || col.Charset == charset.UTF8MB4 && utf8.Valid(data) {
			return text
		}
		dst = text[:len(dst)]
	}
	return writeText(s, dst, col, data)
}

func writeText(s *scratch, dst []byte, col *column, data []byte) []byte {
	var converts bool
	if s.bytes, converts = col.AppendText(s.bytes[:0], data); !converts {
		return appendBytes(dst, data)
	}
	return jsontext.AppendString(dst, s.bytes)
}

func writeBinary(s *scratch, dst []byte, col *column, data []byte) []byte {
	if col.Type == parser.TypeChar && len(data) < col.Length {
		s.bytes = col.AppendBytes(s.bytes[:0], data)
		data = s.bytes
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
	Remedy:  "If the labels came from a schema file, supply the definition that the table had at this point; otherwise restore the file from another copy",
}

func writeEnum(s *scratch, dst []byte, col *column, data []byte) []byte {
	switch index := col.Uint(data); {
	case index > uint64(len(col.labels)):
		s.check(errNoSuchLabel)
	case index > 0:
		return append(dst, col.labels[index-1]...)
	}
	return append(dst, `""`...)
}

// members returns a SET's mask, or none if it names a label that the column lacks.
func (s *scratch) members(col *column, data []byte) uint64 {
	mask := col.Uint(data)
	if bits.Len64(mask) > len(col.labels) {
		s.check(errNoSuchLabel)
		return 0
	}
	return mask
}

func writeSet(s *scratch, dst []byte, col *column, data []byte) []byte {
	dst = append(dst, '[')
	for mask := s.members(col, data); mask != 0; mask &= mask - 1 {
		dst = append(append(dst, col.labels[bits.TrailingZeros64(mask)]...), ',')
	}
	return closeList(dst, ']')
}

func writeGeometry(s *scratch, dst []byte, col *column, data []byte) []byte {
	srid, wkb, err := col.Geometry(data)
	s.check(err)
	dst = jsontext.AppendUint(append(dst, `{"srid":`...), uint64(srid))
	return append(base64.StdEncoding.AppendEncode(append(dst, `,"wkb":"`...), wkb), `"}`...)
}

func writeVector(s *scratch, dst []byte, col *column, data []byte) []byte {
	var err error
	s.floats, err = col.AppendVector(s.floats[:0], data)
	s.check(err)
	dst = append(dst, '[')
	for _, element := range s.floats {
		dst = append(jsontext.AppendFloat(dst, float64(element), 32), ',')
	}
	return closeList(dst, ']')
}

func writeJSON(s *scratch, dst []byte, _ *column, data []byte) []byte {
	return appendTextOrBytes(dst, s.document(parser.JSONStyle{}, data))
}

// document returns a JSON value's text, which lasts until the scratch is used again.
func (s *scratch) document(style parser.JSONStyle, data []byte) []byte {
	var err error
	if s.patch != nil {
		s.bytes, err = style.AppendPatched(s.bytes[:0], data, s.patch)
	} else {
		s.bytes, err = style.Append(s.bytes[:0], data)
	}
	s.check(err)
	return s.bytes
}

// writePartialJSON writes the whole new document if the old one is there, and else the steps.
func writePartialJSON(s *scratch, dst []byte, col *column, before *parser.Cell, data []byte) []byte {
	diffs, err := parser.JSONDiffs(data)
	s.check(err)
	if before != nil {
		s.patch = diffs
		dst, s.patch = col.write(s, dst, col, before.Data), nil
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
	return append(closeList(dst, ']'), '}')
}
