package registry

import (
	"errors"
	"strings"
	"sync"

	"github.com/twmb/avro"
)

// ErrNotAvro quotes nothing of the record.
var ErrNotAvro = errors.New("a record is not Avro of the schema that it names")

// AsJSON decodes Avro with no framing. Unions show only their value, and logical types that of the type beneath.
func AsJSON(schema string, data []byte) ([]byte, error) {
	parsed, isParsed := parsedSchemas.Load(schema)
	if !isParsed {
		fresh, err := avro.Parse(strings.ReplaceAll(schema, `"logicalType"`, `"wasLogicalType"`), avro.WithLaxNames(nil))
		if err != nil {
			return nil, ErrNotAvro
		}
		parsed, _ = parsedSchemas.LoadOrStore(schema, fresh)
	}
	var value any
	s, _ := parsed.(*avro.Schema)
	if rest, err := s.Decode(data, &value); err != nil || len(rest) > 0 {
		return nil, ErrNotAvro
	}
	text, err := s.EncodeJSON(value)
	if err != nil {
		return nil, ErrNotAvro
	}
	return text, nil
}

var parsedSchemas sync.Map
