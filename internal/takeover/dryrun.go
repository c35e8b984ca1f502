package takeover

import (
	"cmp"
	"context"
	"errors"
	"log/slog"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/compare"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/memory"
	"github.com/binlog2kafka/binlog2kafka/internal/pipeline"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// dryRun shows the records after a state, and returns the state where it ends. Damage ends it too, and is for the replay itself to reach.
func (c *check) dryRun(ctx context.Context, log *binlog.Log, bounds binlog.Bounds, from checkpoint.State,
	show func(r *format.Record, before *checkpoint.State) (isDone bool, err error), wantsTopic func(string) bool,
) (checkpoint.State, error) {
	reader, err := log.NewReader(ctx, &from, binlog.ReadOptions{Bounds: bounds, Quiet: true})
	if err != nil {
		return from, err
	}
	defer reader.Close()
	var failure error
	end, err := pipeline.Run(ctx, pipeline.Options{
		Config: c.Config, Source: reader, From: from, Filter: log.Filter, Format: c.format, Clock: c.clock, WantsTopic: wantsTopic,
		Memory: memory.OfProcess(), Gate: func(r *format.Record, before *checkpoint.State) (_ bool, err error) {
			var isDone bool
			if isDone, failure = show(r, before); isDone || failure != nil {
				return false, source.ErrStop
			}
			return false, nil
		},
	})
	if errors.Is(err, source.ErrStop) || source.IsBadInput(err) {
		err = nil
	}
	return end, cmp.Or(failure, err)
}

// CursorAt takes the state before a transaction.
func CursorAt(log *binlog.Log, t *txn.Header, before *checkpoint.State) *compare.Cursor {
	c := &compare.Cursor{Transaction: t, Passed: &before.All, ByGTID: log.Files.ByGTID()}
	if xa := before.Undecided.Oldest(); xa != nil {
		c.Undecided = txn.Position(xa.Position)
	}
	return c
}

// An earlierLog is what some topics got from the log before a replay, from the start of a file on.
type earlierLog struct {
	topics    map[string]bool
	filesBack int // from the replay's first
	// isRead is true if it has reached the replay, and hasMore if the archive has an earlier file still.
	isRead, hasMore bool
}

// addEarlier takes what can't be read there for no error. It only explains nothing.
func (c *check) addEarlier(ctx context.Context, to *compare.Comparison, before *earlierLog) error {
	quiet := *c.Takeover
	quiet.Log = c.Log.Clone()
	log := quiet.Log
	log.Settings.Start, log.Settings.Follow, log.Logger, log.Notices = config.Start{}, false, slog.New(slog.DiscardHandler), nil
	catalog, err := quiet.Tables(ctx, checkpoint.State{})
	if err != nil {
		return ctx.Err()
	}
	var failure error
	index := max(log.Files.Index(c.first.File)-before.filesBack, 0)
	_, _ = c.dryRun(ctx, log, binlog.From(binlog.StartOf(log.Files.Files[index].Name)), checkpoint.State{Job: c.From.Job, Catalog: catalog},
		func(r *format.Record, state *checkpoint.State) (bool, error) {
			before.isRead = r.Transaction.Position == c.first.Position
			if r.IsMessage() && before.topics[r.Topic] && !before.isRead {
				failure = to.Add(ctx, withStates(compare.Change{Record: r, At: CursorAt(log, r.Transaction, state), IsClaimed: true}))
			}
			return before.isRead, failure
		}, func(topic string) bool { return before.topics[topic] })
	before.hasMore = before.isRead && index > 0
	return cmp.Or(failure, ctx.Err())
}
