package replay

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/failure"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/pipeline"
	"github.com/binlog2kafka/binlog2kafka/internal/sink"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/internal/spill"
)

// A publication is the job that a replay gives its Kafka client.
type publication struct {
	replay    *Replay
	publisher sink.Publisher
	progress  *Progress
	findings  *Findings // once the check has been made
	announced bool
	logged    map[string]bool // topics
}

// Publish commits the records from the pipeline's checkpoint on.
func (r *Replay) Publish(ctx context.Context, client *kafka.Client) (*Progress, error) {
	r.checkSpill()
	p := &publication{replay: r, progress: r.newProgress(), logged: map[string]bool{}}
	p.publisher = sink.Publisher{Config: r.Config, Client: client, Metrics: r.Log.Metrics, Published: p.progress.add}
	err := client.Own(ctx, p)
	if ctx.Err() != nil && failure.KindOf(err) == failure.Other {
		err = cmp.Or(p.publisher.Doubt(), err)
	}
	return p.progress, r.end(ctx, p.progress, err)
}

// checkSpill says at the start what would otherwise show hours later. It only warns, since most archives need no spill.
func (r *Replay) checkSpill() {
	file, err := spill.Create(r.Config.Spill.Dir)
	if err == nil {
		err = file.Close()
	}
	if err != nil {
		r.Log.Logger.Warn("spill.dir can't be written to, so the run will stop at its first large transaction", "cause", err.Error())
	}
}

func (p *publication) Accept(stored *kafka.Checkpoint) error { return p.replay.accept(stored) }

// accept refuses the checkpoint of another job.
func (r *Replay) accept(stored *kafka.Checkpoint) error {
	from, err := checkpoint.Decode(stored.State)
	return cmp.Or(err, from.CheckJob(r.Config.Pipeline(), r.Job, r.Log.Filter.Selects), from.CheckFiles(r.Config, r.Log.Files))
}

// Work publishes from a checkpoint on, with nothing kept from an earlier try.
func (p *publication) Work(ctx context.Context, producer *kafka.Producer, stored *kafka.Checkpoint) error {
	r, client := p.replay, p.publisher.Client
	return p.publisher.Try(ctx, producer, stored, func(ctx context.Context, committed checkpoint.State, to pipeline.Sink) error {
		o, err := r.open(ctx, p.progress, committed, binlog.ReadOptions{}, toPublish)
		if err != nil {
			return err
		}
		defer o.log.Close()
		p.announce(&committed, &o.From)
		if p.findings == nil {
			o.Cluster, o.Ends, o.Logger = client, stored.Ends, r.Log.Logger
			if p.findings, err = r.Predecessor.Check(ctx, o.Reading); err != nil {
				return err
			}
		}
		left := sink.Backlog{Bytes: r.Log.Files.Size() - o.From.DoneBytes, Age: time.Since(r.Log.OpenedAt(ctx, &o.From))}
		open := func(name string) (*kafka.Topic, error) {
			topic, err := client.OpenTopic(ctx, name)
			if err == nil && !p.logged[name] {
				p.logged[name] = true
				sink.LogTopic(r.Log.Logger, r.Config, topic, left)
			}
			return topic, err
		}
		router := &sink.Router{Open: open, Prepare: func(coming iter.Seq[string]) { client.OpenTogether(ctx, coming) }}
		return r.pump(ctx, o, output{to, router, p.findings})
	})
}

func (p *publication) announce(committed, from *checkpoint.State) {
	r, offset := p.replay, p.replay.Job["source.start.debezium_offset"]
	switch logger := r.Log.Logger.With("pipeline", r.Config.Pipeline(), "files", len(r.Log.Files.Files)); {
	case p.announced:
	case committed.HasBegun():
		logger.Info("resuming from the checkpoint", "at", from.Shown().String())
		if differences := r.Job.Differences(committed.Job); differences != "" {
			logger.Warn("leaving out more tables from here on", "because", differences)
		}
	case from.Snapshot != nil:
		logger.Info("starting with the rows of a dump", "log_from", from.Shown().String())
	case offset != "":
		logger.Info("starting at Debezium's offset", "at", offset)
	default:
		logger.Info("starting: this pipeline has no checkpoint", "at", from.FirstFile)
	}
	p.announced = true
}
