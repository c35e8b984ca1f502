package maxwell

import (
	"bytes"
	"fmt"
	"math"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// normalizerOf makes Maxwell's mistakes in our values, so that those equal its own.
func normalizerOf(col *value.Column) format.Normalizer {
	switch {
	case col.Type == parser.TypeYear:
		return appendYear
	case col.IsTime():
		return appendTimeOfDay
	case col.Type == parser.TypeChar && col.IsBinary():
		return appendUnpadded
	}
	return nil
}

// appendUnpadded takes from a dump's BINARY the zeros that the log leaves out.
func appendUnpadded(dst, member []byte) []byte {
	if padded := jsontext.Read[[]byte](member); padded != nil {
		return value.AppendBase64(dst, bytes.TrimRight(padded, "\x00"))
	}
	return append(dst, member...)
}

func appendYear(dst, member []byte) []byte {
	if string(member) == "0" {
		return append(dst, "1900"...)
	}
	return append(dst, member...)
}

// appendTimeOfDay wraps at midnight, and reads the bits of a negative TIME as those of a positive one.
func appendTimeOfDay(dst, member []byte) []byte {
	text, isNegative := bytes.CutPrefix(bytes.Trim(member, `"`), []byte("-"))
	whole, digits, _ := bytes.Cut(text, []byte("."))
	if len(whole) == 8 && string(whole) < "24" && !isNegative {
		return append(dst, member...)
	}
	var hours, minutes, seconds, fraction int64
	if _, err := fmt.Sscanf(string(whole)+" "+(string(digits) + "000000")[:6], "%d:%d:%d %d", &hours, &minutes, &seconds, &fraction); err != nil {
		return append(dst, member...) // such as null
	}
	if isNegative {
		bits := -(hours<<12 | minutes<<6 | seconds)
		if size := (len(digits) + 1) / 2; fraction > 0 {
			unit := int64(math.Pow10(6 - 2*size))
			bits, fraction = bits-1, (1<<(8*size)-fraction/unit)*unit
		}
		hours, minutes, seconds = bits>>12&1023, bits>>6&63, bits&63
	}
	moment := time.UnixMicro(((hours*60+minutes)*60+seconds)*1e6 + fraction).UTC()
	layout := "15:04:05.000000"[:len(time.TimeOnly)+min(len(text)-len(whole), 7)]
	return append(moment.AppendFormat(append(dst, '"'), layout), '"')
}
