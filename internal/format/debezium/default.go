package debezium

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/parser/charset"
)

// A literal is a column's default, if that is no expression.
type literal struct {
	text    string
	isBytes bool // as x'..' or b'..'
	isNow   bool
}

func readLiteral(sql string) (l literal, ok bool) {
	tokens := sqltext.NewLexer(sql, sqltext.Dialect{})
	for tokens.Peek().Kind == sqltext.Symbol && !tokens.Peek().Is("(") {
		l.text += tokens.Next().Text
	}
	token := tokens.Next()
	switch word := token.Keyword(); {
	case slices.Contains([]string{"CURRENT_TIMESTAMP", "NOW", "LOCALTIME", "LOCALTIMESTAMP"}, word):
		return literal{isNow: true}, true
	case word == "TRUE":
		return literal{text: "1"}, true
	case word == "FALSE":
		return literal{text: "0"}, true
	case word != "": // _latin1'a', DATE '2024-01-01'
		token = tokens.Next()
	}
	l.text, l.isBytes = l.text+token.Text, token.Kind == sqltext.Bytes
	return l, token.Kind == sqltext.String || token.Kind == sqltext.Number || l.isBytes
}

// escaped returns a string as a server prints it between its quotes. Before 3.8 the connector takes that for the value.
func (l *literal) escaped(release connect.Release) string {
	if l.isBytes || release >= 308 {
		return l.text
	}
	return strings.NewReplacer("'", "''", `\`, `\\`, "\n", `\n`, "\r", `\r`, "\x00", `\0`).Replace(l.text)
}

var plainNumber = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$`)

// number returns nil for text that is none.
func (l *literal) number() *big.Rat {
	if l.isBytes {
		return new(big.Rat).SetInt(new(big.Int).SetBytes([]byte(l.text)))
	}
	if text := strings.TrimSpace(l.text); plainNumber.MatchString(text) {
		n, _ := new(big.Rat).SetString(text)
		return n
	}
	return nil
}

// defaultOf returns the column's default as a value, or nil if Debezium sees none.
func (f *Format) defaultOf(col *value.Column, read cellReader) *connect.Datum {
	if col.Default == "" {
		return nil
	}
	l, ok := readLiteral(col.Default)
	var s value.Scratch
	switch t := col.Type; {
	case !ok, t == parser.TypeJSON, t == parser.TypeGeometry, value.IsVector(col.Column):
		return nil
	case col.IsBinary() && f.options.Release >= 308 && !utf8.ValidString(l.text):
		return nil
	case col.IsBinary() && f.options.Release >= 308:
		return ifThere(read(&s, col, []byte(l.text)))
	case col.IsBinary():
		return ifThere(read(&s, value.NewColumn(&parser.Column{Type: parser.TypeVarchar}), []byte(l.text))) // with no padding
	case t.IsString(), t == parser.TypeEnum, t == parser.TypeSet:
		if l.isBytes && col.Charset != nil && col.Charset != charset.Binary {
			text, _ := col.Charset.AppendUTF8(nil, []byte(l.text))
			l.text = string(text)
		}
		return new(connect.Text(strings.ToValidUTF8(l.escaped(f.options.Release), "\uFFFD")))
	case t.IsInteger(), t == parser.TypeBit, t == parser.TypeYear, t == parser.TypeDecimal, t == parser.TypeFloat, t == parser.TypeDouble:
		if n := l.number(); n != nil {
			return f.numericDefault(&s, col, n, read)
		}
		return nil
	}
	return f.temporalDefault(&s, col, l)
}

// numericDefault stores the number as the log would, so that the column's own reader can take it.
func (f *Format) numericDefault(s *value.Scratch, col *value.Column, n *big.Rat, read cellReader) *connect.Datum {
	rounded, _ := new(big.Int).SetString(n.FloatString(0), 10)
	number, _ := n.Float64()
	whole := rounded.Uint64()
	if rounded.Sign() < 0 {
		whole = uint64(rounded.Int64())
	}
	data := binary.LittleEndian.AppendUint64(nil, whole)
	switch col.Type {
	case parser.TypeDecimal:
		if math.Abs(number) >= 1e65 { // no server takes it
			return nil
		}
		return new(f.decimal([]byte(n.FloatString(col.Scale))))
	case parser.TypeYear:
		return &connect.Datum{Int: int64(withCentury(int(whole)))}
	case parser.TypeBigInt:
		if !rounded.IsInt64() && f.options.UnsignedBigints != "precise" && f.options.Release < 308 {
			return &connect.Datum{Int: math.MaxInt64}
		}
	case parser.TypeBit:
		data = binary.BigEndian.AppendUint64(nil, whole)[8-min((col.Precision+7)/8, 8):]
	case parser.TypeFloat, parser.TypeDouble:
		double := *col.Column
		double.Type = parser.TypeDouble
		return ifThere(read(s, value.NewColumn(&double), binary.LittleEndian.AppendUint64(nil, math.Float64bits(number))))
	}
	return ifThere(read(s, col, data))
}

func ifThere(d connect.Datum, ok bool) *connect.Datum {
	if !ok {
		return nil
	}
	return &d
}

var temporalLiteral = regexp.MustCompile(`^\s*(?:(\d{4})-(\d\d?)-(\d\d?))?[ T]?(?:(-?)(\d{1,3}):(\d\d?)(?::(\d\d?)(?:\.(\d{1,6}))?)?)?\s*$`)

// isoLiteral is the only form that the connector takes for a DATE or a DATETIME. Any other is to it as a zero date.
var isoLiteral = regexp.MustCompile(`^\s*\d{4}-\d\d-\d\d( \d\d:\d\d(:\d\d(\.\d{0,9})?)?)?\s*$`)

// dateSeparators are those that a TIMESTAMP's default may have, where the connector reads it as a server does.
var dateSeparators = regexp.MustCompile(`^\s*(\d{4})\D+(\d\d?)\D+(\d\d?)(?:\D+(\d\d?)\D+(\d\d?)\D+(\d.*))?$`)

var compactTime, compactMoment = regexp.MustCompile(`^(-?)(\d+)(\.\d+)?$`), regexp.MustCompile(`^(\d\d)?(\d{6})(\d{6}(\.\d+)?)?$`)

// withSeparators spells out a time, or a date with one, that is only digits.
func withSeparators(text string, isTime bool) string {
	if parts := compactTime.FindStringSubmatch(text); parts != nil && isTime {
		digits := fmt.Sprintf("%06s", parts[2])
		n := len(digits)
		return parts[1] + digits[:n-4] + ":" + digits[n-4:n-2] + ":" + digits[n-2:] + parts[3]
	}
	parts := compactMoment.FindStringSubmatch(text)
	if parts == nil {
		return text
	}
	century := cmp.Or(parts[1], map[bool]string{true: "20", false: "19"}[parts[2] < "70"])
	return century + parts[2][:2] + "-" + parts[2][2:4] + "-" + parts[2][4:] + " " + withSeparators(cmp.Or(parts[3], "0"), true)
}

func (f *Format) temporalDefault(s *value.Scratch, col *value.Column, l literal) *connect.Datum {
	var t parser.Temporal
	if f.options.Release >= 308 && col.Type != parser.TypeDate {
		l.text = withSeparators(l.text, col.IsTime())
	}
	switch {
	case col.IsTimestamp():
		l.text = strings.TrimSuffix(dateSeparators.ReplaceAllString(l.text, "$1-$2-$3 $4:$5:$6"), " ::")
	case !col.IsTime() && !isoLiteral.MatchString(l.text):
		l.text = ""
	}
	if match := temporalLiteral.FindStringSubmatch(l.text); match != nil {
		part := func(i int) int { n, _ := strconv.Atoi(match[i]); return n }
		match[8] = (match[8] + "000000")[:6]
		t = parser.Temporal{
			Year: uint16(part(1)), Month: uint8(part(2)), Day: uint8(part(3)), Negative: match[4] != "",
			Hour: uint16(part(5)), Minute: uint8(part(6)), Second: uint8(part(7)), Microsecond: uint32(part(8)),
		}
	}
	switch {
	case l.isNow && !col.IsTimestamp():
		return epochOf(col)
	case col.IsTime() || isRealDate(&t):
		return ifThere(f.temporal(s, col, &t))
	case isOptional(col.Column):
		return nil
	}
	return epochOf(col)
}
