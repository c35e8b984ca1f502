package connect

import (
	"slices"
	"sync/atomic"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
)

// A writer appends a datum in some converter's form.
type writer func(dst []byte, d Datum) []byte

// A step appends some text, and then one of: a leaf, a group that may be null, a group that repeats, a walk, or nothing.
type step struct {
	text  string
	read  Reader
	write writer
	null  string
	group *group
	walk  walk
}

// A walk appends what only the encoder's row or table can tell.
type walk func(*format.Encoder, []byte) []byte

// A group is the steps of a struct, or some whose text is the same for a whole change.
type group struct {
	steps
	name uint64 // of that text
}

type steps []step

func (all steps) run(e *format.Encoder, dst []byte) []byte {
	for i := range all {
		s := &all[i]
		dst = append(dst, s.text...)
		if s.read == nil {
			if s.group != nil {
				dst = s.group.repeat(e, dst)
			} else if s.walk != nil {
				dst = s.walk(e, dst)
			}
			continue
		}
		switch d, ok := s.read(e); {
		case !ok:
			dst = append(dst, s.null...)
		case s.write != nil:
			dst = s.write(dst, d)
		default:
			dst = s.group.run(e, dst)
		}
	}
	return dst
}

// repeat copies the text of the change's first row, which is in the same chunk.
func (g *group) repeat(e *format.Encoder, dst []byte) []byte {
	for _, earlier := range e.Repeats {
		if earlier.Name == g.name {
			return append(dst, dst[earlier.Start:earlier.End]...)
		}
	}
	start := len(dst)
	dst = g.run(e, dst)
	e.Repeats = append(e.Repeats, format.Repeat{Name: g.name, Extent: format.Extent{Start: start, End: len(dst)}})
	return dst
}

// A builder gathers steps.
type builder struct {
	done      steps
	perChange []bool // by step
	text      []byte // for the next
}

func (b *builder) add(text string) { b.text = append(b.text, text...) }

func (b *builder) push(s step, perChange bool) {
	s.text, b.text = string(b.text), b.text[:0]
	b.done, b.perChange = append(b.done, s), append(b.perChange, perChange)
}

// leaf adds a value that has no parts.
func (b *builder) leaf(v *Value, write writer, null []byte) {
	switch d, ok, err := v.Known(); {
	case err != nil:
		b.push(step{read: v.Read, write: write, null: string(null)}, v.PerChange)
	case ok:
		b.text = write(b.text, d)
	default:
		b.text = append(b.text, null...)
	}
}

// branch adds a value that has parts, which fill adds.
func (b *builder) branch(v *Value, null []byte, fill func(*builder)) {
	if b.done = slices.Grow(b.done, len(v.Parts)); v.Read == nil {
		fill(b)
		return
	}
	var inner builder
	fill(&inner)
	b.push(step{read: v.Read, null: string(null), group: &group{steps: inner.finish()}}, false)
}

var repeatNames atomic.Uint64

// finish joins each run of steps that are the same for a whole change.
func (b *builder) finish() steps {
	joined := make(steps, 0, len(b.done)+1)
	for rest := b.done; len(rest) > 0; {
		run := slices.Index(b.perChange[len(b.done)-len(rest):], false)
		if run < 0 {
			run = len(rest)
		}
		if run < 2 {
			joined, rest = append(joined, rest[0]), rest[1:]
		} else {
			joined, rest = append(joined, step{group: &group{rest[:run], repeatNames.Add(1)}}), rest[run:]
		}
	}
	return append(joined, step{text: string(b.text)})
}
