package exporter

import (
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A course says how a source goes through its archive.
type course struct {
	bounds
	follow bool
	// quiet is for a reading whose notices another one gives, or nobody needs.
	quiet bool
	// catalog, if set, takes the tracker's place.
	catalog txn.Catalog
	// survives, if set, is told of each gap and each damage, and says whether to go on.
	survives func(fault error) bool
	// halts, if set, is asked before each transaction whether to stop.
	halts func(*txn.Header) bool
	// wantsTopic, if set, is asked before each change whether to encode it.
	wantsTopic func(string) bool
}

// A taker gets what a source reads, in order.
type taker interface {
	// load takes a transaction that is wanted.
	load(*txn.Transaction, *mark) error
	// pass takes one that isn't, or with a zero header another event.
	pass(*txn.Header, *mark) error
	// idle says that the source is about to wait.
	idle() error
}

// A source is the first stage: it reads events, groups and binds them, and has all the state.
type source struct {
	*replay
	course
	stream    *archive.Stream
	assembler *txn.Assembler
	tracker   *schema.Tracker
	taker     taker

	history archive.History
	mark    mark     // after the last event that is done with
	partial *partial // that the next transaction must be

	notesDDL, notesOmissions bool // for the hand-back
	recorded                 []debezium.Position
}

// openSource starts after a state, and sets the state's count of bytes.
func (r *replay) openSource(ctx context.Context, from *state, c course) (*source, error) {
	s := &source{replay: r, course: c, stream: c.files.Stream(), history: from.Clone(), partial: from.Partial}
	s.notesDDL, s.recorded = from.Job.isDebezium(), from.Recorded
	s.notesOmissions = s.notesDDL && !c.quiet
	s.tracker = schema.NewTracker(from.catalog, schema.Options{
		FoldCase: r.foldCase(), RequireNames: r.Config.Source.RequireNames || r.format.Dialect != nil, Warn: s.warnOfTable,
		AlibabaRowIDs: r.Config.Source.AlibabaRowIDs,
	})
	if s.catalog == nil {
		s.catalog = binder{s}
	}
	s.assembler = txn.NewAssembler(txn.Options{
		Memory: r.budget().transaction, SpillDir: r.Config.Spill.Dir, MaxSpill: int64(r.Config.Spill.MaxSize), Catalog: s.catalog,
		Repeats: func(g parser.GTID) bool { return s.history.Joined && s.history.All.Contains(g) },
		Notify: func(n txn.Notice) {
			s.tell(assemblerNotices[n.Kind], Position(n.Position), slog.String("event", n.Type.String()))
		},
	})
	s.mark = mark{
		after: from.After, undecided: from.Undecided, catalog: s.tracker.Catalog(), crossed: from.crossed,
		started: from.Started, joined: from.Joined, unmatched: from.Unmatched, omitted: from.Omitted,
	}
	if from.hasBegun() {
		if err := s.resume(ctx, from); err != nil {
			s.close()
			return nil, err
		}
	}
	from.doneBytes = s.stream.DoneBytes()
	s.mark.doneBytes = from.doneBytes
	return s, nil
}

func (s *source) close() {
	s.stream.Close()
	s.assembler.Close()
}

func (s *source) tell(what notice, at Position, details ...slog.Attr) {
	if s.notesOmissions {
		s.mark.omitted.addReason(what.reason)
	}
	if !s.quiet {
		s.notices.tell(what, place{s.stream.Index(), s.stream.Bookmark().Offset}, at, details...)
	}
}

func (s *source) warnOfTable(table schema.Name, message, detail string) {
	if !s.quiet {
		s.notices.warnOfTable(table, message, detail)
	}
}

// read hands over all transactions up to the stop, the end of the archive, or an error.
func (s *source) read(ctx context.Context, to taker) (err error) {
	s.taker = to
	if s.partial == nil && s.mark.after.File != "" && s.stopsAt(positionAfter(&s.mark.after), &s.history.All) {
		err = errStop
	}
	for err == nil {
		var event *parser.Event
		if event, err = s.next(ctx); err == nil {
			err = s.take(ctx, event)
		}
	}
	switch {
	case errors.Is(err, errStop):
		return s.passEnd(endedAtStop)
	case errors.Is(err, io.EOF):
		return s.end()
	}
	return err
}

// passAll counts every byte as done, which a compressed or encrypted file's last event doesn't.
func (s *source) passAll() error {
	s.mark.doneBytes = s.files.Size()
	return s.passEnd(endedWithArchive)
}

// passEnd says that all that was asked for has been handed over.
func (s *source) passEnd(how ending) error {
	if s.nothing {
		return nil
	}
	end := s.mark
	end.previous, end.ended = nil, how
	return s.taker.pass(new(txn.Header), &end)
}

func (s *source) end() error {
	if s.start.gtids != nil && s.history.All.IsEmpty() {
		return config.Errorf("the archive has no GTIDs, so --after-gtids can't be found in it: start by position or by time")
	}
	if !s.mark.started && !s.nothing && s.start != (point{}) {
		s.Logger.Warn("the archive ends before the start, so nothing is published", "end", positionAfter(&s.mark.after).String())
	}
	if err := s.passGap(s.endsEarly(positionAfter(&s.mark.after), &s.history.All)); err != nil {
		return err
	}
	return s.passAll()
}

func (s *source) take(ctx context.Context, event *parser.Event) error {
	t, objection := s.assembler.Add(s.stream.Name(), event)
	switch {
	case t == nil && objection != nil:
		return s.passDamage(ctx, objection)
	case t == nil && s.assembler.InTransaction():
		return nil
	case t != nil && s.partial == nil && (s.stopsBefore(&t.Header) || s.halts != nil && s.halts(&t.Header)):
		return errStop
	}
	before := s.mark.after
	m := &s.mark
	m.after, m.doneBytes, m.previous, m.catalog, m.joined = s.stream.Bookmark(), s.stream.DoneBytes(), nil, s.tracker.Catalog(), s.history.Joined
	err := s.checkStep(&before, &m.after)
	switch {
	case err != nil:
	case t == nil:
		err = s.between(event)
	default:
		err = s.transaction(t, objection, &before)
	}
	if err == nil && s.stopsAt(positionAfter(&m.after), &s.history.All) {
		return errStop
	}
	return err
}

// between takes an event that is in no transaction.
func (s *source) between(event *parser.Event) error {
	previous, err := archive.PreviousGTIDs(event)
	if err != nil {
		return parser.InFile(s.stream.Name(), err)
	}
	// A relay log's list has what was received, perhaps in part.
	if previous != nil && !s.stream.Head().Relay {
		s.mark.previous = previous
		s.history.Begin(previous)
	}
	return s.taker.pass(new(txn.Header), &s.mark)
}

func (s *source) transaction(t *txn.Transaction, objection error, before *archive.Bookmark) error {
	m := &s.mark
	if s.partial != nil && s.partial.End != m.after {
		return &parser.Error{File: t.File, Offset: t.Offset, Err: archive.ErrOtherFile.With("the transaction that is published in part is different")}
	}
	if s.partial != nil && s.partial.isOfFirstRelease() {
		if err := s.checkFirstReleasesPartial(t); err != nil {
			return err
		}
	}
	m.started = m.started || t.Outcome != txn.Repeated && s.starts(&t.Header, &s.history.All)
	m.unwanted, s.partial = !m.started || s.excludes(&t.Header), nil
	s.history.Add(t.GTID)
	if t.XA {
		s.noteUndecided(t, before)
	}
	if s.notesDDL && t.HasDDL && m.started && (s.nothing || !m.unwanted) {
		if err := s.noteDDL(t); err != nil {
			return err
		}
	}
	switch {
	case t.Outcome == txn.Repeated && s.history.Before != nil && s.history.Before.Contains(t.GTID):
		s.tell(noticeTooOld, Position(t.Position))
	case m.unwanted:
	case objection != nil && !s.allows(objection):
		return objection
	case t.Outcome == txn.Committed:
		return s.taker.load(t, m)
	case t.Outcome == txn.RolledBack:
		s.tell(noticeRolledBack, Position(t.Position))
	}
	return s.taker.pass(&t.Header, m)
}

// allows reports whether a setting says to go on despite what is wrong with a transaction.
func (s *source) allows(objection error) bool {
	switch settings := &s.Config.Source; {
	case errors.Is(objection, txn.ErrRolledBackStatement) && settings.AllowRolledBackStatements:
		s.tell(noticeUndone, positionOf(objection))
	case errors.Is(objection, txn.ErrUnpreparedCommit) && settings.AllowUnpreparedCommits:
		s.tell(noticeUnprepared, positionOf(objection))
	default:
		return false
	}
	return true
}

func positionOf(err error) Position {
	if located, ok := errors.AsType[*parser.Error](err); ok {
		return Position{File: located.File, Offset: located.Offset}
	}
	return Position{}
}
