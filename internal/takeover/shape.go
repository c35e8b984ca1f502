package takeover

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover/overlap"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover/shape"
	"github.com/binlog2kafka/binlog2kafka/metrics"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

func newShapeChecker(o *CheckOptions) (*shape.Checker, error) {
	allowed, err := filter.New(filter.Options{
		Include: o.Config.Output.Debezium.AllowOtherShape, FoldCase: o.Config.Source.LowerCaseTableNames != 0,
	})
	// The replay may be reading when DDL is looked for, so that shares nothing with it.
	own, written := o.Log.Options, slices.Sorted(slices.Values(o.Written))
	own.Settings.Follow, own.Logger, own.Metrics = false, slog.New(slog.DiscardHandler), metrics.New("", time.Now)
	return shape.NewChecker(shape.Options{
		Settings: o.Format.Options(), Logger: o.Logger,
		Allows: func(database, table string) bool { return allowed.ChoosesTables() && allowed.Chooses(database, table) },
		IsProved: func(topic string) bool {
			_, found := slices.BinarySearch(written, topic)
			return found
		},
		DDL: []func(context.Context) ([]shape.DDL, error){
			func(ctx context.Context) ([]shape.DDL, error) { return recordedDDL(ctx, o.Log) },
			func(ctx context.Context) ([]shape.DDL, error) { return loggedDDL(ctx, own) },
		},
	}), err
}

// recordedDDL returns the statements of the connector's history, if that is among the schema files.
func recordedDDL(ctx context.Context, log *binlog.Log) (statements []shape.DDL, err error) {
	options := log.DumpOptions()
	options.Warn = func(schema.Name, string, string) {}
	_, histories, err := readSchema(ctx, log, options)
	for _, h := range histories {
		for _, record := range h.records {
			at := shape.Place{File: record.Position.File, Offset: record.Position.Pos}
			if record.Position.Event == 0 {
				at.Offset--
			}
			if record.Millis > 0 {
				at.Time = time.UnixMilli(record.Millis)
			}
			if !record.Position.Snapshot { // that lists every table, changed or not
				statements = append(statements, shape.DDL{Place: at, Changes: schema.RecordedChanges(record.statement())})
			}
		}
	}
	return statements, err
}

func loggedDDL(ctx context.Context, options binlog.Options) (statements []shape.DDL, err error) {
	log, err := binlog.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	keep := binlog.OnDDL(func(group *txn.Header, ddl *txn.Statement) {
		if changes := schema.ChangesOf(ddl); len(changes) > 0 {
			at := shape.Place{File: group.File, Offset: group.Offset + 1, Time: group.CommitTime()}
			statements = append(statements, shape.DDL{Place: at, Changes: changes})
		}
	})
	_, err = log.Skim(ctx, checkpoint.State{}, binlog.ReadOptions{Catalog: keep, Survives: func(error) bool { return true }}, nil)
	return statements, err
}

// proveShapes reads ahead to the first row for each topic that has records, and decodes no others.
func (c *Check) proveShapes(ctx context.Context, o *CheckOptions, from checkpoint.State) error {
	c.shapes.Keep(o.Log.Filter.Selects)
	if c.shapes.IsDone() {
		return nil
	}
	var failure error
	_, err := o.DryRun(from.WithoutPartial(), func(r *format.Record, _ *checkpoint.State) (bool, error) {
		if r.IsMessage() && standingOf(o.Log, o.Offset, r) == overlap.Due {
			failure = c.shapes.Check(ctx, r)
		}
		if failure == nil && c.shapes.IsDone() {
			return false, source.ErrStop
		}
		return false, failure
	}, c.shapes.Awaits)
	if failure != nil || !errors.Is(err, source.ErrStop) && !source.IsBadInput(err) { // damage is for the replay itself to reach
		return err
	}
	return nil
}
