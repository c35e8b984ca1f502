package repair

import (
	"context"
	"errors"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/audit"
	"github.com/binlog2kafka/binlog2kafka/internal/clock"
	"github.com/binlog2kafka/binlog2kafka/internal/compare"
	"github.com/binlog2kafka/binlog2kafka/internal/pipeline"
	"github.com/binlog2kafka/binlog2kafka/internal/replay"
	"github.com/binlog2kafka/binlog2kafka/internal/setup"
	"github.com/binlog2kafka/binlog2kafka/internal/sink"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
	"github.com/binlog2kafka/binlog2kafka/internal/target"
)

// A mender sends what an audit finds lacking behind the offset.
type mender struct {
	setup  *setup.Setup
	target *target.Target
	audit  *audit.Audit
	lack   *audit.Lack
	// formats makes the records that the audit has listed, and registers their schemas as a run would.
	formats *replay.Replay
	// isSpent is true once some of the lack may have been sent.
	isSpent bool
}

func newMender(ctx context.Context, s *setup.Setup, to *target.Target, o audit.Options, history takeover.History) (m *mender, err error) {
	o.Mends, m = true, &mender{setup: s, target: to}
	own := s.Quiet()
	own.Compares, own.Config.Source.Snapshot = true, ""
	if m.formats, err = own.Open(ctx, setup.ToPublish, takeover.Saved{History: history}); err != nil {
		return nil, err
	} else if m.audit, err = audit.New(ctx, o); err != nil {
		return nil, err
	} else if err := m.look(ctx); err != nil {
		m.audit.Close()
		return nil, err
	}
	m.audit.OnDDL = nil
	return m, nil
}

func (m *mender) close() {
	if m != nil {
		m.lack.Close()
		m.audit.Close()
	}
}

// look audits all of the archive.
func (m *mender) look(ctx context.Context) error {
	lack, err := m.audit.FindLack(ctx)
	if err != nil {
		return err
	} else if m.lack != nil {
		m.lack.Close()
	}
	m.lack, m.isSpent = lack, false
	return nil
}

// catchUp reads only what the topics have gained, if it can, and reports whether there was any.
func (m *mender) catchUp(ctx context.Context) (hasGained bool, _ error) {
	if m.isSpent {
		return true, m.look(ctx)
	}
	gained, err := m.lack.CatchUp(ctx)
	if errors.Is(err, compare.ErrOutgrown) {
		return true, m.look(ctx)
	}
	return gained > 0, err
}

// quiet is longer than a writer that is at work waits between two batches.
const quiet = 2 * time.Second

// checkStopped is for a writer that only the user can stop.
func (m *mender) checkStopped(ctx context.Context) error {
	if _, err := m.catchUp(ctx); err != nil {
		return err
	} else if err := clock.Sleep(ctx, quiet); err != nil {
		return err
	}
	hasGained, err := m.catchUp(ctx)
	if hasGained && err == nil {
		return config.Errorf("the topics are still being written, and an old row could come after a new one. Stop their writer")
	}
	return err
}

// prelude takes the last look, and sends. The writer must have stopped.
func (m *mender) prelude(ctx context.Context, router *sink.Router, to pipeline.Sink) error {
	if _, err := m.catchUp(ctx); err != nil {
		return err
	}
	m.isSpent = true
	f, err := m.formats.NewFormat(ctx, router, true)
	if err != nil {
		return err
	}
	out := audit.Output{Format: f, Gate: router.Admit, Sink: to, RateLimit: m.setup.Config.RateLimit}
	if err := m.lack.SendChanges(ctx, out, nil); err != nil {
		return err
	} else if err := m.lack.SendRows(ctx, out); err != nil {
		return err
	}
	return m.deleteGhosts(ctx, f, router, to)
}
