package config

import (
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "write the settings into the chart's values.schema.json")

// A jsonSchema is the part of JSON Schema that settings need.
type jsonSchema struct {
	AdditionalProperties *bool                  `json:"additionalProperties,omitempty"`
	Enum                 []string               `json:"enum,omitempty"`
	Properties           map[string]*jsonSchema `json:"properties,omitempty"`
	Type                 []string               `json:"type,omitempty"`
}

// settingsSchema leaves out secrets, which would end up in a ConfigMap, and what the chart's ports depend on.
func settingsSchema() *jsonSchema {
	types := map[reflect.Kind][]string{
		reflect.Bool: {"boolean"}, reflect.Pointer: {"boolean"}, reflect.Int: {"integer"}, reflect.Slice: {"array"}, reflect.Map: {"object"},
		reflect.String: {"string"}, reflect.Int64: {"string", "integer"},
	}
	root := new(jsonSchema)
	for _, k := range keys() {
		if k.Type == reflect.TypeFor[Secret]() || slices.Contains([]string{"metrics.listen", "fetch.listen", "serve.address"}, k.name) {
			continue
		}
		node := root
		for name := range strings.SplitSeq(k.name, ".") {
			if node.Properties == nil {
				*node = jsonSchema{Type: []string{"object"}, AdditionalProperties: new(false), Properties: map[string]*jsonSchema{}}
			}
			if node.Properties[name] == nil {
				node.Properties[name] = new(jsonSchema)
			}
			node = node.Properties[name]
		}
		if node.Type = types[k.Type.Kind()]; k.Type.Kind() == reflect.String {
			node.Enum = Choices(k.name)
		}
	}
	return root
}

func TestTheChartKnowsEverySetting(t *testing.T) {
	const path = "../deploy/helm/binlog2kafka/values.schema.json"
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	var whole, definitions map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(text, &whole))
	require.NoError(t, json.Unmarshal(whole["definitions"], &definitions))
	want, err := json.Marshal(settingsSchema())
	require.NoError(t, err)
	if !*update {
		require.JSONEq(t, string(want), string(definitions["config"]), "run `make docs`")
		return
	}
	definitions["config"] = want
	whole["definitions"], err = json.Marshal(definitions)
	require.NoError(t, err)
	text, err = json.MarshalIndent(whole, "", "  ")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, append(text, '\n'), 0o644))
}
