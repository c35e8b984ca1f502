package sink

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/pipeline"
	"github.com/binlog2kafka/binlog2kafka/metrics"
)

// A Publisher commits a pipeline's records to Kafka, each time with the state after them. It outlives the tries that Kafka's faults cause.
type Publisher struct {
	Config  *config.Config
	Client  *kafka.Client
	Metrics *metrics.Metrics
	// Published is told of what has been committed.
	Published func(*pipeline.Receipt)

	inDoubt *commit // the last that failed, until its outcome is known
}

type commit struct {
	receipt *pipeline.Receipt
	stored  []byte // nil if it was the same before, and so shows nothing
	cause   error
}

// LoadState returns a checkpoint's state with its table definitions.
func LoadState(ctx context.Context, client *kafka.Client, stored *kafka.Checkpoint) (checkpoint.State, error) {
	s, err := checkpoint.Decode(stored.State)
	if err != nil || !s.HasBegun() {
		return s, err
	}
	chunks, err := client.Attachments(ctx, stored)
	if err != nil {
		return s, err
	}
	return s.WithChunks(chunks)
}

// Try calls fill with a checkpoint's state and with a sink, and sends what that gets. The context of fill ends if sending does.
func (p *Publisher) Try(ctx context.Context, producer *kafka.Producer, stored *kafka.Checkpoint,
	fill func(context.Context, checkpoint.State, pipeline.Sink) error,
) error {
	if p.inDoubt != nil && p.inDoubt.stored != nil && bytes.Equal(p.inDoubt.stored, stored.State) {
		p.Published(p.inDoubt.receipt)
	}
	p.inDoubt = nil
	from, err := LoadState(ctx, p.Client, stored)
	if err != nil {
		return err
	}
	filling, stop := context.WithCancel(ctx)
	defer stop()
	b, err := newBatcher(filling, p.Config, p.Client)
	if err != nil {
		return err
	}
	s := sender{publisher: p, settings: &p.Config.Kafka, producer: producer, batcher: b, stored: stored.State, storedState: &from,
		commitTook: producer.ClaimTook}
	sent := make(chan error, 1)
	go func() {
		defer stop()
		sent <- s.run(ctx)
	}()
	err = fill(filling, from, b)
	close(b.requests)
	return cmp.Or(<-sent, err)
}

// Doubt returns the error for a run that is stopped while the outcome of its last commit is unknown, or nil.
func (p *Publisher) Doubt() error {
	if p.inDoubt == nil {
		return nil
	}
	return fmt.Errorf("the run was stopped with its last commit in doubt: %s. Nothing is lost or repeated: "+
		"`binlog2kafka status` shows how far it got, and the next run goes on from there", p.inDoubt.cause)
}
