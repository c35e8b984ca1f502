package spill

import (
	"container/heap"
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

	held []T
	file *os.File
	size int64
	runs merge[T]
	err  error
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
		s.runs.all = append(s.runs.all, &run[T]{at: s.size, end: s.size + int64(len(data))})
	}
	s.held, s.size = s.held[:0], s.size+int64(len(data))
}

// Peek returns the least item that is left, or nil. It is valid until [Sorter.Next].
func (s *Sorter[T]) Peek() *T {
	if s.runs.compare == nil {
		s.beginMerge()
	}
	if len(s.runs.all) == 0 || s.err != nil {
		return nil
	}
	return &s.runs.all[0].items[0]
}

// Next takes the item that [Sorter.Peek] has returned.
func (s *Sorter[T]) Next() {
	least := s.runs.all[0]
	if least.items = least.items[1:]; len(least.items) > 0 || s.fill(least) {
		heap.Fix(&s.runs, 0)
	} else {
		heap.Pop(&s.runs)
	}
}

func (s *Sorter[T]) beginMerge() {
	const leastRead = 16
	for _, r := range s.runs.all {
		r.buffer = make([]T, max(s.Memory/4/len(s.runs.all)/sizeOf[T](), leastRead))
		s.fill(r)
	}
	if slices.SortFunc(s.held, s.Compare); len(s.held) > 0 {
		s.runs.all = append(s.runs.all, &run[T]{items: s.held})
	}
	if s.runs.compare, s.held = s.Compare, nil; s.err == nil {
		heap.Init(&s.runs)
	}
}

func (s *Sorter[T]) fill(r *run[T]) bool {
	r.items = r.buffer[:min(len(r.buffer), int(r.end-r.at)/sizeOf[T]())]
	if len(r.items) > 0 && s.err == nil {
		var n int
		n, s.err = s.file.ReadAt(bytesOf(r.items), r.at)
		r.at += int64(n)
	}
	return len(r.items) > 0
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

// A merge is a heap of runs, by their next items.
type merge[T any] struct {
	all     []*run[T]
	compare func(a, b T) int
}

func (m *merge[T]) Len() int           { return len(m.all) }
func (m *merge[T]) Less(i, j int) bool { return m.compare(m.all[i].items[0], m.all[j].items[0]) < 0 }
func (m *merge[T]) Swap(i, j int)      { m.all[i], m.all[j] = m.all[j], m.all[i] }
func (m *merge[T]) Push(r any)         { m.all = append(m.all, r.(*run[T])) }

func (m *merge[T]) Pop() any {
	m.all = m.all[:len(m.all)-1]
	return nil
}
