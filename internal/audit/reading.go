package audit

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/memory"
	"github.com/binlog2kafka/binlog2kafka/internal/pipeline"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

var errGap = &parser.Fault{
	Problem: "the archive has a gap, whose records in the topics would pass for unexpected ones",
	Remedy:  "Add the missing files; or audit each side of the gap on its own, with --stop-position and --start-position",
}

// gapOf returns what is missing, less the remedy for a run.
func gapOf(err error) string {
	text := strings.TrimPrefix(errors.Unwrap(err).Error(), archive.ErrGap.Problem+": ")
	return strings.TrimSuffix(text, ". "+archive.ErrGap.Remedy)
}

// A reading is one pass over the log, with the definitions that the connector had at each place.
type reading struct {
	*Audit
	to Output
	// These may be nil. onSnapshot is called between two records.
	annotate   binlog.Annotator
	onSnapshot func(*takeover.Snapshot)
	// skips is true to pass over all before the first snapshot.
	skips bool
	// until, if set, is a transaction to pass over all before, and to end at.
	until config.Position
}

// An Output is where a reading's records go. With no format they are made to be compared, and its gate admits none.
type Output struct {
	Format    format.Format
	Gate      pipeline.Gate
	Sink      pipeline.Sink
	RateLimit config.RateLimit
}

func showing(show func(*format.Record, *checkpoint.State) error) Output {
	return Output{Gate: func(r *format.Record, before *checkpoint.State) (bool, error) { return false, show(r, before) }}
}

// read returns where it ends, with an error too.
func (r reading) read(ctx context.Context, at start) (_ start, err error) {
	log := r.replay.Log
	for ; ; at.snapshots, r.skips = at.snapshots[1:], false {
		var next *takeover.Offset
		if len(at.snapshots) > 0 {
			next = at.snapshots[0].In(log, r.isByGTID())
		}
		isBefore, isThere := false, false
		how := binlog.ReadOptions{Bounds: r.bounds, Annotate: r.annotate, StopsBefore: func(t *txn.Header) bool {
			isBefore = next != nil && next.IsPlaced() && !next.HasPassed(log, t)
			isThere = r.until.File != "" && log.Reaches(config.Position(t.Position), r.until)
			return isBefore || isThere
		}}
		if r.skips || r.until.File != "" {
			at.state, err = log.Skim(ctx, at.state, how, nil)
		} else {
			at.state, err = r.readOn(ctx, at.state, how)
		}
		if errors.Is(err, archive.ErrGap) && at.state.IsInLog() {
			err = binlog.FaultAt(source.PositionOf(err), errGap.With("%s", gapOf(err)))
		}
		if err != nil || next == nil || !isBefore && (isThere || !new(takeover.PositionAfter(&at.state)).Reaches(&next.Position)) {
			return at, err
		}
		tables, err := at.snapshots[0].Tables(log)
		if err != nil {
			return at, err
		}
		if at.state = at.state.Redefined(tables); r.onSnapshot != nil {
			r.onSnapshot(&at.snapshots[0])
		}
	}
}

func (r reading) readOn(ctx context.Context, from checkpoint.State, how binlog.ReadOptions) (checkpoint.State, error) {
	reader, err := r.replay.Log.Resume(ctx, &from, how)
	if err != nil {
		return from, err
	}
	defer reader.Close()
	return r.pump(ctx, reader, from.Resumed(r.replay.Job, reader.Mark()), r.to)
}

func (a *Audit) pump(ctx context.Context, from source.Source, at checkpoint.State, to Output) (checkpoint.State, error) {
	var clock time.Time
	if to.Format == nil {
		to.Format, clock = a.format, a.clock
	}
	return pipeline.Run(ctx, pipeline.Options{
		Config: a.replay.Config, Source: from, From: at, Filter: a.replay.Log.Filter, Notices: a.replay.Log.Notices, Format: to.Format, Clock: clock,
		Memory: memory.OfProcess(), Gate: to.Gate, Sink: to.Sink, Compresses: to.Sink != nil, RateLimit: to.RateLimit,
	})
}
