package transform

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
)

// An expander turns an outbox's payload from text into a struct, with a schema that it infers.
type expander struct {
	release   connect.Release
	keepsNull bool // as a field of bytes
	// keepsEmpty takes an array with no items for one of strings.
	keepsEmpty bool
}

// errNoSchema makes the connector leave the payload as text.
var errNoSchema = errors.New("the document has no schema")

func (x *expander) expand(text *connect.Value, name string, shape []byte) (*connect.Value, error) {
	schema, err := x.schemaOf(name, shape)
	if err != nil {
		return text, nil
	}
	if shape[0] == '{' {
		if expanded, err := valueOf(schema, shape); err == nil {
			return expanded, nil
		}
	}
	if x.release < 307 { // it has taken the schema, and kept the text
		return nil, ErrRecord.With("the payload is an array, or has items of different types")
	}
	return text, nil
}

// schemaOf takes a shape. It returns nil for what a struct leaves out.
func (x *expander) schemaOf(name string, text json.RawMessage) (*connect.Schema, error) {
	switch text[0] {
	case 'n':
		if x.keepsNull {
			return connect.Optional(connect.Bytes), nil
		}
		return nil, nil
	case '[':
		return x.arraySchema(name, jsontext.Read[[]json.RawMessage](text))
	case '{':
		s := &connect.Schema{Type: connect.Struct, Optional: true, Name: name}
		for _, m := range jsontext.Read[jsontext.Object](text) {
			field, err := x.schemaOf(name+"."+m.Name, m.Value)
			if err != nil {
				return nil, err
			}
			if field != nil {
				s.Fields = append(s.Fields, connect.Field{Name: m.Name, Schema: field})
			}
		}
		return s, nil
	}
	return connect.Optional(leafKinds[text[1]].Type), nil
}

func (x *expander) arraySchema(name string, items []json.RawMessage) (*connect.Schema, error) {
	if len(items) == 0 && x.keepsEmpty {
		return &connect.Schema{Type: connect.Array, Optional: true, Items: connect.Optional(connect.String)}, nil
	} else if len(items) == 0 {
		return nil, nil
	}
	var common *connect.Schema
	for _, item := range items {
		if item[0] == 'n' {
			continue
		}
		s, err := x.schemaOf(name, item)
		switch {
		case err != nil:
			return nil, err
		case s == nil || common != nil && s.Type != common.Type:
			return nil, errNoSchema
		case common == nil, s.Type == connect.Struct && x.release < 203:
			common = s
		case s.Type == connect.Struct && !reflect.DeepEqual(s.Fields, common.Fields):
			common = merged(common, s)
		}
	}
	if common == nil && x.keepsNull {
		common = connect.Optional(connect.Bytes)
	}
	if common == nil {
		return nil, errNoSchema
	}
	return &connect.Schema{Type: connect.Array, Optional: true, Items: common}, nil
}

// merged has the fields in the order that they were met. The connector's own order differs from run to run.
func merged(a, b *connect.Schema) *connect.Schema {
	both := a.Basics()
	both.Fields = slices.Clone(a.Fields)
	for _, f := range b.Fields {
		switch at := slices.IndexFunc(both.Fields, func(old connect.Field) bool { return old.Name == f.Name }); {
		case at < 0:
			both.Fields = append(both.Fields, f)
		case both.Fields[at].Schema.Type == connect.Bytes:
			both.Fields[at] = f
		}
	}
	return &both
}

// valueOf fails where an item of an array doesn't fit the schema of the others.
func valueOf(s *connect.Schema, text json.RawMessage) (_ *connect.Value, err error) {
	if len(text) == 0 || text[0] == 'n' {
		return connect.Null(s), nil
	}
	switch v := (&connect.Value{Schema: s, Parts: []*connect.Value{}}); {
	case s.Type == connect.Struct && text[0] == '{':
		object := jsontext.Read[jsontext.Object](text)
		for i := 0; i < len(s.Fields) && err == nil; i++ {
			v.Parts = append(v.Parts, nil)
			v.Parts[i], err = valueOf(s.Fields[i].Schema, object.Get(s.Fields[i].Name))
		}
		return v, err
	case s.Type == connect.Array && text[0] == '[':
		items := jsontext.Read[[]json.RawMessage](text)
		for i := 0; i < len(items) && err == nil; i++ {
			v.Parts = append(v.Parts, nil)
			v.Parts[i], err = valueOf(s.Items, items[i])
		}
		return v, err
	case text[0] == '"':
		return leafOf(s, text)
	}
	return nil, errNoSchema
}
