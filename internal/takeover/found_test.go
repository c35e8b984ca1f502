package takeover

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/compare"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

func TestWhatWasFoundStillReadsAsItWasStored(t *testing.T) {
	const stored = `{"present":{"t":{"2":[["a:b/bin.01:40/2","a:b/bin.02:9/1"]]}},"owed":["a:b/bin.01:4/3"],"last":"a:b/bin.02:9/1","newer":{"t":{"0":[5,8]}}}`
	var f found
	require.NoError(t, json.Unmarshal([]byte(stored), &f))
	skipper := newSkipper(&f, strings.Compare)
	record := func(file string, offset, number int64) *format.Record {
		at := txn.Position{File: "a:b/" + file, Offset: offset}
		return &format.Record{Topic: "t", Partition: 2, Transaction: &txn.Header{Position: at}, Progress: format.Progress{Changes: number}}
	}
	assert.True(t, skipper.owes(compare.IDOf(record("bin.01", 4, 3))))
	assert.Equal(t, []bool{false, true, true, false}, []bool{
		skipper.skips(record("bin.01", 40, 1)), skipper.skips(record("bin.01", 40, 2)), skipper.skips(record("bin.02", 9, 1)), skipper.skips(record("bin.02", 9, 2)),
	})
	left, err := json.Marshal(skipper.found)
	require.NoError(t, err)
	assert.JSONEq(t, `{"newer":{"t":{"0":[5,8]}}}`, string(left))
}
