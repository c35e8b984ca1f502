package spill

import (
	"math"
	"slices"
	"sort"
)

// A run is a sorted stretch of the file, and the next items of that.
type run[T any] struct {
	items, buffer []T
	at, end       int64
	key           Key // of its next item
}

func (s *Sorter[T]) beginMerge() {
	const leastRead = 16
	s.sort(s.held)
	s.order, s.unsorted, s.spare = nil, nil, nil
	for i, end := range s.ends {
		r := &run[T]{at: s.startOf(i), end: end}
		r.buffer = make([]T, min(max(s.Memory/2/len(s.ends)/sizeOf[T](), leastRead), int(r.end-r.at)/sizeOf[T]()))
		s.merge(r)
	}
	s.merge(&run[T]{items: s.held, at: math.MaxInt64, end: math.MaxInt64})
}

// merge puts a run among the others, unless it has ended. Of equal items, that of the earlier run comes first.
func (s *Sorter[T]) merge(r *run[T]) {
	if len(r.items) == 0 && r.at < r.end && s.failure == nil {
		r.items = r.buffer[:min(len(r.buffer), int(r.end-r.at)/sizeOf[T]())]
		_, s.failure = s.file.ReadAt(bytesOf(r.items), r.at)
		r.at += int64(len(bytesOf(r.items)))
	}
	if len(r.items) == 0 {
		return
	} else if s.Key != nil {
		r.key = s.Key(&r.items[0])
	}
	at := len(s.runs)
	if at > 0 && !r.isBefore(s.runs[at-1]) {
		at = sort.Search(at, func(i int) bool { return !r.isBefore(s.runs[i]) })
	}
	s.runs = slices.Insert(s.runs, at, r)
}

func (r *run[T]) isBefore(other *run[T]) bool {
	order := r.key.compare(other.key)
	return order < 0 || order == 0 && r.end < other.end
}

// mergeAhead takes the next items from the runs.
func (s *Sorter[T]) mergeAhead() {
	const most = 4096
	for s.ahead = s.ahead[:0]; len(s.ahead) < most && len(s.runs) > 0; {
		least := s.runs[len(s.runs)-1]
		s.ahead, s.runs, least.items = append(s.ahead, least.items[0]), s.runs[:len(s.runs)-1], least.items[1:]
		s.merge(least)
	}
}
