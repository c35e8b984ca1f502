package exporter

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/clock"
)

// A wait is what a run that follows its archive is waiting for.
type wait struct {
	reason string // the label in metrics
	text   string
}

const (
	moreData       = "more_data"
	incompleteFile = "incomplete_file"
	missingFile    = "missing_file"

	// A file that is being written is cut somewhere all the time, which is only worth a line if it lasts.
	quietWait   = time.Second
	repeatEvery = time.Minute
)

// A waiter polls, since network volumes send no notice of changes.
type waiter struct {
	*replay
	current      wait
	since, noted time.Time
}

func (w *waiter) pause(ctx context.Context, what wait) error {
	now := time.Now()
	if what != w.current {
		w.current, w.since, w.noted = what, now, time.Time{}
		w.Metrics.Waiting(what.reason, what.text)
	}
	switch {
	case what.reason != missingFile && now.Sub(w.since) < quietWait:
	case what.reason == moreData && w.noted.IsZero():
		level := slog.LevelDebug
		if !w.caughtUp {
			level, w.caughtUp = slog.LevelInfo, true
		}
		w.Logger.Log(ctx, level, "waiting for "+what.text)
		w.noted = now
	case what.reason != moreData && now.Sub(w.noted) >= repeatEvery:
		w.Logger.Warn("waiting for "+what.text, "waited", now.Sub(w.since).Round(time.Second).String())
		w.noted = now
	}
	return clock.Sleep(ctx, w.Config.Source.PollInterval)
}

func (w *waiter) done() { w.Metrics.Waiting("", "") }

// await returns when the open file has grown, or the next one can follow it.
func (s *source) await(ctx context.Context, ended error) (grew bool, err error) {
	w := waiter{replay: s.replay}
	defer w.done()
	for {
		what, patient, err := s.lacks(ctx, ended)
		// A crash, or a gap that is allowed, looks at first like a file that is late.
		if settled := what == w.current && time.Since(w.since) >= s.Config.Source.SettleTime; err != nil || what == (wait{}) || settled && !patient {
			return false, err
		}
		if what != w.current {
			if what.reason == moreData {
				err = s.passAll()
			}
			if err := cmp.Or(err, s.taker.idle()); err != nil {
				return false, err
			}
		}
		if err := w.pause(ctx, what); err != nil {
			return false, err
		}
		grew, err = s.stream.Refresh(ctx)
		if s.Metrics.Found(s.files.Size()); grew || err != nil {
			return grew, err
		}
	}
}

// lacks says what keeps the source from the next file, and whether to wait for that for ever.
func (s *source) lacks(ctx context.Context, ended error) (what wait, patient bool, err error) {
	junction, err := s.stream.Junction(ctx, &s.history)
	rest := wait{incompleteFile, "the rest of " + s.stream.Name()}
	provedWhole := s.history.Server != nil && !s.history.Server.IsEmpty() && junction.Crashed
	switch isLast := errors.Is(err, io.EOF); {
	case isLast && (!errors.Is(ended, io.EOF) || s.assembler.InTransaction()):
		return rest, true, nil
	case isLast && s.stream.IsClosed():
		return wait{moreData, s.stream.Bookmark().NextFile}, true, nil
	case isLast:
		return wait{moreData, "more in " + s.stream.Name()}, true, nil
	case archive.MayBeUnwritten(err) || err == nil && junction.Later.Bare && junction.Gap == nil && s.stream.Index()+2 == len(s.files.Files):
		return wait{incompleteFile, "the beginning of " + s.files.Files[s.stream.Index()+1].Name}, true, nil
	case err != nil:
		return wait{}, false, err
	case junction.Gap != nil && s.stream.IsClosed():
		return wait{missingFile, s.stream.Bookmark().NextFile + ", since " + errors.Unwrap(junction.Gap).Error()}, !s.Config.Source.AllowGaps, nil
	case junction.Gap != nil:
		return rest, !s.Config.Source.AllowGaps, nil
	case s.stream.Name() != "" && !s.stream.IsClosed() && !provedWhole:
		return rest, false, nil
	}
	return wait{}, false, nil
}

// untilThere tries something again while the files that it needs may still arrive.
func (r *replay) untilThere(ctx context.Context, try func() error) error {
	w := waiter{replay: r}
	defer w.done()
	for {
		what := wait{moreData, "the first binlog"}
		if len(r.archive.Files) > 0 || !r.Config.Source.Follow {
			err := try()
			// Only a binlog's errors have a position. A schema that is cut short stays so.
			if !r.Config.Source.Follow || !archive.MayBeUnwritten(err) || positionOf(err).File == "" {
				return err
			}
			what = wait{missingFile, positionOf(err).String() + ", which the checkpoint needs"}
		}
		if err := w.pause(ctx, what); err != nil {
			return err
		}
		if err := r.archive.Relist(ctx); err != nil {
			return err
		}
		r.Metrics.Found(r.archive.Size())
	}
}
