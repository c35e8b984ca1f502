package connect

import (
	"hash/crc64"

	"github.com/twmb/avro"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
)

// Skim hashes Avro as it is, less the fields that are left out, and picks the JSON of those with a slot. That takes a fifth of the time
// of [Decoder.Decode], which is for whatever it refuses. What it picks lasts until the decoder's next call.
func (d *Decoder) Skim(data []byte, header Headers, fields format.Fields, picked [][]byte, sum *format.Sum) (isDone bool) {
	a, isAvro := d.Converter.(Avro)
	if !isAvro {
		return false
	}
	id, body, isFramed := a.unframe(data, header, d.IsKey)
	if !isFramed {
		return false
	}
	r, err := d.readerOf(a.Registry, id)
	if err != nil || r.root == nil || r.root.Type != "record" {
		return false
	}
	if r.fields != fields {
		r.fields, r.names = fields, 0
		r.skim = r.skimmerOf(r.root, fields)
	}
	r.rest, r.isFailed, r.unhashed, r.sum, r.picked, r.texts = body, false, body, sum, picked, r.texts[:0]
	sum.Reset(r.names)
	r.skip(&r.skim)
	sum.Add(r.unhashed)
	return !r.isFailed && len(r.rest) == 0
}

// A skimming is the part of a reader that [Decoder.Skim] uses.
type skimming struct {
	fields format.Fields
	skim   skimmer
	names  uint64 // a hash of those of the fields that count

	unhashed, texts []byte
	picked          [][]byte
	sum             *format.Sum
}

// A skimmer steps over one value.
type skimmer struct {
	kind  skimKind
	size  int64
	inner []skimmer
	// read is for a value that has a slot, or is of a rare type.
	read      avroStep
	slot      int
	isLeftOut bool
}

type skimKind uint8

const (
	byReading skimKind = iota
	ofFixedSize
	ofNumber
	ofBytes
	ofRecord
	ofUnion
)

var namesTable = crc64.MakeTable(crc64.ISO)

var fixedSizes = map[string]int64{"null": 0, "boolean": 1, "float": 4, "double": 8}

func (r *avroReader) skimmerOf(node *avro.SchemaNode, fields format.Fields) (s skimmer) {
	switch node.Type {
	case "null", "boolean", "float", "double":
		s.kind, s.size = ofFixedSize, fixedSizes[node.Type]
	case "int", "long":
		s.kind = ofNumber
	case "string", "bytes":
		s.kind = ofBytes
	case "union":
		s.kind = ofUnion
		for i := range node.Branches {
			s.inner = append(s.inner, r.skimmerOf(&node.Branches[i], fields))
		}
	case "record":
		s.kind = ofRecord
		for i := range node.Fields {
			s.inner = append(s.inner, r.skimmerOfField(&node.Fields[i], fields))
		}
	default:
		s.read = r.stepFor(node)
	}
	return s
}

func (r *avroReader) skimmerOfField(field *avro.SchemaField, fields format.Fields) skimmer {
	var inner format.Fields
	slot, isLeftOut := 0, false
	if fields != nil {
		inner, slot, isLeftOut = fields.Inner(field.Name)
	}
	names := r.names
	s := r.skimmerOf(&field.Type, inner)
	if slot > 0 {
		s = skimmer{read: r.stepFor(&field.Type), slot: slot}
	}
	if s.isLeftOut = isLeftOut; isLeftOut {
		r.names = names
	} else {
		r.names = crc64.Update(r.names, namesTable, []byte(field.Name+" "))
	}
	return s
}

// skipFields takes the usual ones itself, which is much quicker.
func (r *avroReader) skipFields(fields []skimmer) {
	rest := r.rest
	for i := range fields {
		s, at := &fields[i], 0
		if s.kind == ofUnion && !s.isLeftOut && len(rest) > 0 && len(s.inner) == 2 && rest[0]&^2 == 0 {
			s, at = &s.inner[rest[0]/2], 1
		}
		if at = s.end(rest, at); at <= len(rest) && !s.isLeftOut {
			rest = rest[at:]
			continue
		}
		r.rest = rest
		r.skip(&fields[i])
		rest = r.rest
	}
	r.rest = rest
}

// end returns where a plain and short value ends. For any other it returns a place past the data.
func (s *skimmer) end(data []byte, at int) int {
	switch {
	case s.kind == ofFixedSize:
		return at + int(s.size)
	case s.kind == ofNumber:
		for at < len(data) && data[at] >= 0x80 {
			at++
		}
		return at + 1
	case s.kind == ofBytes && at < len(data) && data[at]&0x81 == 0:
		return at + 1 + int(data[at]/2)
	}
	return len(data) + 1
}

func (r *avroReader) skip(s *skimmer) {
	before := r.rest
	switch s.kind {
	case ofFixedSize:
		r.take(s.size)
	case ofNumber:
		r.long()
	case ofBytes:
		r.take(r.long())
	case ofRecord:
		r.skipFields(s.inner)
	case ofUnion:
		if branch := r.long(); branch >= 0 && branch < int64(len(s.inner)) {
			r.skip(&s.inner[branch])
		} else {
			r.fail(nil)
		}
	case byReading:
		start := len(r.texts)
		if r.texts = s.read(r.texts); s.slot > 0 {
			r.picked[s.slot-1] = r.texts[start:]
		}
	}
	if s.isLeftOut {
		r.sum.Add(r.unhashed[:len(r.unhashed)-len(before)])
		r.unhashed = r.rest
	}
}
