package binlog

import (
	"context"
	"errors"
	"io"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// resume gives the assembler the undecided XA transactions again, and moves to the bookmark.
func (r *Reader) resume(ctx context.Context, from *checkpoint.State) error {
	defer func(options ReadOptions, history archive.History, notices *source.Notices) {
		r.options, r.history, r.notices = options, history, notices
		r.tracker.Restore(r.mark.Catalog)
		r.assembler.Rebind()
	}(r.options, r.history, r.notices)
	r.options.Quiet, r.options.Follow, r.history, r.notices = true, false, archive.History{}, nil
	for number, xa := range from.Undecided.All {
		r.xaNumbers[txn.Position(xa.Position)] = number
		r.tracker.Restore(xa.Tables.Catalog())
		r.assembler.Rebind()
		if err := r.reread(ctx, xa); err != nil {
			return err
		}
	}
	// The topics have records of this transaction, so the archive is not yet the checkpoint's until it has all of it.
	if from.Partial != nil {
		if err := r.stream.ResumeAfter(ctx, &from.Partial.End); err != nil {
			return err
		}
	}
	return r.stream.ResumeAfter(ctx, &from.After)
}

func (r *Reader) reread(ctx context.Context, xa *checkpoint.Undecided) error {
	err := r.stream.ResumeAfter(ctx, &xa.After)
	var t *txn.Transaction
	for t == nil && err == nil {
		var event *parser.Event
		event, err = r.next(ctx)
		if err == nil {
			t, err = r.assembler.Add(r.stream.Name(), event)
		}
	}
	if errors.Is(err, io.EOF) || err == nil && r.stream.Bookmark() != xa.End {
		return FaultAt(xa.Position, archive.ErrOtherFile.With("an XA transaction was prepared here"))
	}
	return err
}

// noteUndecided keeps in the mark what resume needs of the prepared XA transactions.
func (r *Reader) noteUndecided(t *txn.Transaction, before *archive.Bookmark) {
	m := &r.mark
	if t.Outcome == txn.Prepared {
		m.Undecided, r.xaNumbers[t.Position] = m.Undecided.With(&checkpoint.Undecided{
			Position: config.Position(t.Position), After: *before, End: m.After, PreparedMicros: t.CommitMicros,
			Tables: r.tracker.Excerpt(r.assembler.LastPrepared().Tables),
		})
	} else if number, isKnown := r.xaNumbers[t.Logged().Position]; isKnown {
		m.Undecided = m.Undecided.Without(number)
		delete(r.xaNumbers, t.Logged().Position)
	}
}
