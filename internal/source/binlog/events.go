package binlog

import (
	"context"
	"errors"
	"log/slog"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

func (r *Reader) take(ctx context.Context, event *parser.Event) error {
	if r.lastTime = max(r.lastTime, event.Timestamp); !r.assembler.InTransaction() {
		r.undone = nil
	}
	t, objection := r.assembler.Add(r.stream.Name(), event)
	switch {
	case r.needsEarlier(t):
		return errNeedsEarlier
	case t == nil && objection != nil:
		return r.passDamage(ctx, objection)
	case t == nil && r.assembler.InTransaction():
		return nil
	case t != nil && r.partial == nil && r.stopsBefore(&t.Header):
		return source.ErrStop
	}
	before, m := r.mark.After, &r.mark
	r.moveMark()
	err := r.checkStep(&before, &m.After)
	switch {
	case err != nil:
	case t == nil:
		err = r.between(event)
	default:
		err = r.transaction(t, objection, &before)
	}
	if m.Added = nil; err == nil && r.isAtStop() {
		return source.ErrStop
	}
	return err
}

func (r *Reader) moveMark() {
	m := &r.mark
	m.After, m.DoneBytes, m.Previous = r.stream.Bookmark(), r.stream.DoneBytes(), nil
	m.File, m.Catalog, m.Joined = r.stream.Index(), r.tracker.Catalog(), r.history.Joined
}

// notice takes what the assembler has passed over. What becomes of a LOAD DATA's file is told where statements are selected.
func (r *Reader) notice(n txn.Notice) {
	switch at := config.Position(n.Position); n.Kind {
	case txn.UnknownEvent:
		r.tell(source.UnknownEvent, at, slog.String("event", n.Type.String()))
	case txn.UndoneStatement:
		r.undone = FaultAt(at, txn.ErrRolledBackStatement.With("ROLLBACK TO has undone it"))
	}
}

// between takes an event that is in no transaction.
func (r *Reader) between(event *parser.Event) error {
	previous, err := r.stream.Previous(event, r.history.Server)
	if err != nil {
		return parser.InFile(r.stream.Name(), err)
	}
	// A relay log's list has what was received, perhaps in part.
	if previous != nil && !r.stream.Head().Relay {
		r.mark.Previous = previous
		r.history.Begin(previous)
	}
	return r.handler.Skip(new(txn.Header), &r.mark)
}

func (r *Reader) transaction(t *txn.Transaction, objection error, before *archive.Bookmark) error {
	m, at := &r.mark, config.Position(t.Position)
	if r.partial != nil && r.partial.End != m.After {
		return FaultAt(at, archive.ErrOtherFile.With("the transaction that is published in part is different"))
	}
	if r.partial != nil {
		if err := r.partial.Check(t, r.log.Filter); err != nil {
			return err
		}
	}
	if (t.HasDDL || t.HasDML) && m.Definitions == nil {
		m.Definitions = r.tracker.View()
	}
	m.Started = m.Started || t.Outcome != txn.Repeated && r.starts(&t.Header)
	m.BeforeStart, r.partial = !m.Started || r.excludes(&t.Header), nil
	r.history.Add(t.GTID)
	if t.XA {
		r.noteUndecided(t, before)
	}
	if r.options.Annotate != nil && m.Started && (r.options.stateOnly || !m.BeforeStart) {
		if err := r.options.Annotate(t, m); err != nil {
			return err
		}
	}
	switch {
	case t.Outcome == txn.Repeated && r.history.Before != nil && r.history.Before.Contains(t.GTID):
		r.tell(source.TooOld, at)
	case m.BeforeStart:
	case objection != nil && !r.allows(objection):
		return objection
	case r.undone != nil && !r.allows(r.undone):
		return r.undone
	case t.Outcome == txn.Committed:
		return r.handler.Publish(t, m)
	case t.Outcome == txn.RolledBack:
		r.tell(source.RolledBack, at)
	}
	return r.handler.Skip(&t.Header, m)
}

// allows reports whether a setting says to go on despite what is wrong with a transaction.
func (r *Reader) allows(objection error) bool {
	switch settings := &r.log.Settings; {
	case errors.Is(objection, txn.ErrRolledBackStatement) && settings.AllowRolledBackStatements:
		r.tell(source.Undone, source.PositionOf(objection))
	case errors.Is(objection, txn.ErrUnpreparedCommit) && settings.AllowUnpreparedCommits:
		r.tell(source.Unprepared, source.PositionOf(objection))
	default:
		return false
	}
	return true
}
