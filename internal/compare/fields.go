package compare

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
)

// A field is one of a tree of those that are not simply hashed. A tree never changes once it is built.
type field struct {
	name   string
	use    use
	slot   int // from 1 on, among the format's source fields
	fields []*field
	// lengths has a bit for the length of each of their names, which turns most others away.
	lengths uint64
	// leap is set at the root, if only floats can lie in what that passes over. hasFloats says that they do.
	leap      *format.Leap
	hasFloats bool
}

type use uint8

const (
	leftOut use = iota + 1
	// Java before 19 prints some floats with a digit more.
	asFloat
	asDouble
)

// A rule gives a field its use. Its path has the names with a zero between them.
type rule struct {
	path string
	use  use
}

func (f *field) find(name []byte) *field {
	if f.lengths&(1<<(len(name)%64)) != 0 {
		for _, inner := range f.fields {
			if inner.name == string(name) {
				return inner
			}
		}
	}
	return nil
}

// Inner makes a tree [format.Fields].
func (f *field) Inner(name string) (inner format.Fields, slot int, isLeftOut bool) {
	found := f.find([]byte(name))
	if found == nil {
		return nil, 0, false
	}
	return found, found.slot, found.use == leftOut
}

// reach adds the fields that it lacks.
func (f *field) reach(path []string) *field {
	for _, name := range path {
		if f.find([]byte(name)) == nil {
			f.fields, f.lengths = append(f.fields, &field{name: name}), f.lengths|1<<(len(name)%64)
		}
		f = f.find([]byte(name))
	}
	return f
}

// A walker hashes texts by a tree, and picks its source fields on the way.
type walker struct {
	jsontext.Scanner
	sum     format.Sum
	hashed  int // so much of the text
	picked  [][]byte
	digits  []byte
	layouts []*layout
}

// hash gives a sum the same bytes however far a tree looks into them.
func (w *walker) hash(tree *field, name string, text []byte) uint64 {
	w.sum.Reset(0)
	w.sum.Add([]byte(name))
	if w.Text, w.At, w.hashed = text, 0, 0; tree != nil {
		w.walk(tree, true)
	}
	w.sum.Add(text[w.hashed:])
	return w.sum.Value()
}

// walk first tries the members that the field's last object had, which spares reading and finding their names.
func (w *walker) walk(f *field, isOutermost bool) {
	if f.use != 0 || len(f.fields) == 0 || !w.Enter('{') {
		w.take(f, w.Value())
		return
	}
	if isOutermost && f.leap != nil {
		w.leap(f)
	}
	known := w.layoutOf(f)
	for n, left := 0, len(f.fields); left > 0 || !isOutermost; n++ {
		m, value := w.nextMember(f, known, n)
		switch {
		case m == nil:
			return
		case m.field == nil:
			continue
		case len(m.field.fields) == 0:
			w.take(m.field, value)
		default:
			w.walk(m.field, false)
		}
		left--
	}
}

// nextMember returns nil after the last. It steps over the value too, unless that has fields to walk.
func (w *walker) nextMember(f *field, known *layout, n int) (m *member, value []byte) {
	start := w.At
	if n < len(known.members) {
		m = &known.members[n]
	}
	switch rest := w.Text[start:]; {
	case m != nil && len(m.text) > m.lead && bytes.HasPrefix(rest, m.text):
		w.At += len(m.text) - 1
		return m, w.Text[start+m.lead : w.At]
	case m != nil && bytes.HasPrefix(rest, m.text[:m.lead]):
		w.At, m.text = start+m.lead, m.text[:m.lead]
	default:
		name, isThere := w.Name()
		if !isThere {
			return nil, nil
		}
		m = known.set(n, w.Text[start:w.At], f.find(name))
	}
	if m.field != nil && len(m.field.fields) > 0 {
		return m, nil
	}
	// Many values seldom change. One that does is tried again only now and then.
	const tryEvery, longest = 32, 128
	value = w.Value()
	if m.changes++; m.changes%tryEvery == 1 && w.At == start+m.lead+len(value) && len(value) < longest && w.At < len(w.Text) {
		m.text = append(m.text, w.Text[start+m.lead:w.At+1]...)
	}
	return m, value
}

// leap passes over an envelope's rows with a search, which is quicker than a scan.
func (w *walker) leap(f *field) {
	if rest := w.Text[w.At:]; bytes.HasPrefix(rest, f.leap.From) && (!f.hasFloats || !w.hasExponent()) {
		brace := bytes.IndexByte(f.leap.To, '{') // a search is quickest for a rare first byte
		if at := bytes.Index(rest, f.leap.To[brace:]) - brace; at > 0 && bytes.HasPrefix(rest[at:], f.leap.To) {
			w.At += at
		}
	}
}

// hasExponent reports whether the rest of the text may have a float that is written in more than one way.
func (w *walker) hasExponent() bool {
	for rest := w.Text[w.At:]; ; {
		at := bytes.IndexByte(rest, 'E')
		if at < 0 {
			return false
		} else if before := bytes.TrimRight(rest[:at], "0123456789"); len(before) < at && bytes.HasSuffix(before, []byte(".")) {
			return true
		}
		rest = rest[at+1:]
	}
}

// A layout has the members of an object.
type layout struct {
	of      *field
	members []member
}

type member struct {
	// text leads from the value before it to its own. Past that lead, it may have its last value and the byte that ended that.
	text    []byte
	lead    int
	changes uint8
	field   *field // nil for one that is simply hashed
}

func (l *layout) set(n int, lead []byte, f *field) *member {
	if n == len(l.members) {
		l.members = append(l.members, member{})
	}
	l.members[n] = member{text: append(l.members[n].text[:0], lead...), lead: len(lead), field: f}
	return &l.members[n]
}

func (w *walker) layoutOf(f *field) *layout {
	const most = 16
	for _, l := range w.layouts {
		if l.of == f {
			return l
		}
	}
	w.layouts = append(w.layouts[max(len(w.layouts)-most, 0):], &layout{of: f})
	return w.layouts[len(w.layouts)-1]
}

func (w *walker) take(f *field, value []byte) {
	if f.slot > 0 {
		w.picked[f.slot-1] = value
	}
	if f.use == 0 || f.use != leftOut && bytes.IndexByte(value, 'E') < 0 {
		return
	}
	w.sum.Add(w.Text[w.hashed : w.At-len(value)])
	if w.hashed = w.At; f.use != leftOut {
		w.digits = appendDigits(w.digits[:0], value, f.use, -1)
		w.sum.Add(w.digits)
	}
}

// appendDigits appends a float with so many digits after its first, or for -1 with as few as tell it from others.
func appendDigits(dst, value []byte, as use, digits int) []byte {
	bits := 64
	if as == asFloat {
		bits = 32
	}
	if number, err := strconv.ParseFloat(string(bytes.Trim(value, `"`)), bits); err == nil {
		return strconv.AppendFloat(dst, number, 'e', digits, bits)
	}
	return append(dst, value...)
}

// withRule returns sorted rules, in which a path keeps its first use.
func withRule(rules []rule, added rule) []rule {
	at, isThere := slices.BinarySearchFunc(rules, added, func(a, b rule) int { return cmp.Compare(a.path, b.path) })
	if isThere {
		return rules
	}
	return slices.Insert(rules, at, added)
}
