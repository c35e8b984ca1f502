package debezium

import (
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

const (
	microsPerSecond = int64(time.Second / time.Microsecond)
	microsPerDay    = 24 * 60 * 60 * microsPerSecond
)

func (f *Format) temporalType(col *value.Column) connectType {
	const named = "io.debezium.time."
	t := connectType{kind: "int64", write: func(s *value.Scratch, dst []byte, col *value.Column, data []byte) []byte {
		moment, err := col.Temporal(data)
		s.Check(err)
		return f.appendTemporal(s, dst, col, &moment)
	}}
	switch connect := f.options.TimePrecision == "connect"; {
	case col.Type == parser.TypeYear:
		return connectType{kind: "int32", name: named + "Year",
			write: func(_ *value.Scratch, dst []byte, col *value.Column, data []byte) []byte {
				return jsontext.AppendUint(dst, max(col.Uint(data), 1900))
			}}
	case col.IsTimestamp():
		t.kind, t.name = "string", named+"ZonedTimestamp"
	case col.Type == parser.TypeDate && connect:
		t.kind, t.name = "int32", connectDate
	case col.Type == parser.TypeDate:
		t.kind, t.name = "int32", named+"Date"
	case col.IsTime() && connect:
		t.kind, t.name = "int32", connectTime
	case col.IsTime():
		t.name = named + "MicroTime"
	case connect:
		t.name = connectTimestamp
	case col.Scale <= 3:
		t.name = named + "Timestamp"
	default:
		t.name = named + "MicroTimestamp"
	}
	return t
}

func (f *Format) appendTemporal(s *value.Scratch, dst []byte, col *value.Column, t *parser.Temporal) []byte {
	connect := f.options.TimePrecision == "connect"
	micros := (int64(t.Hour)*3600+int64(t.Minute)*60+int64(t.Second))*microsPerSecond + int64(t.Microsecond)
	switch {
	case col.IsTime() && connect && (t.Negative || micros > microsPerDay):
		s.Altered = true
		return append(dst, col.Zero...)
	case col.IsTime() && connect:
		return jsontext.AppendInt(dst, micros/1000)
	case col.IsTime() && t.Negative:
		return jsontext.AppendInt(dst, -micros)
	case col.IsTime():
		return jsontext.AppendInt(dst, micros)
	case !isRealDate(t):
		s.Altered = s.Altered || *t != parser.Temporal{}
		return append(dst, col.Zero...)
	case col.IsTimestamp():
		return value.AppendUTC(dst, t, col.Scale)
	}
	days := f.daysSinceEpoch(t)
	switch {
	case col.Type == parser.TypeDate:
		return jsontext.AppendInt(dst, days)
	case connect || col.Scale <= 3:
		return jsontext.AppendInt(dst, days*(microsPerDay/1000)+micros/1000)
	}
	return jsontext.AppendInt(dst, days*microsPerDay+micros)
}

func isRealDate(t *parser.Temporal) bool {
	const shortestMonth = 28
	return t.Year != 0 && t.Month != 0 && t.Day != 0 &&
		(t.Day <= shortestMonth || time.Date(int(t.Year), time.Month(t.Month), int(t.Day), 0, 0, 0, 0, time.UTC).Day() == int(t.Day))
}

func (f *Format) adjustYear(year int) int {
	switch {
	case f.options.AdjustsYears && year < 70:
		return year + 2000
	case f.options.AdjustsYears && year < 100:
		return year + 1900
	}
	return year
}

func (f *Format) daysSinceEpoch(t *parser.Temporal) int64 {
	return time.Date(f.adjustYear(int(t.Year)), time.Month(t.Month), int(t.Day), 0, 0, 0, 0,
		time.UTC).Unix() / (microsPerDay / microsPerSecond)
}

// epochOf returns what stands for a zero date in a column that has no better answer.
func epochOf(col *value.Column) []byte {
	if col.IsTimestamp() {
		return []byte(`"1970-01-01T00:00:00Z"`)
	}
	return []byte("0")
}
