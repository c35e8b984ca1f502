package connect

import (
	"bytes"
	"encoding/binary"
	"strings"
	"sync"

	"github.com/twmb/avro"
)

// An Encoded is a key or a value as Kafka has it.
type Encoded struct {
	Data  []byte
	IsKey bool
	// Header returns the value of one of its record's headers, or nil.
	Header func(name string) []byte
}

// Decoded is what a converter reads back.
type Decoded struct {
	// Payload is JSON with no schema. What the converter can't have written, or writes as no JSON, stays as it is.
	Payload []byte
	// Avro is the schema of a payload that was Avro, and ID the registry's number for it.
	Avro string
	ID   int64
}

// Schemas returns the one with an id in a registry, or "".
type Schemas func(registry string, id int64) (string, error)

// asIs is the part of a converter that has nothing to decode.
type asIs struct{}

func (asIs) Form() Form { return Form{} }

func (asIs) Decode(e Encoded, _ Schemas) (Decoded, error) { return Decoded{Payload: e.Data}, nil }

// Decode takes away the schema.
func (j JSON) Decode(e Encoded, _ Schemas) (Decoded, error) {
	const payload = `,"payload":`
	if j.Schemas && bytes.HasPrefix(e.Data, []byte(`{"schema":`)) && bytes.HasSuffix(e.Data, []byte("}")) {
		if _, rest, isThere := bytes.Cut(e.Data[:len(e.Data)-1], []byte(payload)); isThere {
			return Decoded{Payload: rest}, nil
		}
	}
	return Decoded{Payload: e.Data}, nil
}

// Decode shows of a union only its value, and of a logical type the type beneath.
func (a Avro) Decode(e Encoded, schemas Schemas) (Decoded, error) {
	id, body, isFramed := a.unframe(e)
	if !isFramed {
		return Decoded{Payload: e.Data}, nil
	}
	schema, err := schemas(a.Registry, id)
	if text := AvroAsJSON(schema, body); text != nil {
		return Decoded{text, schema, id}, err
	}
	return Decoded{Payload: e.Data}, err
}

// unframe takes apart what [identifier.finish] has put together.
func (a Avro) unframe(e Encoded) (id int64, body []byte, isFramed bool) {
	var whole [8]byte
	switch {
	case e.Data == nil:
	case a.IDHeader != "":
		body, isFramed = e.Data, copy(whole[:], e.Header(apicurioHeader(e.IsKey, a.IDHeader))) == len(whole)
	case len(e.Data) > a.IDBytes && e.Data[0] == 0:
		body, isFramed = e.Data[1+copy(whole[8-a.IDBytes:], e.Data[1:]):], true
	}
	return int64(binary.BigEndian.Uint64(whole[:])), body, isFramed
}

// AvroAsJSON takes data with no framing. It returns nil for any that is not of the schema.
func AvroAsJSON(schema string, data []byte) []byte {
	parsed, isParsed := parsedSchemas.Load(schema)
	if !isParsed {
		fresh, err := avro.Parse(strings.ReplaceAll(schema, `"logicalType"`, `"wasLogicalType"`), avro.WithLaxNames(nil))
		if err != nil {
			return nil
		}
		parsed, _ = parsedSchemas.LoadOrStore(schema, fresh)
	}
	var value any
	s, _ := parsed.(*avro.Schema)
	if rest, err := s.Decode(data, &value); err != nil || len(rest) > 0 {
		return nil
	}
	text, _ := s.EncodeJSON(value) // it is then nil
	return text
}

var parsedSchemas sync.Map
