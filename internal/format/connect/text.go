package connect

import (
	"encoding/base64"
	"strconv"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// The converters that write no schema.
type (
	// StringConverter writes what Java's toString gives.
	StringConverter struct{ asIs }
	// ByteArray takes only bytes.
	ByteArray struct{ asIs }
	// SimpleHeader is what headers have by default. Its structs only resemble JSON.
	SimpleHeader struct{ asIs }
)

// ErrConverter says that a converter has no form for a record.
var ErrConverter = &parser.Fault{
	Problem: "a record can't be written as the connector's converter would",
	Remedy:  "Check that these are the connector's settings; or leave the table out with --exclude, and take a snapshot of it",
}

// Form is binary.
func (ByteArray) Form() Form { return Form{IsBinary: true} }

func (ByteArray) compile(v *Value, _ destination) (field, error) {
	if v != nil && (v.Schema.Type != Bytes || v.Schema.IsDecimal()) {
		return field{}, ErrConverter.With("ByteArrayConverter takes bytes, and is given %s", v.Schema.Type)
	}
	var b builder
	b.leaf(v, appendAsIs, nil)
	return nullable(v, &b), nil
}

func (StringConverter) compile(v *Value, _ destination) (field, error) {
	if !v.isAlwaysNull() && !hasText(v.Schema) {
		return field{}, ErrConverter.With("StringConverter writes bytes as a Java object's address, and a date in the worker's time zone")
	}
	return interpreted(v, appendJavaText), nil
}

func (SimpleHeader) compile(v *Value, _ destination) (field, error) { //nolint:unparam // other converters can fail
	return interpreted(v, func(e *format.Encoder, dst []byte, v *Value, d Datum) []byte {
		if v.Schema.Type == String || v.Schema.Type == Bytes {
			return AppendPlain(dst, v.Schema, d)
		}
		return appendHeader(e, dst, v, d)
	}), nil
}

func hasText(s *Schema) bool {
	for _, f := range s.Fields {
		if !hasText(f.Schema) {
			return false
		}
	}
	return (s.Type != Bytes || s.IsDecimal()) && !s.IsMoment() && !s.isUnknown
}

// interpreted walks a value for each row, for the forms whose commas depend on which of its parts are null.
func interpreted(v *Value, write func(e *format.Encoder, dst []byte, v *Value, d Datum) []byte) field {
	switch {
	case v.isAlwaysNull():
		return field{}
	case v.IsConstant():
		d, _ := v.Get(nil)
		return field{steps: steps{{text: string(write(nil, nil, v, d))}}}
	}
	return field{isThere: presence(v), walk: func(e *format.Encoder, dst []byte) []byte {
		d, _ := v.Get(e)
		return write(e, dst, v, d)
	}}
}

func appendJavaText(e *format.Encoder, dst []byte, v *Value, d Datum) []byte {
	switch v.Schema.Type {
	case Struct:
		dst = append(dst, "Struct{"...)
		for i, part := range v.Parts {
			if d, ok := part.Get(e); ok {
				dst = append(appendJavaText(e, append(append(dst, v.Schema.Fields[i].Name...), '='), part, d), ',')
			}
		}
		return jsontext.Close(dst, '}')
	case Array:
		dst = append(dst, '[')
		separator := ""
		for item := range v.items(d) {
			dst, separator = appendOrNull(e, append(dst, separator...), item, appendJavaText), ", "
		}
		return append(dst, ']')
	}
	return AppendPlain(dst, v.Schema, d)
}

func appendOrNull(e *format.Encoder, dst []byte, v *Value, write func(*format.Encoder, []byte, *Value, Datum) []byte) []byte {
	if d, ok := v.Get(e); ok {
		return write(e, dst, v, d)
	}
	return append(dst, "null"...)
}

func appendHeader(e *format.Encoder, dst []byte, v *Value, d Datum) []byte {
	switch s := v.Schema; {
	case s.Type == Struct:
		dst = append(dst, '{')
		for i, part := range v.Parts {
			dst = append(appendQuoted(dst, []byte(s.Fields[i].Name)), ':')
			dst = append(appendOrNull(e, dst, part.OrDefault(), appendHeader), ',')
		}
		return jsontext.Close(dst, '}')
	case s.Type == Array:
		dst = append(dst, '[')
		for item := range v.items(d) {
			dst = append(appendOrNull(e, dst, item, appendHeader), ',')
		}
		return jsontext.Close(dst, ']')
	case s.Type == String, s.Type == Bytes && !s.IsDecimal():
		return appendQuoted(dst, AppendPlain(nil, s, d))
	}
	return AppendPlain(dst, v.Schema, d)
}

func appendQuoted(dst, text []byte) []byte {
	dst = append(dst, '"')
	for _, b := range text {
		if b == '"' || b == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, b)
	}
	return append(dst, '"')
}

// AppendPlain appends a leaf as Connect turns it into a string.
func AppendPlain(dst []byte, s *Schema, d Datum) []byte {
	switch {
	case s.IsDecimal():
		return javatext.AppendDecimal(dst, d.Bytes)
	case s.IsMoment():
		return appendMoment(dst, s.Millis(d))
	case s.Type == String:
		return append(dst, d.Bytes...)
	case s.Type == Bytes:
		return base64.StdEncoding.AppendEncode(dst, d.Bytes)
	case s.Type == Boolean:
		return strconv.AppendBool(dst, d.Int != 0)
	case s.Type == Float32:
		return javatext.AppendFloat(dst, d.Float(), 32)
	case s.Type == Float64:
		return javatext.AppendFloat(dst, d.Float(), 64)
	}
	return jsontext.AppendInt(dst, d.Int)
}

// appendMoment chooses its layout by the value, as Connect does.
func appendMoment(dst []byte, millis int64) []byte {
	layout := "2006-01-02T15:04:05.000Z"
	switch {
	case millis >= 0 && millis < MillisPerDay:
		layout = "15:04:05.000Z"
	case millis%MillisPerDay == 0:
		layout = time.DateOnly
	}
	return time.UnixMilli(millis).UTC().AppendFormat(dst, layout)
}

func appendAsIs(dst []byte, d Datum) []byte { return append(dst, d.Bytes...) }
