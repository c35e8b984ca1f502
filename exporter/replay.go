package exporter

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"os"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/memory"
	"github.com/binlog2kafka/binlog2kafka/internal/pipeline"
	"github.com/binlog2kafka/binlog2kafka/internal/sink"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/internal/source/snapshot"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
	"github.com/binlog2kafka/binlog2kafka/metrics"
)

// A replay has the parts that last for one call. They outlive the tries that Kafka's faults cause.
type replay struct {
	options  Options
	config   *config.Config
	logger   *slog.Logger
	notices  *source.Notices
	progress progress

	job    checkpoint.Job
	offset *takeover.Offset // nil unless the job starts at a connector's
	log    *binlog.Log
	bounds binlog.Bounds
	first  *checkpoint.State // once it has been made
	dump   *snapshot.Dump
	survey *snapshot.Survey // until the pipeline has a checkpoint

	purpose purpose
}

func newReplay(options Options) *replay {
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	if options.Stdin == nil {
		options.Stdin = os.Stdin
	}
	if options.store == nil {
		options.store = source.NewStore(&options.Config, options.Logger)
	}
	if options.Metrics == nil {
		options.Metrics = metrics.New("", time.Now)
	}
	r := &replay{options: options}
	r.config, r.logger = &r.options.Config, r.options.Logger
	r.notices = source.NewNotices(r.logger, r.options.Metrics.Skipped)
	r.progress = progress{metrics: r.options.Metrics, result: Result{Tables: map[string]TableCounts{}, Skipped: r.notices.Counts}}
	return r
}

// newFiniteReplay is for the commands that look at an archive as it is now.
func newFiniteReplay(options Options) *replay {
	options.Config.Source.Follow = false
	return newReplay(options)
}

// require checks the settings, with the connector's among them.
func (r *replay) require(ctx context.Context, needs config.Need) error {
	if err := r.config.Require(needs); err != nil {
		return err
	}
	return r.resolve(ctx)
}

// open checks the settings, and lists the archive.
func (r *replay) open(ctx context.Context, needs config.Need) (err error) {
	if err := r.require(ctx, needs); err != nil {
		return err
	}
	r.offset, err = takeover.ReadOffset(ctx, r.options.store, r.config, r.logger)
	if err != nil {
		return err
	}
	chosen, hashKey, err := r.newFilter()
	if err != nil {
		return err
	}
	r.job = checkpoint.JobOf(r.config, hashKey, r.offset.Text())
	if r.options.connector != nil {
		r.job["connector.config"] = r.options.connector.Digest
	}
	reading := r.shaping().Reading(connect.ParseRelease(r.config.Output.Debezium.Version))
	reading.ShowsDefaults = r.config.Output.Format == "debezium"
	r.log, err = binlog.Open(ctx, binlog.Options{
		Settings: r.config.Source, Spill: r.config.Spill, Memory: int(r.config.Memory.Budget) / pipeline.SourceShare,
		KeepsQueries: r.shaping().IncludesQuery, Reading: reading,
		RequireNames: r.config.Output.HasRowRecords(),
		Filter:       chosen, Store: r.options.store, Stdin: r.options.Stdin,
		Logger: r.logger, Metrics: r.options.Metrics, Notices: r.notices,
	})
	if err == nil && needs&config.NeedTopic != 0 && r.log.Files.IsStdin() {
		err = config.Errorf("run can't read standard input, because it must be able to go back to its checkpoint: save it to a file")
	}
	return err
}

// firstState returns the job's state before the first file, or at the connector's offset.
func (r *replay) firstState(ctx context.Context) (checkpoint.State, error) {
	if r.first == nil {
		s, err := r.offset.Seek(ctx, r.log)
		if err != nil {
			return s, err
		}
		r.first = &s
	}
	return r.first.AsStart(r.job, r.config, r.log.Files.Files[0].Name), nil
}

// begin opens the source after a checkpoint's state, or after a zero one, and returns the state that it is at.
func (r *replay) begin(ctx context.Context, from checkpoint.State, how binlog.ReadOptions, checksHeads bool,
) (reading, checkpoint.State, error) {
	var reader reading
	err := r.log.Await(ctx, func() (err error) {
		if err := r.log.Files.Adopt(ctx, &from.After, &from.History); err != nil {
			return err
		}
		r.bounds, err = r.log.Bounds()
		err = cmp.Or(err, r.offset.Place(r.log))
		if err == nil {
			err = r.log.Prepare(ctx, &from, r.bounds, checksHeads)
		}
		if err == nil && r.config.Source.Snapshot != "" {
			from, err = r.withDump(ctx, from)
		} else if err == nil && !from.HasBegun() {
			from, err = r.firstState(ctx)
		}
		if err == nil {
			how.Bounds, how.Follow, how.Annotate = r.bounds, r.config.Source.Follow, takeover.KeepDDL(r.log, r.offset, &from)
			reader, err = r.openSource(ctx, &from, how)
		}
		return err
	})
	if err != nil {
		return reader, from, err
	}
	from = from.Resumed(r.job, reader.log.Mark())
	r.options.Metrics.Resumed(r.progress.reach(&from))
	return reader, from, nil
}

// pump runs a pipeline that has its source and its sink. It adds the format, and the gate to the router's topics.
func (r *replay) pump(ctx context.Context, parts pipeline.Options, router *sink.Router, check *takeover.Check) (err error) {
	parts.Config, parts.Filter, parts.Gate, parts.Expect = r.config, r.log.Filter, router.Admit, router.Expect
	_, prints := parts.Sink.(*sink.Printer)
	parts.Memory, parts.Compresses, parts.Notices = memory.OfProcess(), !prints, r.notices
	router.KeysMatter = r.config.Output.HasRowRecords()
	parts.Format, err = r.newFormat(ctx, router)
	if err != nil {
		return err
	}
	if router.Prepare != nil {
		topics, err := r.topicsOfDump(parts.Format)
		if err != nil {
			return err
		}
		router.Prepare(maps.Keys(topics))
	}
	if takeover.Applies(r.job) {
		gate, err := takeover.NewGate(r.log, r.offset, check, &parts.From)
		if err != nil {
			return err
		}
		parts.Gate, parts.Sink = gate.Before(ctx, parts.Gate), gate.Noting(parts.Sink)
	}
	_, err = pipeline.Run(ctx, parts)
	return err
}

// checkTopics holds the replay against a connector's topics. It returns nil if there is nothing to check.
func (r *replay) checkTopics(ctx context.Context, client *kafka.Client, stored *kafka.Checkpoint, from checkpoint.State,
) (*takeover.Check, error) {
	if !takeover.Applies(r.job) {
		return nil, nil
	}
	f, err := r.newDebezium(ctx, toCompare)
	if err != nil {
		return nil, err
	}
	if from.Snapshot.IsUnfinished() {
		return nil, r.checkEmpty(ctx, client, f)
	}
	return takeover.CheckTopics(ctx, takeover.CheckOptions{
		Config: r.config, Format: f, Log: r.log, Offset: r.offset, Cluster: client, Logger: r.logger,
		Ends: stored.Ends, Schemas: r.options.schemas, Bounds: r.bounds,
	}, from)
}
