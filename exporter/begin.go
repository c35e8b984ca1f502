package exporter

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// begin opens the source of a replay, at a checkpoint's state or at a zero one, which it fills in.
func (r *replay) begin(ctx context.Context, from *state, survives func(error) bool) (s *source, err error) {
	c := course{follow: r.Config.Source.Follow, survives: survives}
	err = r.untilThere(ctx, func() (err error) {
		if c.bounds, err = r.readBounds(); err != nil {
			return err
		}
		if err := r.placeOffset(); err != nil {
			return err
		}
		if !r.prepared {
			if err := r.prepare(ctx, from, &c.bounds); err != nil {
				return err
			}
			r.prepared = true
		}
		if !from.hasBegun() {
			if err := r.startState(ctx, from); err != nil {
				return err
			}
			from.Unmatched = r.Config.Filter.Include
		}
		if err := r.checkIncludes(ctx, from); err != nil {
			return err
		}
		from.Job, from.Ended = r.job, ""
		r.notices.rewind()
		s, err = r.openSource(ctx, from, c)
		return err
	})
	if err == nil {
		r.Metrics.Resumed(from.forMetrics())
		r.reach(from)
	}
	return s, err
}

// startState makes the state before the first file, or at Debezium's offset.
func (r *replay) startState(ctx context.Context, s *state) (err error) {
	if r.firstState == nil {
		start := state{Job: r.job, Schema: r.Config.Source.Schema}
		if r.offset != nil {
			start, err = r.takeOver(ctx, start)
		} else {
			start.catalog, err = r.readSchema(ctx, state{})
		}
		if err != nil {
			return err
		}
		r.firstState = &start
	}
	*s = *r.firstState
	s.History, s.FirstFile = r.firstState.Clone(), r.archive.Files[0].Name
	return nil
}

// prepare finds, before anything goes out, what would stop the replay later.
func (r *replay) prepare(ctx context.Context, from *state, b *bounds) error {
	if details := b.start.describe(); details != nil {
		r.Logger.Info("starting from", details...)
	}
	if details := b.stop.describe(); details != nil {
		r.Logger.Info("stopping at", details...)
	}
	if given := r.Config.Source.Schema; from.hasBegun() && len(given) > 0 && !slices.Equal(given, from.Schema) {
		r.Logger.Warn("a resumed run has its checkpoint's table definitions, so this schema is not read; to replace them, run `binlog2kafka reset --schema FILE`", "schema", given)
	}
	if r.Config.Source.Follow || r.archive.IsStdin() {
		return nil
	}
	if r.checksHeads {
		if err := r.checkHeads(ctx, from, b); err != nil {
			return fmt.Errorf("%w. This run has published nothing; --stop-position publishes what comes before", err)
		}
	}
	return r.checkStop(ctx, b)
}

// checkHeads shows a missing file in the first seconds, and not after hours.
func (r *replay) checkHeads(ctx context.Context, from *state, b *bounds) error {
	first := 0
	if from.hasBegun() {
		// Past the checkpoint only: a gap before it has been allowed.
		if first = max(r.archive.Index(from.After.File), r.archive.Index(from.After.NextFile)); first < 0 {
			return nil // resuming says what is missing
		}
	}
	for file := range r.archive.Heads(ctx, first) {
		switch stop := &b.stop; {
		case stop.position.File != "" && b.reaches(Position{File: file.Name, Offset: 4}, stop.position),
			!stop.time.IsZero() && (file.Err != nil || !time.Unix(int64(file.Time), 0).Before(stop.time)),
			stop.gtids != nil && (file.Err != nil || file.Previous != nil && reachesAll(file.Previous, stop.gtids)):
			return nil
		case file.Err != nil:
			return file.Err
		case file.Gap != nil && !r.Config.Source.AllowGaps:
			return file.Gap
		}
	}
	return nil
}

// checkStop reads the stop position's file, to refuse a position inside a transaction before publishing up to it.
func (r *replay) checkStop(ctx context.Context, b *bounds) error {
	index := r.archive.Index(b.stop.position.File)
	if index < 0 {
		return nil
	}
	alone := bounds{files: r.archive.Only(index), stop: point{position: b.stop.position}}
	if _, err := r.skim(ctx, state{}, course{bounds: alone, catalog: ddlOnly{}}, nil); KindOf(err) != Input {
		return err
	}
	return nil // damage is for the replay itself to reach
}
