package jsontext_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
)

// Any text must end the scan, and a valid object must have the members that encoding/json finds.
func FuzzMembers(f *testing.F) {
	for _, text := range []string{
		`{}`, ` { "a" : 1 , "b":[1,{"c":"]}"}],"d":"\\","e":"\"","f":null } `, `{"a":{"b":{}},"c":-1.5E+3}`, `{"a":"`, `{"a"`, `{"a":[[`, `[1]`, `{,`, `{"a":\`,
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var want map[string]json.RawMessage
		got := map[string]json.RawMessage{}
		for name, member := range jsontext.Members(text) {
			got[jsontext.Read[string]([]byte(`"`+string(name)+`"`))] = member
		}
		if json.Unmarshal(text, &want) == nil && want != nil {
			assert.Equal(t, want, got)
		}
	})
}
