package exporter

import (
	"bytes"
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
)

// A publisher is the job that a replay gives its Kafka client.
type publisher struct {
	*replay
	client *kafka.Client
	tries  int
	// inDoubt is the last commit that was tried, until its outcome is known.
	inDoubt *commit
}

type commit struct {
	*receipt
	stored []byte
}

func (r *replay) publish(ctx context.Context) error {
	if r.archive.IsStdin() {
		return config.Errorf("run can't read standard input, because it must be able to go back to its checkpoint: save it to a file")
	}
	r.checksHeads = true
	options := r.kafkaOptions()
	options.Topic = r.Config.Kafka.Topic
	client := kafka.New(options)
	defer client.Close()
	return client.Own(ctx, &publisher{replay: r, client: client})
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
	if s.catalog, err = schema.FromChunks(chunks); err != nil {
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
	s := sender{publisher: p, producer: producer, stored: checkpoint.State, storedCatalog: book.state.catalog}
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	from, err := p.begin(reading, &book.state, producer.Topic(), nil)
	if err != nil {
		return err
	}
	defer from.close()
	if p.tries++; p.tries == 1 {
		p.announce(reading, &book.state, producer.Topic())
	}

	packer, err := p.newPacker(reading, book, producer.Topic(), p.client.MaxBatchBytes)
	if err != nil {
		return err
	}
	sent := make(chan error, 1)
	go func() {
		defer stopReading()
		s.spare = packer.spare
		sent <- s.run(ctx, packer.parcels)
	}()
	err = p.pump(reading, from, book, paced(reading, packer, p.Config.RateLimit))
	err = cmp.Or(packer.close(), err)
	return cmp.Or(<-sent, err)
}

func (p *publisher) announce(ctx context.Context, from *state, topic *kafka.Topic) {
	logger := p.Logger.With("pipeline", p.Config.Pipeline(), "files", len(p.archive.Files))
	if from.hasBegun() {
		logger.Info("resuming from the checkpoint", "at", from.position().String())
	} else {
		logger.Info("starting: this pipeline has no checkpoint", "at", from.FirstFile)
	}
	if topic.Configs == nil {
		return
	}
	logger = p.Logger.With("topic", topic.Name, "retention.ms", topic.Configs["retention.ms"], "retention.bytes", topic.Configs["retention.bytes"])
	logger.Info("publishing to", "partitions", topic.Partitions, "cleanup.policy", topic.Configs["cleanup.policy"])
	if risk := p.retentionRisk(ctx, from, topic); risk != "" {
		logger.Warn("the topic's retention looks too small for this replay, so records may be deleted before they are read: " + risk)
	}
	if limit, known := topic.MaxMessageBytes(); known && limit < int(p.Config.Output.PartSize) {
		p.Logger.Warn("the topic's max.message.bytes is less than output.part_size, so a large transaction may stop the run",
			"max.message.bytes", limit, "output.part_size", int(p.Config.Output.PartSize))
	}
}

// shortRetention leaves consumers little time to catch up with a burst.
const shortRetention = 24 * time.Hour

func (p *publisher) retentionRisk(ctx context.Context, from *state, topic *kafka.Topic) string {
	if topic.Configs["cleanup.policy"] == "compact" {
		return ""
	}
	room, _ := strconv.ParseInt(topic.Configs["retention.bytes"], 10, 64)
	if p.Config.Kafka.Partitioner == "hash" {
		room *= int64(topic.Partitions)
	}
	if room > 0 && room < p.archive.Size()-from.doneBytes {
		return "it holds less than the archive's size; `binlog2kafka verify` says how much it will get"
	}
	milliseconds, _ := strconv.ParseInt(topic.Configs["retention.ms"], 10, 64)
	if milliseconds <= 0 {
		return ""
	}
	if milliseconds < shortRetention.Milliseconds() {
		return "it keeps records for less than a day"
	}
	for file := range p.archive.Heads(ctx, max(p.archive.Index(from.After.File), 0)) {
		if age := time.Since(time.Unix(int64(file.Time), 0)); p.Config.Kafka.Timestamp == "commit" && age.Milliseconds() > milliseconds {
			return "kafka.timestamp is commit, and the archive is older than that"
		}
		break
	}
	return ""
}
