package snapshot

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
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
	write := func(dst []byte, l literal) ([]byte, error) {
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
			at := time.Date(int(m.year), time.Month(m.month), int(m.day), int(m.hour), int(m.minute), int(m.second), 0, t.zone)
			seconds := at.Unix()
			if m == (moment{}) {
				seconds = 0
			} else if t.zoneShifts && isRepeated(at) {
				return dst, errRepeatedHour
			} else if seconds < 0 || seconds > math.MaxUint32 {
				return dst, errValue
			}
			dst = appendBig(dst, uint64(seconds), 4)
		default:
			return dst, errValue
		}
		if m.fraction%[...]uint64{1e6, 1e5, 1e4, 1e3, 100, 10, 1}[min(col.Scale, 6)] != 0 { // a server would round it
			return dst, errValue
		}
		return appendBig(dst, m.fraction/unit, size), nil
	}
	return func(dst []byte, l literal) ([]byte, error) {
		written, err := write(dst, l)
		if errors.Is(err, errValue) {
			return write(dst, literal{canonicalDate(l.text, kind == parser.TypeDate), quoted})
		}
		return written, err
	}
}

var looseDate = regexp.MustCompile(`^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[ T](\d\d?):(\d\d?)(?::(\d\d?)(\.\d+)?)?)?$`)

// canonicalDate rewrites a date as people type it, such as 1962/2/18. It returns nil for other text.
func canonicalDate(text []byte, isDateOnly bool) []byte {
	parts := looseDate.FindSubmatch(text)
	switch {
	case parts == nil:
		return nil
	case isDateOnly:
		return fmt.Appendf(nil, "%s-%02s-%02s", parts[1], parts[2], parts[3])
	}
	return fmt.Appendf(nil, "%s-%02s-%02s %02s:%02s:%02s%s", parts[1], parts[2], parts[3], parts[4], parts[5], parts[6], parts[7])
}

var errRepeatedHour = errors.New("it lies in the hour that its zone has twice in autumn, so it can be either of two moments; dumps in UTC have no such hour")

// isRepeated reports whether another moment has the same time on the clock.
func isRepeated(at time.Time) bool {
	_, own := at.Zone()
	for _, near := range [...]time.Duration{-3 * time.Hour, 3 * time.Hour} {
		_, other := at.Add(near).Zone()
		if _, there := at.Add(time.Duration(own-other) * time.Second).Zone(); other != own && there == other {
			return true
		}
	}
	return false
}
