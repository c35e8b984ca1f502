package takeover

import (
	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/compare"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

// Decoders returns what makes one for a connector's values. If it is strict, it fails at a schema that the registry lacks.
func Decoders(chain *connect.Chain, isStrict bool) func() compare.Decoder {
	return func() compare.Decoder {
		decoder, headersOf := newDecoder(chain)
		return func(r *kafka.Fetched) ([]byte, error) {
			value, err := decoder.Decode(r.Value, headersOf(r))
			if value.IsUnknown && isStrict {
				err = config.Errorf("it can't be read, since the schema registry has no schema %d. Check that this is the connector's registry", value.ID)
			}
			return value.Payload, err
		}
	}
}

// Skimmers returns what makes one for a connector's values, or nil if those are not binary.
func Skimmers(chain *connect.Chain) func() compare.Skimmer {
	if !chain.Value.Form().IsBinary {
		return nil
	}
	return func() compare.Skimmer {
		decoder, headersOf := newDecoder(chain)
		return func(r *kafka.Fetched, fields format.Fields, picked [][]byte, sum *format.Sum) bool {
			return decoder.Skim(r.Value, headersOf(r), fields, picked, sum)
		}
	}
}

// newDecoder also returns what gives it a record's headers, since a method's value would be allocated each time.
func newDecoder(chain *connect.Chain) (*connect.Decoder, func(*kafka.Fetched) connect.Headers) {
	var latest *kafka.Fetched
	header := func(name string) []byte { return latest.Header(name) }
	return &connect.Decoder{Converter: chain.Value, Schemas: chain.Schemas}, func(r *kafka.Fetched) connect.Headers {
		latest = r
		return header
	}
}
