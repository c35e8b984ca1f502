package parser

import (
	"encoding/binary"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
)

const (
	maxFractionDigits = 6
	maxHours          = 838
)

// A Temporal is a date, a time or both, as MySQL holds them: any part of a date
// can be zero, and a TIME can be negative or longer than a day.
type Temporal struct {
	Year        uint16
	Month, Day  uint8
	Hour        uint16
	Minute      uint8
	Second      uint8
	Negative    bool
	Microsecond uint32
}

// Temporal returns a DATE, TIME or DATETIME, or a TIMESTAMP in UTC.
func (col *Column) Temporal(data []byte) (t Temporal, err error) {
	if layout, ok := col.layout(); !ok || int(layout.size) != len(data) {
		return t, ErrMalformed.With("a %s of %d bytes", col.Type, len(data))
	}
	switch col.Type {
	case TypeDate:
		t = decodeDate(littleEndian(data))
	case TypeDateTime:
		t = unpackDateTime(int64(bigEndian(data[:5])-1<<39)<<24 | int64(fraction(data[5:])))
	case TypeTime:
		t = decodeTime(data)
	case TypeTimestamp:
		t = fromUnix(bigEndian(data[:4]), fraction(data[4:]))
	case TypeOldTimestamp:
		t = decodeOldTimestamp(data, col.Scale)
	case TypeOldDateTime:
		t = decodeOldDateTime(data, col.Scale)
	case TypeOldTime:
		t = decodeOldTime(data, col.Scale)
	default:
		return t, ErrMalformed.With("a %s is not a date or a time", col.Type)
	}
	return t, t.check()
}

func (t *Temporal) check() error {
	if t.Year > 9999 || t.Month > 12 || t.Day > 31 || t.Hour > maxHours || t.Minute > 59 || t.Second > 59 || t.Microsecond > 999_999 {
		return ErrMalformed.With("a date or time is out of range")
	}
	return nil
}

// fractionUnits has the microseconds that one counts for, by the fraction's size in bytes.
var fractionUnits = [...]uint32{0, 10_000, 100, 1}

func fraction(data []byte) uint32 { return uint32(bigEndian(data)) * fractionUnits[len(data)] }

// decodeDate reads bits: | year 15 | month 4 | day 5 |
func decodeDate(n uint64) Temporal {
	return Temporal{Year: uint16(n >> 9), Month: uint8(n >> 5 & 15), Day: uint8(n & 31)}
}

// unpackDateTime reads bits: | year × 13 + month 17 | day 5 | hour 5 | minute 6 | second 6 | microsecond 24 |
func unpackDateTime(packed int64) Temporal {
	const timeBits = 17 + 24
	t, date := unpackTime(packed&(1<<timeBits-1)), uint64(packed)>>timeBits
	t.Year, t.Month, t.Day = uint16(date>>5/13), uint8(date>>5%13), uint8(date&31)
	return t
}

// unpackTime reads the bits of the absolute value: | hour 10 | minute 6 | second 6 | microsecond 24 |
func unpackTime(packed int64) Temporal {
	n := uint64(max(packed, -packed))
	return Temporal{
		Negative: packed < 0, Hour: uint16(n >> 36), Minute: uint8(n >> 30 & 63), Second: uint8(n >> 24 & 63),
		Microsecond: uint32(n & (1<<24 - 1)),
	}
}

// decodeTime reads one big-endian number, offset by half its range: three bytes
// and the fraction. Taken whole, a negative fraction borrows from the seconds by itself.
func decodeTime(data []byte) Temporal {
	fractionBits := 8 * (len(data) - 3)
	signed := int64(bigEndian(data)) - 1<<(23+fractionBits)
	n := max(signed, -signed)
	t := unpackTime(n >> fractionBits << 24)
	t.Negative, t.Microsecond = signed < 0, uint32(n&(1<<fractionBits-1))*fractionUnits[len(data)-3]
	return t
}

func fromUnix(seconds uint64, microsecond uint32) Temporal {
	if seconds == 0 && microsecond == 0 {
		return Temporal{}
	}
	return TemporalOf(time.Unix(int64(seconds), 0), microsecond)
}

// TemporalOf returns a moment's whole seconds in UTC, and the given fraction.
func TemporalOf(moment time.Time, microsecond uint32) Temporal {
	moment = moment.UTC()
	year, month, day := moment.Date()
	hour, minute, second := moment.Clock()
	return Temporal{
		Year: uint16(year), Month: uint8(month), Day: uint8(day),
		Hour: uint16(hour), Minute: uint8(minute), Second: uint8(second), Microsecond: microsecond,
	}
}

// decodeOldTimestamp reads little-endian seconds, or MariaDB's big-endian seconds and fraction.
func decodeOldTimestamp(data []byte, scale int) Temporal {
	if scale == 0 {
		return fromUnix(littleEndian(data), 0)
	}
	return fromUnix(bigEndian(data[:4]), uint32(bigEndian(data[4:]))*powersOfTen[maxFractionDigits-scale])
}

// decodeOldDateTime reads the decimal number YYYYMMDDhhmmss, or MariaDB's count
// of fractions in years of 13 months of 32 days.
func decodeOldDateTime(data []byte, scale int) Temporal {
	if scale == 0 {
		n := littleEndian(data)
		t, date := fromDecimalClock(n%1e6), n/1e6
		t.Year, t.Month, t.Day = uint16(date/1e4), uint8(date/100%100), uint8(date%100)
		return t
	}
	t, hours := splitFractions(bigEndian(data), scale)
	t.Hour, t.Day, t.Month, t.Year = uint16(hours%24), uint8(hours/24%32), uint8(hours/24/32%13), uint16(hours/24/32/13)
	return t
}

// decodeOldTime reads the signed decimal number hhmmss, or MariaDB's count of fractions from -839 hours.
func decodeOldTime(data []byte, scale int) (t Temporal) {
	var signed int64
	if scale == 0 {
		signed = int64(littleEndian(data)<<40) >> 40
		t = fromDecimalClock(uint64(max(signed, -signed)))
	} else {
		signed = int64(bigEndian(data)) - (maxHours+1)*3600*int64(powersOfTen[scale])
		var hours uint64
		t, hours = splitFractions(uint64(max(signed, -signed)), scale)
		t.Hour = uint16(hours)
	}
	t.Negative = signed < 0
	return t
}

func fromDecimalClock(n uint64) Temporal {
	return Temporal{Hour: uint16(n / 1e4), Minute: uint8(n / 100 % 100), Second: uint8(n % 100)}
}

func splitFractions(n uint64, scale int) (belowAnHour Temporal, hours uint64) {
	perSecond := uint64(powersOfTen[scale])
	seconds := n / perSecond
	return Temporal{
		Minute: uint8(seconds / 60 % 60), Second: uint8(seconds % 60),
		Microsecond: uint32(n%perSecond) * powersOfTen[maxFractionDigits-scale],
	}, seconds / 3600
}

// AppendDate appends the date, as 2024-03-09.
func (t *Temporal) AppendDate(dst []byte) []byte {
	const dashes = '-'<<32 | '-'<<56
	dst = binary.LittleEndian.AppendUint64(dst, twoDigits(uint8(t.Year/100))|twoDigits(uint8(t.Year%100))<<16|twoDigits(t.Month)<<40|dashes)
	return binary.LittleEndian.AppendUint16(dst, uint16(twoDigits(t.Day)))
}

// AppendTime appends the time with up to six fraction digits, as -838:59:59.50.
func (t *Temporal) AppendTime(dst []byte, digits int) []byte {
	const colons = ':'<<16 | ':'<<40
	if t.Negative {
		dst = append(dst, '-')
	}
	if t.Hour >= 100 {
		dst = append(dst, '0'+uint8(t.Hour/100%10))
	}
	dst = binary.LittleEndian.AppendUint64(dst, twoDigits(uint8(t.Hour%100))|twoDigits(t.Minute)<<24|twoDigits(t.Second)<<48|colons)
	if digits <= 0 {
		return dst
	}
	return jsontext.AppendPadded(append(dst, '.'), t.Microsecond, maxFractionDigits)[:len(dst)+1+min(digits, maxFractionDigits)]
}

// twoDigits returns them as text in a word, with the first lowest.
func twoDigits(n uint8) uint64 {
	tens := uint64(n) * 205 >> 11
	return ('0' + tens) | ('0'+uint64(n)-10*tens)<<8
}
