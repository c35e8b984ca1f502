package kafka

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNoTopicsLimitIsLostWhileBatchesShrink(t *testing.T) {
	c := New(Options{})
	defer c.Close()
	const steps = 200_000
	c.maxBatchBytes.Store(2*steps + 1)
	var both sync.WaitGroup
	for range 2 {
		both.Go(func() {
			for range steps {
				c.lowerBatchBytes(func(size int64) int64 { return size - 1 })
			}
		})
	}
	both.Wait()
	require.Equal(t, 1, c.MaxBatchBytes())
}
