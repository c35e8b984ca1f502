package format

import (
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

const (
	microsPerSecond = int64(time.Second / time.Microsecond)
	microsPerDay    = 24 * 60 * 60 * microsPerSecond
)

func isTime(col *parser.Column) bool {
	return col.Type == parser.TypeTime || col.Type == parser.TypeOldTime
}

func isTimestamp(col *parser.Column) bool {
	return col.Type == parser.TypeTimestamp || col.Type == parser.TypeOldTimestamp
}

func (d *debeziumDialect) temporalType(col *column) connectType {
	const named = "io.debezium.time."
	t := connectType{kind: "int64", write: func(s *scratch, dst []byte, col *column, data []byte) []byte {
		value, err := col.Temporal(data)
		s.check(err)
		return d.appendTemporal(s, dst, col, &value)
	}}
	switch connect := d.TimePrecision == "connect"; {
	case col.Type == parser.TypeYear:
		return connectType{kind: "int32", name: named + "Year", write: func(_ *scratch, dst []byte, col *column, data []byte) []byte {
			return jsontext.AppendUint(dst, max(col.Uint(data), 1900))
		}}
	case isTimestamp(col.Column):
		t.kind, t.name = "string", named+"ZonedTimestamp"
	case col.Type == parser.TypeDate && connect:
		t.kind, t.name = "int32", connectDate
	case col.Type == parser.TypeDate:
		t.kind, t.name = "int32", named+"Date"
	case isTime(col.Column) && connect:
		t.kind, t.name = "int32", connectTime
	case isTime(col.Column):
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

func (d *debeziumDialect) appendTemporal(s *scratch, dst []byte, col *column, t *parser.Temporal) []byte {
	connect := d.TimePrecision == "connect"
	micros := (int64(t.Hour)*3600+int64(t.Minute)*60+int64(t.Second))*microsPerSecond + int64(t.Microsecond)
	switch {
	case isTime(col.Column) && connect && (t.Negative || micros > microsPerDay):
		s.altered = true
		return append(dst, col.zero...)
	case isTime(col.Column) && connect:
		return jsontext.AppendInt(dst, micros/1000)
	case isTime(col.Column) && t.Negative:
		return jsontext.AppendInt(dst, -micros)
	case isTime(col.Column):
		return jsontext.AppendInt(dst, micros)
	case !isRealDate(t):
		s.altered = s.altered || *t != parser.Temporal{}
		return append(dst, col.zero...)
	case isTimestamp(col.Column):
		return appendUTC(dst, t, col.Scale)
	}
	days := d.daysSinceEpoch(t)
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

func (d *debeziumDialect) adjustYear(year int) int {
	switch {
	case d.AdjustsYears && year < 70:
		return year + 2000
	case d.AdjustsYears && year < 100:
		return year + 1900
	}
	return year
}

func (d *debeziumDialect) daysSinceEpoch(t *parser.Temporal) int64 {
	return time.Date(d.adjustYear(int(t.Year)), time.Month(t.Month), int(t.Day), 0, 0, 0, 0, time.UTC).Unix() / (microsPerDay / microsPerSecond)
}

// epochOf returns what stands for a zero date in a column that has no better answer.
func epochOf(col *parser.Column) []byte {
	if isTimestamp(col) {
		return []byte(`"1970-01-01T00:00:00Z"`)
	}
	return []byte("0")
}
