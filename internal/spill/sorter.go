package spill

import (
	"cmp"
	"fmt"
	"os"
	"sync"
	"unsafe"
)

// A Sorter sorts more items than fit in memory. They go to its file as they are, so they must hold no pointer.
//
// It belongs to one goroutine. Another sorts and writes a full buffer, or merges the next items, while that one goes on.
type Sorter[T any] struct {
	Dir    string
	Memory int // in bytes
	// Key orders the items. If it is nil, they stay as they were added.
	Key func(*T) Key

	held []T
	// batch has the next items while merging, from next on.
	batch     []T
	next      int
	isMerging bool
	err       error

	// The rest belongs to the other goroutine while that is at work.
	working         *sync.WaitGroup
	spare, ahead    []T
	order, unsorted []place
	file            *os.File
	ends            []int64   // of the sorted stretches of the file
	runs            []*run[T] // with the least next item last
	failure         error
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

func bytesOf[T any](items []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(items))), len(items)*sizeOf[T]())
}

func sizeOf[T any]() int { return int(unsafe.Sizeof(*new(T))) }

func (s *Sorter[T]) start(work func()) {
	s.working = new(sync.WaitGroup)
	s.working.Go(work)
}

func (s *Sorter[T]) wait() {
	if s.working != nil {
		s.working.Wait()
	}
	s.working, s.err = nil, s.failure
}

// Add may follow [Sorter.Peek] only after [Sorter.Rewind].
func (s *Sorter[T]) Add(item T) {
	most := max(s.Memory/2/sizeOf[T](), 1)
	if len(s.held) == cap(s.held) {
		s.held = append(make([]T, 0, min(8*len(s.held)+8, most)), s.held...)
	}
	if s.held = append(s.held, item); len(s.held) >= most {
		s.wait()
		s.held, s.spare = s.spare[:0], s.held
		s.start(s.writeSpare)
	}
}

func (s *Sorter[T]) writeSpare() {
	if s.sort(s.spare); s.file == nil && s.failure == nil {
		s.file, s.failure = Create(s.Dir)
	}
	if data, start := bytesOf(s.spare), s.startOf(len(s.ends)); s.failure == nil {
		_, s.failure = s.file.WriteAt(data, start)
		s.ends = append(s.ends, start+int64(len(data)))
	}
}

func (s *Sorter[T]) startOf(run int) int64 {
	if run == 0 {
		return 0
	}
	return s.ends[run-1]
}

// sort orders the keys alone, and then moves each item once. Items with one key stay in order.
func (s *Sorter[T]) sort(items []T) {
	if s.Key == nil {
		return
	}
	s.unsorted = s.unsorted[:0]
	for i := range items {
		s.unsorted = append(s.unsorted, place{s.Key(&items[i]), i})
	}
	s.order = sortInto(s.order, s.unsorted)
	for start := range s.order {
		first, to := items[start], start
		for from := s.order[to].index; from != to; from = s.order[to].index {
			if s.order[to].index = to; from == start {
				items[to] = first
			} else {
				items[to], to = items[from], from
			}
		}
	}
}

// Rewind makes all its items left again.
func (s *Sorter[T]) Rewind() {
	s.wait()
	s.runs, s.batch, s.next, s.isMerging = nil, s.batch[:0], 0, false
}

// Clear takes all its items out.
func (s *Sorter[T]) Clear() {
	s.Rewind()
	s.held, s.ends = s.held[:0], nil
}

// Peek returns the least item that is left, or nil. It is valid until [Sorter.Next].
func (s *Sorter[T]) Peek() *T {
	if s.next == len(s.batch) && !s.takeBatch() {
		return nil
	}
	return &s.batch[s.next]
}

// Next takes the item that [Sorter.Peek] has returned.
func (s *Sorter[T]) Next() { s.next++ }

// All yields the items that are left.
func (s *Sorter[T]) All(yield func(*T) bool) {
	for item := s.Peek(); item != nil && yield(item); item = s.Peek() {
		s.Next()
	}
}

func (s *Sorter[T]) takeBatch() (hasAny bool) {
	if s.wait(); !s.isMerging {
		s.beginMerge()
		s.mergeAhead()
		s.isMerging, s.err = true, s.failure
	}
	if s.err != nil {
		return false
	}
	if s.batch, s.ahead, s.next = s.ahead, s.batch[:0], 0; len(s.runs) > 0 {
		s.start(s.mergeAhead)
	}
	return len(s.batch) > 0
}

// Err returns the first error that is known. There are no items after that.
func (s *Sorter[T]) Err() error {
	if s.err != nil {
		return fmt.Errorf("sorting on disk: %w. Set spill.dir to a writable folder with room", s.err)
	}
	return nil
}

// Close lets go of the file and the memory.
func (s *Sorter[T]) Close() {
	if s.wait(); s.file != nil {
		_ = s.file.Close() // nothing in it is needed any more
	}
	*s = Sorter[T]{err: s.err, failure: s.failure}
}
