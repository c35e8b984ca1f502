package replay

import (
	"context"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/failure"
	"github.com/binlog2kafka/binlog2kafka/internal/pipeline"
	"github.com/binlog2kafka/binlog2kafka/metrics"
)

// Progress adds up what a sink has taken.
type Progress struct {
	pipeline.Tally
	Reached checkpoint.State
	Skipped map[string]int64 // by reason

	metrics *metrics.Metrics
}

func (r *Replay) newProgress() *Progress {
	return &Progress{Skipped: r.Log.Notices.Counts, metrics: r.Log.Metrics}
}

func (p *Progress) add(done *pipeline.Receipt) {
	p.metrics.Published(p.reach(&done.State), &done.Tally.Counts)
	p.Add(&done.Tally)
}

func (p *Progress) reach(s *checkpoint.State) *metrics.Checkpoint {
	p.Reached = *s
	shown := &metrics.Checkpoint{
		File: s.Shown().File, FileNumber: archive.Number(s.After.File), Offset: s.Shown().Offset, GTIDs: s.All.String(),
		EventTime: s.EventTime(), DoneBytes: s.DoneBytes + s.Snapshot.DoneBytes(), PendingXA: s.Undecided.Len(),
	}
	if xa := s.Undecided.Oldest(); xa != nil {
		shown.OldestXA = time.UnixMicro(xa.PreparedMicros)
	}
	return shown
}

// end takes the error of a run, and says what else is worth knowing if that was none. A run that follows its archive ends by being stopped.
func (r *Replay) end(ctx context.Context, done *Progress, err error) error {
	if err != nil && (!r.Config.Source.Follow || !failure.IsStop(ctx, err)) {
		return err
	}
	logger, counts := r.Log.Logger, &done.Counts
	for _, at := range done.Reached.Undecided.Positions() {
		logger.Warn("an XA transaction is prepared and still undecided, so it is not published; "+
			"keep its file, and run again when later files are there", "at", at.String())
	}
	if unused := r.Log.Filter.Unused(); len(unused) > 0 && counts.Published+counts.Empty > 0 {
		logger.Warn("patterns of the filter matched nothing that this run read", "patterns", unused)
	}
	if counts.AlteredRows > 0 {
		logger.Warn("rows had a value that the format has no exact form for, "+
			"such as text that doesn't convert or a date with a zero in it; "+
			"the transaction format shows them as they are", "rows", counts.AlteredRows)
	}
	if counts.OmittedRows > 0 {
		logger.Warn("rows were too large, and went out without their largest values, as output.oversize says", "rows", counts.OmittedRows)
	}
	return r.Log.CheckIncluded(&done.Reached)
}
