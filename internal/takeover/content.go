package takeover

import (
	"context"
	"errors"

	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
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
		CompareFiles: o.Log.Files.Snapshot().Compare, Ambiguous: o.Config.Output.Debezium.Ambiguous, ByGTID: o.Log.Files.ByGTID(),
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
	_, err = o.DryRun(from, func(r *format.Record, before *checkpoint.State) (bool, error) {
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
