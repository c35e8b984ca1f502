package spill_test

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/spill"
)

func byValue(item *int) spill.Key { return spill.Key{Second: int64(*item)} }

func TestItemsComeBackInOrderWhateverTheMemory(t *testing.T) {
	items := rand.New(rand.NewPCG(1, 2)).Perm(5000)
	for _, memory := range []int{1, 1000, 8 * len(items), 1 << 20} {
		s := spill.Sorter[int]{Dir: t.TempDir(), Memory: memory, Key: byValue}
		for _, item := range items {
			s.Add(item)
		}
		var got []int
		for ; s.Peek() != nil; s.Next() {
			got = append(got, *s.Peek())
		}
		s.Close()
		require.NoError(t, s.Err())
		assert.Equal(t, slices.Sorted(slices.Values(items)), got)
	}
}

func TestASorterWithNoFolderSaysSoAndYieldsNothing(t *testing.T) {
	s := spill.Sorter[int]{Dir: filepath.Join(t.TempDir(), "none"), Memory: 16, Key: byValue}
	for item := range 5 {
		s.Add(item)
	}
	assert.Nil(t, s.Peek())
	assert.ErrorContains(t, s.Err(), "spill.dir")
}

func TestEqualItemsStayInOrderAndMoreCanFollowARewind(t *testing.T) {
	for _, key := range []func(*int) spill.Key{nil, func(item *int) spill.Key { return spill.Key{First: uint64(*item / 100)} }} {
		s := spill.Sorter[int]{Dir: t.TempDir(), Memory: 56, Key: key}
		defer s.Close()
		for end := 150; end <= 300; end += 150 {
			for item := end - 150; item < end; item++ {
				s.Add(item)
			}
			next := 0
			for item := range s.All {
				require.Equal(t, next, *item)
				next++
			}
			assert.Equal(t, end, next)
			s.Rewind()
		}
		s.Clear()
		assert.Nil(t, s.Peek())
	}
}
