package audit

import (
	"context"
	"errors"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/failure"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
	"github.com/binlog2kafka/binlog2kafka/internal/target"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A writer is what is known of how far the topics have been written. All of it may be zero.
type writer struct {
	state string // of a connector
	// offset is a connector's, or where the pipeline's own checkpoint is.
	offset       *takeover.Offset
	isCheckpoint bool
	// dueBefore takes the place of an offset while an archive is followed.
	dueBefore time.Time
	// passed is a transaction after that, which the topics show it to have gone past.
	passed config.Position
}

// readWriter comes before the look at the topics, so that those have all that it says.
func (a *Audit) readWriter(ctx context.Context) (w writer, err error) {
	if a.target.Connector == nil {
		w.offset, err = a.readCheckpoint(ctx)
		w.isCheckpoint = w.offset != nil
	} else if w.state, err = a.target.State(ctx); err == nil {
		w.offset, err = a.target.Offset(ctx)
	}
	if errors.As(err, new(target.LacksOffsetError)) && a.Config.Connector.OffsetsTopic == "" { // only the worker's file has named the topic
		err = nil
	}
	if a.Config.Source.Follow {
		w.dueBefore = time.Now().Add(-a.Config.Audit.Delay)
	}
	return w, err
}

// readCheckpoint returns nil unless a pipeline of these settings writes the topics, and this client may see its checkpoint.
func (a *Audit) readCheckpoint(ctx context.Context) (*takeover.Offset, error) {
	stored, err := a.cluster.Load(ctx)
	if failure.KindOf(err) == failure.Settings && a.cluster.HasAnswered() {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	s, err := checkpoint.Decode(stored.State)
	isOwn := s.Job["kafka.topic"] == a.replay.Job["kafka.topic"] && s.Job["output.format"] == a.replay.Job["output.format"]
	if err != nil || !isOwn || !s.IsInLog() || s.Ended == checkpoint.HandedBack {
		return nil, err
	}
	return &takeover.Offset{Position: takeover.PositionAfter(&s), Executed: s.All}, nil
}

// hasPassed reports whether all of a transaction should be in the topics.
func (c *check) hasPassed(t *txn.Header) bool {
	switch w, log := &c.writer, c.replay.Log; {
	case w.passed.File != "" && log.Reaches(w.passed, config.Position(t.Position)):
		return true
	case w.offset != nil:
		return w.offset.HasPassed(log, t)
	default:
		return w.dueBefore.IsZero() || t.CommitTime().Before(w.dueBefore)
	}
}

// hasSent is for a record whose transaction the writer has not passed. An archive that is followed is checked by whole transactions.
func (c *check) hasSent(r *format.Record) bool {
	return !c.Config.Source.Follow && c.writer.offset != nil && c.writer.offset.HasSent(c.replay.Log, r, !c.Mends)
}

// revise changes what the topics have shown to be wrong, and reports whether there was any.
func (c *check) revise(ctx context.Context, start *start, w *writer) (isRevised bool, _ error) {
	t := &c.tally
	switch {
	case t.hasOnlyOtherPositions() && !c.isByGTID() && !c.end.All.IsEmpty(): // the archive is a replica's, or the connector reads one
		c.byGTID = true
	case t.hasOlder && start.birth != nil:
		start.birth, start.hasBegun = nil, false // the history was made anew
	case w.isCheckpoint && t.hasSentMore:
		now, err := c.readCheckpoint(ctx)
		if err != nil || now == nil || now.Position != w.offset.Position { // the pipeline is running
			return false, err
		}
		w.offset, w.isCheckpoint = nil, false
	case t.passedOver.File != "" && t.passedOver != w.passed:
		w.passed = t.passedOver
	default:
		return false, nil
	}
	return true, nil
}
