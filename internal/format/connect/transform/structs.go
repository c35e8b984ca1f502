package transform

import (
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
)

// What the transforms share for taking structs apart, and making new ones.

// membersOf fails as Kafka's requireStruct does. With defaults it reads the fields as Struct.get does.
func membersOf(v *connect.Value, defaults bool) ([]connect.Member, error) {
	switch isNull, err := v.IsNull(); {
	case err != nil:
		return nil, err
	case isNull:
		return nil, ErrRecord.With("it needs a struct, and is given null, as in a tombstone")
	case v.Schema.Type != connect.Struct:
		return nil, ErrRecord.With("it needs a struct, and is given %s", v.Schema.Type)
	}
	members := v.Members()
	for i := 0; defaults && i < len(members); i++ {
		members[i].Value = members[i].Value.OrDefault()
	}
	return members, nil
}

func (s settings) usesDefaults() bool { return s.Bool("replace.null.with.default", true) }

// rebuild returns a struct that is required, whatever the old one was.
func rebuild(old *connect.Value, members []connect.Member) (*connect.Value, error) {
	return newStruct(old.Schema.Basics(), members)
}

func newStruct(s connect.Schema, members []connect.Member) (*connect.Value, error) {
	seen := make(map[string]bool, len(members))
	for _, m := range members {
		if seen[m.Name] {
			return nil, ErrRecord.With("it would have two fields named %q", m.Name)
		}
		seen[m.Name] = true
	}
	return connect.NewStruct(s, members...), nil
}

func without(members []connect.Member, names []string) []connect.Member {
	return slices.DeleteFunc(slices.Clone(members), func(m connect.Member) bool { return slices.Contains(names, m.Name) })
}

// unlessNull leaves null as it is.
func unlessNull(change edit) edit {
	return func(r *connect.Record, v *connect.Value) (*connect.Value, error) {
		if isNull, err := v.IsNull(); isNull || err != nil {
			return v, err
		}
		return change(r, v)
	}
}

// fieldOf fails for one that the struct lacks.
func fieldOf(v *connect.Value, name string, defaults bool) (*connect.Value, error) {
	field := v.Field(name)
	switch {
	case field == nil:
		return nil, ErrRecord.With("it needs the field %q", name)
	case defaults:
		return field.OrDefault(), nil
	}
	return field, nil
}

// textOf returns a field that is a string, or "" for null.
func textOf(v *connect.Value, name string) (string, error) {
	field, err := fieldOf(v, name, false)
	if err != nil {
		return "", err
	}
	if field.Schema.Type != connect.String {
		return "", ErrRecord.With("it needs the field %q to be a string", name)
	}
	d, _, err := field.Known()
	return string(d.Bytes), err
}

func isEnvelope(v *connect.Value) bool {
	return v != nil && strings.HasSuffix(v.Schema.Name, ".Envelope")
}

// hasEnvelope reports whether a record's value is one that is not null.
func hasEnvelope(r *connect.Record) (bool, error) {
	isNull, err := r.Value.IsNull()
	return err == nil && !isNull && isEnvelope(r.Value), err
}

// onEnvelopes leaves any other record as it is.
func onEnvelopes(change func(*connect.Record) error) connect.Transform {
	return func(r *connect.Record) (bool, error) {
		if has, err := hasEnvelope(r); !has {
			return true, err
		}
		return true, change(r)
	}
}
