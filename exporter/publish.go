package exporter

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

func (o *Options) kafkaOptions() kafka.Options {
	settings := &o.Config.Kafka
	return kafka.Options{
		Brokers: settings.Brokers, ClientID: settings.ClientID, Pipeline: o.Config.Pipeline(),
		CheckpointTopic: settings.CheckpointTopic, TransactionTimeout: settings.TransactionTimeout,
		Create: kafka.Creation(settings.Create), Logger: o.Logger, Observer: o.Metrics,
	}
}

// A publisher is the job that a replay gives its Kafka client.
type publisher struct {
	*replay
	client     *kafka.Client
	compressor kafka.Compressor
	tries      int
	// inDoubt is the last commit that was tried, until its outcome is known.
	inDoubt *commit
}

type commit struct {
	*receipt
	stored []byte
}

func (r *replay) publish(ctx context.Context) error {
	if slices.ContainsFunc(r.files, func(f archive.File) bool { return f.Path == archive.Stdin }) {
		return config.Errorf("run can't read standard input, because it must be able to go back to its checkpoint: save it to a file")
	}
	compressor, err := kafka.NewCompressor(r.Config.Kafka.Compression)
	if err != nil {
		return err
	}
	options := r.kafkaOptions()
	options.Topic = r.Config.Kafka.Topic
	client := kafka.New(options)
	defer client.Close()
	return client.Own(ctx, &publisher{replay: r, client: client, compressor: compressor})
}

// Accept refuses the checkpoint of another job.
func (p *publisher) Accept(checkpoint *kafka.Checkpoint) error {
	from, err := decodeState(checkpoint.State)
	if err != nil {
		return err
	}
	return p.checkBelongs(&from)
}

// Work publishes from a checkpoint on, with nothing kept from an earlier try.
func (p *publisher) Work(ctx context.Context, producer *kafka.Producer, checkpoint *kafka.Checkpoint) (err error) {
	if p.inDoubt != nil && bytes.Equal(p.inDoubt.stored, checkpoint.State) {
		p.settle(p.inDoubt.receipt)
	}
	p.inDoubt = nil
	book := new(ledger)
	if book.state, err = decodeState(checkpoint.State); err != nil {
		return err
	}
	if p.tries++; p.tries == 1 {
		p.announce(&book.state, producer.Topic())
	}
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	from, err := p.openSource(reading, &book.state)
	if err != nil {
		return err
	}
	defer from.close()

	packer := p.newPacker(reading, book, producer.Topic())
	sent := make(chan error, 1)
	go func() {
		defer stopReading()
		s := sender{publisher: p, producer: producer, stored: checkpoint.State, spare: packer.spare}
		sent <- s.run(ctx, packer.parcels)
	}()
	err = p.pump(reading, from, book, packer)
	err = cmp.Or(packer.close(), err)
	return cmp.Or(<-sent, err)
}

func (p *publisher) announce(from *state, topic *kafka.Topic) {
	logger := p.Logger.With("pipeline", p.Config.Pipeline(), "topic", topic.Name, "files", len(p.files))
	if from.hasBegun() {
		logger.Info("resuming from the checkpoint", "at", from.position().String())
	} else {
		logger.Info("starting: this pipeline has no checkpoint", "at", p.files[0].Name)
	}
	if limit, known := topic.MaxMessageBytes(); known && limit < int(p.Config.Output.PartSize) {
		p.Logger.Warn("the topic's max.message.bytes is less than output.part_size, so a large transaction may stop the run",
			"max.message.bytes", limit, "output.part_size", int(p.Config.Output.PartSize))
	}
}
