package cache_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/binlog2kafka/binlog2kafka/internal/cache"
)

func TestItHoldsAsMuchAsItsLimitAndTheLatest(t *testing.T) {
	m := cache.Map[int, int]{Limit: 30}
	held := func() (n int) {
		for key := range 100 {
			if value, ok := m.Get(key); ok {
				assert.Equal(t, -key, value)
				n++
			}
		}
		return n
	}
	for key := range 100 {
		m.Put(key, 0, 1)
		m.Put(key, -key, 3)
		assert.Equal(t, min(key+1, 10), held())
	}
	m.Put(7, -7, 31)
	_, ok := m.Get(7)
	assert.True(t, ok)
	assert.Equal(t, 1, held())
}
