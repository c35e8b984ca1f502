package javatext

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A DateFormat is a SimpleDateFormat in UTC and in English.
type DateFormat struct{ parts []datePart }

// A datePart is a run of one letter, or with no letter some text.
type datePart struct {
	letter byte
	text   string
}

// NewDateFormat knows the letters of dateLetters.
func NewDateFormat(pattern string) (*DateFormat, error) {
	const dateLetters = "yMdDHhmsSaEzZX"
	f, inQuotes := new(DateFormat), false
	for len(pattern) > 0 {
		c, size := pattern[0], 1
		switch isLetter := c|0x20 >= 'a' && c|0x20 <= 'z'; {
		case strings.HasPrefix(pattern, "''"):
			f.parts, size = append(f.parts, datePart{text: "'"}), 2
		case c == '\'':
			inQuotes = !inQuotes
		case inQuotes || !isLetter:
			f.parts = append(f.parts, datePart{text: pattern[:1]})
		case !strings.Contains(dateLetters, pattern[:1]) || strings.HasPrefix(pattern, "zzzz"):
			return nil, fmt.Errorf("it has the letter %c, and binlog2kafka knows only those of %s", c, dateLetters)
		default:
			size = len(pattern) - len(strings.TrimLeft(pattern, pattern[:1]))
			f.parts = append(f.parts, datePart{c, pattern[:size]})
		}
		pattern = pattern[size:]
	}
	return f, nil
}

// The errors of a [DateFormat].
var (
	ErrJulian  = errors.New("a date is before October 1582, where Java changes to another calendar")
	ErrNotDate = errors.New("a text doesn't fit the format")
)

var firstGregorian = time.Date(1582, time.October, 15, 0, 0, 0, 0, time.UTC)

// Append appends a time in milliseconds.
func (f *DateFormat) Append(dst []byte, millis int64) ([]byte, error) {
	t := time.UnixMilli(millis).UTC()
	if t.Before(firstGregorian) {
		return dst, ErrJulian
	}
	for _, p := range f.parts {
		if layout := p.layout(); layout != "" {
			dst = t.AppendFormat(dst, layout)
		} else if p.letter == 0 {
			dst = append(dst, p.text...)
		} else {
			dst = fmt.Appendf(dst, "%0*d", len(p.text), p.number(t))
		}
	}
	return dst, nil
}

// layout returns Go's for a part that is not a plain number.
func (p datePart) layout() string {
	switch size := len(p.text); {
	case p.letter == 'y' && size == 2:
		return "06"
	case p.letter == 'M' && size >= 3:
		return []string{"Jan", "January"}[min(size, 4)-3]
	case p.letter == 'E':
		return []string{"Mon", "Monday"}[min(size/4, 1)]
	}
	return map[byte]string{'a': "PM", 'z': "MST", 'Z': "-0700", 'X': "Z07:00"}[p.letter]
}

func (p datePart) number(t time.Time) int {
	return [...]int{
		'y': t.Year(), 'M': int(t.Month()), 'd': t.Day(), 'D': t.YearDay(), 'H': t.Hour(), 'h': (t.Hour()+11)%12 + 1, 'm': t.Minute(),
		's': t.Second(), 'S': t.Nanosecond() / 1e6,
	}[p.letter]
}

var leadingZone = regexp.MustCompile(`^(?:Z|([-+])(\d\d):?(\d\d)?)`)

// Parse reads numbers and offsets, and no names. Like Java it lets a field overflow, and ignores what follows the last.
func (f *DateFormat) Parse(text string) (millis int64, err error) {
	fields, offset := ['z']int{'y': 1970, 'M': 1, 'd': 1}, 0
	for i, p := range f.parts {
		size := len(text) - len(strings.TrimLeft(text, "0123456789"))
		if i+1 < len(f.parts) && f.parts[i+1].letter != 0 && f.parts[i+1].layout() == "" {
			size = min(size, len(p.text))
		}
		switch zone := leadingZone.FindStringSubmatch(text); {
		case p.letter == 0 && strings.HasPrefix(text, p.text):
			size = len(p.text)
		case (p.letter == 'X' || p.letter == 'Z') && zone != nil:
			hours, _ := strconv.Atoi(zone[1] + zone[2])
			minutes, _ := strconv.Atoi(zone[1] + zone[3])
			offset, size = 60*hours+minutes, len(zone[0])
		case strings.IndexByte("yMdHmsS", p.letter) < 0 || p.layout() != "" || size == 0 || size > 9:
			return 0, ErrNotDate
		default:
			fields[p.letter], _ = strconv.Atoi(text[:size])
		}
		text = text[size:]
	}
	t := time.Date(fields['y'], time.Month(fields['M']), fields['d'], fields['H'], fields['m']-offset, fields['s'], 0, time.UTC)
	if t.Before(firstGregorian) {
		return 0, ErrJulian
	}
	return t.UnixMilli() + int64(fields['S']), nil
}
