package binlog

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/clock"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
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
	log          *Log
	current      wait
	since, noted time.Time
}

func (w *waiter) pause(ctx context.Context, what wait) error {
	now := time.Now()
	if what != w.current {
		w.current, w.since, w.noted = what, now, time.Time{}
		w.log.Metrics.Waiting(what.reason, what.text)
	}
	switch {
	case what.reason != missingFile && now.Sub(w.since) < quietWait:
	case what.reason == moreData && w.noted.IsZero():
		level := slog.LevelDebug
		if !w.log.caughtUp {
			level, w.log.caughtUp = slog.LevelInfo, true
		}
		w.log.Logger.Log(ctx, level, "waiting for "+what.text)
		w.noted = now
	case what.reason != moreData && now.Sub(w.noted) >= repeatEvery:
		w.log.Logger.Warn("waiting for "+what.text, "waited", now.Sub(w.since).Round(time.Second).String())
		w.noted = now
	}
	return clock.Sleep(ctx, w.log.Settings.PollInterval)
}

// await returns when the open file has grown, or the next one can follow it.
func (r *Reader) await(ctx context.Context, ended error) (grew bool, err error) {
	w := waiter{log: r.log}
	defer r.log.Metrics.Waiting("", "")
	for {
		what, patient, err := r.lacks(ctx, ended)
		// A crash, or a gap that is allowed, looks at first like a file that is late.
		settled := what == w.current && time.Since(w.since) >= r.log.Settings.SettleTime
		if err != nil || what == (wait{}) || settled && !patient {
			return false, err
		}
		if what != w.current {
			if what.reason == moreData {
				err = r.passAll()
			}
			if err := cmp.Or(err, r.handler.Idle()); err != nil {
				return false, err
			}
		}
		if err := w.pause(ctx, what); err != nil {
			return false, err
		}
		grew, err = r.stream.Refresh(ctx)
		r.log.count()
		if grew || err != nil {
			return grew, err
		}
	}
}

// lacks says what keeps the source from the next file, and whether to wait for that for ever.
func (r *Reader) lacks(ctx context.Context, ended error) (what wait, patient bool, err error) {
	junction, err := r.stream.Junction(ctx, &r.history)
	rest := wait{incompleteFile, "the rest of " + r.stream.Name()}
	provedWhole := r.history.Server != nil && !r.history.Server.IsEmpty() && junction.Crashed
	switch isLast := errors.Is(err, io.EOF); {
	case isLast && (!errors.Is(ended, io.EOF) || r.assembler.InTransaction()):
		return rest, true, nil
	case isLast && r.stream.IsClosed():
		return wait{moreData, r.stream.Bookmark().NextFile}, true, nil
	case isLast:
		return wait{moreData, "more in " + r.stream.Name()}, true, nil
	case archive.MayBeUnwritten(err) || err == nil && junction.Later.Bare && junction.Gap == nil &&
		r.stream.Index()+2 == len(r.log.Files.Files):
		return wait{incompleteFile, "the beginning of " + r.log.Files.Files[r.stream.Index()+1].Name}, true, nil
	case err != nil:
		return wait{}, false, err
	case junction.Gap != nil && r.stream.IsClosed():
		why := errors.Unwrap(junction.Gap).Error()
		return wait{missingFile, r.stream.Bookmark().NextFile + ", since " + why}, !r.log.Settings.AllowGaps, nil
	case junction.Gap != nil:
		return rest, !r.log.Settings.AllowGaps, nil
	case r.stream.Name() != "" && !r.stream.IsClosed() && !provedWhole:
		return rest, false, nil
	}
	return wait{}, false, nil
}

// Await tries something again while the files that it needs may still arrive.
func (l *Log) Await(ctx context.Context, try func() error) error {
	w := waiter{log: l}
	defer l.Metrics.Waiting("", "")
	for {
		what := wait{moreData, "the first binlog"}
		if len(l.Files.Files) > 0 || !l.Settings.Follow {
			err := try()
			// Only a binlog's errors have a position. A schema that is cut short stays so.
			if !l.Settings.Follow || !archive.MayBeUnwritten(err) || source.PositionOf(err).File == "" {
				return err
			}
			what = wait{missingFile, source.PositionOf(err).String() + ", which the checkpoint needs"}
		}
		if err := w.pause(ctx, what); err != nil {
			return err
		}
		if err := l.Files.Relist(ctx); err != nil {
			return err
		}
		l.count()
	}
}
