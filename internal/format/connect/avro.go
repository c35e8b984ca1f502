package connect

import (
	"encoding/binary"
	"math"
)

// Avro is Confluent's converter or Apicurio's. A record begins with a zero and its schema's id, unless a header has that.
type Avro struct {
	// Registry names where the schemas are, for [Chain.SchemaID].
	Registry string
	Subjects Strategy
	// IDBytes is 4 or 8.
	IDBytes int
	// IDHeader, if set, is what Apicurio calls the id in a header.
	IDHeader string
	Apicurio bool

	WithoutMetadata bool // connect.meta.data is false
	ScrubsNames     bool
	KeepsNull       bool // ignore.default.for.nullables
}

// A Strategy says what a schema's subject is made of.
type Strategy uint8

// The strategies.
const (
	ByTopic Strategy = iota
	ByRecord
	ByTopicAndRecord
)

// A Subject is a schema, and where a registry has it.
type Subject struct {
	Registry, Name, Schema string
	IsKey                  bool
	// OfRow is true if the schema may be one row's own.
	OfRow bool
}

// Form is binary.
func (Avro) Form() Form { return Form{IsBinary: true, HasSchemas: true} }

func (a Avro) compile(v *Value, to destination) (field, error) {
	if v.isAlwaysNull() {
		return field{}, nil
	}
	if v.Schema.isUnknown {
		return field{}, ErrConverter.With("the %s has no schema", to.part)
	}
	schema, recordName, err := a.schemaOf(v.Schema)
	if err != nil {
		return field{}, err
	}
	subject := &Subject{Registry: a.Registry, Name: to.topic + "-" + to.part, Schema: schema, IsKey: to.part == "key", OfRow: v.IsConstant()}
	switch {
	case a.Subjects == ByTopic:
	case recordName == "":
		return field{}, ErrConverter.With("the subject name strategy needs a record, and the %s is %s", to.part, v.Schema.Type)
	case a.Subjects == ByRecord:
		subject.Name = recordName
	default:
		subject.Name = to.topic + "-" + recordName
	}
	var b builder
	if a.IDHeader == "" {
		b.text = make([]byte, 1+a.IDBytes)
	}
	switch {
	case v.Schema.Type == Bytes && !v.Schema.Optional && !a.Apicurio: // Confluent's leaves out the length
		b.leaf(v, func(dst []byte, d Datum) []byte { return append(dst, avroBytes(new([40]byte), v.Schema, d)...) }, nil)
	case v.Schema.Type == Struct && a.Apicurio: // it takes the record's own schema, and not the union
		a.add(&b, v.As(required(v.Schema)))
	default:
		a.add(&b, v)
	}
	f := nullable(v, &b)
	f.subject, f.avro = subject, &a
	return f, nil
}

func required(s *Schema) *Schema {
	other := *s
	other.Optional = false
	return &other
}

// unionOf returns the numbers of an optional value's branches. The one of its default comes first.
func unionOf(s *Schema) (there, null []byte) {
	switch {
	case !s.Optional:
		return nil, nil
	case s.Default != nil:
		return []byte{0}, []byte{2}
	}
	return []byte{2}, []byte{0}
}

func (a Avro) add(b *builder, v *Value) {
	there, null := unionOf(v.Schema)
	if v.Parts == nil {
		write := avroWriter(v.Schema)
		if v.Schema.Default != nil && (!a.KeepsNull || !v.Schema.Optional) {
			null = write(nil, *v.Schema.Default)
		}
		b.leaf(v, write, null)
		return
	}
	b.branch(v, null, func(b *builder) {
		b.text = append(b.text, there...)
		if v.Schema.Type == Array && len(v.Parts) > 0 {
			b.text = binary.AppendVarint(b.text, int64(len(v.Parts)))
		}
		for _, part := range v.Parts {
			a.add(b, part)
		}
		if v.Schema.Type == Array {
			b.text = append(b.text, 0)
		}
	})
}

func avroBytes(buffer *[40]byte, s *Schema, d Datum) []byte {
	if s.IsDecimal() {
		return Unscaled(buffer, d.Bytes)
	}
	return d.Bytes
}

// A branch is the one that a value takes of its union, if it is in one.
type branch struct {
	isOfUnion bool
	number    byte
}

func branchOf(s *Schema) branch {
	if there, _ := unionOf(s); there != nil {
		return branch{true, there[0]}
	}
	return branch{}
}

func (b branch) begin(dst []byte) []byte {
	if b.isOfUnion {
		return append(dst, b.number)
	}
	return dst
}

func avroWriter(s *Schema) writer {
	union := branchOf(s)
	switch {
	case s.IsDecimal():
		return func(dst []byte, d Datum) []byte {
			var buffer [40]byte
			data := Unscaled(&buffer, d.Bytes)
			return append(append(union.begin(dst), byte(2*len(data))), data...)
		}
	case s.Type == String, s.Type == Bytes:
		return func(dst []byte, d Datum) []byte {
			return append(binary.AppendVarint(union.begin(dst), int64(len(d.Bytes))), d.Bytes...)
		}
	case s.Type == Boolean:
		return func(dst []byte, d Datum) []byte { return append(union.begin(dst), byte(d.Int)) }
	case s.Type == Float32:
		return func(dst []byte, d Datum) []byte {
			return binary.LittleEndian.AppendUint32(union.begin(dst), math.Float32bits(float32(d.Float())))
		}
	case s.Type == Float64:
		return func(dst []byte, d Datum) []byte {
			return binary.LittleEndian.AppendUint64(union.begin(dst), uint64(d.Int))
		}
	case s.Type == Array:
		write := avroWriter(s.Items)
		return func(dst []byte, d Datum) []byte {
			dst = union.begin(dst)
			if d.Int > 0 {
				dst = binary.AppendVarint(dst, d.Int)
			}
			for item := range d.Items() {
				dst = write(dst, item)
			}
			return append(dst, 0)
		}
	}
	return func(dst []byte, d Datum) []byte { return binary.AppendVarint(union.begin(dst), d.Int) }
}
