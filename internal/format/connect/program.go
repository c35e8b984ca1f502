package connect

import (
	"encoding/binary"
	"errors"
	"hash/maphash"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
)

// A Transform changes a record, or returns false to drop it. It can fail with [ErrPerRow].
type Transform func(*Record) (keep bool, err error)

// A Converter makes bytes of keys, values or headers.
type Converter interface {
	compile(*Value, destination) (field, error)
	decode(d *Decoder, data []byte, header Headers) (Decoded, error)
	Form() Form
}

// A Form is what a converter's bytes are like.
type Form struct{ IsJSON, IsBinary, HasSchemas, NumericDecimals bool }

type destination struct{ topic, part string }

// A field is how a key, a value or a header is written. The zero one is null.
type field struct {
	steps   steps
	walk    walk   // in place of steps
	isThere Reader // nil if it always is

	subject *Subject // whose id it needs
	avro    *Avro
}

func presence(v *Value) Reader {
	if _, err := v.IsNull(); err != nil {
		return v.Read
	}
	return nil
}

// nullable is for the converters that write null for null.
func nullable(v *Value, b *builder) field {
	if v.isAlwaysNull() {
		return field{}
	}
	return field{steps: b.finish(), isThere: presence(v)}
}

func (f *field) write(e *format.Encoder) format.Extent {
	if f.isThere != nil {
		if _, ok := f.isThere(e); !ok {
			return format.Extent{}
		}
	}
	switch {
	case f.walk != nil:
		return e.Extend(f.walk(e, e.Text)).OrEmpty()
	case f.steps != nil:
		return e.Extend(f.steps.run(e, e.Text)).OrEmpty()
	}
	return format.Extent{}
}

// A Chain is all that a worker does to a connector's records.
type Chain struct {
	Transforms          []Transform
	Key, Value, Headers Converter
	// Routes is true if a transform may change a record's topic, and IsFreeForm if its values are whatever a column holds.
	Routes, IsFreeForm bool
	// SchemaID is called in the order of the records, from one goroutine.
	SchemaID func(*Subject, *format.Record) (int64, error)
	Schemas  Schemas
}

// A Program adds one kind of record for any row. Any goroutine may use it.
type Program struct {
	chain  *Chain
	record Record // without its key, value and headers, once it is packed
	// rest has the transforms that must see each row.
	rest     []Transform
	variants *variants // nil unless the first of them asks a question
	dropped  bool
	isShared bool

	key, value field
	headers    []header
	constant   []format.Header
	finish     func(*format.Record) error
}

type header struct {
	name string
	field
}

// TombstoneOf returns the one that follows a delete.
// The two share their headers, so it has those that transforms have added to the delete, up to the first that made a copy of that.
func (c *Chain) TombstoneOf(deleted Record) Record {
	tombstone := deleted
	tombstone.Value = nil
	for _, transform := range c.Transforms {
		before := deleted
		keep, err := transform(&deleted)
		if deleted.InPlace > len(tombstone.Headers) {
			tombstone.Headers = deleted.Headers[:deleted.InPlace]
		}
		if err != nil || !keep || deleted.Value != before.Value || deleted.Key != before.Key || deleted.Topic != before.Topic {
			break
		}
	}
	return tombstone
}

// Compile applies as many of the transforms as can do without a row.
func (c *Chain) Compile(r Record) (*Program, error) { return c.compile(r, c.Transforms) }

func (c *Chain) compile(r Record, transforms []Transform) (*Program, error) {
	for i, transform := range transforms {
		before := r
		keep, err := transform(&r)
		if r.answer = nil; errors.Is(err, ErrPerRow) {
			return &Program{chain: c, record: before, rest: transforms[i:], variants: variantsFor(&before, err)}, nil
		}
		if err != nil || !keep {
			return &Program{dropped: true}, err
		}
	}
	p := &Program{chain: c, record: r}
	var errs [3]error
	p.key, errs[0] = c.Key.compile(r.Key, destination{r.Topic, "key"})
	p.value, errs[1] = c.Value.compile(r.Value, destination{r.Topic, "value"})
	errs[2] = p.compileHeaders()
	for _, subject := range [...]*Subject{p.key.subject, p.value.subject} {
		if subject != nil {
			subject.OfRow, p.finish = subject.OfRow || r.isOfRow, (&identifier{program: p}).finish
		}
	}
	return p, errors.Join(errs[:]...)
}

// Topic returns where the records go, or "" if that depends on the row or they are dropped.
func (p *Program) Topic() string {
	if p.rest != nil {
		return ""
	}
	return p.record.Topic
}

// RowFields returns the value's fields that have the row. Of transforms that see each row it assumes that they leave those where they are.
// It returns none once the program is packed.
func (p *Program) RowFields() (names []string) {
	if p.record.Value == nil {
		return nil
	}
	for _, m := range p.record.Value.Members() {
		if m.Value.isOfRow() {
			names = append(names, m.Name)
		}
	}
	return names
}

func (p *Program) compileHeaders() error {
	for _, h := range p.record.Headers {
		f, err := p.chain.Headers.compile(h.Value, destination{p.record.Topic, "header"})
		if err != nil {
			return err
		}
		p.headers = append(p.headers, header{h.Name, f})
	}
	for _, f := range [...]*field{&p.key, &p.value} {
		if f.subject == nil || f.avro.IDHeader == "" {
			continue
		}
		p.headers = append(p.headers,
			header{f.idHeader(), field{steps: steps{{text: string(make([]byte, 8))}}, isThere: f.isThere, subject: f.subject}},
			header{apicurioHeader(f.subject.IsKey, "encoding"), field{steps: steps{{text: "BINARY"}}, isThere: f.isThere, subject: f.subject}})
	}
	for n := len(p.headers); n > 0 && n <= len(p.record.Headers) && p.record.Headers[n-1].Value.IsConstant(); n-- {
		constant := format.Header{Name: p.headers[n-1].name}
		if steps := p.headers[n-1].steps; steps != nil {
			constant.Value = steps.run(nil, []byte{})
		}
		p.headers, p.constant = p.headers[:n-1], slices.Insert(p.constant, 0, constant)
	}
	return nil
}

func apicurioHeader(isKey bool, name string) string {
	if isKey {
		return "apicurio.key." + name
	}
	return "apicurio.value." + name
}

func (f *field) idHeader() string { return apicurioHeader(f.subject.IsKey, f.avro.IDHeader) }

// emptyKeyHash is what Java's producer makes of a key with no bytes.
const emptyKeyHash = 275646681

// Add adds the record of the encoder's row, and reports whether the transforms kept it. It counts a change, if it is given one.
func (p *Program) Add(e *format.Encoder, origin format.Origin, count *format.Count) bool {
	if p.rest != nil {
		own, err := p.forRow(e)
		e.Scratch.Check(err)
		return e.Scratch.Err == nil && own.Add(e, origin, count)
	}
	if p.dropped {
		return false
	}
	origin.IsEvent = p.record.IsEvent
	entry := format.Entry{Topic: p.record.Topic, Constant: p.constant, Origin: origin, Finish: p.finish}
	if p.isShared {
		entry.Topic = origin.Table.Topic
	}
	entry.Key, entry.Value = p.key.write(e), p.value.write(e)
	for i := range p.headers {
		if h := &p.headers[i]; h.subject == nil || h.isWritten(&entry) {
			e.AddHeader(h.name, h.write(e))
		}
	}
	if partition, ok := p.record.Partition.Get(e); ok {
		entry.Spread = format.Spread{Hash: int32(partition.Int), IsPartition: true}
	} else if entry.Key == format.Empty {
		entry.Spread.Hash = emptyKeyHash
	} else {
		entry.Spread.KeyBytes = int32(entry.Key.Len())
	}
	if timestamp, ok := p.record.Timestamp.Get(e); ok {
		entry.Millis = timestamp.Int
	}
	if count != nil {
		e.Count(*count)
	}
	e.Add(&entry)
	return true
}

var seed = maphash.MakeSeed()

// Hash returns one of the value for the encoder's row, and adds nothing.
func (p *Program) Hash(e *format.Encoder) uint64 {
	if p.rest != nil {
		own, err := p.forRow(e)
		if err != nil {
			return 0
		}
		return own.Hash(e)
	}
	start, repeats := len(e.Text), len(e.Repeats)
	written := p.value.write(e)
	hash := maphash.Bytes(seed, written.In(e.Text))
	e.Text, e.Repeats = e.Text[:start], e.Repeats[:repeats]
	return hash
}

// isWritten reports whether the key or the value that a header is about is not null.
func (h *header) isWritten(entry *format.Entry) bool {
	if h.subject.IsKey {
		return entry.Key != format.Extent{}
	}
	return entry.Value != format.Extent{}
}

// An identifier gives records their schemas' ids. That waits until they are in order, so that a registry gets new schemas in order too.
type identifier struct {
	program *Program
	ids     [2][]byte
}

func (s *identifier) finish(r *format.Record) error {
	for i, f := range [...]*field{&s.program.key, &s.program.value} {
		written := [...][]byte{r.Key, r.Value}[i]
		if f.subject == nil || written == nil {
			continue
		}
		if s.ids[i] == nil {
			id, err := s.program.chain.SchemaID(f.subject, r)
			if err != nil {
				return err
			}
			s.ids[i], f.subject.Schema = binary.BigEndian.AppendUint64(nil, uint64(id)), "" // that is most of a program's memory
		}
		if f.avro.IDHeader == "" {
			copy(written[1:], s.ids[i][8-f.avro.IDBytes:])
			continue
		}
		name := f.idHeader()
		copy(r.Headers[slices.IndexFunc(r.Headers, func(h format.Header) bool { return h.Name == name })].Value, s.ids[i])
	}
	return nil
}
