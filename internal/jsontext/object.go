package jsontext

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
)

// An Object has its members in order. Null reads as nil.
type Object []Member

// A Member is one of an object's.
type Member struct {
	Name  string
	Value json.RawMessage
}

// UnmarshalJSON gives a name that comes twice its first place and its last value.
func (o *Object) UnmarshalJSON(text []byte) error {
	tokens := json.NewDecoder(bytes.NewReader(text))
	opening, err := tokens.Token()
	if err != nil || opening == nil {
		return err
	}
	if opening != json.Delim('{') {
		return errors.New("not an object")
	}
	*o = Object{}
	for tokens.More() {
		var m Member
		name, err := tokens.Token()
		if err := cmp.Or(err, tokens.Decode(&m.Value)); err != nil {
			return err
		}
		m.Name, _ = name.(string) // the decoder allows nothing else here
		if at := o.index(m.Name); at >= 0 {
			(*o)[at] = m
		} else {
			*o = append(*o, m)
		}
	}
	return nil
}

func (o Object) index(name string) int {
	return slices.IndexFunc(o, func(m Member) bool { return m.Name == name })
}

// Names returns those of the members.
func (o Object) Names() []string {
	names := make([]string, len(o))
	for i := range o {
		names[i] = o[i].Name
	}
	return names
}

// Get returns nil for a member that is null or missing.
func (o Object) Get(name string) json.RawMessage {
	at := o.index(name)
	if at < 0 || string(o[at].Value) == "null" {
		return nil
	}
	return o[at].Value
}

// Read returns the zero value for JSON of another type.
func Read[T any](text json.RawMessage) (value T) {
	_ = json.Unmarshal(text, &value)
	return value
}
