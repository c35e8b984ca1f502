package exporter

import (
	"cmp"
	"context"
	"runtime"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
)

// A budget shares memory.budget among the stages.
type budget struct {
	transaction int // for the open one, and again for undecided XA
	units       int64
	batches     int
}

func (r *replay) budget() budget {
	total := int(r.Config.Memory.Budget)
	return budget{transaction: total / 8, units: int64(total / 2), batches: total / 4}
}

// A gate sees every record first, and says whether it is a message to write. It then gives it its topic and partition.
type gate func(*format.Record) (due bool, err error)

// A sink takes the records in order. Whenever it passes some on, it takes their receipt from the ledger.
type sink interface {
	// write is called before the ledger notes the record.
	write(*format.Record) error
	// boundary is called after the ledger has noted a transaction's end.
	boundary() error
	// flush passes on what it holds.
	flush() error
	// idle does too, since no more is coming for now.
	idle() error
}

// A work is a unit on its way through the stages.
type work struct {
	unit     format.Unit
	marks    []mark // by piece
	thenIdle bool   // the reader waits after it
	weight   int64
	chunks   chan *format.Chunk
	err      error // set before chunks is closed
}

// A pipeline runs the stages side by side, and keeps the order.
type pipeline struct {
	budget   int64
	room     *semaphore.Weighted
	toEncode chan *work
	inOrder  chan *work
	// Used buffers go round. Those that an unusual row has grown are let go.
	works  chan *work
	chunks chan *format.Chunk
}

// textPerByte is about how much memory a byte of a unit comes to take, with its text.
const textPerByte = 8

// pump moves the source's transactions to the sink, until either ends.
func (r *replay) pump(ctx context.Context, from *source, book *ledger, admit gate, to sink) error {
	ctx, cancel := context.WithCancel(ctx)
	cores := runtime.GOMAXPROCS(0)
	depth := 4 * cores
	p := &pipeline{
		budget: r.budget().units, room: semaphore.NewWeighted(r.budget().units),
		toEncode: make(chan *work, depth), inOrder: make(chan *work, depth),
		works: make(chan *work, 2*depth), chunks: make(chan *format.Chunk, 2*depth),
	}
	var stages sync.WaitGroup
	var readErr error
	stages.Go(func() {
		defer close(p.inOrder)
		defer close(p.toEncode)
		l := &loader{planner: newPlanner(from), work: new(work), dispatch: func(w *work) (*work, error) { return p.dispatch(ctx, w) }}
		readErr = from.read(ctx, l)
		readErr = cmp.Or(readErr, l.flush())
	})
	for range cores {
		stages.Go(func() { p.encode(ctx, r.format) })
	}
	var resume *format.Progress
	if book.state.Partial != nil {
		resume = new(book.state.Partial.Progress)
	}
	err := p.drain(ctx, format.NewCutter(r.format, resume), book, admit, to)
	cancel()
	stages.Wait()
	return cmp.Or(err, readErr)
}

func send[T any](ctx context.Context, to chan<- T, item T) error {
	select {
	case to <- item:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func reuse[T any](pool chan *T) *T {
	select {
	case item := <-pool:
		return item
	default:
		return new(T)
	}
}

func recycle[T any](pool chan *T, item *T) {
	select {
	case pool <- item:
	default:
	}
}

func (p *pipeline) dispatch(ctx context.Context, w *work) (*work, error) {
	w.weight, w.chunks = min(int64(w.unit.Size())*textPerByte, p.budget), make(chan *format.Chunk, 1)
	if err := p.room.Acquire(ctx, w.weight); err != nil {
		return nil, context.Cause(ctx)
	}
	if err := send(ctx, p.toEncode, w); err != nil {
		return nil, err
	}
	if err := send(ctx, p.inOrder, w); err != nil {
		return nil, err
	}
	return reuse(p.works), nil
}

func (p *pipeline) encode(ctx context.Context, options format.Options) {
	encoder := format.NewEncoder(options)
	for w := range p.toEncode {
		if w.err = context.Cause(ctx); w.err == nil {
			w.err = encoder.Encode(&w.unit, format.Outlet{
				Empty: func() *format.Chunk { return reuse(p.chunks) },
				Full:  func(chunk *format.Chunk) error { return send(ctx, w.chunks, chunk) },
			})
		}
		close(w.chunks)
	}
}

func (p *pipeline) drain(ctx context.Context, cutter format.Cutter, book *ledger, admit gate, to sink) error {
	var w *work
	emit := func(record *format.Record) error {
		due, err := admit(record)
		if due && err == nil {
			err = to.write(record)
		}
		if err != nil {
			return err
		}
		if book.note(record, &w.marks[record.Piece], due); record.Last {
			return to.boundary()
		}
		return nil
	}
	for w = range p.inOrder {
		for chunk := range w.chunks {
			if err := cutter.Cut(chunk, emit); err != nil {
				return err
			}
			if chunk.Capacity() <= 2*format.ChunkSize {
				recycle(p.chunks, chunk)
			}
		}
		if err := cmp.Or(context.Cause(ctx), w.err); err != nil {
			return err
		}
		if p.room.Release(w.weight); w.thenIdle {
			if err := to.idle(); err != nil {
				return err
			}
		}
		if w.unit.Size() <= 2*splitAbove {
			w.unit.Reset()
			clear(w.marks)
			w.marks, w.thenIdle = w.marks[:0], false
			recycle(p.works, w)
		}
	}
	return nil
}
