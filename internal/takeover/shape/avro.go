package shape

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
)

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
