package spill

import (
	"fmt"
	"os"
	"slices"
	"unsafe"
)

// A Sorter sorts more items than fit in memory. They go to its file as they are, so they must hold no pointer.
type Sorter[T any] struct {
	Dir     string
	Memory  int // in bytes
	Compare func(a, b T) int

	held      []T
	file      *os.File
	size      int64
	runs      []*run[T] // while merging, with the least next item last
	isMerging bool
	err       error
}

// A run is a sorted stretch of the file, and the next items of that.
type run[T any] struct {
	items, buffer []T
	at, end       int64
}

func bytesOf[T any](items []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(items))), len(items)*sizeOf[T]())
}

func sizeOf[T any]() int { return int(unsafe.Sizeof(*new(T))) }

// Add must not follow [Sorter.Peek].
func (s *Sorter[T]) Add(item T) {
	if s.held = append(s.held, item); len(s.held)*sizeOf[T]() < s.Memory {
		return
	}
	slices.SortFunc(s.held, s.Compare)
	if s.file == nil && s.err == nil {
		s.file, s.err = Create(s.Dir)
	}
	data := bytesOf(s.held)
	if s.err == nil {
		_, s.err = s.file.Write(data)
		s.runs = append(s.runs, &run[T]{at: s.size, end: s.size + int64(len(data))})
	}
	s.held, s.size = s.held[:0], s.size+int64(len(data))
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

func (s *Sorter[T]) beginMerge() {
	const leastRead = 16
	slices.SortFunc(s.held, s.Compare)
	all := append(s.runs, &run[T]{items: s.held})
	s.runs, s.isMerging = nil, true
	for _, r := range all {
		r.buffer = make([]T, min(max(s.Memory/4/len(all)/sizeOf[T](), leastRead), int(r.end-r.at)/sizeOf[T]()))
		s.merge(r)
	}
}

// merge puts a run among the others, unless it has ended.
func (s *Sorter[T]) merge(r *run[T]) {
	if len(r.items) == 0 && r.at < r.end && s.err == nil {
		r.items = r.buffer[:min(len(r.buffer), int(r.end-r.at)/sizeOf[T]())]
		_, s.err = s.file.ReadAt(bytesOf(r.items), r.at)
		r.at += int64(len(bytesOf(r.items)))
	}
	if len(r.items) > 0 {
		at, _ := slices.BinarySearchFunc(s.runs, r, func(a, b *run[T]) int { return s.Compare(b.items[0], a.items[0]) })
		s.runs = slices.Insert(s.runs, at, r)
	}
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
