package connect

import (
	"bytes"
	"encoding/binary"
)

// A Decoder reads back the keys or the values that a converter writes. It belongs to one goroutine.
type Decoder struct {
	Converter Converter
	Schemas   Schemas
	IsKey     bool

	known  map[int64]*avroReader
	buffer []byte
}

// Schemas returns the one with an id in a registry, or "".
type Schemas func(registry string, id int64) (string, error)

// Headers returns the value of one of a record's, or nil.
type Headers func(name string) []byte

// Decoded is what a converter reads back.
type Decoded struct {
	// Payload is JSON with no schema. What the converter can't have written, or writes as no JSON, stays as it is.
	Payload []byte
	// Avro is the schema of a payload that was Avro, and ID the registry's number for it.
	Avro string
	ID   int64
	// IsUnknown is true if the registry has no schema of that number.
	IsUnknown bool
}

// Decode returns a payload that lasts until its next call.
func (d *Decoder) Decode(data []byte, header Headers) (Decoded, error) {
	return d.Converter.decode(d, data, header)
}

// asIs is the part of a converter that has nothing to decode.
type asIs struct{}

func (asIs) Form() Form { return Form{} }

func (asIs) decode(_ *Decoder, data []byte, _ Headers) (Decoded, error) { //nolint:unparam // Avro can fail
	return Decoded{Payload: data}, nil
}

// decode takes away the schema, which is mostly that of the record before.
func (j JSON) decode(d *Decoder, data []byte, _ Headers) (Decoded, error) { //nolint:unparam // Avro can fail
	const payload = `,"payload":`
	if !j.Schemas || !bytes.HasPrefix(data, []byte(`{"schema":`)) || !bytes.HasSuffix(data, []byte("}")) {
		return Decoded{Payload: data}, nil
	}
	if len(d.buffer) == 0 || !bytes.HasPrefix(data, d.buffer) {
		at := bytes.Index(data, []byte(payload))
		if at < 0 {
			return Decoded{Payload: data}, nil
		}
		d.buffer = append(d.buffer[:0], data[:at+len(payload)]...)
	}
	return Decoded{Payload: data[len(d.buffer) : len(data)-1]}, nil
}

// mostReaders bounds the memory where each row may have a schema of its own.
const mostReaders = 1 << 10

// decode shows of a union only its value, and of a logical type the type beneath.
func (a Avro) decode(d *Decoder, data []byte, header Headers) (Decoded, error) {
	id, body, isFramed := a.unframe(data, header, d.IsKey)
	if !isFramed {
		return Decoded{Payload: data}, nil
	}
	reader, err := d.readerOf(a.Registry, id)
	if err != nil {
		return Decoded{Payload: data}, err
	}
	var isRead bool
	if d.buffer, isRead = reader.appendJSON(d.buffer[:0], body); !isRead {
		return Decoded{Payload: data, ID: id, IsUnknown: reader.schema == ""}, nil
	}
	return Decoded{Payload: d.buffer, Avro: reader.schema, ID: id}, nil
}

func (d *Decoder) readerOf(registry string, id int64) (*avroReader, error) {
	if reader := d.known[id]; reader != nil {
		return reader, nil
	}
	schema, err := d.Schemas(registry, id)
	if err != nil {
		return nil, err
	} else if d.known == nil || len(d.known) == mostReaders {
		d.known = map[int64]*avroReader{}
	}
	d.known[id] = newAvroReader(schema)
	return d.known[id], nil
}

// unframe takes apart what [identifier.finish] has put together.
func (a Avro) unframe(data []byte, header Headers, isKey bool) (id int64, body []byte, isFramed bool) {
	var whole [8]byte
	switch {
	case data == nil:
	case a.IDHeader != "":
		body, isFramed = data, copy(whole[:], header(apicurioHeader(isKey, a.IDHeader))) == len(whole)
	case len(data) > a.IDBytes && data[0] == 0:
		body, isFramed = data[1+copy(whole[8-a.IDBytes:], data[1:]):], true
	}
	return int64(binary.BigEndian.Uint64(whole[:])), body, isFramed
}
