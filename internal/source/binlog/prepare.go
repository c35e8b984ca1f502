package binlog

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// Resume opens the reader of a replay, once it has checked the filter's includes.
func (l *Log) Resume(ctx context.Context, from *checkpoint.State, o ReadOptions) (*Reader, error) {
	unmatched, err := l.checkIncludes(ctx, from)
	if err != nil {
		return nil, err
	}
	l.Notices.Rewind()
	r, err := l.NewReader(ctx, from, o)
	if err == nil {
		r.mark.Unmatched = unmatched
	}
	return r, err
}

// Prepare finds, once and before anything goes out, what would stop a replay later.
func (l *Log) Prepare(ctx context.Context, from *checkpoint.State, b Bounds, checksHeads bool) error {
	if l.prepared {
		return nil
	}
	if details := b.start.describe(); details != nil {
		l.Logger.Info("starting from", details...)
	}
	if details := b.stop.describe(); details != nil {
		l.Logger.Info("stopping at", details...)
	}
	if given := l.Settings.Schema; from.HasBegun() && !slices.Equal(given, from.Schema[:min(len(given), len(from.Schema))]) {
		l.Logger.Warn("a resumed run has its checkpoint's table definitions, so this schema is not read; "+
			"to replace them, run `binlog2kafka reset --schema FILE`", "schema", given)
	}
	if err := l.findLinks(ctx, from); err != nil {
		return err
	}
	l.prepared = true
	if l.Settings.Follow || l.Files.IsStdin() {
		return nil
	}
	if checksHeads {
		if err := l.checkHeads(ctx, from, &b.stop); err != nil {
			return fmt.Errorf("%w. This run has published nothing; --stop-position publishes what comes before", err)
		}
	}
	return l.checkStop(ctx, b.stop.position)
}

// findLinks tells the filter beforehand of all the names that a hidden column has had, and will have in this archive.
func (l *Log) findLinks(ctx context.Context, from *checkpoint.State) error {
	if !l.Filter.HidesColumns() {
		return nil
	}
	links, err := from.Catalog.Links()
	if l.Filter.Follow(links); err != nil || l.Files.IsStdin() || len(l.Files.Files) == 0 {
		return err
	}
	_, err = l.Skim(ctx, *from, ReadOptions{
		Catalog:  OnDDL(func(_ *txn.Header, ddl *txn.Statement) { l.Filter.Follow(schema.LinksOf(ddl)) }),
		Survives: func(error) bool { return true }, // the replay reports it
	}, nil)
	return err
}

// checkHeads shows a missing file in the first seconds, and not after hours.
func (l *Log) checkHeads(ctx context.Context, from *checkpoint.State, stop *point) error {
	first := 0
	if from.IsInLog() { // past the checkpoint only: a gap before it has been allowed
		first = max(l.Files.Index(from.After.File), l.Files.Index(from.After.NextFile))
	}
	if first < 0 {
		return nil // resuming says what is missing
	}
	for file := range l.Files.Heads(ctx, first) {
		switch {
		case stop.position.File != "" && l.Reaches(StartOf(file.Name), stop.position),
			!stop.time.IsZero() && (file.Err != nil || !time.Unix(int64(file.Time), 0).Before(stop.time)),
			stop.gtids != nil && (file.Err != nil || file.Previous != nil && file.Previous.ReachesAll(stop.gtids)):
			return nil
		case file.Err != nil:
			return file.Err
		case file.Gap != nil && !l.Settings.AllowGaps:
			return file.Gap
		}
	}
	return nil
}

// checkStop reads the stop position's file, to refuse a position inside a transaction before publishing up to it.
func (l *Log) checkStop(ctx context.Context, stop config.Position) error {
	index := l.Files.Index(stop.File)
	if index < 0 {
		return nil
	}
	alone := &Log{Options: l.Options, Files: l.Files.Only(index)}
	_, err := alone.Skim(ctx, checkpoint.State{}, ReadOptions{Bounds: UpTo(stop), Catalog: OnDDL(func(*txn.Header, *txn.Statement) {})},
		nil)
	if source.IsBadInput(err) {
		return nil // damage is for the replay itself to reach
	}
	return err
}
