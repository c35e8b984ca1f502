package shape

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

// A Decoder turns Avro into what JsonConverter would write with schemas, so that one comparison serves both. Any goroutine may use it.
type Decoder struct {
	Chain *connect.Chain

	heads sync.Map // by a schema's text
}

func encoded(r *kafka.Fetched, data []byte, isKey bool) connect.Encoded {
	return connect.Encoded{Data: data, IsKey: isKey, Header: r.Header}
}

// Payload returns a record's value with no schema.
func (d *Decoder) Payload(r *kafka.Fetched) ([]byte, error) {
	value, err := d.Chain.Value.Decode(encoded(r, r.Value, false), d.Chain.Schemas)
	return value.Payload, err
}

// AsJSON leaves what is not Avro of the connector's converter as it is.
func (d *Decoder) AsJSON(r *kafka.Fetched) (key, value []byte, err error) {
	key, keyErr := d.decode(d.Chain.Key, encoded(r, r.Key, true))
	value, err = d.decode(d.Chain.Value, encoded(r, r.Value, false))
	return key, value, cmp.Or(keyErr, err)
}

func (d *Decoder) decode(converter connect.Converter, part connect.Encoded) ([]byte, error) {
	decoded, err := converter.Decode(part, d.Chain.Schemas)
	schema, payload := decoded.Avro, decoded.Payload
	if schema == "" {
		return part.Data, err
	}
	head, isKept := d.heads.Load(schema)
	if !isKept {
		described := describeAvro([]byte(schema), map[string]connectSchema{})
		described.Avro = fmt.Sprintf("%x", sha256.Sum256([]byte(schema)))
		head, _ = json.Marshal(described) // it has only strings
		d.heads.Store(schema, head)
	}
	return fmt.Appendf(nil, `{"schema":%s,"payload":%s}`, head, payload), err
}

// describeAvro adds the records that it meets to named.
func describeAvro(text json.RawMessage, named map[string]connectSchema) connectSchema {
	switch {
	case bytes.HasPrefix(text, []byte("[")):
		for _, branch := range jsontext.Read[[]json.RawMessage](text) {
			if string(branch) != `"null"` {
				return describeAvro(branch, named)
			}
		}
	case bytes.HasPrefix(text, []byte(`"`)):
		name := jsontext.Read[string](text)
		if record, isNamed := named[name[strings.LastIndexByte(name, '.')+1:]]; isNamed {
			return record
		}
		return connectSchema{Type: name}
	}
	avro := jsontext.Read[struct {
		Type, Name string
		Fields     []struct {
			Name string
			Type json.RawMessage
		}
		ConnectName string            `json:"connect.name"`
		ConnectType string            `json:"connect.type"`
		Parameters  map[string]string `json:"connect.parameters"`
	}](text)
	s := connectSchema{Type: cmp.Or(avro.ConnectType, avro.Type), Name: avro.ConnectName, Parameters: avro.Parameters}
	for _, f := range avro.Fields {
		field := describeAvro(f.Type, named)
		field.Field = f.Name
		s.Fields = append(s.Fields, field)
	}
	if avro.Name != "" {
		named[avro.Name] = s
	}
	return s
}
