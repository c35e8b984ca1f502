package exporter

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/pipeline"
	"github.com/binlog2kafka/binlog2kafka/internal/sink"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/internal/spill"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
)

// A publication is the job that a replay gives its Kafka client.
type publication struct {
	replay    *replay
	publisher sink.Publisher
	check     *takeover.Check // once it has been made
	announced bool
	logged    map[string]bool // topics
}

func (r *replay) publish(ctx context.Context) error {
	if err := r.options.schemas.Check(ctx); err != nil {
		return err
	}
	r.purpose = toPublish
	r.checkSpill()
	client := kafka.New(r.kafkaOptions(0))
	defer client.Close()
	p := &publication{replay: r, logged: map[string]bool{}}
	p.publisher = sink.Publisher{Config: r.config, Client: client, Metrics: r.options.Metrics, Published: r.progress.add}
	err := client.Own(ctx, p)
	if ctx.Err() != nil && KindOf(err) == Other {
		return cmp.Or(p.publisher.Doubt(), err)
	}
	return err
}

// checkSpill says at the start what would otherwise show hours later. It only warns, since most archives need no spill.
func (r *replay) checkSpill() {
	file, err := spill.Create(r.config.Spill.Dir)
	if err == nil {
		err = file.Close()
	}
	if err != nil {
		r.logger.Warn("spill.dir can't be written to, so the run will stop at its first large transaction", "cause", err.Error())
	}
}

func (p *publication) Accept(stored *kafka.Checkpoint) error { return p.replay.accept(stored) }

// accept refuses the checkpoint of another job.
func (r *replay) accept(stored *kafka.Checkpoint) error {
	from, err := checkpoint.Decode(stored.State)
	return cmp.Or(err, from.CheckJob(r.config.Pipeline(), r.job, r.log.Filter.Selects), from.CheckFiles(r.config, r.log.Files))
}

// Work publishes from a checkpoint on, with nothing kept from an earlier try.
func (p *publication) Work(ctx context.Context, producer *kafka.Producer, stored *kafka.Checkpoint) error {
	r, client := p.replay, p.publisher.Client
	return p.publisher.Try(ctx, producer, stored, func(ctx context.Context, committed checkpoint.State, to pipeline.Sink) error {
		reader, from, err := r.begin(ctx, committed, binlog.ReadOptions{}, true)
		if err != nil {
			return err
		}
		defer reader.Close()
		p.announce(&committed, &from)
		if p.check == nil {
			p.check, err = r.checkTopics(ctx, client, stored, from)
		}
		if err != nil {
			return err
		}
		left := sink.Backlog{Bytes: r.log.Files.Size() - from.DoneBytes, Age: time.Since(r.log.OpenedAt(ctx, &from))}
		open := func(name string) (*kafka.Topic, error) {
			topic, err := client.OpenTopic(ctx, name)
			if err == nil && !p.logged[name] {
				p.logged[name] = true
				sink.LogTopic(r.logger, r.config, topic, left)
			}
			return topic, err
		}
		router := &sink.Router{Open: open, Prepare: func(coming iter.Seq[string]) { client.OpenTogether(ctx, coming) }}
		return r.pump(ctx, pipeline.Options{Source: reader, From: from, Sink: to, RateLimit: r.config.RateLimit}, router, p.check)
	})
}

func (p *publication) announce(committed, from *checkpoint.State) {
	r := p.replay
	switch logger := r.logger.With("pipeline", r.config.Pipeline(), "files", len(r.log.Files.Files)); {
	case p.announced:
	case committed.HasBegun():
		logger.Info("resuming from the checkpoint", "at", from.Shown().String())
		if differences := r.job.Differences(committed.Job); differences != "" {
			logger.Warn("leaving out more tables from here on", "because", differences)
		}
	case from.Snapshot != nil:
		logger.Info("starting with the rows of a dump", "log_from", from.Shown().String())
	case r.offset != nil:
		logger.Info("starting at Debezium's offset", "at", r.offset.Text())
	default:
		logger.Info("starting: this pipeline has no checkpoint", "at", from.FirstFile)
	}
	p.announced = true
}
