package replay

import (
	"context"

	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/pipeline"
	"github.com/binlog2kafka/binlog2kafka/internal/sink"
)

// A Prelude writes records that lie outside a replay's stretch of the log. The checkpoint doesn't say how far it has got,
// so each call must look at the topics for what is left.
type Prelude func(context.Context, *sink.Router, pipeline.Sink) error

// An aside is a sink that commits with the checkpoint's state as it is.
type aside struct {
	pipeline.Sink
	state checkpoint.State
}

func (a aside) Flush(done *pipeline.Receipt) error {
	counts := &done.Tally.Counts
	counts.Empty, counts.RolledBack, counts.Prepared, counts.BeforeStart, counts.Repeated, counts.PresentRecords = 0, 0, 0, 0, 0, 0
	done.State = a.state
	return a.Sink.Flush(done)
}

// A preludeAlone is the job of a prelude with no replay after it.
type preludeAlone struct {
	prelude   Prelude
	publisher sink.Publisher
}

// PublishAside commits a prelude's records, whatever job the checkpoint is of.
func (r *Replay) PublishAside(ctx context.Context, client *kafka.Client, prelude Prelude) (*Progress, error) {
	done := r.newProgress()
	return done, client.Own(ctx, &preludeAlone{prelude, sink.Publisher{Config: r.Config, Client: client, Metrics: r.Log.Metrics, Published: done.add}})
}

func (*preludeAlone) Accept(*kafka.Checkpoint) error { return nil }

func (p *preludeAlone) Work(ctx context.Context, producer *kafka.Producer, stored *kafka.Checkpoint) error {
	isReplaying := false
	err := p.publisher.Try(ctx, producer, stored, func(ctx context.Context, committed checkpoint.State, to pipeline.Sink) error {
		isReplaying = committed.HasBegun() && committed.Ended != checkpoint.HandedBack
		return p.prelude(ctx, &sink.Router{Open: func(name string) (*kafka.Topic, error) { return p.publisher.Client.OpenTopic(ctx, name) }}, aside{to, committed})
	})
	if err != nil || isReplaying {
		return err
	}
	producer.Forget() // or a later replay would take all before these records for its own
	return producer.Commit(ctx, stored.State, nil)
}
