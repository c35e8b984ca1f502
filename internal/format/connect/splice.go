package connect

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/twmb/avro"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
)

// The fields of an envelope that have its row.
const before, after = "before", "after"

// WithRowOf is [format.ReadBack.WithRowOf]. It takes the fields that a snapshot's record has its row in.
func (c *Chain) WithRowOf(blank *format.Record, earlier *format.Earlier, rowFields []string) (_ []byte, isDone bool, _ error) {
	headers := func(name string) []byte {
		if at := slices.IndexFunc(blank.Headers, func(h format.Header) bool { return h.Name == name }); at >= 0 {
			return blank.Headers[at].Value
		}
		return nil
	}
	ours, ourErr := (&Decoder{Converter: c.Value, Schemas: c.Schemas}).Decode(blank.Value, headers)
	theirs, err := (&Decoder{Converter: c.Value, Schemas: c.Schemas}).Decode(earlier.Value, earlier.Header)
	switch err = cmp.Or(ourErr, err); {
	case err != nil:
		return nil, false, err
	case len(ours.Payload) == 0 || bytes.Equal(ours.Payload, jsonNull):
		return blank.Value, true, nil
	case !bytes.HasPrefix(ours.Payload, []byte("{")) || !bytes.HasPrefix(theirs.Payload, []byte("{")):
		return nil, false, nil
	}
	isEnvelope := slices.Contains(rowFields, after) && jsontext.ValueOf(ours.Payload, before) != nil
	if a, isAvro := c.Value.(Avro); isAvro {
		_, body, _ := a.unframe(blank.Value, headers, false)
		_, theirBody, _ := a.unframe(earlier.Value, earlier.Header, false)
		spliced, err := spliceAvro(ours.Avro, body, theirs.Avro, theirBody, isEnvelope, rowFields)
		return slices.Concat(blank.Value[:len(blank.Value)-len(body)], spliced), err == nil, nil // the row's types have changed since
	}
	payload := spliceJSON(ours.Payload, theirs.Payload, rowFields)
	if isEnvelope {
		payload = jsontext.With(ours.Payload, before, spliceJSON(jsontext.ValueOf(ours.Payload, before), jsontext.ValueOf(theirs.Payload, after), nil))
	}
	return bytes.Replace(blank.Value, ours.Payload, payload, 1), true, nil
}

// spliceJSON takes some fields of another object, or for nil all.
func spliceJSON(object, other []byte, fields []string) []byte {
	return jsontext.Replace(object, func(name string, value []byte) []byte {
		if theirs := jsontext.ValueOf(other, name); theirs != nil && (fields == nil || slices.Contains(fields, name)) {
			return theirs
		}
		return value
	})
}

// An avroRecord is one as the library has it.
type avroRecord = map[string]any

func spliceAvro(schema string, data []byte, theirSchema string, theirData []byte, isEnvelope bool, fields []string) ([]byte, error) {
	parsed, whole, ourErr := decodeAvro(schema, data)
	_, from, err := decodeAvro(theirSchema, theirData)
	to := whole
	if isEnvelope {
		to, _ = whole[before].(avroRecord)
		from, _ = from[after].(avroRecord)
	}
	if err := cmp.Or(ourErr, err); err != nil || to == nil || from == nil {
		return nil, cmp.Or(err, errors.ErrUnsupported)
	}
	for name := range to {
		if theirs, isThere := from[name]; isThere && (isEnvelope || slices.Contains(fields, name)) {
			to[name] = theirs
		}
	}
	return parsed.Encode(whole)
}

// decodeAvro leaves each value as it is stored, whatever its logical type.
func decodeAvro(schema string, data []byte) (parsed *avro.Schema, record avroRecord, err error) {
	if parsed, err = avro.Parse(strings.ReplaceAll(schema, `"logicalType"`, `"wasLogicalType"`), avro.WithLaxNames(nil)); err == nil {
		_, err = parsed.Decode(data, &record)
	}
	return parsed, record, err
}
