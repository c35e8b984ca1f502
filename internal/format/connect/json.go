package connect

import (
	"strconv"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
)

// JSON is Kafka's JsonConverter.
type JSON struct {
	Schemas         bool
	NumericDecimals bool
	KeepsNull       bool // replace.null.with.default is false
}

// Form has its settings.
func (j JSON) Form() Form {
	return Form{IsJSON: true, HasSchemas: j.Schemas, NumericDecimals: j.NumericDecimals}
}

func (j JSON) compile(v *Value, _ destination) (field, error) { //nolint:unparam // other converters can fail
	if v == nil {
		return field{}, nil
	}
	var b builder
	if j.Schemas {
		b.text = append(make([]byte, 0, fieldSize*v.count()), `{"schema":`...)
		b.text = append(j.AppendSchema(b.text, v.Schema), `,"payload":`...)
	}
	j.add(&b, v)
	if j.Schemas {
		b.add("}")
	}
	return field{steps: b.finish()}, nil
}

// fieldSize is about how many bytes a field takes in a schema.
const fieldSize = 96

var jsonNull = []byte("null")

func (j JSON) add(b *builder, v *Value) {
	if v.walk != nil {
		b.push(step{walk: v.walk}, false)
		return
	}
	if v.Parts == nil {
		write, null := j.writer(v.Schema), jsonNull
		if v.Schema.Default != nil && !j.KeepsNull {
			null = write(nil, *v.Schema.Default)
		}
		b.leaf(v, write, null)
		return
	}
	b.branch(v, jsonNull, func(b *builder) {
		brackets := "[]"
		if v.Schema.Type == Struct {
			brackets = "{}"
		}
		b.add(brackets[:1])
		for i, part := range v.Parts {
			if i > 0 {
				b.add(",")
			}
			if v.Schema.Type == Struct {
				b.text = append(javatext.AppendQuoted(b.text, v.Schema.Fields[i].Name), ':')
			}
			j.add(b, part)
		}
		b.add(brackets[1:])
	})
}

// AppendValue appends a value of the encoder's row, with no schema. It is slow.
func (j JSON) AppendValue(e *format.Encoder, dst []byte, v *Value) []byte {
	var b builder
	j.add(&b, v)
	return b.finish().run(e, dst)
}

// Append appends one datum.
func (j JSON) Append(dst []byte, s *Schema, d Datum) []byte { return j.writer(s)(dst, d) }

func (j JSON) writer(s *Schema) writer {
	switch {
	case s.IsDecimal() && j.NumericDecimals:
		return func(dst []byte, d Datum) []byte { return javatext.AppendDecimal(dst, d.Bytes) }
	case s.IsDecimal():
		return func(dst []byte, d Datum) []byte {
			var buffer [40]byte
			return value.AppendBase64(dst, Unscaled(&buffer, d.Bytes))
		}
	}
	switch s.Type {
	case Float32:
		return func(dst []byte, d Datum) []byte { return value.AppendJavaFloat(dst, d.Float(), 32) }
	case Float64:
		return func(dst []byte, d Datum) []byte { return value.AppendJavaFloat(dst, d.Float(), 64) }
	case Boolean:
		return func(dst []byte, d Datum) []byte { return strconv.AppendBool(dst, d.Int != 0) }
	case String:
		return func(dst []byte, d Datum) []byte { return javatext.AppendString(dst, d.Bytes) }
	case Bytes:
		return func(dst []byte, d Datum) []byte { return value.AppendBase64(dst, d.Bytes) }
	case Array:
		write := j.writer(s.Items)
		return func(dst []byte, d Datum) []byte {
			dst = append(dst, '[')
			for item := range d.Items() {
				dst = append(write(dst, item), ',')
			}
			return jsontext.Close(dst, ']')
		}
	}
	return func(dst []byte, d Datum) []byte { return jsontext.AppendInt(dst, d.Int) }
}

// AppendSchema appends a schema as the converter writes it.
func (j JSON) AppendSchema(dst []byte, s *Schema) []byte {
	if s.isUnknown {
		return append(dst, jsonNull...)
	}
	dst = append(append(append(dst, `{"type":"`...), s.Type.String()...), '"')
	switch s.Type {
	case Array:
		dst = j.AppendSchema(append(dst, `,"items":`...), s.Items)
	case Map:
		dst = j.AppendSchema(append(j.AppendSchema(append(dst, `,"keys":`...), Required(String)), `,"values":`...), s.Items)
	case Struct:
		dst = append(dst, `,"fields":[`...)
		for _, f := range s.Fields {
			dst = j.AppendSchema(dst, f.Schema)
			dst = append(appendText(dst[:len(dst)-1], "field", f.Name), "},"...)
		}
		dst = jsontext.Close(dst, ']')
	}
	dst = strconv.AppendBool(append(dst, `,"optional":`...), s.Optional)
	dst = appendText(appendNumber(appendText(dst, "name", s.Name), "version", s.Version), "doc", s.Doc)
	dst = appendParameters(dst, "parameters", s.Parameters)
	if s.Default != nil {
		dst = j.Append(append(dst, `,"default":`...), s, *s.Default)
	}
	return append(dst, '}')
}

// These append a comma and a member of an object, unless it is empty.

func appendName(dst []byte, name string) []byte {
	return append(append(append(dst, `,"`...), name...), `":`...)
}

func appendText(dst []byte, name, text string) []byte {
	if text == "" {
		return dst
	}
	return javatext.AppendQuoted(appendName(dst, name), text)
}

func appendNumber(dst []byte, name string, n int) []byte {
	if n == 0 {
		return dst
	}
	return strconv.AppendInt(appendName(dst, name), int64(n), 10)
}

func appendParameters(dst []byte, name string, parameters []Parameter) []byte {
	if len(parameters) == 0 {
		return dst
	}
	dst = append(appendName(dst, name), '{')
	for _, p := range parameters {
		dst = append(javatext.AppendQuoted(append(javatext.AppendQuoted(dst, p.Name), ':'), p.Value), ',')
	}
	return jsontext.Close(dst, '}')
}
