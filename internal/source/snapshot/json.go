package snapshot

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"sync"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// The types of MySQL's binary JSON that are written. Containers are always of the large kind.
const (
	jsonObject, jsonArray, jsonLiteral          = 1, 3, 4
	jsonInt64, jsonUint64, jsonDouble, jsonText = 9, 10, 11, 12
	jsonOpaque                                  = 15
)

var documentWriters = sync.Pool{New: func() any { return new(documentWriter) }}

// appendDocument turns JSON as a server prints it into its binary form. The keys keep their order.
func appendDocument(dst, text []byte) ([]byte, error) {
	w, at := documentWriters.Get().(*documentWriter), len(dst) //nolint:forcetypeassert // the pool has nothing else
	w.rest, w.out = text, append(dst, 0)
	kind := w.value(0)
	if w.peek(); len(w.rest) > 0 {
		w.err = errValue
	}
	dst, err := w.out, w.err
	dst[at] = kind
	clear(w.members[:cap(w.members)])
	*w = documentWriter{members: w.members[:0]}
	if cap(w.members) <= 64 {
		documentWriters.Put(w)
	}
	return dst, err
}

type documentWriter struct {
	rest, out []byte
	members   []member // of the containers that are open
	err       error
}

type member struct {
	key    []byte
	kind   byte
	offset int // of its value, from the container's first
}

// peek passes over spaces, and returns the next byte, or zero at the end.
func (w *documentWriter) peek() byte {
	for len(w.rest) > 0 && w.rest[0] == ' ' {
		w.rest = w.rest[1:]
	}
	if len(w.rest) == 0 {
		return 0
	}
	return w.rest[0]
}

func (w *documentWriter) expect(punctuation byte) {
	if w.peek() != punctuation {
		w.err = errValue
		return
	}
	w.rest = w.rest[1:]
}

func (w *documentWriter) value(depth int) (kind byte) {
	switch first := w.peek(); {
	case depth >= parser.MaxJSONDepth && (first == '{' || first == '['):
		w.err = errValue
		return 0
	case first == '{' || first == '[':
		return w.container(first == '{', depth+1)
	case first == '"':
		text := w.text()
		w.out = append(binary.AppendUvarint(w.out, uint64(len(text))), text...)
		return jsonText
	}
	end := 0
	for end < len(w.rest) && w.rest[end] != ',' && w.rest[end] != ']' && w.rest[end] != '}' && w.rest[end] != ' ' {
		end++
	}
	word := w.rest[:end]
	w.rest = w.rest[end:]
	for literal, name := range [...]string{"null", "true", "false"} {
		if string(word) == name {
			w.out = append(w.out, byte(literal))
			return jsonLiteral
		}
	}
	return w.number(word)
}

// unescaped has the control characters that MySQL 5.7 prints as they are.
var unescaped = strings.NewReplacer("\n", `\n`, "\x1f", `\u001f`)

func (w *documentWriter) text() []byte {
	end, hasEscapes := -1, false
	if w.peek() == '"' {
		end, hasEscapes = plainQuoting.stringEnd(w.rest)
	}
	if end < 0 {
		w.err = errValue
		return nil
	}
	quoted := w.rest[:end]
	w.rest = w.rest[end:]
	if !hasEscapes {
		return quoted[1 : end-1]
	}
	var plain string
	w.err = cmp.Or(w.err, json.Unmarshal([]byte(unescaped.Replace(string(quoted))), &plain))
	return []byte(plain)
}

// number keeps as a DECIMAL what no double is printed as, such as 1.50.
func (w *documentWriter) number(text []byte) (kind byte) {
	if string(text) == "-0" { // as MySQL 5.7 prints that double
		text = []byte("-0.0")
	}
	point := bytes.IndexByte(text, '.')
	if point < 0 {
		if n, err := parseInt(text, 64); err == nil {
			w.out = binary.LittleEndian.AppendUint64(w.out, uint64(n))
			return jsonInt64
		} else if n, err := strconv.ParseUint(string(text), 10, 64); err == nil {
			w.out = binary.LittleEndian.AppendUint64(w.out, n)
			return jsonUint64
		}
	}
	f, err := strconv.ParseFloat(string(text), 64)
	if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
		w.err = errValue
		return 0
	}
	var document, printed [32]byte
	document[0] = jsonDouble
	binary.LittleEndian.PutUint64(document[1:], math.Float64bits(f))
	if same, _ := parser.AppendJSON(printed[:0], document[:9]); bytes.Equal(same, text) || bytes.ContainsAny(text, "eE") || len(text) > len(zeros) {
		w.out = append(w.out, document[1:9]...)
		return jsonDouble
	}
	scale := 0
	if point >= 0 {
		scale = len(text) - point - 1
	}
	packed, err := appendDecimal([]byte{byte(len(text)), byte(scale)}, text, len(text), scale)
	w.out, w.err = append(append(w.out, byte(parser.TypeDecimal), byte(len(packed))), packed...), cmp.Or(w.err, err)
	return jsonOpaque
}

// container writes the values first, and then puts the tables of offsets and the keys before them.
//
//	| count 4 | size 4 | key offset 4, length 2 | ... | type 1, a literal or the value's offset 4 | ... | keys | values |
func (w *documentWriter) container(isObject bool, depth int) (kind byte) {
	start, first, keyBytes := len(w.out), len(w.members), 0
	closing := w.rest[0] + ('}' - '{')
	for w.rest = w.rest[1:]; w.err == nil && w.peek() != closing; {
		if len(w.members) > first {
			w.expect(',')
		}
		m := member{offset: len(w.out) - start}
		if isObject {
			m.key = w.text()
			w.expect(':')
		}
		m.kind = w.value(depth)
		w.members, keyBytes = append(w.members, m), keyBytes+len(m.key)
		if len(m.key) > math.MaxUint16 {
			w.err = errValue
		}
	}
	if w.err != nil {
		return 0
	}
	members, kind, entrySize := w.members[first:], byte(jsonArray), 5
	if isObject {
		kind, entrySize = jsonObject, 11
	}
	order, keysAt, valuesSize := binary.LittleEndian, 8+entrySize*len(members), len(w.out)-start
	valuesAt := keysAt + keyBytes
	w.out = append(w.out, make([]byte, valuesAt)...)
	values := w.out[start+valuesAt:]
	copy(values, w.out[start:start+valuesSize])
	head := order.AppendUint32(order.AppendUint32(w.out[:start], uint32(len(members))), uint32(valuesAt+valuesSize))
	for i := 0; isObject && i < len(members); i++ {
		head, keysAt = order.AppendUint16(order.AppendUint32(head, uint32(keysAt)), uint16(len(members[i].key))), keysAt+len(members[i].key)
	}
	for _, m := range members {
		place := uint32(valuesAt + m.offset)
		if m.kind == jsonLiteral {
			place = uint32(values[m.offset])
		}
		head = order.AppendUint32(append(head, m.kind), place)
	}
	for _, m := range members {
		head = append(head, m.key...)
	}
	w.rest, w.members = w.rest[1:], w.members[:first]
	return kind
}
