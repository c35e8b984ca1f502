// Package setup turns settings, with a connector's own among them, into the parts of a replay.
package setup

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/connector"
	"github.com/binlog2kafka/binlog2kafka/internal/failure"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/pipeline"
	"github.com/binlog2kafka/binlog2kafka/internal/registry"
	"github.com/binlog2kafka/binlog2kafka/internal/replay"
	"github.com/binlog2kafka/binlog2kafka/internal/sink"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
	"github.com/binlog2kafka/binlog2kafka/metrics"
)

// Options are what a command is given. All but the settings may be zero.
type Options struct {
	Config   config.Config
	Stdin    io.Reader
	Logger   *slog.Logger
	Metrics  *metrics.Metrics
	Environ  []string
	Registry string
	// Compares says that the records are to be held against the topics, and so come in each form that they can have there.
	Compares bool
}

// A Setup has the settings in force, for all the readings of one command.
type Setup struct {
	Options
	// These are nil unless the settings name a connector.
	Connector *connector.Connector
	Schemas   *registry.IDs

	store storage.Store
}

// ToPublish is all that a run needs.
const ToPublish = config.NeedPaths | config.NeedTopic | config.NeedPipeline

// New checks the settings, and adds the connector's own. It returns a setup with an error too.
func New(ctx context.Context, o Options, needs config.Need) (s *Setup, err error) {
	o.Logger, o.Metrics = cmp.Or(o.Logger, slog.New(slog.DiscardHandler)), cmp.Or(o.Metrics, metrics.New("", time.Now))
	if o.Stdin = cmp.Or(o.Stdin, io.Reader(os.Stdin)); o.Environ == nil {
		o.Environ = os.Environ()
	}
	s = &Setup{Options: o}
	if err := cmp.Or(o.Config.Require(needs), o.Config.Validate()); err != nil {
		return s, err
	}
	s.store = source.NewStore(&s.Config, o.Logger)
	s.Connector, err = connector.Load(ctx, connector.Options{
		Settings: &s.Config, Environ: o.Environ, Registry: o.Registry,
		VersionInTopics: func(ctx context.Context, prefix string) (string, error) {
			client := s.ReadOnlyClient()
			defer client.Close()
			version, err := takeover.VersionInTopics(ctx, client, prefix)
			return version, failure.Unreachable(client, err)
		},
	})
	if s.Connector != nil {
		s.Schemas = &registry.IDs{Registries: s.Connector.Registries, IsLenient: o.Compares}
	}
	return s, err
}

// Quiet returns the setup for another reading, which logs and counts nothing.
func (s Setup) Quiet() *Setup {
	s.Logger, s.Metrics = slog.New(slog.DiscardHandler), metrics.New("", time.Now)
	return &s
}

// Open lists the archive. The replay starts where the settings say, or else at what a connector has saved if that is given.
func (s *Setup) Open(ctx context.Context, needs config.Need, saved takeover.Saved) (_ *replay.Replay, err error) {
	c := &s.Config
	if saved.Offset == nil {
		if saved.Offset, err = takeover.ReadOffset(ctx, s.store, c); err != nil {
			return nil, err
		} else if saved.Offset != nil && saved.Offset.Incremental {
			s.Logger.Warn("the connector was taking an incremental snapshot, which handing back by hand ends: signal it again afterwards")
		}
	}
	options := connector.FormatOptions(c, s.Connector, s.topics(saved.Offset))
	options.ReadsBothWays = s.Compares
	chosen, hashKey, err := s.newFilter(&options)
	if err != nil {
		return nil, err
	}
	reading := options.Reading()
	reading.ShowsDefaults = c.Output.Format == "debezium"
	log, err := binlog.Open(ctx, binlog.Options{
		Settings: c.Source, Spill: c.Spill, Memory: int(c.Memory.Budget) / pipeline.SourceShare, MapMemory: int(c.Memory.Budget) / pipeline.MapShare,
		HasStart: saved.Offset != nil, KeepsQueries: options.IncludesQuery, Reading: reading, RequireNames: c.Output.HasRowRecords(), Filter: chosen, Store: s.store, Stdin: s.Stdin,
		Logger: s.Logger, Metrics: s.Metrics, Notices: source.NewNotices(s.Logger, s.Metrics.Skipped),
	})
	if err != nil {
		return nil, err
	} else if needs&config.NeedTopic != 0 && log.Files.IsStdin() {
		return nil, config.Errorf("this command can't read standard input, because it must be able to go back in the log: save it to a file")
	}
	job := checkpoint.JobOf(c, hashKey, saved.Offset.Text())
	if s.Connector != nil {
		job["connector.config"] = s.Connector.Digest
	}
	f := formats{s, options, &takeover.Takeover{Config: c, Log: log, Saved: saved}}
	f.takeover.Format = f.withRegistry(ctx, false)
	return &replay.Replay{
		Config: c, Job: job, Log: log, Predecessor: f.takeover, NewFormat: f.new, DefaultTopic: s.defaultTopics(), Shows: options.Columns.Keeps,
	}, nil
}

// Publish runs a replay into Kafka, after a prelude that may be nil. Its progress is nil if it could not begin.
func (s *Setup) Publish(ctx context.Context, saved takeover.Saved, prelude replay.Prelude) (*replay.Progress, error) {
	r, err := s.Open(ctx, ToPublish, saved)
	if err == nil {
		err = s.Schemas.Check(ctx)
	}
	if err != nil {
		return nil, err
	}
	client := kafka.New(s.KafkaOptions(0))
	defer client.Close()
	r.Prelude = prelude
	return r.Publish(ctx, client)
}

// Print writes the lines of a replay, as a [sink.Printer] does.
func (s *Setup) Print(ctx context.Context, to *sink.Printer) (*replay.Progress, error) {
	r, err := s.Open(ctx, config.NeedPaths, takeover.Saved{})
	if err != nil {
		return nil, err
	}
	to.Binary = s.Connector != nil && s.Connector.Chain.Value.Form().IsBinary
	if s.Schemas != nil {
		s.Schemas.IsOneWay = true
	}
	done, err := r.Print(ctx, checkpoint.State{}, to)
	if subjects := s.Schemas.Missing(); subjects != nil {
		s.Logger.Warn("schemas are not in the registry yet, so their records have ids that are made up; a run would register them", "subjects", subjects)
	}
	return done, err
}

// VerifyWithKafka is [replay.Replay.Verify] with the cluster.
func (s *Setup) VerifyWithKafka(ctx context.Context, whole *replay.Replay) (*replay.Outlook, error) {
	// What a run checks first depends on the checkpoint, so that takes a reading of its own. Only its findings are logged.
	resumed, err := s.Quiet().Open(ctx, ToPublish, takeover.Saved{})
	if err != nil {
		return nil, err
	}
	cluster := replay.NewCluster(s.ReadOnlyClient())
	defer cluster.Client.Close()
	stored, err := cluster.Client.Check(ctx)
	if err == nil {
		err = resumed.CheckTopics(ctx, cluster, &stored, s.Logger)
	}
	if err := cluster.Keep(err); err != nil {
		return nil, err
	}
	return whole.Verify(ctx, cluster)
}

// End tells the metrics how a run has ended, and returns the error to end with.
func (s *Setup) End(ctx context.Context, err error) error {
	follows := s.Config.Source.Follow
	switch isStop := failure.IsStop(ctx, err); {
	case err == nil, isStop && follows:
		s.Metrics.Ended(metrics.Done)
		return nil
	case isStop:
		err = context.Cause(ctx)
	case ctx.Err() != nil && failure.KindOf(err) == failure.Other && !follows: // the signal's status says "unfinished" already
		s.Logger.Warn("the stop was not clean", "cause", err.Error())
		err = context.Cause(ctx)
	default:
		s.Metrics.Failed(failure.KindOf(err).String(), err)
	}
	s.Metrics.Ended(metrics.Stopped)
	return err
}
