package kafka

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/compress"
	"github.com/segmentio/kafka-go/protocol/addpartitionstotxn"
	"github.com/segmentio/kafka-go/protocol/endtxn"
	"github.com/segmentio/kafka-go/protocol/initproducerid"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/clock"
)

// A Producer is one epoch of the pipeline's transactional id. After an error it is of no more use.
type Producer struct {
	client     *Client
	id         int64
	epoch      int16
	generation int64

	window    []*round // that the brokers have not all taken, oldest first
	sequences map[Partition]sequence
	ends      map[Partition]int64
	open      map[Partition]bool // in the open transaction
	unmarked  map[Partition]bool // in the last committed one

	topics      map[string]identity // that it or an earlier producer has written to
	attachments map[string]attachment
	// ClaimTook is how long the claim took to write, and so about how long any commit will.
	ClaimTook time.Duration
}

func (c *Client) newProducer(ctx context.Context) (*Producer, error) {
	p := &Producer{client: c, sequences: map[Partition]sequence{}, ends: map[Partition]int64{}, open: map[Partition]bool{}}
	return p, c.retry(ctx, "taking the transactional id", func() error {
		response, err := roundTrip[*initproducerid.Response](ctx, c, &initproducerid.Request{
			TransactionalID: c.options.Pipeline, TransactionTimeoutMs: int32(c.options.TransactionTimeout.Milliseconds()),
			ProducerID: -1, ProducerEpoch: -1,
		})
		if err != nil {
			return err
		}
		c.throttle(ctx, milliseconds(response.ThrottleTimeMs))
		p.id, p.epoch = response.ProducerID, response.ProducerEpoch
		return codeError(response.ErrorCode)
	})
}

func (p *Producer) checkpointPartition() Partition {
	return Partition{Topic: p.client.options.CheckpointTopic}
}

func (p *Producer) adopt(checkpoint *Checkpoint) {
	p.generation = max(checkpoint.Generation, p.client.seenGeneration) + 1
	p.attachments = map[string]attachment{}
	maps.Copy(p.attachments, checkpoint.Attachments)
	p.topics = map[string]identity{}
	for topic, ends := range checkpoint.Ends {
		p.topics[topic] = cmp.Or(checkpoint.Topics[topic], p.client.written[topic])
		for index, end := range ends {
			p.ends[Partition{topic, index}] = end
		}
	}
}

// Forget drops what the checkpoint knows of the data topics, for a pipeline that starts over.
func (p *Producer) Forget() {
	clear(p.topics)
	maps.DeleteFunc(p.ends, func(partition Partition, _ int64) bool { return partition != p.checkpointPartition() })
}

// enlist adds to the transaction the partitions that aren't in it yet, and the checkpoint's.
func (p *Producer) enlist(ctx context.Context, batches []*Packed) error {
	added := map[string][]int32{}
	add := func(partition Partition) {
		if !p.open[partition] {
			p.open[partition] = true
			added[partition.Topic] = append(added[partition.Topic], partition.Index)
		}
	}
	add(p.checkpointPartition())
	for _, batch := range batches {
		add(batch.Partition)
		if t := p.client.opened(batch.Topic); t.Name != "" {
			p.topics[t.Name] = identity{cmp.Or(p.topics[t.Name].ID, t.id), cmp.Or(t.EarlierPartitions, t.Partitions)}
		}
	}
	if len(added) == 0 {
		return nil
	}
	request := &addpartitionstotxn.Request{TransactionalID: p.client.options.Pipeline, ProducerID: p.id, ProducerEpoch: p.epoch}
	for topic, indexes := range added {
		request.Topics = append(request.Topics, addpartitionstotxn.RequestTopic{Name: topic, Partitions: indexes})
	}
	return p.client.retry(ctx, "beginning a transaction", func() error { return p.unlessGone(ctx, p.client.addPartitions(ctx, request)) })
}

// unlessGone tells a topic that is deleted from one that a broker doesn't know yet.
func (p *Producer) unlessGone(ctx context.Context, err error) error {
	if errors.Is(err, kafkago.UnknownTopicOrPartition) {
		if gone, isGone := errors.AsType[*config.Error](p.checkPresent(ctx, p.topicsInTransaction())); isGone {
			return gone
		}
	}
	return err
}

func (c *Client) addPartitions(ctx context.Context, request *addpartitionstotxn.Request) error {
	response, err := roundTrip[*addpartitionstotxn.Response](ctx, c, request)
	if err != nil {
		return err
	}
	c.throttle(ctx, milliseconds(response.ThrottleTimeMs))
	for _, topic := range response.Results {
		for _, result := range topic.Results {
			// The partitions that are not at fault say that nothing was attempted.
			if code := kafkago.Error(result.ErrorCode); code != 0 && (err == nil || code != operationNotAttempted) {
				err = fmt.Errorf("topic %q: %w", topic.Name, code)
			}
		}
	}
	return err
}

// Commit writes the caller's state as the checkpoint, and commits it with all
// that was sent. changed has the attachments to replace, with nil for those to remove.
func (p *Producer) Commit(ctx context.Context, state json.RawMessage, changed map[string][]byte) error {
	if err := p.Drain(ctx); err != nil {
		return err
	}
	// A topic that has been made again takes the records with no error. Asking meanwhile costs no time.
	open, checked := p.topicsInTransaction(), make(chan error, 1)
	go func() { checked <- p.checkPresent(ctx, open) }()
	err := p.attach(ctx, changed)
	if err == nil {
		_, err = p.writeCheckpoint(ctx, state)
	}
	if err := cmp.Or(<-checked, err); err != nil {
		return err
	}
	if err := p.end(ctx, true); err != nil {
		return err
	}
	p.client.recoveries, p.client.unknownErrors = 0, 0
	return nil
}

func (p *Producer) writeCheckpoint(ctx context.Context, state json.RawMessage) (offset int64, err error) {
	checkpoint := Checkpoint{
		Version: checkpointVersion, Generation: p.generation, Owner: p.client.instance,
		Ends: map[string]map[int32]int64{}, Topics: p.topics, State: state, Attachments: p.attachments,
	}
	for partition, end := range p.ends {
		if partition == p.checkpointPartition() {
			continue
		}
		if checkpoint.Ends[partition.Topic] == nil {
			checkpoint.Ends[partition.Topic] = map[int32]int64{}
		}
		checkpoint.Ends[partition.Topic][partition.Index] = end
	}
	value, err := json.Marshal(checkpoint)
	if err == nil {
		err = p.store(ctx, []Record{{Key: []byte(p.client.options.Pipeline), Value: value}})
	}
	return p.ends[p.checkpointPartition()] - 1, err
}

// storedBatchBytes is well under a topic's default limit.
const storedBatchBytes = 512 << 10

// store sends one batch to the checkpoint topic.
func (p *Producer) store(ctx context.Context, records []Record) error {
	batch := Batch{Partition: p.checkpointPartition()}
	for _, record := range records {
		record.UnixMilli = time.Now().UnixMilli()
		batch.Append(&record)
	}
	var compressor Compressor
	if batch.Size() > storedBatchBytes { // as with thousands of topics, each of which is named
		compressor.kind = compress.Gzip
	}
	packed, err := compressor.pack(&batch)
	if err == nil {
		err = p.Send(ctx, []*Packed{packed})
	}
	if err == nil {
		err = p.Drain(ctx)
	}
	if isAny(err, ErrRecordTooLarge, kafkago.MessageSizeTooLarge) {
		return config.Errorf("a checkpoint of %d bytes is too large for topic %q. Raise its max.message.bytes", packed.StoredSize(), batch.Topic)
	}
	return err
}

// end is never sent twice: a late copy would commit half of the next transaction (KAFKA-17754).
func (p *Producer) end(ctx context.Context, commit bool) error {
	ended := p.open
	p.open = map[Partition]bool{}
	response, err := roundTrip[*endtxn.Response](ctx, p.client, &endtxn.Request{
		TransactionalID: p.client.options.Pipeline, ProducerID: p.id, ProducerEpoch: p.epoch, Committed: commit,
	})
	if err == nil {
		p.client.throttle(ctx, milliseconds(response.ThrottleTimeMs))
		err = codeError(response.ErrorCode)
	}
	if err != nil {
		return classify("ending a transaction", err)
	}
	if commit {
		p.unmarked = ended
	}
	return nil
}

// closeTimeout bounds the tidying up, which nothing depends on.
const closeTimeout = 3 * time.Second

// close aborts an open transaction, which would hold up consumers until it timed
// out. And it waits for the last commit's markers, which brokers write after
// answering, so that whoever looks next sees it.
func (p *Producer) close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	if len(p.open) > 0 {
		p.collectAll(ctx) // a batch that arrived after the abort would begin a transaction that nothing ends
		if err := p.end(ctx, false); err != nil {
			p.client.options.Logger.Warn("the open Kafka transaction could not be aborted; "+
				"consumers wait for the next run, or for it to time out", "cause", err.Error())
		}
		return
	}
	for unmarked := slices.Collect(maps.Keys(p.unmarked)); len(unmarked) > 0; {
		ends, err := p.client.ends(ctx, unmarked)
		unmarked = slices.DeleteFunc(unmarked, func(at Partition) bool { return ends[at] > p.ends[at] })
		if err != nil || len(unmarked) > 0 && clock.Sleep(ctx, firstBackoff) != nil {
			return
		}
	}
}
