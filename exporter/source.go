package exporter

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A source is the first stage: it reads events, and loads transactions into units of work.
type source struct {
	*replay
	stream    *archive.Stream
	assembler *txn.Assembler
	loader    loader

	mark      mark     // after the last event that is done with
	partial   *partial // that the next transaction must be
	rereading bool     // what was passed over has been told of already
}

// openSource starts after a state, and sets the state's count of bytes.
func (r *replay) openSource(ctx context.Context, from *state) (*source, error) {
	s := &source{replay: r, stream: archive.NewStream(r.files, r.Stdin), partial: from.Partial}
	s.loader = loader{source: s, options: r.formatOptions()}
	s.assembler = txn.NewAssembler(txn.Options{
		Memory: r.budget().transaction, SpillDir: r.Config.Spill.Dir, MaxSpill: int64(r.Config.Spill.MaxSize),
		Notify: func(n txn.Notice) {
			s.tell(assemblerNotices[n.Kind], Position(n.Position), slog.String("event", n.Type.String()))
		},
	})
	r.notices.rewind()
	if from.hasBegun() {
		if err := s.resume(ctx, from); err != nil {
			s.close()
			return nil, err
		}
	} else {
		from.Job, from.FirstFile = jobOf(&r.Config), r.files[0].Name
	}
	from.doneBytes = s.stream.DoneBytes()
	s.mark = mark{after: from.After, doneBytes: from.doneBytes, undecided: from.Undecided}
	r.Metrics.Resumed(from.forMetrics())
	r.result.reach(from)
	return s, nil
}

func (s *source) close() {
	s.stream.Close()
	s.assembler.Close()
}

func (s *source) tell(what notice, at Position, details ...slog.Attr) {
	if !s.rereading {
		s.notices.tell(what, place{s.stream.Index(), s.stream.Bookmark().Offset}, at, details...)
	}
}

// resume gives the assembler the undecided XA transactions again, and moves to the bookmark.
func (s *source) resume(ctx context.Context, from *state) error {
	s.rereading = true
	defer func() { s.rereading = false }()
	for _, xa := range from.Undecided {
		if err := s.stream.ResumeAfter(ctx, &xa.After); err != nil {
			return err
		}
		var t *txn.Transaction
		for t == nil {
			event, err := s.next(ctx)
			if err == nil {
				t, err = s.assembler.Add(s.stream.Name(), event)
			}
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return err
			}
		}
		if t == nil || s.stream.Bookmark() != xa.End {
			return &parser.Error{File: xa.File, Offset: xa.Offset, Err: archive.ErrOtherFile.With("an XA transaction was prepared here")}
		}
	}
	return s.stream.ResumeAfter(ctx, &from.After)
}

// read loads all transactions up to the end of the archive, or to an error.
func (s *source) read(ctx context.Context, dispatch func(*work) (*work, error), first *work) (err error) {
	s.loader.work, s.loader.dispatch = first, dispatch
	for err == nil {
		var event *parser.Event
		if event, err = s.next(ctx); err == nil {
			err = s.take(event)
		}
	}
	if errors.Is(err, io.EOF) {
		s.mark.doneBytes = archive.TotalSize(s.files)
		err = s.loader.pass(&s.mark)
	}
	if flushErr := s.loader.flush(); err == nil {
		err = flushErr
	}
	return err
}

// next crosses from file to file, and returns io.EOF after the last.
func (s *source) next(ctx context.Context) (*parser.Event, error) {
	for {
		event, err := s.stream.Next()
		if err == nil || !errors.Is(err, io.EOF) {
			return event, err
		}
		junction, err := s.stream.NextFile(ctx)
		if crossErr := s.cross(junction); crossErr != nil {
			return nil, crossErr
		}
		if err != nil {
			return nil, err
		}
	}
}

func (s *source) cross(junction archive.Junction) error {
	unfinished := s.assembler.Finish()
	switch {
	case junction.Gap != nil && s.Config.Source.AllowGaps:
		s.tell(noticeGap, positionOf(junction.Gap), slog.String("gap", errors.Unwrap(junction.Gap).Error()))
	case unfinished != nil && junction.Crashed:
		s.tell(noticeUnfinished, positionOf(unfinished))
	case unfinished != nil:
		return unfinished
	default:
		return junction.Gap
	}
	return nil
}

func positionOf(err error) Position {
	if located, ok := errors.AsType[*parser.Error](err); ok {
		return Position{located.File, located.Offset}
	}
	return Position{}
}

func (s *source) take(event *parser.Event) error {
	t, err := s.assembler.Add(s.stream.Name(), event)
	if t == nil && (err != nil || s.assembler.InTransaction()) {
		return err
	}
	before := s.mark.after
	s.mark.after, s.mark.doneBytes, s.mark.previous = s.stream.Bookmark(), s.stream.DoneBytes(), nil
	if t == nil {
		return s.between(event)
	}
	if err != nil && !s.allows(err) {
		return err
	}
	if s.partial != nil && s.partial.End != s.mark.after {
		return &parser.Error{File: t.File, Offset: t.Offset, Err: archive.ErrOtherFile.With("the transaction that is published in part is different")}
	}
	s.partial = nil
	if t.XA {
		s.noteUndecided(t, &before)
	}
	if t.Outcome == txn.RolledBack {
		s.tell(noticeRolledBack, Position(t.Position))
	}
	return s.loader.load(t, &s.mark)
}

// between takes an event that is in no transaction.
func (s *source) between(event *parser.Event) error {
	if event.Type == parser.EventPreviousGTIDs || event.Type == parser.EventGTIDList {
		previous, err := event.PreviousGTIDs()
		if err != nil {
			return parser.InFile(s.stream.Name(), err)
		}
		s.mark.previous = &previous
	}
	return s.loader.pass(&s.mark)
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

func (s *source) noteUndecided(t *txn.Transaction, before *archive.Bookmark) {
	if t.Outcome == txn.Prepared {
		s.mark.undecided = append(slices.Clip(s.mark.undecided), undecided{Position(t.Position), *before, s.mark.after})
		return
	}
	waiting := map[Position]bool{}
	for _, xa := range s.assembler.Undecided() {
		waiting[Position(xa.Position)] = true
	}
	s.mark.undecided = slices.DeleteFunc(slices.Clone(s.mark.undecided), func(xa undecided) bool { return !waiting[xa.Position] })
}
