package takeover

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover/overlap"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover/shape"
)

// checkContent is [CheckTopics] for a connector's own settings, whose records may have no position. The format's clock must be frozen.
func checkContent(ctx context.Context, o *CheckOptions, from checkpoint.State) (*Check, error) {
	settings := o.Format.Options()
	decoder := &shape.Decoder{Key: settings.Key, Value: settings.Value, Schema: func(part string, id int64) (string, error) {
		return o.Schemas.Schema(ctx, part, id)
	}}
	shapes := newShapeChecker(o, decoder, &from)
	options := overlap.ContentOptions{
		Cluster: o.Cluster, Shapes: shapes, AsJSON: decoder.AsJSON, Clock: settings.Frozen, Ends: o.Ends,
		CompareFiles: o.Log.Files.Clone().Compare, Ambiguous: o.Config.Output.Debezium.Ambiguous, ByGTID: o.Log.Files.ByGTID(),
		Earlier: earlierIn(ctx, *o, from.Job),
	}
	if ofTables := settings.Topics.Pattern(); !settings.Routes {
		options.IsTarget = func(name string) bool {
			return ofTables.MatchString(name) || name == settings.Topics.Base || name == settings.TransactionTopic()
		}
	}
	content, err := overlap.NewContentCheck(ctx, options)
	if err != nil {
		return nil, err
	}
	shapes.Keep(o.Log.Filter.Selects)
	var failure error
	_, err = o.dryRun(ctx, from, func(r *format.Record, before *checkpoint.State) (bool, error) {
		standing := standingOf(o.Log, o.Offset, r)
		if r.IsMessage() {
			failure = content.Compare(ctx, cursorAt(o.Log, r.Transaction, before), r, standing)
		}
		if r.IsMessage() && failure == nil && standing == overlap.Due {
			failure = shapes.Check(ctx, r)
		}
		if failure == nil && content.HasPassed() && shapes.IsDone() {
			return false, source.ErrStop
		}
		return false, failure
	}, func(topic string) bool { return !content.HasPassed() || shapes.Awaits(topic) })
	if failure == nil && (errors.Is(err, source.ErrStop) || source.IsBadInput(err)) { // damage is for the replay itself to reach
		err = nil
	}
	if err := errors.Join(shapes.Refusal(), err); err != nil {
		return nil, err
	}
	found, err := content.End(ctx)
	if err != nil {
		return nil, err
	}
	for _, doubt := range content.Doubts {
		o.Logger.Warn("going on as output.debezium.ambiguous says", "ambiguous", options.Ambiguous, "because", doubt)
	}
	return &Check{Doubts: content.Doubts, found: found, shapes: shapes, isDone: true}, nil
}

// earlierIn reads the log before a replay's start. What can't be read there explains nothing, and is no error.
func earlierIn(ctx context.Context, o CheckOptions, job checkpoint.Job) overlap.Earlier {
	o.Log = o.Log.Clone()
	o.Log.Settings.Start, o.Log.Settings.Follow, o.Log.Logger = config.Start{}, false, slog.New(slog.DiscardHandler)
	o.Log.Notices = source.NewNotices(o.Log.Logger, func(string) {})
	tables := sync.OnceValues(func() (*schema.Catalog, error) { return Tables(ctx, o.Log, checkpoint.State{}) })
	return func(file string, filesBack int, wantsTopic func(string) bool, show func(*format.Record) (bool, error)) (bool, error) {
		index := max(o.Log.Files.Index(file)-filesBack, 0)
		o.Bounds = binlog.From(binlog.StartOf(o.Log.Files.Files[index].Name))
		catalog, err := tables()
		if err != nil {
			return false, ctx.Err()
		}
		var failure error
		_, err = o.dryRun(ctx, checkpoint.State{Job: job, Catalog: catalog}, func(r *format.Record, _ *checkpoint.State) (bool, error) {
			wantsMore := true
			if r.IsMessage() {
				wantsMore, failure = show(r)
			}
			if !wantsMore {
				return false, source.ErrStop
			}
			return false, failure
		}, wantsTopic)
		return index > 0 && (err == nil || errors.Is(err, source.ErrStop)), cmp.Or(failure, ctx.Err())
	}
}
