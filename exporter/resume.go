package exporter

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// resume gives the assembler the undecided XA transactions again, and moves to the bookmark.
func (s *source) resume(ctx context.Context, from *state) error {
	defer func(quiet, follow bool, history archive.History) {
		s.quiet, s.follow, s.history = quiet, follow, history
		s.tracker.Restore(s.mark.catalog)
		s.assembler.Rebind()
	}(s.quiet, s.follow, s.history)
	s.quiet, s.follow, s.history = true, false, archive.History{}
	for _, xa := range from.Undecided {
		s.tracker.Restore(xa.Tables.Catalog())
		s.assembler.Rebind()
		if err := s.reread(ctx, &xa); err != nil {
			return err
		}
	}
	// The topics have records of this transaction, so the archive is not yet the checkpoint's until it has all of it.
	if from.Partial != nil {
		if err := s.stream.ResumeAfter(ctx, &from.Partial.End); err != nil {
			return err
		}
	}
	return s.stream.ResumeAfter(ctx, &from.After)
}

func (s *source) reread(ctx context.Context, xa *undecided) error {
	err := s.stream.ResumeAfter(ctx, &xa.After)
	var t *txn.Transaction
	for t == nil && err == nil {
		var event *parser.Event
		if event, err = s.next(ctx); err == nil {
			t, err = s.assembler.Add(s.stream.Name(), event)
		}
	}
	if errors.Is(err, io.EOF) || err == nil && s.stream.Bookmark() != xa.End {
		return &parser.Error{File: xa.File, Offset: xa.Offset, Err: archive.ErrOtherFile.With("an XA transaction was prepared here")}
	}
	return err
}

// noteUndecided keeps in the mark what resume needs of the prepared XA transactions.
func (s *source) noteUndecided(t *txn.Transaction, before *archive.Bookmark) {
	waiting := s.assembler.Undecided()
	if t.Outcome == txn.Prepared {
		tables := s.tracker.Excerpt(waiting[len(waiting)-1].Tables)
		s.mark.undecided = append(slices.Clip(s.mark.undecided), undecided{Position(t.Position), *before, s.mark.after, t.CommitMicros, tables})
		return
	}
	stays := map[Position]bool{}
	for _, xa := range waiting {
		stays[Position(xa.Position)] = true
	}
	s.mark.undecided = slices.DeleteFunc(slices.Clone(s.mark.undecided), func(xa undecided) bool { return !stays[xa.Position] })
}
