package jsontext

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/tidwall/gjson"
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
	object := gjson.ParseBytes(text) // it is valid
	if object.Type == gjson.Null {
		return nil
	} else if !object.IsObject() {
		return errors.New("not an object")
	}
	*o = Object{}
	for name, value := range object.ForEach {
		m := Member{Read[string]([]byte(name.Raw)), []byte(value.Raw)}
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

// Write takes a value of strings and integers, which can't fail.
func Write[T any](value T) json.RawMessage {
	text, _ := json.Marshal(value)
	return text
}
