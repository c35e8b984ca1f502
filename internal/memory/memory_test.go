package memory_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/binlog2kafka/binlog2kafka/internal/memory"
)

func TestWhatFitsInHalfAGibibyte(t *testing.T) {
	const mebibyte = 1 << 20
	limit := memory.Limit(512 * mebibyte)
	blob := memory.Row{Stored: 80 * mebibyte, Text: 107 * mebibyte}
	assert.Less(t, blob.Need(), limit)
	blob.Copies = 2
	assert.Greater(t, blob.Need(), limit)
	assert.Equal(t, []int{85, 41}, []int{limit.Event() / mebibyte, limit.DumpRow() / mebibyte})

	none := memory.Limit(math.MaxInt64)
	assert.Equal(t, []int{memory.LargestEvent, memory.LargestEvent}, []int{none.Event(), none.DumpRow()})
}
