package canal

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// writerFor returns a writer of strings, which is all that Canal has.
func (f *canalFormat) writerFor(col *value.Column) value.Writer {
	switch t := col.Type; {
	case col.IsBinary(), t == parser.TypeGeometry, t == parser.TypeVector:
		return writeLatin1
	case t.IsString():
		return value.JavaText
	case t.IsInteger() && !col.Unsigned:
		return value.Quoted(value.Signed)
	case t.IsInteger(), t == parser.TypeBit, t == parser.TypeEnum, t == parser.TypeSet:
		return value.Quoted(value.Unsigned)
	case t == parser.TypeYear:
		return func(_ *value.Scratch, dst []byte, col *value.Column, data []byte) []byte {
			return fmt.Appendf(dst, `"%04d"`, col.Uint(data))
		}
	case t == parser.TypeFloat, t == parser.TypeDouble:
		return value.Quoted(value.JavaFloat)
	case col.IsTimestamp():
		return f.writeLocalTimestamp
	case t == parser.TypeJSON:
		return writeCanalJSON
	}
	return value.For(col.Column)
}

func writeLatin1(s *value.Scratch, dst []byte, _ *value.Column, data []byte) []byte {
	s.Bytes = s.Bytes[:0]
	for _, b := range data {
		s.Bytes = utf8.AppendRune(s.Bytes, rune(b))
	}
	return javatext.AppendString(dst, s.Bytes)
}

func (f *canalFormat) writeLocalTimestamp(s *value.Scratch, dst []byte, col *value.Column, data []byte) []byte {
	t, err := col.Temporal(data)
	s.Check(err)
	if t.Year != 0 && f.zone != time.UTC {
		moment := time.Date(int(t.Year), time.Month(t.Month), int(t.Day), int(t.Hour), int(t.Minute), int(t.Second), 0, time.UTC)
		_, ahead := moment.In(f.zone).Zone()
		t = parser.TemporalOf(moment.Add(time.Duration(ahead)*time.Second), t.Microsecond)
	}
	return append(t.AppendTime(append(t.AppendDate(append(dst, '"')), ' '), col.Scale), '"')
}

func writeCanalJSON(s *value.Scratch, dst []byte, _ *value.Column, data []byte) []byte {
	style := parser.JSONStyle{Spaced: true, Double: func(dst []byte, f float64) []byte { return javatext.AppendFloat(dst, f, 64) }}
	return javatext.AppendString(dst, s.Valid(s.Document(style, data)))
}

// javaSQLTypes has the codes of java.sql.Types. For an unsigned integer the second is that of a value past the signed range.
var javaSQLTypes = [256][2]int64{
	parser.TypeTinyInt: {-6, 5}, parser.TypeSmallInt: {5, 4}, parser.TypeMediumInt: {4, 4}, parser.TypeInt: {4,
		-5}, parser.TypeBigInt: {-5, 3},
	parser.TypeDecimal: {3}, parser.TypeFloat: {7}, parser.TypeDouble: {8}, parser.TypeBit: {-7}, parser.TypeSet: {-7}, parser.TypeEnum: {4},
	parser.TypeChar: {1}, parser.TypeVarchar: {12}, parser.TypeBlob: {2005}, parser.TypeJSON: {12}, parser.TypeYear: {12},
	parser.TypeGeometry: {javaBlob}, parser.TypeVector: {javaBlob}, parser.TypeDate: {91}, parser.TypeTime: {92}, parser.TypeOldTime: {92},
	parser.TypeDateTime: {93}, parser.TypeOldDateTime: {93}, parser.TypeTimestamp: {93}, parser.TypeOldTimestamp: {93},
}

const javaBlob = 2004

func appendSQLTypes(dst []byte, t *format.Table, image []parser.Cell) []byte {
	dst = append(dst, '{')
	for i := range image {
		col := &t.Columns[image[i].Column]
		code := javaSQLTypes[col.Type][0]
		switch {
		case col.Hidden:
			continue
		case col.Redact != nil:
			code = javaSQLTypes[parser.TypeVarchar][0]
		case col.IsBinary():
			code = javaBlob
		case col.Type.IsInteger() && col.Unsigned && col.Int(image[i].Data) < 0:
			code = javaSQLTypes[col.Type][1]
		}
		dst = append(strconv.AppendInt(append(dst, col.Key[1:]...), code, 10), ',')
	}
	return jsontext.Close(dst, '}')
}

// mysqlType returns a column's type as MySQL 8 describes it.
func mysqlType(col *value.Column) string {
	text := col.Type.String()
	switch t := col.Type; {
	case col.Redact != nil:
		return "varchar(64)"
	case strings.HasPrefix(col.Declared, "boolean"):
		return "tinyint(1)"
	case strings.HasPrefix(col.Declared, "real"):
		return "double" + strings.TrimPrefix(col.Declared, "real")
	case col.Declared != "":
		return col.Declared
	case t == parser.TypeBlob && col.IsBinary():
		text = blobSizes[col.Length] + "blob"
	case t == parser.TypeBlob:
		text = blobSizes[col.Length] + "text"
	case col.IsBinary():
		text = fmt.Sprintf("%s(%d)", strings.Replace(text, "char", "binary", 1), col.Length)
	case t.IsString() && col.Charset != nil:
		text += fmt.Sprintf("(%d)", col.Length/col.Charset.MaxLength())
	case t == parser.TypeDecimal:
		text += fmt.Sprintf("(%d,%d)", col.Precision, col.Scale)
	case col.Precision+col.Scale+col.Dimensions > 0:
		text += fmt.Sprintf("(%d)", col.Precision+col.Scale+col.Dimensions)
	case t == parser.TypeGeometry && col.GeometryType > 0 && int(col.GeometryType) < len(value.GeometryNames):
		text = strings.ToLower(value.GeometryNames[col.GeometryType])
	case col.Labels != nil:
		labels := make([]string, len(col.Labels))
		for i, label := range col.Labels {
			labels[i] = sqltext.QuoteString(label)
		}
		text += "(" + strings.Join(labels, ",") + ")"
	}
	if col.Unsigned && col.Type != parser.TypeYear {
		text += " unsigned"
	}
	return text
}

var blobSizes = [...]string{1: "tiny", 2: "", 3: "medium", 4: "long"}
