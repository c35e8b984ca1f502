package spill

import (
	"math"
	"math/bits"
	"slices"
)

// A place is where an item is before it is sorted.
type place struct {
	Key
	index int
}

// sortInto deals places into buckets by their keys' highest bits that differ. Hashes and counts then leave little to compare.
func sortInto(sorted, places []place) []place {
	rank := func(p *place) uint64 { return p.First }
	if !slices.ContainsFunc(places, func(p place) bool { return p.First != places[0].First }) {
		rank = func(p *place) uint64 { return uint64(p.Second) + 1<<63 }
	}
	least, most := uint64(math.MaxUint64), uint64(0)
	for i := range places {
		least, most = min(least, rank(&places[i])), max(most, rank(&places[i]))
	}
	width := bits.Len(uint(len(places)))
	shift, ends := max(bits.Len64(most-least)-width, 0), make([]int32, 1<<width+1)
	for i := range places {
		ends[(rank(&places[i])-least)>>shift+1]++
	}
	for i := 1; i < len(ends); i++ {
		ends[i] += ends[i-1]
	}
	sorted = slices.Grow(sorted[:0], len(places))[:len(places)]
	for i := range places {
		end := &ends[(rank(&places[i])-least)>>shift]
		sorted[*end] = places[i]
		*end++
	}
	start := int32(0)
	for _, end := range ends {
		if end-start > 1 {
			slices.SortStableFunc(sorted[start:end], func(a, b place) int { return a.compare(b.Key) })
		}
		start = end
	}
	return sorted
}
