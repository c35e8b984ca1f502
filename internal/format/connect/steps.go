package connect

import (
	"slices"
	"sync/atomic"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
)

// A writer appends a datum in some converter's form.
type writer func(dst []byte, d Datum) []byte

// A step appends some text, and then one of: a leaf, the steps of a struct that may be null, steps that repeat, or nothing.
type step struct {
	text []byte

	read  Reader
	write writer
	null  []byte

	inner     steps
	repeats   uint64 // unless zero, names inner steps whose text is the same for a whole change
	perChange bool
}

type steps []step

func (all steps) run(e *format.Encoder, dst []byte) []byte {
	for i := range all {
		s := &all[i]
		dst = append(dst, s.text...)
		if s.read == nil {
			if s.repeats != 0 {
				dst = s.repeat(e, dst)
			}
			continue
		}
		switch d, ok := s.read(e); {
		case !ok:
			dst = append(dst, s.null...)
		case s.write != nil:
			dst = s.write(dst, d)
		default:
			dst = s.inner.run(e, dst)
		}
	}
	return dst
}

// repeat copies the text of the change's first row, which is in the same chunk.
func (s *step) repeat(e *format.Encoder, dst []byte) []byte {
	for _, earlier := range e.Repeats {
		if earlier.Name == s.repeats {
			return append(dst, dst[earlier.Start:earlier.End]...)
		}
	}
	start := len(dst)
	dst = s.inner.run(e, dst)
	e.Repeats = append(e.Repeats, format.Repeat{Name: s.repeats, Extent: format.Extent{Start: start, End: len(dst)}})
	return dst
}

// A builder gathers steps.
type builder struct {
	done steps
	text []byte // for the next
}

func (b *builder) add(text string) { b.text = append(b.text, text...) }

func (b *builder) push(s step) {
	s.text, b.text = b.text, nil
	b.done = append(b.done, s)
}

// leaf adds a value that has no parts.
func (b *builder) leaf(v *Value, write writer, null []byte) {
	switch d, ok, err := v.Known(); {
	case err != nil:
		b.push(step{read: v.Read, write: write, null: null, perChange: v.PerChange})
	case ok:
		b.text = write(b.text, d)
	default:
		b.text = append(b.text, null...)
	}
}

// branch adds a value that has parts, which fill adds.
func (b *builder) branch(v *Value, null []byte, fill func(*builder)) {
	if v.Read == nil {
		fill(b)
		return
	}
	var inner builder
	fill(&inner)
	b.push(step{read: v.Read, null: null, inner: inner.finish()})
}

var repeatNames atomic.Uint64

// finish joins each run of steps that are the same for a whole change.
func (b *builder) finish() (joined steps) {
	for rest := b.done; len(rest) > 0; {
		run := slices.IndexFunc(rest, func(s step) bool { return !s.perChange })
		if run < 0 {
			run = len(rest)
		}
		if run < 2 {
			joined, rest = append(joined, rest[0]), rest[1:]
		} else {
			joined, rest = append(joined, step{inner: rest[:run], repeats: repeatNames.Add(1)}), rest[run:]
		}
	}
	return append(joined, step{text: b.text})
}
