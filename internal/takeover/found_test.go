package takeover

import (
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
	f, err := decodeFound([]byte(stored), strings.Compare)
	require.NoError(t, err)
	record := func(file string, offset, number int64) *format.Record {
		at := txn.Position{File: "a:b/" + file, Offset: offset}
		return &format.Record{Topic: "t", Partition: 2, Transaction: &txn.Header{Position: at}, Progress: format.Progress{Changes: number}}
	}
	assert.Equal(t, []compare.RecordID{compare.IDOf(record("bin.01", 4, 3))}, f.Owed)
	assert.Equal(t, []bool{false, true, true, false}, []bool{
		f.skips(record("bin.01", 40, 1)), f.skips(record("bin.01", 40, 2)), f.skips(record("bin.02", 9, 1)), f.skips(record("bin.02", 9, 2)),
	})
	assert.JSONEq(t, `{"newer":{"t":{"0":[5,8]}}}`, string(f.encode()))
}
