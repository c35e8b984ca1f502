// Package audit says what topics lack of a log, and changes nothing.
//
// It finds out how far the topics' writer has got, has [compare] class both sides, and sums that up. Where the topics
// show that what was taken for granted is wrong, it compares again.
package audit

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/compare"
	"github.com/binlog2kafka/binlog2kafka/internal/failure"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/replay"
	"github.com/binlog2kafka/binlog2kafka/internal/setup"
	"github.com/binlog2kafka/binlog2kafka/internal/sink"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
	"github.com/binlog2kafka/binlog2kafka/internal/target"
	"github.com/binlog2kafka/binlog2kafka/metrics"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// Options say what to audit.
type Options struct {
	setup.Options
	// Gauges may be nil.
	Gauges *metrics.Audit
	// Records, if set, gets a line for each change and record behind a finding, and for each superseded change.
	Records io.Writer
	// Mends takes the place of that, for [Audit.FindLack].
	Mends bool
	// OnDDL, if set, is shown each statement of the log, and perhaps again.
	OnDDL func(config.Position, *txn.Statement)
}

// An Audit has the parts that last for all of its checks. Close it.
type Audit struct {
	Options
	setup   *setup.Setup // which logs nothing, and names no dump
	cluster *kafka.Client
	target  target.Target // with no connector if the settings name none

	replay   *replay.Replay
	takeover *takeover.Takeover
	format   format.Format
	clock    time.Time // in all its records
	bounds   binlog.Bounds
	dump     *dump // nil for none

	// These are what earlier checks have learned.
	history historyCache
	byGTID  bool
	skew    time.Duration
}

// New reads the connector's settings, and lists the archive.
func New(ctx context.Context, o Options) (*Audit, error) {
	o.Compares, o.Gauges = true, cmp.Or(o.Gauges, metrics.NewAudit("", time.Now))
	o.Config.Source.AllowGaps = false
	s, err := setup.New(ctx, o.Options, setup.ToPublish)
	if err != nil {
		return nil, err
	} else if len(s.Config.Source.Paths) == 0 {
		return nil, config.Errorf("no binlogs are given: name a file or a folder, which with --snapshot must have the place where the dump was taken")
	}
	o.Options = s.Options
	a := &Audit{Options: o, setup: s.Quiet(), cluster: s.CheckpointClient(setup.Patience), clock: time.Now()}
	a.target = target.Target{Connector: s.Connector, Prefix: s.Config.Kafka.Topic, Cluster: a.cluster}
	a.setup.Config.Source.Snapshot = ""
	if err := a.open(ctx); err != nil {
		a.Close()
		return nil, failure.Unreachable(a.cluster, err)
	}
	return a, nil
}

func (a *Audit) open(ctx context.Context) (err error) {
	if err := a.setup.Schemas.Check(ctx); err != nil {
		return err
	}
	if a.replay, err = a.setup.Open(ctx, setup.ToPublish, takeover.Saved{}); err != nil {
		return err
	}
	a.takeover, _ = a.replay.Predecessor.(*takeover.Takeover)
	a.format, err = a.replay.NewFormat(ctx, &sink.Router{Open: func(name string) (*kafka.Topic, error) {
		described, err := a.cluster.Describe(ctx, name)
		return cmp.Or(described, new(a.replay.DefaultTopic(name))), err
	}}, false)
	return err
}

// Close drops the connections.
func (a *Audit) Close() { a.cluster.Close() }

// Run checks all of the archive.
func (a *Audit) Run(ctx context.Context) (*Report, error) {
	c, err := a.check(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer c.close()
	return c.report, c.printRecords(ctx)
}

// check compares the log after a state, or for nil from its beginning. The caller closes what it returns.
func (a *Audit) check(ctx context.Context, after *checkpoint.State) (c *check, err error) {
	defer func() { err = withRemedy(failure.Unreachable(a.cluster, err)) }()
	known, err := a.readWriter(ctx)
	if err != nil {
		return nil, err
	}
	start, err := a.findStart(ctx, after)
	if err != nil {
		return nil, err
	}
	for {
		c = a.newCheck(start, known)
		isRevised := false
		if err = c.run(ctx); err == nil {
			isRevised, err = c.revise(ctx, &start, &known)
		}
		if err == nil && !isRevised {
			if err = c.conclude(); err == nil {
				a.skew = c.comparison.Writer.Skew
				return c, nil
			}
		}
		if c.close(); err != nil {
			return nil, err
		}
	}
}

func (c *check) listTopics(ctx context.Context) (*compare.Topics, error) {
	o := compare.Options{
		Cluster: c.cluster, ReadBack: c.format.Traits().ReadBack, Selects: c.replay.Log.Filter.Selects,
		NewDecoder: func() compare.Decoder { return func(r *kafka.Fetched) ([]byte, error) { return r.Value, nil } },
		Clock:      c.clock, ByGTID: c.isByGTID(), SpillDir: c.Config.Spill.Dir, Memory: int(c.Config.Memory.Budget) / 2,
	}
	if chain := &c.takeover.Format.Chain; takeover.Applies(c.replay.Job) {
		if o.NewDecoder = takeover.Decoders(chain, true); !c.hasDump() {
			o.NewSkimmer = takeover.Skimmers(chain)
		}
	}
	return compare.ReadEnds(ctx, o, nil)
}

func (a *Audit) isByGTID() bool { return a.byGTID || a.replay.Log.Files.ByGTID() }

// withRemedy says what an audit needs, where an error's own remedy is for a run.
func withRemedy(err error) error {
	if errors.Is(err, kafka.ErrMayNotRead) {
		return config.Errorf("%w, so it can't be audited. Allow Read and Describe on it, or leave its table out with --exclude", err)
	}
	return err
}
