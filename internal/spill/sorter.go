package spill

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"slices"
	"sort"
	"unsafe"
)

// A Sorter sorts more items than fit in memory. They go to its file as they are, so they must hold no pointer.
type Sorter[T any] struct {
	Dir    string
	Memory int // in bytes
	// Key orders the items. If it is nil, they stay as they were added.
	Key func(*T) Key

	held      []T
	order     []place
	file      *os.File
	ends      []int64   // of the sorted stretches of the file
	runs      []*run[T] // while merging, with the least next item last
	isMerging bool
	err       error
}

// A Key is compared by its first number, and then by its second.
type Key struct {
	First  uint64
	Second int64
}

func (k Key) compare(other Key) int {
	if k.First != other.First {
		return cmp.Compare(k.First, other.First)
	}
	return cmp.Compare(k.Second, other.Second)
}

// A run is a sorted stretch of the file, and the next items of that.
type run[T any] struct {
	items, buffer []T
	at, end       int64
	key           Key // of its next item
}

func bytesOf[T any](items []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(items))), len(items)*sizeOf[T]())
}

func sizeOf[T any]() int { return int(unsafe.Sizeof(*new(T))) }

// Add may follow [Sorter.Peek] only after [Sorter.Rewind].
func (s *Sorter[T]) Add(item T) {
	if most := max(s.Memory/sizeOf[T](), 1); len(s.held) == cap(s.held) {
		s.held = append(make([]T, 0, min(8*len(s.held)+8, most)), s.held...)
	}
	if s.held = append(s.held, item); (len(s.held)+1)*sizeOf[T]() <= s.Memory {
		return
	}
	s.sort()
	if s.file == nil && s.err == nil {
		s.file, s.err = Create(s.Dir)
	}
	if data, start := bytesOf(s.held), s.startOf(len(s.ends)); s.err == nil {
		_, s.err = s.file.WriteAt(data, start)
		s.ends = append(s.ends, start+int64(len(data)))
	}
	s.held = s.held[:0]
}

func (s *Sorter[T]) startOf(run int) int64 {
	if run == 0 {
		return 0
	}
	return s.ends[run-1]
}

// sort orders the keys alone, and then moves each item once. Items with one key stay in order.
func (s *Sorter[T]) sort() {
	if s.Key == nil {
		return
	}
	s.order = s.order[:0]
	for i := range s.held {
		s.order = append(s.order, place{s.Key(&s.held[i]), i})
	}
	slices.SortFunc(s.order, func(a, b place) int {
		if a.Key != b.Key {
			return a.compare(b.Key)
		}
		return a.index - b.index
	})
	for start := range s.order {
		first, to := s.held[start], start
		for from := s.order[to].index; from != to; from = s.order[to].index {
			if s.order[to].index = to; from == start {
				s.held[to] = first
			} else {
				s.held[to], to = s.held[from], from
			}
		}
	}
}

// A place is where an item is before it is sorted.
type place struct {
	Key
	index int
}

// Rewind makes all its items left again.
func (s *Sorter[T]) Rewind() { s.runs, s.isMerging = nil, false }

// Clear takes all its items out.
func (s *Sorter[T]) Clear() {
	s.Rewind()
	s.held, s.ends = s.held[:0], nil
}

// Peek returns the least item that is left, or nil. It is valid until [Sorter.Next].
func (s *Sorter[T]) Peek() *T {
	if !s.isMerging {
		s.beginMerge()
	}
	if len(s.runs) == 0 || s.err != nil {
		return nil
	}
	return &s.runs[len(s.runs)-1].items[0]
}

// Next takes the item that [Sorter.Peek] has returned.
func (s *Sorter[T]) Next() {
	least := s.runs[len(s.runs)-1]
	s.runs, least.items = s.runs[:len(s.runs)-1], least.items[1:]
	s.merge(least)
}

// All yields the items that are left.
func (s *Sorter[T]) All(yield func(*T) bool) {
	for item := s.Peek(); item != nil && yield(item); item = s.Peek() {
		s.Next()
	}
}

func (s *Sorter[T]) beginMerge() {
	const leastRead = 16
	s.sort()
	s.order, s.isMerging = nil, true
	for i, end := range s.ends {
		r := &run[T]{at: s.startOf(i), end: end}
		r.buffer = make([]T, min(max(s.Memory/4/len(s.ends)/sizeOf[T](), leastRead), int(r.end-r.at)/sizeOf[T]()))
		s.merge(r)
	}
	s.merge(&run[T]{items: s.held, at: math.MaxInt64, end: math.MaxInt64})
}

// merge puts a run among the others, unless it has ended. Of equal items, that of the earlier run comes first.
func (s *Sorter[T]) merge(r *run[T]) {
	if len(r.items) == 0 && r.at < r.end && s.err == nil {
		r.items = r.buffer[:min(len(r.buffer), int(r.end-r.at)/sizeOf[T]())]
		_, s.err = s.file.ReadAt(bytesOf(r.items), r.at)
		r.at += int64(len(bytesOf(r.items)))
	}
	if len(r.items) == 0 {
		return
	} else if s.Key != nil {
		r.key = s.Key(&r.items[0])
	}
	isBefore := func(other *run[T]) bool {
		return r.key.compare(other.key) < 0 || r.key == other.key && r.end < other.end
	}
	at := len(s.runs)
	if at > 0 && !isBefore(s.runs[at-1]) {
		at = sort.Search(at, func(i int) bool { return !isBefore(s.runs[i]) })
	}
	s.runs = slices.Insert(s.runs, at, r)
}

// Err returns the first error. There are no items after that.
func (s *Sorter[T]) Err() error {
	if s.err != nil {
		return fmt.Errorf("sorting on disk: %w. Set spill.dir to a writable folder with room", s.err)
	}
	return nil
}

// Close lets go of the file.
func (s *Sorter[T]) Close() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is needed any more
	}
}
