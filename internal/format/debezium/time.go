package debezium

import (
	"bytes"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

const (
	microsPerSecond = int64(time.Second / time.Microsecond)
	microsPerDay    = 24 * 60 * 60 * microsPerSecond
)

func (f *Format) temporalType(col *value.Column) columnType {
	const named = "io.debezium.time."
	read := func(s *value.Scratch, col *value.Column, data []byte) (connect.Datum, bool) {
		moment, err := col.Temporal(data)
		s.Check(err)
		return f.temporal(s, col, &moment)
	}
	switch ofConnect := f.options.TimePrecision == "connect"; {
	case col.Type == parser.TypeYear:
		return logical(connect.Int32, named+"Year", func(s *value.Scratch, col *value.Column, data []byte) (connect.Datum, bool) {
			if s.IsOfDump && col.Uint(data) == 0 { // a snapshot's driver takes 0000 for a year of two digits
				return connect.Datum{Int: 2000}, true
			}
			return connect.Datum{Int: int64(max(col.Uint(data), 1900))}, true
		})
	case col.IsTimestamp():
		return logical(connect.String, named+"ZonedTimestamp", read)
	case col.Type == parser.TypeDate && ofConnect:
		return logical(connect.Int32, connect.Date, read)
	case col.Type == parser.TypeDate:
		return logical(connect.Int32, named+"Date", read)
	case col.IsTime() && ofConnect:
		return logical(connect.Int32, connect.Time, read)
	case col.IsTime():
		return logical(connect.Int64, named+"MicroTime", read)
	case ofConnect:
		return logical(connect.Int64, connect.Timestamp, read)
	case col.Scale <= 3:
		return logical(connect.Int64, named+"Timestamp", read)
	}
	return logical(connect.Int64, named+"MicroTimestamp", read)
}

func (f *Format) temporal(s *value.Scratch, col *value.Column, t *parser.Temporal) (d connect.Datum, ok bool) {
	ofConnect := f.options.TimePrecision == "connect"
	micros := (int64(t.Hour)*3600+int64(t.Minute)*60+int64(t.Second))*microsPerSecond + int64(t.Microsecond)
	if s.IsOfDump && col.Type == parser.TypeDateTime && t.Year == 1582 && t.Month == 10 && t.Day > 4 && t.Day < 15 {
		micros += 10 * microsPerDay // a snapshot's driver has a calendar without these days
	}
	switch {
	case col.IsTime() && ofConnect && (t.Negative || micros > microsPerDay):
		s.Altered = true
		return d, false
	case col.IsTime() && ofConnect:
		d.Int = micros / 1000
	case col.IsTime() && t.Negative:
		d.Int = -micros
	case col.IsTime():
		d.Int = micros
	case col.IsTimestamp() && *t == parser.Temporal{} && f.options.Release < 306 && !s.IsOfDump:
		return f.temporal(s, col, &parser.Temporal{Year: 1970, Month: 1, Day: 1})
	case !isRealDate(t):
		s.Altered = s.Altered || *t != parser.Temporal{}
		return d, false
	case col.IsTimestamp():
		s.Bytes = t.AppendTime(append(t.AppendDate(s.Bytes[:0]), 'T'), col.Scale)
		if col.Scale > 0 && (f.options.Release < 201 || s.IsOfDump) {
			s.Bytes = bytes.TrimSuffix(bytes.TrimRight(s.Bytes, "0"), []byte("."))
		}
		s.Bytes = append(s.Bytes, 'Z')
		d.Bytes = s.Bytes
	case col.Type == parser.TypeDate:
		d.Int = f.daysSinceEpoch(t)
	case ofConnect || col.Scale <= 3:
		d.Int = f.daysSinceEpoch(t)*(microsPerDay/1000) + micros/1000
	default:
		d.Int = f.daysSinceEpoch(t)*microsPerDay + micros
	}
	return d, true
}

func isRealDate(t *parser.Temporal) bool {
	const shortestMonth = 28
	return t.Year != 0 && t.Month != 0 && t.Day != 0 &&
		(t.Day <= shortestMonth || time.Date(int(t.Year), time.Month(t.Month), int(t.Day), 0, 0, 0, 0, time.UTC).Day() == int(t.Day))
}

func withCentury(year int) int {
	switch {
	case year < 70:
		return year + 2000
	case year < 100:
		return year + 1900
	}
	return year
}

func (f *Format) daysSinceEpoch(t *parser.Temporal) int64 {
	year := int(t.Year)
	if f.options.AdjustsYears {
		year = withCentury(year)
	}
	return time.Date(year, time.Month(t.Month), int(t.Day), 0, 0, 0, 0, time.UTC).Unix() / (microsPerDay / microsPerSecond)
}

// epochOf returns what stands for a zero date in a column that has no better answer.
func epochOf(col *value.Column) *connect.Datum {
	if col.IsTimestamp() {
		return new(connect.Text("1970-01-01T00:00:00Z"))
	}
	return new(connect.Datum)
}
