package audit

import (
	"context"
	"errors"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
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
	// gate is shown every record, and admits none. onSnapshot, if set, is called between two.
	gate       pipeline.Gate
	onSnapshot func(*takeover.Snapshot)
	// skips is true to pass over all before the first snapshot.
	skips bool
}

// read returns the state where it ends, with an error too.
func (r reading) read(ctx context.Context, from *start) (at checkpoint.State, err error) {
	log := r.replay.Log
	at = from.state
	for left := from.snapshots; ; left, r.skips = left[1:], false {
		how, isBefore := binlog.ReadOptions{Bounds: r.bounds}, false
		if len(left) > 0 {
			taken := left[0].In(log, r.isByGTID())
			how.StopsBefore = func(t *txn.Header) bool {
				isBefore = taken.IsPlaced() && !taken.HasPassed(log, t)
				return isBefore
			}
		}
		if r.skips {
			at, err = log.Skim(ctx, at, how, nil)
		} else {
			at, err = r.readOn(ctx, at, how)
		}
		if errors.Is(err, archive.ErrGap) && at.IsInLog() {
			err = binlog.FaultAt(source.PositionOf(err), errGap.With("%s", gapOf(err)))
		}
		if err != nil || len(left) == 0 || !isBefore && !new(takeover.PositionAfter(&at)).Reaches(&left[0].Position) {
			return at, err
		}
		tables, err := left[0].Tables(log)
		if err != nil {
			return at, err
		}
		if at = at.Redefined(tables); r.onSnapshot != nil {
			r.onSnapshot(&left[0])
		}
	}
}

func (r reading) readOn(ctx context.Context, from checkpoint.State, how binlog.ReadOptions) (checkpoint.State, error) {
	reader, err := r.replay.Log.Resume(ctx, &from, how)
	if err != nil {
		return from, err
	}
	defer reader.Close()
	return r.pump(ctx, reader, from.Resumed(r.replay.Job, reader.Mark()), r.gate)
}

func (a *Audit) pump(ctx context.Context, from source.Source, at checkpoint.State, gate pipeline.Gate) (checkpoint.State, error) {
	return pipeline.Run(ctx, pipeline.Options{
		Config: a.replay.Config, Source: from, From: at, Filter: a.replay.Log.Filter, Notices: a.replay.Log.Notices, Format: a.format, Clock: a.clock,
		Memory: memory.OfProcess(), Gate: gate,
	})
}
