package audit

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/clock"
	"github.com/binlog2kafka/binlog2kafka/internal/failure"
	"github.com/binlog2kafka/binlog2kafka/metrics"
)

// A stretch is the log up to a state, and the report on it. The zero one is before the archive.
type stretch struct {
	end    *checkpoint.State
	report *Report
}

// A follower checks what an archive gains. Findings can be mended, so now and then it checks all again from the last stretch that had none.
type follower struct {
	*Audit
	show           func(*Report) error
	clean, checked stretch
	// recheckAt keeps that to a tenth of the time.
	recheckAt time.Time
	// size and offset are as the last check has found them, and isWaiting says that it has not reached the archive's end.
	size      int64
	offset    string
	isWaiting bool
}

// Follow checks until its context ends, which is no error. It shows the first report, and each that has other findings.
// Only an error of the first check ends it.
func (a *Audit) Follow(ctx context.Context, show func(*Report) error) error {
	for f := (follower{Audit: a, show: show}); ; {
		began := time.Now()
		switch err := f.step(ctx); {
		case ctx.Err() != nil:
			return nil
		case err != nil && f.checked.report == nil:
			a.Gauges.Failed(failure.KindOf(err).String())
			return err
		case err != nil:
			a.Gauges.Failed(failure.KindOf(err).String())
			a.Logger.Error("the audit can't go on, and tries again", "cause", err.Error())
		default:
			a.Gauges.Succeeded()
		}
		if clock.Sleep(ctx, max(a.Config.Audit.Interval, min(time.Since(began), time.Minute))) != nil {
			return nil
		}
	}
}

func (f *follower) step(ctx context.Context) error {
	files := f.replay.Log.Files
	if err := files.Relist(ctx); err != nil || len(files.Files) == 0 {
		return err
	}
	from := f.checked
	if from.report != nil && from.report.Findings > 0 && time.Now().After(f.recheckAt) {
		err := f.checkAfter(ctx, f.clean)
		if !archive.MayBeUnwritten(err) {
			return err
		}
		f.recheckAt = time.Now().Add(time.Hour)
		f.Logger.Warn("the findings stand, since the archive no longer has their files", "cause", err.Error())
	} else if from.report != nil {
		w, err := f.readWriter(ctx)
		isUnmoved := w.offset != nil && w.offset.Text() == f.offset
		if err != nil || f.isWaiting && isUnmoved || !f.isWaiting && files.Size() == f.size {
			return err
		}
	}
	return f.checkAfter(ctx, from)
}

func (f *follower) checkAfter(ctx context.Context, from stretch) error {
	began, size := time.Now(), f.replay.Log.Files.Size()
	c, err := f.check(ctx, from.end)
	if err != nil {
		return err
	}
	defer c.close()
	now, before := stretch{new(c.next), from.report.with(c.report)}, f.checked.report
	if from == f.clean {
		f.recheckAt = time.Now().Add(10 * time.Since(began))
	}
	if !c.next.IsInLog() || c.isEarlier { // the range has yet to begin
		now.end = from.end
	}
	if f.checked = now; now.report.Findings == 0 {
		f.clean = now
	}
	if f.size, f.offset, f.isWaiting = size, c.writer.offset.Text(), c.hasUnpassed; c.unread != nil {
		f.size = 0
	}
	f.Gauges.Checked(now.report.gauges())
	if before != nil && before.Findings == now.report.Findings {
		return c.unread
	} else if now.report.Findings > 0 {
		f.Logger.Warn("the audit has findings", "findings", now.report.Findings, "checked_to", now.report.Range.To.String())
	} else {
		f.Logger.Info("the audit has no finding, and goes on as the archive grows", "checked_to", now.report.Range.To.String())
	}
	return cmp.Or(c.printRecords(ctx), f.show(now.report), c.unread)
}

// with returns the report on its stretch and the next. It may be nil.
func (r *Report) with(next *Report) *Report {
	if r == nil {
		return next
	}
	both := *next
	both.Range.From, both.Range.Begins, both.Dump = cmp.Or(r.Range.From, next.Range.From), r.Range.Begins, cmp.Or(r.Dump, next.Dump)
	if next.Range.To.Time.IsZero() {
		both.Range.To = Point{cmp.Or(next.Range.To.Position, r.Range.To.Position), r.Range.To.Time}
	}
	both.Topics = slices.Clone(next.Topics)
	for _, topic := range r.Topics {
		topic.Unsent = 0 // they have been checked again
		if at, isThere := slices.BinarySearchFunc(next.Topics, topic.Topic, func(t TopicCounts, name string) int { return cmp.Compare(t.Topic, name) }); isThere {
			both.Topics[at].add(&topic.Counts)
		} else {
			both.Topics = append(both.Topics, topic)
		}
	}
	holes, samples := slices.Concat(r.Holes, next.Holes), slices.Concat(r.Samples, next.Samples)
	both.Holes, both.Samples = append([]*Hole{}, holes[max(len(holes)-mostHoles, 0):]...), append([]Sample{}, samples[:min(len(samples), mostHoles)]...)
	both.MoreHoles += r.MoreHoles + int64(len(holes)-len(both.Holes))
	both.SupersededBy = Causes{
		r.SupersededBy.Compaction + next.SupersededBy.Compaction, r.SupersededBy.Snapshot + next.SupersededBy.Snapshot,
		r.SupersededBy.LaterChange + next.SupersededBy.LaterChange,
	}
	both.sumUp()
	return &both
}

func (r *Report) gauges() *metrics.Audited {
	shown := &metrics.Audited{
		Classes: map[string]int64{}, Findings: r.Findings, File: r.Range.To.File, FileNumber: archive.Number(r.Range.To.File),
		Offset: r.Range.To.Offset, EventTime: r.Range.To.Time, OldestUnsent: r.FirstUnsent.Time,
	}
	for _, count := range r.Classes() {
		shown.Classes[count.Class] = *count.N
	}
	return shown
}
