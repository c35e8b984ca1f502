package shape

import (
	"bytes"
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// With no schemas, only a value's own form shows which mode its connector has.
var (
	base64Text    = regexp.MustCompile(`^"([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"$`)
	urlSafeText   = regexp.MustCompile(`^"([A-Za-z0-9_-]{4})*([A-Za-z0-9_-]{2}==|[A-Za-z0-9_-]{3}=)?"$`)
	hexText       = regexp.MustCompile(`^"([0-9a-f]{2})*"$`)
	digitsText    = regexp.MustCompile(`^"-?\d+(\.\d+)?"$`)
	asteriskText  = regexp.MustCompile(`^"\*+"$`)
	hashText      = regexp.MustCompile(`^"[0-9a-f]{8,}"$`)
	doubleNumber  = regexp.MustCompile(`^-?\d+\.(0|\d*[1-9])(E-?\d+)?$`)
	jsonBeginning = map[string]string{"boolean": "tf", "string": `"`, "bytes": `"`, "struct": "{", "array": "["}
)

const numberBeginning = "-0123456789"

// allFit reports whether this run could have written each of some values for a column.
func allFit(values []json.RawMessage, field *value.Column, settings *debezium.Options) bool {
	return !slices.ContainsFunc(values, func(text json.RawMessage) bool { return !fits(text, field, settings) })
}

func fits(text []byte, field *value.Column, settings *debezium.Options) bool {
	isPrecise := field.Kind == "bytes" && (field.Type == parser.TypeDecimal || field.Type == parser.TypeBigInt)
	switch {
	case isPrecise && settings.Value.Form().NumericDecimals:
		_, fraction, _ := bytes.Cut(text, []byte("."))
		return isNumber(text) && (len(fraction) == field.Scale || bytes.Contains(text, []byte("E")))
	case isPrecise:
		return base64Text.Match(text)
	case field.Type == parser.TypeDecimal && field.Kind == "string":
		return digitsText.Match(text)
	case field.Type == parser.TypeDecimal:
		return doubleNumber.Match(text)
	case field.IsBinary():
		return fitsBinary(text, settings.Binary)
	case jsonBeginning[field.Kind] != "":
		return strings.IndexByte(jsonBeginning[field.Kind], text[0]) >= 0
	case field.Kind == "float" || field.Kind == "double":
		return true // NaN is a string
	}
	return isNumber(text) && fitsTime(jsontext.Read[float64](text), field, settings.TimePrecision == "connect")
}

func isNumber(text []byte) bool { return strings.IndexByte(numberBeginning, text[0]) >= 0 }

func fitsBinary(text []byte, mode string) bool {
	isHex := hexText.Match(text)
	switch mode {
	case "hex":
		return isHex
	case "base64-url-safe":
		return urlSafeText.Match(text) && !hashText.Match(text)
	}
	return base64Text.Match(text) && !hashText.Match(text)
}

// fitsTime tells milliseconds from microseconds by their size.
func fitsTime(n float64, field *value.Column, isConnect bool) bool {
	const (
		millisPerDay   = 864e5
		millisTo10000  = 2.6e14
		millisFrom1973 = 1e11
		millisTo2286   = 1e13
	)
	size := math.Abs(n)
	switch {
	case field.IsTime() && isConnect:
		return n >= 0 && n <= millisPerDay
	case field.IsTime():
		return math.Mod(n, math.Pow10(6-field.Scale)) == 0
	case !isDateTime(field):
		return true
	case isConnect || field.Scale <= 3:
		return size < millisTo10000
	}
	return size < millisFrom1973 || size > millisTo2286 // as microseconds, those between are all in the spring of 1970
}

func isDateTime(field *value.Column) bool {
	return field.Type == parser.TypeDateTime || field.Type == parser.TypeOldDateTime
}

// explain names the setting that gives a column another type or form.
func explain(field *value.Column, theirs connectSchema) string {
	const compare = "compare output.debezium."
	switch {
	case theirs.Parameters["__debezium.source.column.type"] != "":
		return "compare column.propagate.source.type with the connector's, in settings that you pass as --connector"
	case field == nil:
		return "compare the transforms with the connector's"
	case field.Type == parser.TypeDecimal:
		return compare + "decimal_handling_mode and decimal_format with the connector's"
	case field.Type == parser.TypeBigInt && field.Unsigned:
		return compare + "bigint_unsigned_handling_mode and decimal_format with the connector's"
	case field.IsBinary():
		return compare + "binary_handling_mode with the connector's"
	case field.IsTime(), isDateTime(field), field.Type == parser.TypeDate:
		return compare + "time_precision_mode with the connector's"
	}
	return compare + "version with the connector's, and " + giveHistory
}

// seemMasked reports whether a connector's values are all asterisks, or all hashes of one length.
func seemMasked(values []json.RawMessage) bool {
	return len(values) > 0 && !slices.ContainsFunc(values, func(text json.RawMessage) bool {
		return len(text) != len(values[0]) || !isMask(text)
	})
}

func isMask(text []byte) bool {
	return asteriskText.Match(text) || hashText.Match(text) && !digitsText.Match(text)
}

// isSameValue allows for Java before 19, which prints some floats with a digit more.
func isSameValue(theirs, ours json.RawMessage, field *value.Column) bool {
	bits := map[string]int{"float": 32, "double": 64}[field.Kind]
	if bytes.Equal(theirs, ours) || bits == 0 {
		return bytes.Equal(theirs, ours)
	}
	a, errA := strconv.ParseFloat(string(theirs), bits)
	b, errB := strconv.ParseFloat(string(ours), bits)
	return errA == nil && errB == nil && a == b
}
