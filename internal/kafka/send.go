package kafka

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/produce"
	"github.com/segmentio/kafka-go/protocol/rawproduce"
)

// A delivery is one batch on its way.
type delivery struct {
	*Batch
	done       bool
	baseOffset int64
	err        error
}

// Send adds batches, one a partition at most, to the open transaction. Each
// broker gets one request, and a retry has the same bytes, so that the broker
// can tell it from a new batch.
func (p *Producer) Send(ctx context.Context, batches []*Batch) error {
	deliveries := make([]*delivery, len(batches))
	for i, batch := range batches {
		if err := p.client.opened(batch.Topic).Takes(batch); err != nil && batch.Partition != p.checkpointPartition() {
			return err
		}
		batch.seal(p.id, p.epoch, p.sequences[batch.Partition])
		deliveries[i] = &delivery{Batch: batch}
	}
	if err := p.enlist(ctx, batches); err != nil {
		return err
	}
	waiting := slices.Clone(deliveries)
	err := p.client.retry(ctx, "sending records", func() error {
		err := p.sendToLeaders(ctx, waiting)
		waiting = slices.DeleteFunc(waiting, func(d *delivery) bool { return d.done })
		return err
	})
	if err != nil {
		return p.explain(err, waiting)
	}
	for _, d := range deliveries {
		if d.baseOffset < p.ends[d.Partition] {
			return recordsGone(d.Partition, d.baseOffset, p.ends[d.Partition])
		}
		p.ends[d.Partition] = d.baseOffset + int64(d.count)
		p.sequences[d.Partition] = (p.sequences[d.Partition] + d.count) & math.MaxInt32
	}
	return nil
}

// explain tells a batch that is too large, which a recovery can cut, from a record that is.
func (p *Producer) explain(err error, failed []*delivery) error {
	for _, d := range failed {
		if errors.Is(d.err, kafkago.UnknownTopicOrPartition) && errors.Is(err, d.err) { // for longer than a failover takes
			return recordsGone(d.Partition, 0, p.ends[d.Partition])
		}
		if !isAny(d.err, kafkago.MessageSizeTooLarge, kafkago.RecordListTooLarge) {
			continue
		}
		if d.Len() == 1 && d.Size() > p.client.MaxBatchBytes() || p.client.MaxBatchBytes() <= smallestBatch {
			return fmt.Errorf("%w: %d bytes as stored", ErrRecordTooLarge, d.StoredSize())
		}
		p.client.shrinkBatches()
		break
	}
	return err
}

// sendToLeaders groups again on each try, since leaders move. It returns the gravest error.
func (p *Producer) sendToLeaders(ctx context.Context, deliveries []*delivery) error {
	if len(deliveries) == 1 {
		p.sendToBroker(ctx, deliveries)
		return deliveries[0].err
	}
	byLeader, leaders := map[int][]*delivery{}, map[string]map[int32]int{}
	for _, d := range deliveries {
		if leaders[d.Topic] == nil {
			var err error
			if leaders[d.Topic], err = p.client.leaders(ctx, d.Topic); err != nil {
				return err
			}
		}
		leader := leaders[d.Topic][d.Index]
		byLeader[leader] = append(byLeader[leader], d)
	}
	var brokers sync.WaitGroup
	for _, group := range byLeader {
		brokers.Go(func() { p.sendToBroker(ctx, group) })
	}
	brokers.Wait()
	var gravest error
	for _, d := range deliveries {
		if d.err != nil && (gravest == nil || reactionTo(d.err) > reactionTo(gravest)) {
			gravest = d.err
		}
	}
	return gravest
}

var errNoAnswer = errors.New("the broker's response leaves out a partition")

func (p *Producer) sendToBroker(ctx context.Context, deliveries []*delivery) {
	const acksFromAll = -1
	request := &rawproduce.Request{
		TransactionalID: p.client.options.Pipeline, Acks: acksFromAll, Timeout: int32((requestTimeout * 2 / 3).Milliseconds()),
	}
	byPartition, topicAt := map[Partition]*delivery{}, map[string]int{}
	for _, d := range deliveries {
		byPartition[d.Partition], d.err = d, errNoAnswer
		if _, ok := topicAt[d.Topic]; !ok {
			topicAt[d.Topic] = len(request.Topics)
			request.Topics = append(request.Topics, rawproduce.RequestTopic{Topic: d.Topic})
		}
		topic := &request.Topics[topicAt[d.Topic]]
		topic.Partitions = append(topic.Partitions, rawproduce.RequestPartition{
			Partition: d.Index, RecordSet: protocol.RawRecordSet{Reader: bytes.NewReader(d.wire())},
		})
	}
	response, err := roundTrip[*produce.Response](ctx, p.client, request)
	if _, unrouted := errors.AsType[*rawproduce.Error](err); unrouted {
		// kafka-go says that the topic is not found, also when no broker could be asked.
		_, cause := p.client.leaders(ctx, deliveries[0].Topic)
		err = cmp.Or(cause, err)
	}
	if err != nil {
		for _, d := range deliveries {
			d.err, d.shared = err, true
		}
		return
	}
	for _, topic := range response.Topics {
		for _, result := range topic.Partitions {
			d := byPartition[Partition{topic.Topic, result.Partition}]
			if d == nil {
				continue
			}
			d.done, d.baseOffset, d.err = result.ErrorCode == 0, result.BaseOffset, nil
			if !d.done {
				d.err = fmt.Errorf("partition %d of topic %q: %w", d.Index, d.Topic, kafkago.Error(result.ErrorCode))
			}
		}
	}
	p.client.throttle(ctx, milliseconds(response.ThrottleTimeMs))
}
