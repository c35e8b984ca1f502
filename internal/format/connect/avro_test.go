package connect_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"

	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
)

// The recordings of real connectors prove whole records. Here another implementation reads the extremes.
func TestAvroIsReadBackByAnotherImplementation(t *testing.T) {
	value := connect.NewStruct(connect.Schema{Name: "shop.Row"},
		connect.Member{Name: "least", Value: connect.Constant(connect.Required(connect.Int64), connect.Datum{Int: math.MinInt64})},
		connect.Member{Name: "most", Value: connect.Constant(connect.Optional(connect.Int32), connect.Datum{Int: math.MaxInt32})},
		connect.Member{Name: "none", Value: connect.Null(connect.Optional(connect.String))},
		connect.Member{Name: "text", Value: connect.ConstantText("é\x00", true)})
	written, subject, err := connect.ValueOf(connect.Avro{IDBytes: 4}, value)
	require.NoError(t, err)
	assert.Equal(t, "topic-value", subject.Name)
	require.Equal(t, make([]byte, 5), written[:5], "a zero, and room for the id")

	schema, err := avro.Parse(subject.Schema)
	require.NoError(t, err)
	var row struct {
		Least int64   `avro:"least"`
		Most  *int32  `avro:"most"`
		None  *string `avro:"none"`
		Text  *string `avro:"text"`
	}
	rest, err := schema.Decode(written[5:], &row)
	require.NoError(t, err)
	assert.Empty(t, rest)
	assert.EqualValues(t, math.MinInt64, row.Least)
	assert.Equal(t, new(int32(math.MaxInt32)), row.Most)
	assert.Nil(t, row.None)
	assert.Equal(t, new("é\x00"), row.Text)
}

// The rule is that of Java's Avro, which takes any letter.
func TestAvroRefusesTheNamesThatJavaRefuses(t *testing.T) {
	for name, isValid := range map[string]bool{"id": true, "_2nd": true, "größe": true, "名前": true, "": false, "2nd": false, "unit price": false, "a-b": false, "a$": false} {
		value := connect.NewStruct(connect.Schema{Name: "shop.Row"}, connect.Member{Name: name, Value: connect.ConstantText("", true)})
		_, _, err := connect.ValueOf(connect.Avro{IDBytes: 4}, value)
		if isValid {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorIs(t, err, connect.ErrConverter, name)
		}
	}
}
