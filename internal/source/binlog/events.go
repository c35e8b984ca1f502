package binlog

import (
	"context"
	"errors"
	"log/slog"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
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
	case t == nil && objection != nil:
		return r.passDamage(ctx, objection)
	case t == nil && r.assembler.InTransaction():
		return nil
	case t != nil && r.partial == nil && (r.stopsBefore(&t.Header) || r.options.StopsBefore != nil && r.options.StopsBefore(&t.Header)):
		return source.ErrStop
	}
	before, m := r.mark.After, &r.mark
	m.After, m.DoneBytes, m.Previous = r.stream.Bookmark(), r.stream.DoneBytes(), nil
	m.Catalog, m.Joined = r.tracker.Catalog(), r.history.Joined
	err := r.checkStep(&before, &m.After)
	switch {
	case err != nil:
	case t == nil:
		err = r.between(event)
	default:
		err = r.transaction(t, objection, &before)
	}
	if err == nil && r.isAtStop() {
		return source.ErrStop
	}
	return err
}

// notice takes what the assembler has passed over. What becomes of a LOAD DATA's file is told where statements are selected.
func (r *Reader) notice(n txn.Notice) {
	switch at := config.Position(n.Position); n.Kind {
	case txn.UnknownEvent:
		r.Tell(source.UnknownEvent, at, slog.String("event", n.Type.String()))
	case txn.UndoneStatement:
		r.undone = FaultAt(at, txn.ErrRolledBackStatement.With("ROLLBACK TO has undone it"))
	}
}

// between takes an event that is in no transaction.
func (r *Reader) between(event *parser.Event) error {
	previous, err := r.stream.Previous(event)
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
	m.Started = m.Started || t.Outcome != txn.Repeated && r.starts(&t.Header)
	m.BeforeStart, r.partial = !m.Started || r.excludes(&t.Header), nil
	r.history.Add(t.GTID)
	if t.XA {
		r.noteUndecided(t, before)
	}
	if r.options.KeepsDDL != nil && t.HasDDL && m.Started && (r.options.stateOnly || !m.BeforeStart) {
		if err := r.keepDDL(t); err != nil {
			return err
		}
	}
	switch {
	case t.Outcome == txn.Repeated && r.history.Before != nil && r.history.Before.Contains(t.GTID):
		r.Tell(source.TooOld, at)
	case m.BeforeStart:
	case objection != nil && !r.allows(objection):
		return objection
	case r.undone != nil && !r.allows(r.undone):
		return r.undone
	case t.Outcome == txn.Committed:
		return r.handler.Publish(t, m)
	case t.Outcome == txn.RolledBack:
		r.Tell(source.RolledBack, at)
	}
	return r.handler.Skip(&t.Header, m)
}

func (r *Reader) keepDDL(t *txn.Transaction) error {
	return t.Each(func(change *txn.Change) error {
		if ddl := change.Statement; ddl != nil && !ddl.DML && schema.Defines(ddl) && r.options.KeepsDDL(&t.Header, change) {
			kept := checkpoint.DDL{Position: config.Position(t.Position), Database: ddl.Database}
			if ddl.Withheld == "" {
				kept.SQL = ddl.SQL
			}
			r.mark.DDL = append(r.mark.DDL, kept)
		}
		return nil
	})
}

// allows reports whether a setting says to go on despite what is wrong with a transaction.
func (r *Reader) allows(objection error) bool {
	switch settings := &r.log.Settings; {
	case errors.Is(objection, txn.ErrRolledBackStatement) && settings.AllowRolledBackStatements:
		r.Tell(source.Undone, source.PositionOf(objection))
	case errors.Is(objection, txn.ErrUnpreparedCommit) && settings.AllowUnpreparedCommits:
		r.Tell(source.Unprepared, source.PositionOf(objection))
	default:
		return false
	}
	return true
}
