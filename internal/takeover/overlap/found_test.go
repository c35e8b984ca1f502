package overlap

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

func TestWhatWasFoundStillReadsAsItWasStored(t *testing.T) {
	const stored = `{"present":{"t":{"2":[["a:b/bin.01:40/2","a:b/bin.02:9/1"]]}},"owed":["a:b/bin.01:4/3"],"last":"a:b/bin.02:9/1","newer":{"t":{"0":[5,8]}}}`
	var found Found
	require.NoError(t, json.Unmarshal([]byte(stored), &found))
	skipper := NewSkipper(&found, strings.Compare)
	record := func(file string, offset, number int64) *format.Record {
		at := txn.Position{File: "a:b/" + file, Offset: offset}
		return &format.Record{Topic: "t", Partition: 2, Transaction: &txn.Header{Position: at}, Progress: format.Progress{Changes: number}}
	}
	assert.True(t, skipper.Owes(record("bin.01", 4, 3)))
	assert.Equal(t, []bool{false, true, true, false}, []bool{
		skipper.Has(record("bin.01", 40, 1)), skipper.Has(record("bin.01", 40, 2)), skipper.Has(record("bin.02", 9, 1)), skipper.Has(record("bin.02", 9, 2)),
	})
	left, err := json.Marshal(skipper.Left())
	require.NoError(t, err)
	assert.JSONEq(t, `{"newer":{"t":{"0":[5,8]}}}`, string(left))
}
