package shape

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/registry"
	"github.com/binlog2kafka/binlog2kafka/internal/rest"
)

// A Decoder turns Avro into what JsonConverter would write with schemas, so that one comparison serves both. Any goroutine may use it.
type Decoder struct {
	Key, Value connect.Converter
	// Schema returns the one with an id in the registry of a key or a value.
	Schema func(part string, id int64) (string, error)

	heads sync.Map // by a schema's text
}

// AsJSON leaves what is not Avro of the connector's converter as it is.
func (d *Decoder) AsJSON(r *kafka.Fetched) (key, value []byte, err error) {
	key, keyErr := d.decode(d.Key, "key", r.Key, r)
	value, err = d.decode(d.Value, "value", r.Value, r)
	return key, value, cmp.Or(keyErr, err)
}

func (d *Decoder) decode(converter connect.Converter, part string, data []byte, r *kafka.Fetched) ([]byte, error) {
	avro, isAvro := converter.(connect.Avro)
	var id, body []byte
	if isAvro && avro.IDHeader == "" && len(data) > avro.IDBytes && data[0] == 0 {
		id, body = append(make([]byte, 8-avro.IDBytes), data[1:1+avro.IDBytes]...), data[1+avro.IDBytes:]
	}
	for _, header := range r.Headers {
		if isAvro && header.Key == "apicurio."+part+"."+avro.IDHeader {
			id, body = header.Value, data
		}
	}
	if len(id) != 8 || data == nil {
		return data, nil
	}
	schema, err := d.Schema(part, int64(binary.BigEndian.Uint64(id)))
	if err != nil && rest.StatusOf(err) != http.StatusNotFound {
		return nil, err
	}
	payload, err := registry.AsJSON(schema, body)
	if errors.Is(err, registry.ErrNotAvro) {
		return data, nil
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
