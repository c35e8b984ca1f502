package transform

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
)

// Kafka's transforms that change values.

// A conversion returns what a leaf becomes.
type conversion func(*connect.Value) (*connect.Value, error)

// convertFields converts those that have a conversion. A struct that is optional stays so.
func convertFields(v *connect.Value, defaults bool, of map[string]conversion) (*connect.Value, error) {
	members, err := membersOf(v, defaults)
	for i := 0; i < len(members) && err == nil; i++ {
		if convert := of[members[i].Name]; convert != nil {
			members[i].Value, err = convert(members[i].Value)
		}
	}
	if err != nil {
		return nil, err
	}
	return newStruct(*v.Schema, members)
}

var castTypes = map[string]connect.Type{
	"int8": connect.Int8, "int16": connect.Int16, "int32": connect.Int32, "int64": connect.Int64, "float32": connect.Float32,
	"float64": connect.Float64, "boolean": connect.Boolean, "string": connect.String,
}

func cast(s settings) edit {
	s.Required("spec")
	casts, defaults := map[string]conversion{}, s.usesDefaults()
	for _, item := range s.List("spec") {
		colon := strings.IndexByte(item, ':')
		to := castTypes[strings.ToLower(strings.TrimSpace(item[colon+1:]))]
		if to == 0 {
			s.Refuse("spec", "it names a type that Cast doesn't have")
		}
		casts[strings.TrimSpace(item[:max(colon, 0)])] = castTo(to, colon < 0)
	}
	return unlessNull(func(_ *connect.Record, v *connect.Value) (*connect.Value, error) {
		if whole := casts[""]; whole != nil {
			return whole(v)
		}
		return convertFields(v, defaults, casts)
	})
}

func castTo(to connect.Type, keepsName bool) conversion {
	return func(v *connect.Value) (*connect.Value, error) {
		from, schema := v.Schema, connect.Schema{}
		if keepsName {
			schema = from.Basics()
		}
		schema.Type, schema.Optional = to, from.Optional
		if from.Default != nil {
			d, err := castDatum(from, *from.Default, to)
			if err != nil {
				return nil, err
			}
			schema.Default = &d
		}
		return v.Map(&schema, func(d connect.Datum) (connect.Datum, error) { return castDatum(from, d, to) })
	}
}

var bitsOf = [...]int{connect.Int8: 8, connect.Int16: 16, connect.Int32: 32, connect.Int64: 64, connect.Float32: 32, connect.Float64: 64}

func castDatum(from *connect.Schema, d connect.Datum, to connect.Type) (connect.Datum, error) {
	switch {
	case from.Type > connect.Bytes, from.Type == connect.Bytes && !from.IsDecimal() && to != connect.String:
		return d, ErrRecord.With("%s can't be cast to %s", from.Type, to)
	case to == connect.String:
		return connect.Datum{Bytes: connect.AppendPlain(nil, from, d)}, nil
	case from.Type == connect.String, to.IsFloat() && from.IsDecimal():
		return parseAs(to, string(d.Bytes))
	case to == connect.Float32 && from.Type.IsFloat():
		return connect.Real(float64(float32(d.Float()))), nil
	case to == connect.Float32:
		return connect.Real(float64(float32(d.Int))), nil
	case to == connect.Float64 && from.Type.IsFloat():
		return d, nil
	case to == connect.Float64:
		return connect.Real(float64(d.Int)), nil
	case to == connect.Boolean:
		return connect.Truth(wholePart(from, d, connect.Int64) != 0), nil
	}
	unused := 64 - bitsOf[to]
	return connect.Datum{Int: wholePart(from, d, to) << unused >> unused}, nil
}

// wholePart does as Java: a float stops at the ends of an int or a long, and a decimal loses its high bits.
func wholePart(from *connect.Schema, d connect.Datum, to connect.Type) int64 {
	switch f := d.Float(); {
	case from.IsDecimal():
		digits, _, _ := strings.Cut(string(d.Bytes), ".")
		n, _ := new(big.Int).SetString(digits, 10)
		return int64(n.And(n, new(big.Int).SetUint64(math.MaxUint64)).Uint64())
	case !from.Type.IsFloat():
		return d.Int
	case to != connect.Int64:
		return int64(min(max(f, math.MinInt32), math.MaxInt32))
	case f >= math.MaxInt64:
		return math.MaxInt64
	default:
		return int64(max(f, math.MinInt64))
	}
}

func parseAs(to connect.Type, text string) (d connect.Datum, err error) {
	switch {
	case to == connect.Boolean:
		return connect.Truth(strings.EqualFold(text, "true")), nil
	case to.IsFloat():
		var f float64
		f, err = strconv.ParseFloat(strings.TrimSpace(text), bitsOf[to])
		d = connect.Real(f)
	default:
		d.Int, err = strconv.ParseInt(text, 10, bitsOf[to])
	}
	if err != nil {
		return d, ErrRecord.With("a text is no %s", to)
	}
	return d, nil
}

func maskField(s settings) edit {
	s.Required("fields")
	masks, replacement, defaults := map[string]conversion{}, s.Text("replacement", ""), s.usesDefaults()
	for _, name := range s.List("fields") {
		masks[name] = func(v *connect.Value) (*connect.Value, error) {
			masked, err := maskOf(v.Schema, replacement)
			return v.Map(v.Schema, func(connect.Datum) (connect.Datum, error) { return masked, err })
		}
	}
	return func(_ *connect.Record, v *connect.Value) (*connect.Value, error) {
		return convertFields(v, defaults, masks)
	}
}

func maskOf(s *connect.Schema, replacement string) (connect.Datum, error) {
	switch {
	case s.Type == connect.String:
		return connect.Text(replacement), nil
	case s.IsDecimal() && s.Parameter("scale") == "0" && replacement == "": // a converter refuses another scale
		return connect.Text("0"), nil
	case s.Type > connect.String, replacement != "" && (s.IsMoment() || s.Type == connect.Boolean):
		return connect.Datum{}, ErrRecord.With("it can't mask a field of the type %s", cmp.Or(s.Name, s.Type.String()))
	case replacement == "":
		return connect.Datum{}, nil
	}
	return parseAs(s.Type, replacement)
}

// A clock is the settings of a TimestampConverter.
type clock struct {
	target string
	format *javatext.DateFormat
	// A unit of Unix time is so many milliseconds, or that part of one.
	times, parts int64
}

func (s settings) dateFormat(name, otherwise string) *javatext.DateFormat {
	f, err := javatext.NewDateFormat(s.Text(name, otherwise))
	s.Check(name, err)
	return f
}

func timestampConverter(s settings) edit {
	s.Required("target.type")
	c := clock{s.Choice("target.type", "string", "unix", "Date", "Time", "Timestamp"), s.dateFormat("format", ""), 1, 1}
	switch s.Choice("unix.precision", "milliseconds", "seconds", "microseconds", "nanoseconds") {
	case "seconds":
		c.times = 1e3
	case "microseconds":
		c.parts = 1e3
	case "nanoseconds":
		c.parts = 1e6
	}
	field, defaults := s.Text("field", ""), s.usesDefaults()
	of := map[string]conversion{field: c.convert}
	return func(_ *connect.Record, v *connect.Value) (*connect.Value, error) {
		isNull, err := v.IsNull()
		switch {
		case v == nil || err != nil:
			return nil, err
		case field == "":
			return c.convert(v)
		case !isNull:
			return convertFields(v, defaults, of)
		}
		converted, err := convertFields(connect.NewStruct(*v.Schema, v.Members()...), false, of)
		if err != nil {
			return nil, err
		}
		return connect.Null(converted.Schema), nil
	}
}

func (c *clock) convert(v *connect.Value) (*connect.Value, error) {
	from := v.Schema
	if !from.IsMoment() && from.Type != connect.String && from.Type != connect.Int64 {
		return nil, ErrRecord.With("it knows no time of the type %s", cmp.Or(from.Name, from.Type.String()))
	}
	to := connect.Logical("org.apache.kafka.connect.data."+c.target, from.Optional)
	if plain := map[string]connect.Type{"string": connect.String, "unix": connect.Int64}[c.target]; plain != 0 {
		to = &connect.Schema{Type: plain, Optional: from.Optional}
	}
	return v.Map(to, func(d connect.Datum) (_ connect.Datum, err error) {
		millis := d.Int * c.times / c.parts
		if from.IsMoment() {
			millis = from.Millis(d)
		} else if from.Type == connect.String {
			millis, err = c.format.Parse(string(d.Bytes))
		}
		if err == nil {
			d, err = c.datumOf(millis)
		}
		if err != nil {
			return d, ErrRecord.With("%v", err)
		}
		return d, nil
	})
}

func (c *clock) datumOf(millis int64) (d connect.Datum, err error) {
	ofDay := (millis%connect.MillisPerDay + connect.MillisPerDay) % connect.MillisPerDay
	switch c.target {
	case "string":
		d.Bytes, err = c.format.Append(nil, millis)
	case "unix":
		d.Int = millis * c.parts / c.times
	case "Date":
		d.Int = (millis - ofDay) / connect.MillisPerDay
	case "Time":
		d.Int = ofDay
	default:
		d.Int = millis
	}
	return d, err
}
