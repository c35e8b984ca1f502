package memory_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/binlog2kafka/binlog2kafka/internal/memory"
)

func TestWhatFitsUnderALimit(t *testing.T) {
	const mebibyte = 1 << 20
	limit := memory.Of(0, 512*mebibyte)
	blob := memory.Row{Stored: 80 * mebibyte, Text: 107 * mebibyte}
	assert.Less(t, blob.Need(), limit.Room)
	blob.Copies = 2
	assert.Greater(t, blob.Need(), limit.Room)
	assert.Equal(t, []int{85, 41}, []int{limit.Event() / mebibyte, limit.DumpRow() / mebibyte})

	container := memory.Of(128*mebibyte, math.MaxUint64)
	assert.Less(t, memory.Row{Stored: 20 * mebibyte, Text: 20 * mebibyte, Copies: 1}.Need(), container.Room, "the benchmark's row takes 110 MiB")

	none := memory.Of(0, math.MaxUint64)
	assert.Equal(t, []int{memory.LargestEvent, memory.LargestEvent}, []int{none.Event(), none.DumpRow()})
}
