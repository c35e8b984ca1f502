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

// hitsOf goes round some keys, and returns how many were there in the last round.
func hitsOf(m *cache.Map[int, int], first, keys, rounds int) (hits int) {
	for range rounds {
		hits = 0
		for key := first; key < first+keys; key++ {
			if _, ok := m.Get(key); ok {
				hits++
			} else {
				m.Put(key, key, 1)
			}
		}
	}
	return hits
}

func TestARoundOfMoreKeysThanFitFindsNearlyAllThatDo(t *testing.T) {
	assert.Greater(t, hitsOf(&cache.Map[int, int]{Limit: 1000}, 0, 4000, 10), 800)
}

func TestOtherKeysTakeThePlaceOfThoseThatAreNoLongerAskedFor(t *testing.T) {
	dropped := 0
	m := &cache.Map[int, int]{Limit: 1000, OnDrop: func(int) { dropped++ }}
	hitsOf(m, 0, 900, 1)
	assert.Zero(t, dropped)
	assert.Equal(t, 500, hitsOf(m, 1000, 500, 1000))
	assert.GreaterOrEqual(t, dropped, 400)
}
