package shape

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
)

// A connectSchema is a Kafka Connect schema as JsonConverter writes it, less what changes no value's meaning.
type connectSchema struct {
	Type       string            `json:"type"`
	Name       string            `json:"name"`
	Field      string            `json:"field"`
	Parameters map[string]string `json:"parameters"`
	Fields     []connectSchema   `json:"fields"`
}

// field returns a zero schema for one that is missing.
func (s *connectSchema) field(name string) connectSchema {
	at := slices.IndexFunc(s.Fields, func(f connectSchema) bool { return f.Field == name })
	if at < 0 {
		return connectSchema{}
	}
	return s.Fields[at]
}

// A form is how a key or a value was converted.
type form string

const (
	noForm       form = "null"
	jsonForm     form = "JSON objects with no schema"
	schemaForm   form = "JSON with schemas"
	avroForm     form = "Avro"
	stringForm   form = "StringConverter's text, as in Struct{id=1}"
	registryForm form = "in a schema registry's format, such as Avro"
	otherForm    form = "single values, as the transform ExtractField makes them"
)

// A part is a key or a value.
type part struct {
	form   form
	fields jsontext.Object // nil unless it is a struct
	schema connectSchema
	// text is the schema as it is written.
	text string
}

var structField = regexp.MustCompile(`^Struct\{([^=,]+)=`)

func partOf(decoder connect.Decoder, data []byte, header connect.Headers) (part, error) {
	decoded, err := decoder.Decode(data, header)
	if decoded.Avro == "" {
		return partOfText(data), err
	}
	return part{avroForm, jsontext.Read[jsontext.Object](decoded.Payload), describeAvro([]byte(decoded.Avro), map[string]connectSchema{}), decoded.Avro}, err
}

// partOfText goes by its looks, since the topic may have been written with other settings.
func partOfText(text []byte) part {
	outer := jsontext.Read[jsontext.Object](text)
	switch {
	case text == nil:
		return part{form: noForm}
	case slices.Equal(outer.Names(), []string{"schema", "payload"}) && bytes.HasPrefix(outer.Get("schema"), []byte("{")):
		schema := outer.Get("schema")
		return part{schemaForm, jsontext.Read[jsontext.Object](outer.Get("payload")), jsontext.Read[connectSchema](schema), string(schema)}
	case outer != nil:
		return part{form: jsonForm, fields: outer}
	case structField.Match(text): // a value can look like more fields, so only the first is sure
		return part{form: stringForm, fields: jsontext.Object{{Name: string(structField.FindSubmatch(text)[1]), Value: []byte("null")}}}
	case bytes.HasPrefix(text, []byte{0}):
		return part{form: registryForm}
	}
	return part{form: otherForm}
}

// A record is one of a table's: an envelope, or what a transform has made of that.
type record struct {
	// These are zero if it is no envelope.
	table schema.Name
	place Place
	op    string
	// written is when its connector wrote it, in milliseconds.
	written int64

	key       part
	valueForm form

	envelope, source jsontext.Object
	before, after    jsontext.Object
	rowSchema        connectSchema
}

// parse returns nil for a value that is null, or an envelope with no row.
func parse(chain *connect.Chain, fetched *kafka.Fetched) (*record, error) {
	key, keyErr := partOf(connect.Decoder{Converter: chain.Key, Schemas: chain.Schemas, IsKey: true}, fetched.Key, fetched.Header)
	whole, err := partOf(connect.Decoder{Converter: chain.Value, Schemas: chain.Schemas}, fetched.Value, fetched.Header)
	r, value := &record{key: key, valueForm: whole.form, after: whole.fields, rowSchema: whole.schema}, fetched.Value
	err = cmp.Or(keyErr, err)
	source := jsontext.Read[jsontext.Object](whole.fields.Get("source"))
	switch {
	case value == nil, string(value) == "null", bytes.HasSuffix(value, []byte(`,"payload":null}`)) && whole.fields == nil:
		return nil, err
	case source == nil || whole.fields.Get("op") == nil:
		return r, err
	}
	r.envelope, r.source, r.op = whole.fields, source, jsontext.Read[string](whole.fields.Get("op"))
	r.before, r.after = jsontext.Read[jsontext.Object](r.envelope.Get("before")), jsontext.Read[jsontext.Object](r.envelope.Get("after"))
	if r.row() == nil {
		return nil, err
	}
	r.rowSchema, r.written = r.rowSchema.field("after"), jsontext.Read[int64](r.envelope.Get("ts_ms"))
	r.table = schema.Name{Database: jsontext.Read[string](source.Get("db")), Table: jsontext.Read[string](source.Get("table"))}
	r.place = Place{
		File: jsontext.Read[string](source.Get("file")), Offset: jsontext.Read[int64](source.Get("pos")),
		Time: time.UnixMilli(jsontext.Read[int64](source.Get("ts_ms"))),
	}
	return r, err
}

func (r *record) row() jsontext.Object {
	if r.after != nil {
		return r.after
	}
	return r.before
}

func (r *record) isOfSnapshot() bool { return r.op == string(debezium.OpSnapshot) }
