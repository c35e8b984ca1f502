package pipeline

import (
	"context"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/clock"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
)

// A Receipt says where the records since the last flush end, and what they hold.
type Receipt struct {
	State checkpoint.State
	Tally Tally
	// Idle is true if the source has no more for now.
	Idle bool
}

// A writer is the last stage. It gives the records to the gate and the sink in order, and keeps the state after them.
type writer struct {
	options *Options
	cutter  *format.Cutter
	tracker *checkpoint.Tracker
	pacer   pacer
	sleep   func(time.Duration) error
	tally   Tally
	wrote   bool  // a record of this transaction
	sinkErr error // after which nothing may follow
}

func newWriter(ctx context.Context, o *Options) *writer {
	var resume format.Progress
	if o.From.Partial != nil {
		resume = o.From.Partial.Progress
	}
	return &writer{
		options: o, cutter: format.NewCutter(o.Format, int(o.Config.Output.PartSize), resume), tracker: checkpoint.NewTracker(o.From),
		pacer: newPacer(o.RateLimit), sleep: func(d time.Duration) error { return clock.Sleep(ctx, d) },
	}
}

func (w *writer) write(chunk *format.Chunk, marks []checkpoint.Mark) error {
	if w.options.Expect != nil {
		w.options.Expect(chunk.Topics)
		defer w.options.Expect(nil)
	}
	return w.cutter.Cut(chunk, func(r *format.Record) error {
		due, err := w.options.Gate(r, w.tracker.State())
		if due && err == nil {
			err = w.put(r)
		}
		if err != nil {
			return err
		}
		if !due && r.IsMessage() && !r.Resumed {
			w.tally.Counts.PresentRecords++
		}
		w.wrote = w.wrote || due || r.Resumed
		if !r.Last {
			w.tracker.PassRecord(r, &marks[r.Piece])
			return nil
		}
		w.tracker.Pass(r.Transaction, &marks[r.Piece])
		if r.Transaction.Snapshot == nil || w.wrote {
			w.tally.countTransaction(r.Transaction.Outcome, marks[r.Piece].BeforeStart, w.wrote)
		}
		w.wrote = false
		if w.options.Sink != nil && w.options.Sink.Boundary() {
			return w.flush(false)
		}
		return nil
	})
}

func (w *writer) put(r *format.Record) error {
	if delay := w.pacer.delay(r); delay > 0 || !w.options.Sink.Fits(r) {
		if err := w.flush(false); err != nil {
			return err
		}
		if delay > 0 {
			if err := w.sleep(delay); err != nil {
				return err
			}
		}
	}
	w.sinkErr = w.options.Sink.Write(r)
	w.tally.countRecord(r)
	return w.sinkErr
}

func (w *writer) flush(idle bool) error {
	if w.options.Sink == nil || w.sinkErr != nil {
		return w.sinkErr
	}
	receipt := &Receipt{w.tracker.Clone(), w.tally, idle}
	w.tally, w.sinkErr = Tally{}, w.options.Sink.Flush(receipt)
	return w.sinkErr
}
