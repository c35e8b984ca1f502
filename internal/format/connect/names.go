package connect

import (
	"fmt"
	"strings"
	"unicode/utf16"
)

// An Adjustment is how Debezium makes names fit for Avro: none, avro or avro_unicode. The empty one is none.
type Adjustment string

// Adjustments lists them.
var Adjustments = []string{"none", "avro", "avro_unicode"}

// AvroOf22 is avro as Debezium 2.2 has it for fields, which loses a digit at the start.
const AvroOf22 Adjustment = "avro 2.2"

// Schema adjusts the name of a schema, which may have dots.
func (a Adjustment) Schema(name string) string { return a.adjust(name, true) }

// Field adjusts the name of a field.
func (a Adjustment) Field(name string) string { return a.adjust(name, false) }

func (a Adjustment) adjust(name string, allowsDots bool) string {
	if a == "" || a == "none" {
		return name
	}
	var adjusted strings.Builder
	adjusted.Grow(len(name))
	for i, unit := range utf16.Encode([]rune(name)) {
		isLetter := unit < 0x80 && unit|0x20 >= 'a' && unit|0x20 <= 'z' || unit == '_' && a != "avro_unicode"
		isDigit := unit >= '0' && unit <= '9'
		switch {
		case isLetter, i > 0 && (isDigit || unit == '.' && allowsDots):
			adjusted.WriteByte(byte(unit))
		case a == "avro" && isDigit:
			adjusted.WriteString("_" + string(rune(unit)))
		case a != "avro_unicode":
			adjusted.WriteByte('_')
		case unit < 0x100:
			fmt.Fprintf(&adjusted, "_u00%x", unit)
		default:
			fmt.Fprintf(&adjusted, "_u%x", unit)
		}
	}
	return adjusted.String()
}
