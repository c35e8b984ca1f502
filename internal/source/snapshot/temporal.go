package snapshot

import (
	"bytes"
	"math"
	"time"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A moment has the parts of a date, a time or both. The fraction is in microseconds.
type moment struct{ year, month, day, hour, minute, second, fraction uint64 }

// readDate takes YYYY-MM-DD.
func (m *moment) readDate(text []byte) bool {
	if len(text) != len(time.DateOnly) || text[4] != '-' || text[7] != '-' {
		return false
	}
	var hasYear, hasMonth, hasDay bool
	m.year, hasYear = number(text[:4])
	m.month, hasMonth = number(text[5:7])
	m.day, hasDay = number(text[8:])
	return hasYear && hasMonth && hasDay && m.month <= 12 && m.day <= 31
}

// readTime takes [H]HH:MM:SS[.ffffff].
func (m *moment) readTime(text []byte, mostHours uint64) bool {
	clock, fraction, hasFraction := bytes.Cut(text, []byte("."))
	n := len(clock) - len(":00:00")
	if n < 2 || n > 3 || clock[n] != ':' || clock[n+3] != ':' || len(fraction) > 6 {
		return false
	}
	var hasHour, hasMinute, hasSecond, isNumber bool
	m.hour, hasHour = number(clock[:n])
	m.minute, hasMinute = number(clock[n+1 : n+3])
	m.second, hasSecond = number(clock[n+4:])
	m.fraction, isNumber = number(fraction)
	m.fraction *= [...]uint64{1e6, 1e5, 1e4, 1e3, 100, 10, 1}[len(fraction)]
	return hasHour && hasMinute && hasSecond && isNumber == hasFraction && m.hour <= mostHours && m.minute < 60 && m.second < 60
}

func (m *moment) readBoth(text []byte) bool {
	const n = len(time.DateOnly)
	return len(text) > n && m.readDate(text[:n]) && text[n] == ' ' && m.readTime(text[n+1:], 23)
}

func (m *moment) packedTime() uint64 { return m.hour<<12 | m.minute<<6 | m.second }

// temporal writes the formats of MySQL 5.6 and later, whatever the server has stored.
func (t *table) temporal(col *parser.Column) cellWriter {
	size := (col.Scale + 1) / 2
	unit, kind := [...]uint64{1e6, 1e4, 100, 1}[min(size, 3)], col.Type
	return func(dst []byte, l literal) ([]byte, error) {
		var m moment
		switch text, isNegative := bytes.CutPrefix(l.text, []byte("-")); {
		case kind == parser.TypeDate && m.readDate(l.text):
			return appendLittle(dst, m.year<<9|m.month<<5|m.day, 3), nil
		case kind == parser.TypeTime && m.readTime(text, 838):
			packed := m.packedTime()<<(8*size) | m.fraction/unit
			if isNegative {
				packed = -packed
			}
			return appendBig(dst, packed+1<<(23+8*size), 3+size), nil
		case kind == parser.TypeDateTime && m.readBoth(l.text):
			dst = appendBig(dst, 1<<39|((m.year*13+m.month)<<5|m.day)<<17|m.packedTime(), 5)
		case kind == parser.TypeTimestamp && m.readBoth(l.text):
			seconds := time.Date(int(m.year), time.Month(m.month), int(m.day), int(m.hour), int(m.minute), int(m.second), 0, t.zone).Unix()
			if m == (moment{}) {
				seconds = 0
			} else if seconds < 0 || seconds > math.MaxUint32 {
				return dst, errValue
			}
			dst = appendBig(dst, uint64(seconds), 4)
		default:
			return dst, errValue
		}
		return appendBig(dst, m.fraction/unit, size), nil
	}
}
