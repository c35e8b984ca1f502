package checkpoint_test

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
)

func TestEachListOfUndecidedStaysAsItWasMade(t *testing.T) {
	random, numbers := rand.New(rand.NewPCG(29, 2)), map[config.Position]int{}
	lists, wants := []checkpoint.XAList{{}}, [][]config.Position{nil}
	for step := range 2000 {
		list, want := lists[step], slices.Clone(wants[step])
		if isGrowing := step%500 < 200; len(want) == 0 || isGrowing == (random.IntN(5) > 0) {
			at := config.Position{File: "b.000001", Offset: int64(step)}
			list, numbers[at] = list.With(&checkpoint.Undecided{Position: at})
			want = append(want, at)
		} else {
			i := random.IntN(len(want))
			list = list.Without(numbers[want[i]])
			want = slices.Delete(want, i, i+1)
		}
		lists, wants = append(lists, list), append(wants, want)
	}
	for i, list := range lists {
		require.True(t, slices.Equal(wants[i], list.Positions()), i)
		if i%20 == 0 {
			stored, err := json.Marshal(checkpoint.State{Undecided: list})
			require.NoError(t, err)
			back, err := checkpoint.Decode(stored)
			require.NoError(t, err)
			require.Equal(t, list.Positions(), back.Undecided.Positions())
		}
	}
}
