package exporter

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/shape"
)

// A publisher is the job that a replay gives its Kafka client.
type publisher struct {
	*replay
	client    *kafka.Client
	tries     int
	described map[string]bool // topics, in the log
	// inDoubt is the last commit that failed, until its outcome is known.
	inDoubt *commit
	survey  *survey // once it has been made
	shapes  *shape.Checker
}

type commit struct {
	*receipt
	stored []byte
	cause  error
}

func (r *replay) newPublisher(options kafka.Options) (*publisher, error) {
	if r.archive.IsStdin() {
		return nil, config.Errorf("run can't read standard input, because it must be able to go back to its checkpoint: save it to a file")
	}
	options.AnyTopic = r.format.Dialect != nil
	if !options.AnyTopic {
		options.Topic = r.Config.Kafka.Topic
	}
	return &publisher{replay: r, client: kafka.New(options), described: map[string]bool{}}, nil
}

func (r *replay) publish(ctx context.Context) error {
	r.checksHeads = true
	p, err := r.newPublisher(r.kafkaOptions())
	if err != nil {
		return err
	}
	defer p.client.Close()
	err = p.client.Own(ctx, p)
	if p.inDoubt != nil && ctx.Err() != nil && KindOf(err) == Other {
		return fmt.Errorf("the run was stopped with its last commit in doubt: %s. Nothing is lost or repeated: "+
			"`binlog2kafka status` shows how far it got, and the next run goes on from there", p.inDoubt.cause)
	}
	return err
}

// Accept refuses the checkpoint of another job.
func (p *publisher) Accept(checkpoint *kafka.Checkpoint) error {
	from, err := decodeState(checkpoint.State)
	if err != nil {
		return err
	}
	return p.checkBelongs(&from)
}

// loadState returns a checkpoint's state with its table definitions.
func loadState(ctx context.Context, client *kafka.Client, checkpoint *kafka.Checkpoint) (state, error) {
	s, err := decodeState(checkpoint.State)
	if err != nil || !s.hasBegun() {
		return s, err
	}
	chunks, err := client.Attachments(ctx, checkpoint)
	if err != nil {
		return s, err
	}
	if s.catalog, err = schema.FromChunks(chunks); err == nil {
		s.crossed, err = crossedFromChunks(chunks)
	}
	if err != nil {
		return s, config.Errorf("the checkpoint can't be read: %w. Rebuild it from the archive with `binlog2kafka reset --to`", err)
	}
	return s, nil
}

// Work publishes from a checkpoint on, with nothing kept from an earlier try.
func (p *publisher) Work(ctx context.Context, producer *kafka.Producer, checkpoint *kafka.Checkpoint) (err error) {
	if p.inDoubt != nil && bytes.Equal(p.inDoubt.stored, checkpoint.State) {
		p.settle(p.inDoubt.receipt)
	}
	p.inDoubt = nil
	book := new(ledger)
	if book.state, err = loadState(ctx, p.client, checkpoint); err != nil {
		return err
	}
	if differences := p.job.differences(book.state.Job); differences != "" && book.state.hasBegun() {
		p.Logger.Warn("leaving out more tables from here on", "because", differences)
	}
	s := sender{publisher: p, producer: producer, stored: checkpoint.State, storedState: new(book.state)}
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	from, err := p.begin(reading, &book.state, nil)
	if err != nil {
		return err
	}
	defer from.close()
	if p.tries++; p.tries == 1 {
		p.announce(&book.state, s.storedState.hasBegun())
	}
	routes, err := p.routes(reading, from, book, checkpoint)
	if err != nil {
		return err
	}

	packer, err := p.newPacker(reading, book, p.client)
	if err != nil {
		return err
	}
	sent := make(chan error, 1)
	go func() {
		defer stopReading()
		s.release = packer.release
		sent <- s.run(ctx, packer.parcels)
	}()
	err = p.pump(reading, from, book, routes, paced(reading, packer, p.Config.RateLimit))
	err = cmp.Or(packer.close(), err)
	return cmp.Or(<-sent, err)
}

// routes returns the gate to the cluster's topics.
func (p *publisher) routes(ctx context.Context, from *source, book *ledger, checkpoint *kafka.Checkpoint) (gate, error) {
	if err := p.surveyTopics(ctx, from.bounds, &book.state, checkpoint); err != nil {
		return nil, err
	}
	left := p.remainder(ctx, &book.state)
	routes, err := p.newRouter(book, func(name string) (*kafka.Topic, error) {
		topic, err := p.client.OpenTopic(ctx, name)
		if err == nil && !p.described[name] {
			p.described[name] = true
			p.describe(topic, left)
		}
		return topic, err
	})
	admit := p.checkingShapes(ctx, routes.admit)
	if err != nil || !p.Config.Source.Follow {
		return admit, err
	}
	return p.survey.guard(admit, book, p.archive.Snapshot()), nil
}
