package format_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
)

func TestASumGoesByEveryByteAndNotByTheWrites(t *testing.T) {
	data := make([]byte, 50_000)
	sumOf := func(first uint64, size int) uint64 {
		var sum format.Sum
		sum.Reset(first)
		for part := range slices.Chunk(data, size) {
			sum.Add(part)
		}
		return sum.Value()
	}
	whole := sumOf(0, len(data))
	for _, size := range []int{1, 1000, 16 << 10, 16<<10 + 1} {
		assert.Equal(t, whole, sumOf(0, size))
	}
	seen := map[uint64]bool{whole: true, sumOf(1, 100): true}
	for _, at := range []int{0, 16<<10 - 1, 16 << 10, 32 << 10, len(data) - 1} {
		data[at]++
		seen[sumOf(0, 100)] = true
		data[at]--
	}
	assert.Len(t, seen, 7)
}
