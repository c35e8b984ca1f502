package spill_test

import (
	"cmp"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/spill"
)

func TestItemsComeBackInOrderWhateverTheMemory(t *testing.T) {
	items := rand.New(rand.NewPCG(1, 2)).Perm(5000)
	for _, memory := range []int{1, 1000, 8 * len(items), 1 << 20} {
		s := spill.Sorter[int]{Dir: t.TempDir(), Memory: memory, Compare: cmp.Compare[int]}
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
	s := spill.Sorter[int]{Dir: filepath.Join(t.TempDir(), "none"), Memory: 16, Compare: cmp.Compare[int]}
	for item := range 5 {
		s.Add(item)
	}
	assert.Nil(t, s.Peek())
	assert.ErrorContains(t, s.Err(), "spill.dir")
}
