package transform_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/format/connect/transform"
	"github.com/binlog2kafka/binlog2kafka/internal/properties"
)

// What transforms make of records is held against real connectors in package debezium. These tests are of what they refuse.

const kafka = "org.apache.kafka.connect.transforms."

func read(release connect.Release, namesAndValues ...string) (chain connect.Chain, refused []string) {
	values := map[string]string{"transforms": "t"}
	for i := 0; i < len(namesAndValues); i += 2 {
		values["transforms.t."+namesAndValues[i]] = namesAndValues[i+1]
	}
	all := properties.New(values, func(text string) (string, error) { return text, nil })
	transform.Read(all, release, 0, &chain)
	for _, v := range all.Verdicts() {
		if v.Kind == properties.Refused {
			refused = append(refused, v.Name[len("transforms.t."):])
		}
	}
	return chain, refused
}

func TestSettingsThatCannotBeFollowedAreRefused(t *testing.T) {
	for name, settings := range map[string][]string{
		"type":        {"type", "io.debezium.transforms.TimezoneConverter", "converted.timezone", "UTC"}, // 1.9 has none
		"replacement": {"type", kafka + "RegexRouter", "regex", "(.*)", "replacement", "$2"},
		"predicate":   {"type", kafka + "Filter", "predicate", "unlisted"},
		"feild":       {"type", kafka + "HoistField$Value", "field", "a", "feild", "a"},
		"spec":        {"type", kafka + "Cast$Value", "spec", "a:int128"},
	} {
		_, refused := read(109, settings...)
		assert.Equal(t, []string{name}, refused)
	}
}

func TestARecordThatWouldFailTheConnectorIsAFault(t *testing.T) {
	chain, refused := read(307, "type", kafka+"ExtractField$Value", "field", "missing")
	require.Empty(t, refused)
	row := connect.NewStruct(connect.Schema{}, connect.Member{Name: "email", Value: connect.ConstantText("secret", false)})
	_, err := chain.Compile(connect.Record{Topic: "shop.item", Value: row})
	require.ErrorIs(t, err, transform.ErrRecord)
	assert.Contains(t, err.Error(), "missing")
	assert.NotContains(t, err.Error(), "secret")
}
