// Package pipeline moves a source's transactions to a sink. It encodes them on every core, and keeps their order and the memory budget.
//
//	source -> loader -> units -> encoders -> chunks -> cutter -> gate -> sink
//
// Each transaction carries the mark after it, so the source can run ahead. Only the last stage advances the
// state to resume from, and a sink gets that with each flush.
package pipeline

import (
	"cmp"
	"context"
	"iter"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/memory"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A Gate sees every record first, with the state before it, and says whether it is a message to write. It then gives it its partition.
type Gate func(r *format.Record, before *checkpoint.State) (due bool, err error)

// A Sink takes the records in order.
type Sink interface {
	// Fits reports whether a record can be written with no flush before it.
	Fits(*format.Record) bool
	Write(*format.Record) error
	// Boundary says that a transaction has ended, and reports whether to flush now.
	Boundary() bool
	// Flush passes on what the sink holds.
	Flush(*Receipt) error
}

// Options are the parts of a pipeline.
type Options struct {
	Config *config.Config
	Source source.Source
	From   checkpoint.State // where the source is
	Filter *filter.Filter
	Format format.Format
	// Clock, if set, is the time of writing in every record.
	Clock time.Time
	Gate  Gate
	// Notices is nil for a reading that tells of nothing.
	Notices *source.Notices
	// Sink is nil for a dry run, whose gate admits nothing.
	Sink      Sink
	RateLimit config.RateLimit
	// Memory, unless zero, refuses a row that would take more. Compresses says that the sink makes a copy of each record.
	Memory     memory.Limit
	Compresses bool
	// WantsTopic, if set, is asked before each change whether to encode it.
	WantsTopic func(string) bool
	// Expect, if set, is given the topics of the records that the gate is about to see, and then nil.
	Expect func(iter.Seq[string])
}

// Shares of memory.budget: for a source's open transaction, for units and their text, and for a sink's batches.
// The units get less where a bucket is read ahead.
const (
	SourceShare          = 8
	unitShare            = 2
	unitShareWithBuckets = 6
	SinkShare            = 4
)

// Tables come on top of the budget, and grow with it: a share for a source's table maps, and some thirds for plans, with the maps that those are of.
const (
	MapShare   = 3
	planThirds = 2
)

// textPerByte is about how much memory a byte of a unit comes to take, with its text.
const textPerByte = 8

// hugeAbove is the least size of a unit that goes through alone. The copies that its row leaves behind are collected before and after it,
// so that they don't add up.
const hugeAbove = 4 << 20

// A task is a unit on its way through the stages.
type task struct {
	unit     format.Unit
	marks    []checkpoint.Mark // by piece
	runEnds  []int             // the last piece of each run
	thenIdle bool              // the source waits after it
	weight   int64
	chunks   chan *format.Chunk
	err      error // set before chunks is closed
}

type stages struct {
	budget            int64
	room              *semaphore.Weighted
	toEncode, inOrder chan *task
	tasks, chunks     sync.Pool
	hadHuge           bool
}

// Run goes on until the source or the sink ends. Whatever else fails, it flushes all that came before. It returns the state after that.
func Run(ctx context.Context, o Options) (checkpoint.State, error) {
	ctx, cancel := context.WithCancel(ctx)
	cores, budget := runtime.GOMAXPROCS(0), int64(o.Config.Memory.Budget)/unitShare
	if o.Config.Source.HasBuckets() {
		budget = int64(o.Config.Memory.Budget) / unitShareWithBuckets
	}
	s := &stages{budget: budget, room: semaphore.NewWeighted(budget), toEncode: make(chan *task, 4*cores),
		inOrder: make(chan *task, 4*cores)}
	var running sync.WaitGroup
	var readErr error
	running.Go(func() {
		defer close(s.inOrder)
		defer close(s.toEncode)
		l := newLoader(&o, func(full *task) (*task, error) { return s.dispatch(ctx, full) })
		readErr = o.Source.Read(ctx, l)
		readErr = cmp.Or(readErr, l.flush())
	})
	for range cores {
		running.Go(func() { s.encode(ctx, &o) })
	}
	w := newWriter(ctx, &o)
	err := s.drain(ctx, w)
	cancel()
	running.Wait()
	if s.hadHuge { // a dry run that ends early leaves its row to the next
		debug.FreeOSMemory()
	}
	return *w.tracker.State(), cmp.Or(w.flush(false), err, readErr)
}

func send[T any](ctx context.Context, to chan<- T, item T) error {
	select {
	case to <- item:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *stages) dispatch(ctx context.Context, t *task) (empty *task, err error) {
	t.weight, t.chunks = min(int64(t.unit.Size())*textPerByte, s.budget), make(chan *format.Chunk, 1)
	isHuge := int64(t.unit.Size()) > max(s.budget/4, hugeAbove)
	if isHuge {
		s.hadHuge = true
		debug.FreeOSMemory()
	}
	if s.room.Acquire(ctx, t.weight) != nil || send(ctx, s.toEncode, t) != nil || send(ctx, s.inOrder, t) != nil {
		return new(task), context.Cause(ctx)
	}
	if isHuge && s.room.Acquire(ctx, s.budget) == nil {
		s.room.Release(s.budget)
		debug.FreeOSMemory()
	}
	if used, ok := s.tasks.Get().(*task); ok {
		return used, nil
	}
	return new(task), nil
}

func (s *stages) encode(ctx context.Context, o *Options) {
	encoder := format.NewEncoder(o.Format, &s.chunks)
	encoder.Clock = o.Clock
	var scanner txn.Scanner
	for t := range s.toEncode {
		t.err = context.Cause(ctx)
		if t.err == nil {
			t.group(&scanner)
			t.err = encoder.Encode(&t.unit, func(chunk *format.Chunk) error { return send(ctx, t.chunks, chunk) })
		}
		close(t.chunks)
	}
}

// drain lets go of the buffers that an unusual row has grown.
func (s *stages) drain(ctx context.Context, w *writer) error {
	for t := range s.inOrder {
		for chunk := range t.chunks {
			if err := w.write(chunk, t.marks); err != nil {
				return err
			}
			chunk.Shrink()
			s.chunks.Put(chunk)
		}
		if err := cmp.Or(context.Cause(ctx), t.err); err != nil {
			return err
		}
		weight := t.weight
		if t.thenIdle {
			if err := w.flush(true); err != nil {
				return err
			}
		}
		if t.unit.Size() <= 2*splitAbove {
			t.unit.Reset()
			clear(t.marks)
			t.marks, t.runEnds, t.thenIdle = t.marks[:0], t.runEnds[:0], false
			s.tasks.Put(t)
		} else {
			t.unit = format.Unit{}
		}
		s.room.Release(weight)
	}
	return nil
}
