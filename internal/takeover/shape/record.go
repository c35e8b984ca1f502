package shape

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
)

// An object is a JSON object with its members in order. Null reads as nil.
type object []member

type member struct {
	name  string
	value json.RawMessage
}

func (o *object) UnmarshalJSON(text []byte) error {
	tokens := json.NewDecoder(bytes.NewReader(text))
	opening, err := tokens.Token()
	if err != nil || opening == nil {
		return err
	}
	if opening != json.Delim('{') {
		return errors.New("not an object")
	}
	*o = object{}
	for tokens.More() {
		var m member
		name, err := tokens.Token()
		if err := cmp.Or(err, tokens.Decode(&m.value)); err != nil {
			return err
		}
		m.name, _ = name.(string) // the decoder allows nothing else here
		*o = append(*o, m)
	}
	return nil
}

func (o object) names() []string {
	names := make([]string, len(o))
	for i := range o {
		names[i] = o[i].name
	}
	return names
}

// get returns nil for a member that is null or missing.
func (o object) get(name string) json.RawMessage {
	at := slices.IndexFunc(o, func(m member) bool { return m.name == name })
	if at < 0 || string(o[at].value) == "null" {
		return nil
	}
	return o[at].value
}

// read returns the zero value for JSON of another type, which comparing then finds.
func read[T any](text json.RawMessage) (value T) {
	_ = json.Unmarshal(text, &value)
	return value
}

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

// A keyForm is how a key was converted.
type keyForm string

const (
	noKey       keyForm = "null"
	jsonKey     keyForm = "JSON objects"
	stringKey   keyForm = "StringConverter's text, as in Struct{id=1}"
	registryKey keyForm = "in a schema registry's format, such as Avro"
	otherKey    keyForm = "single values, as the transform ExtractField makes them"
)

// A record is one of Debezium's envelopes with its key.
type record struct {
	table schema.Name
	place Place
	op    string
	// written is when its connector wrote it, in milliseconds.
	written int64

	keyForm   keyForm
	key       object
	keySchema json.RawMessage

	envelope, source object
	before, after    object
	rowSchema        connectSchema
}

// parse returns nil for a value that has no row.
func parse(key, value []byte) *record {
	envelope, valueSchema := unwrap(value)
	r := &record{envelope: envelope, source: read[object](envelope.get("source")), op: read[string](envelope.get("op"))}
	r.before, r.after = read[object](envelope.get("before")), read[object](envelope.get("after"))
	if r.row() == nil {
		return nil
	}
	r.rowSchema = new(read[connectSchema](valueSchema)).field("after")
	r.written = read[int64](envelope.get("ts_ms"))
	r.table = schema.Name{Database: read[string](r.source.get("db")), Table: read[string](r.source.get("table"))}
	r.place = Place{
		File: read[string](r.source.get("file")), Offset: read[int64](r.source.get("pos")),
		Time: time.UnixMilli(read[int64](r.source.get("ts_ms"))),
	}
	r.key, r.keySchema = unwrap(key)
	r.keyForm = formOf(key, r.key)
	return r
}

// unwrap returns what JsonConverter was given, and its schema if it wrote one.
func unwrap(text []byte) (payload object, itsSchema json.RawMessage) {
	outer := read[object](text)
	if slices.Equal(outer.names(), []string{"schema", "payload"}) && bytes.HasPrefix(outer.get("schema"), []byte("{")) {
		return read[object](outer.get("payload")), outer.get("schema")
	}
	return outer, nil
}

func formOf(key []byte, fields object) keyForm {
	switch {
	case key == nil:
		return noKey
	case fields != nil:
		return jsonKey
	case bytes.HasPrefix(key, []byte("Struct{")):
		return stringKey
	case bytes.HasPrefix(key, []byte{0}):
		return registryKey
	}
	return otherKey
}

func (r *record) row() object {
	if r.after != nil {
		return r.after
	}
	return r.before
}

func (r *record) isOfSnapshot() bool { return r.op == string(debezium.OpSnapshot) }
