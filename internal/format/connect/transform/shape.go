package transform

import (
	"bytes"
	"encoding/json"
	"strconv"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
)

// A payload's shape is its JSON with a string such as "i7" in place of each leaf that is not null: a letter for its kind, and its place
// among the encoder's leaves.

// leafKinds has, for each letter, a leaf's type and a text that converts as all of its kind do.
var leafKinds = map[byte]struct {
	connect.Type
	example string
}{
	's': {connect.String, `""`}, 'b': {connect.Boolean, "true"}, 'i': {connect.Int32, "1"}, 'l': {connect.Int64, "4294967296"},
	'd': {connect.Float64, "0.5"}, 'x': {connect.Float64, "1e999"},
}

// appendShape appends nothing for text that is no object and no array.
func appendShape(e *format.Encoder, dst, document []byte) []byte {
	if !bytes.HasPrefix(document, []byte("{")) && !bytes.HasPrefix(document, []byte("[")) || !json.Valid(document) {
		return dst
	}
	e.Document, e.Leaves = append(e.Document[:0], document...), e.Leaves[:0]
	for s := (jsontext.Scanner{Text: e.Document}); s.At < len(s.Text); {
		switch b := s.Text[s.At]; b {
		case '{', '}', '[', ']', ',', ':':
			dst, s.At = append(dst, b), s.At+1
		case ' ', '\t', '\r', '\n':
			s.At++
		default:
			text := s.Value()
			if b == 'n' || b == '"' && isName(s.Text[s.At:]) {
				dst = append(dst, text...)
				continue
			}
			dst, e.Leaves = append(jsontext.AppendInt(append(dst, '"', kindOf(text)), int64(len(e.Leaves))), '"'), append(e.Leaves, text)
		}
	}
	return dst
}

// isName takes what follows a string.
func isName(rest []byte) bool {
	for len(rest) > 0 && rest[0] <= ' ' {
		rest = rest[1:]
	}
	return len(rest) > 0 && rest[0] == ':'
}

func kindOf(leaf []byte) byte {
	switch leaf[0] {
	case '"':
		return 's'
	case 't', 'f':
		return 'b'
	}
	if !bytes.ContainsAny(leaf, ".eE") {
		if n, err := strconv.ParseInt(string(leaf), 10, 64); err == nil && n == int64(int32(n)) {
			return 'i'
		} else if err == nil {
			return 'l'
		}
	}
	if _, err := strconv.ParseFloat(string(leaf), 64); err != nil {
		return 'x'
	}
	return 'd'
}

// leafOf takes a shape's string, and fails if such leaves don't fit a schema.
func leafOf(s *connect.Schema, leaf []byte) (*connect.Value, error) {
	kind, at := leafKinds[leaf[1]], jsontext.Natural(leaf[2:])
	switch {
	case s.Type == connect.String && kind.Type == connect.String:
		return &connect.Value{Schema: s, Read: func(e *format.Encoder) (connect.Datum, bool) {
			if text := e.Leaves[at]; bytes.IndexByte(text, '\\') >= 0 {
				return connect.Text(jsontext.Read[string](text)), true
			}
			return connect.Datum{Bytes: jsontext.Unquoted(e.Leaves[at])}, true
		}}, nil
	case s.Type == connect.Boolean && kind.Type == connect.Boolean, s.Type < connect.Boolean:
		_, err := parseAs(s.Type, kind.example)
		return &connect.Value{Schema: s, Read: func(e *format.Encoder) (connect.Datum, bool) {
			d, _ := parseAs(s.Type, string(e.Leaves[at])) // as the example was
			return d, true
		}}, err
	}
	return nil, errNoSchema
}
