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

func newShapeChecker(o *CheckOptions, decoder *shape.Decoder, from *checkpoint.State) *shape.Checker {
	ddl, written := NewDDL(o.Config, o.Log), o.Ends
	return shape.NewChecker(shape.Options{
		Settings: o.Format.Options(), Logger: o.Logger, Allows: ddl.allows, DDL: ddl.finders, Decoder: decoder,
		OfConnector: o.Config.Connector.Config != "", Start: shape.Place{File: from.After.File, Offset: from.After.Offset, Time: from.EventTime()},
		IsProved: func(topic string) bool { return written[topic] != nil },
	})
}

// proveShapes reads ahead to the first row for each topic that has records, and decodes no others.
func (c *Check) proveShapes(ctx context.Context, o *CheckOptions, from checkpoint.State) error {
	c.shapes.Keep(o.Log.Filter.Selects)
	if c.shapes.IsDone() {
		return nil
	}
	var failure error
	_, err := o.dryRun(ctx, from.WithoutPartial(), func(r *format.Record, _ *checkpoint.State) (bool, error) {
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
