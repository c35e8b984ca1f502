package takeover

import (
	"cmp"
	"context"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/compare"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/pipeline"
	"github.com/binlog2kafka/binlog2kafka/internal/replay"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
)

// A gate holds back the records that a connector has sent, and adds to each state what a checkpoint must keep of that. It lasts for one try.
type gate struct {
	pipeline.Sink
	log     *binlog.Log // whose list of files the reader doesn't change
	check   *check      // nil if there was none
	found   *found
	known   checkpoint.Takeover
	pastEnd bool // of the check
}

// guard takes a check that has concluded, or nil.
func (k *Takeover) guard(c *check) replay.Guard {
	return func(ctx context.Context, parts *pipeline.Options) (err error) {
		g := &gate{Sink: parts.Sink, log: k.Log.Clone(), check: c, known: parts.From.Takeover}
		if c != nil {
			g.known.Overlap, g.known.Overtaken = c.found.encode(), g.known.Overtaken || c.isOvertaken
		}
		g.found, err = decodeFound(g.known.Overlap, g.log.Files.Compare)
		route := parts.Gate
		parts.Sink, parts.Gate = g, func(r *format.Record, before *checkpoint.State) (bool, error) {
			if status := k.statusOf(g.log, r); status == sent || status == inLastRow && !slices.Contains(g.found.Owed, compare.IDOf(r)) {
				return false, nil
			}
			if isDue, err := route(r, before); !isDue || g.found.skips(r) {
				return false, err
			}
			return true, g.checkUnseen(ctx, r, before)
		}
		return err
	}
}

// checkUnseen holds a record against its topic if the check has not met its table, or has ended with the archive before it.
func (g *gate) checkUnseen(ctx context.Context, r *format.Record, before *checkpoint.State) error {
	c := g.check
	if c == nil {
		return nil
	}
	g.pastEnd = g.pastEnd || g.log.Settings.Follow && !c.isPassed.Load() &&
		(c.end.File == "" || g.log.Reaches(config.Position(r.Transaction.Position), c.end))
	if g.pastEnd {
		if hasLater, err := c.topics.HasLater(ctx, CursorAt(g.log, r.Transaction, before), r.Topic); hasLater || err != nil {
			return cmp.Or(err, config.Errorf("topic %q has records from %s or later, which was not in the archive when this run checked it. Run again",
				r.Topic, config.Position(r.Transaction.Position)))
		}
	}
	return cmp.Or(c.shapes.Check(ctx, r), c.shapes.Refusal())
}

func (g *gate) Flush(done *pipeline.Receipt) error {
	if g.known.Overlap != nil && g.found.Last == (compare.RecordID{}) {
		g.known.Overlap = g.found.encode()
	}
	done.State = done.State.WithTakeover(g.known)
	return g.Sink.Flush(done)
}
