package takeover

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/pipeline"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover/overlap"
)

// A Gate holds back the records that a connector has sent. It lasts for one try.
type Gate struct {
	log     *binlog.Log
	offset  *Offset
	check   *Check
	skipper *overlap.Skipper
	known   checkpoint.Takeover
	stored  *overlap.Found // that known has
	pastEnd bool           // of the check
}

// NewGate starts after a state. The offset and the check may be nil.
func NewGate(log *binlog.Log, o *Offset, check *Check, from *checkpoint.State) (*Gate, error) {
	g := &Gate{log: log.Clone(), offset: o, check: check, known: from.Takeover}
	found, err := foundIn(from)
	g.stored = found
	if check != nil {
		found, g.known.Overtaken = check.found, from.Overtaken || check.overtaken
	}
	g.skipper = overlap.NewSkipper(found, g.log.Files.Compare)
	return g, err
}

// A noting sink adds to each state what a checkpoint there must keep of the connector.
type noting struct {
	pipeline.Sink
	gate *Gate
}

// Noting wraps the sink that gets the gate's records.
func (g *Gate) Noting(to pipeline.Sink) pipeline.Sink { return noting{to, g} }

func (s noting) Flush(done *pipeline.Receipt) error {
	g := s.gate
	if left := g.skipper.Left(); left != g.stored {
		g.stored, g.known.Overlap = left, nil
		if left != nil {
			g.known.Overlap, _ = json.Marshal(left) // strings and integers can't fail
		}
	}
	done.State = done.State.WithTakeover(g.known)
	return s.Sink.Flush(done)
}

// Before puts the gate in front of one that gives records their partitions.
func (g *Gate) Before(ctx context.Context, route pipeline.Gate) pipeline.Gate {
	return func(r *format.Record, before *checkpoint.State) (bool, error) {
		if standing := standingOf(g.log, g.offset, r); standing == overlap.Sent || standing == overlap.Doubtful && !g.skipper.Owes(r) {
			return false, nil
		}
		due, err := route(r, before)
		if !due || g.skipper.Has(r) {
			return false, err
		}
		if g.check == nil {
			return true, nil
		}
		// A table that no dry run has met is held against its topic here.
		if err := cmp.Or(g.check.shapes.Check(ctx, r), g.check.shapes.Refusal()); err != nil || !g.isUnchecked(r) {
			return true, err
		}
		return true, g.check.overlap.CheckUnseen(cursorAt(g.log, r.Transaction, before), r)
	}
}

// isUnchecked reports whether a record comes after the check's end, where that was the archive's and not the topics'.
func (g *Gate) isUnchecked(r *format.Record) bool {
	if g.check.isDone || !g.log.Settings.Follow {
		return false
	}
	g.pastEnd = g.pastEnd || g.check.end.File == "" || g.log.Reaches(config.Position(r.Transaction.Position), g.check.end)
	return g.pastEnd
}
