package kafka

import (
	"bytes"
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

const (
	// maxInFlight is how many of a partition's last batches a broker remembers, to know one that is sent again.
	maxInFlight = 5
	// maxInFlightBytes bounds the memory of those, where they don't compress.
	maxInFlightBytes = 8 << 20
)

// A round is batches on their way, one a partition at most. Each broker gets one request with its share.
type round struct {
	deliveries []*delivery
	bytes      int

	isInFlight bool
	calls      []*call
	unrouted   error // why some of it went to no broker
}

// A delivery is one batch of a round.
type delivery struct {
	*Packed
	done       bool
	baseOffset int64
}

// A sequence numbers a partition's records.
type sequence struct {
	next int32
	// isKnown is true once the broker has taken a batch. Until then it may take any number, so no second batch goes out.
	isKnown bool
}

// Send adds batches, one a partition at most, to the open transaction. It doesn't wait for the brokers' answers,
// so a later call may return their error.
func (p *Producer) Send(ctx context.Context, batches []*Packed) error {
	r := new(round)
	for _, batch := range batches {
		if err := p.client.opened(batch.Topic).Takes(batch); err != nil && batch.Partition != p.checkpointPartition() {
			return err
		}
		r.deliveries, r.bytes = append(r.deliveries, &delivery{Packed: batch}), r.bytes+batch.StoredSize()
	}
	for len(p.window) > 0 && !p.mayFollow(r) {
		if err := p.settleOldest(ctx); err != nil {
			return err
		}
	}
	if err := p.enlist(ctx, batches); err != nil {
		return err
	}
	p.number(r)
	p.post(ctx, r)
	p.window = append(p.window, r)
	if p.client.isThrottled.Load() {
		return p.Drain(ctx)
	}
	return nil
}

// mayFollow reports whether a round may go out behind those of the window.
func (p *Producer) mayFollow(next *round) bool {
	size := next.bytes
	for _, r := range p.window {
		size += r.bytes
		if !r.isInFlight || r.unrouted != nil {
			return false
		}
	}
	return len(p.window) < maxInFlight && size <= maxInFlightBytes && !slices.ContainsFunc(next.deliveries, func(d *delivery) bool {
		s, isBegun := p.sequences[d.Partition]
		return isBegun && !s.isKnown
	})
}

func (p *Producer) number(r *round) {
	for _, d := range r.deliveries {
		s := p.sequences[d.Partition]
		d.seal(p.id, p.epoch, s.next)
		p.sequences[d.Partition] = sequence{(s.next + d.count) & math.MaxInt32, s.isKnown}
	}
}

// Drain waits until the brokers have taken all that was sent.
func (p *Producer) Drain(ctx context.Context) (err error) {
	for len(p.window) > 0 && err == nil {
		err = p.settleOldest(ctx)
	}
	return err
}

// settleOldest waits until the window's first round is taken. After a failure nothing stays in flight: what is left of each round is
// sent again in its turn, with the same bytes, so that a broker can tell it from a new batch.
func (p *Producer) settleOldest(ctx context.Context) error {
	r := p.window[0]
	err := p.client.retry(ctx, "sending records", func() error {
		if !r.isInFlight {
			p.post(ctx, r)
		}
		err := p.collect(ctx, r)
		if err != nil {
			p.collectAll(ctx)
		}
		return p.unlessGone(ctx, err)
	})
	if err != nil {
		return p.explain(err, r)
	}
	for _, d := range r.deliveries {
		if d.baseOffset < p.ends[d.Partition] {
			return recordsGone(d.Partition, d.baseOffset, p.ends[d.Partition])
		}
		p.ends[d.Partition] = d.baseOffset + int64(d.count)
		p.sequences[d.Partition] = sequence{p.sequences[d.Partition].next, true}
	}
	p.window = slices.Delete(p.window, 0, 1)
	return nil
}

// collectAll drops the errors. A batch behind a failed one is refused for its number, and any other cause comes again.
func (p *Producer) collectAll(ctx context.Context) {
	for _, r := range p.window {
		_ = p.collect(ctx, r)
	}
}

// explain tells a batch that is too large, which a recovery can cut, from a record that is.
func (p *Producer) explain(err error, r *round) error {
	failed, _ := errors.AsType[*partitionError](err)
	switch {
	case failed == nil:
	case errors.Is(err, kafkago.UnknownTopicOrPartition): // for longer than a failover takes
		return recordsGone(failed.Partition, 0, p.ends[failed.Partition])
	case isAny(err, kafkago.MessageSizeTooLarge, kafkago.RecordListTooLarge):
		d := r.deliveries[slices.IndexFunc(r.deliveries, func(d *delivery) bool { return d.Partition == failed.Partition })]
		if limit := p.client.MaxBatchBytes(); d.count == 1 && d.plainSize > limit || limit <= smallestBatch {
			return fmt.Errorf("%w: %d bytes as stored", ErrRecordTooLarge, d.StoredSize())
		}
		p.client.shrinkBatches()
	}
	return err
}

// post sends what is left of a round. It groups that anew each time, since leaders move.
func (p *Producer) post(ctx context.Context, r *round) {
	left := slices.DeleteFunc(slices.Clone(r.deliveries), func(d *delivery) bool { return d.done })
	byLeader, err := groupByLeader(ctx, p.client.transport, left, func(d *delivery) Partition { return d.Partition })
	r.isInFlight, r.calls, r.unrouted = true, make([]*call, 0, len(byLeader)), err
	var brokers sync.WaitGroup
	for leader, share := range byLeader {
		r.calls = append(r.calls, nil)
		sent := &r.calls[len(r.calls)-1]
		brokers.Go(func() { *sent = p.client.transport.sendTo(ctx, route{leader, true}, p.requestOf(share)) })
	}
	brokers.Wait()
}

func (p *Producer) requestOf(share []*delivery) protocol.Message {
	const acksFromAll = -1
	request := &rawproduce.Request{
		TransactionalID: p.client.options.Pipeline, Acks: acksFromAll, Timeout: int32((requestTimeout * 2 / 3).Milliseconds()),
	}
	for _, d := range share {
		if n := len(request.Topics); n == 0 || request.Topics[n-1].Topic != d.Topic {
			request.Topics = append(request.Topics, rawproduce.RequestTopic{Topic: d.Topic})
		}
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, rawproduce.RequestPartition{
			Partition: d.Index, RecordSet: protocol.RawRecordSet{Reader: bytes.NewReader(d.wire)},
		})
	}
	if len(share) == 1 {
		request.Topics[0].Partitions[0].RecordSet.Reader = new(bytes.Reader)
		return loneBatch{request, share[0].wire}
	}
	return request
}

var errNoAnswer = errors.New("the broker's response leaves out a partition")

// collect waits for the answers to a round, and returns the gravest error.
func (p *Producer) collect(ctx context.Context, r *round) error {
	gravest, waiting := r.unrouted, map[Partition]*delivery{}
	fail := func(err error) {
		if gravest == nil || reactionTo(err) > reactionTo(gravest) {
			gravest = err
		}
	}
	for _, d := range r.deliveries {
		if !d.done {
			waiting[d.Partition] = d
		}
	}
	for _, sent := range r.calls {
		response, err := await[*produce.Response](ctx, sent)
		if err != nil {
			fail(err)
			continue
		}
		for _, topic := range response.Topics {
			for _, result := range topic.Partitions {
				switch d := waiting[Partition{topic.Topic, result.Partition}]; {
				case d == nil:
				case result.ErrorCode != 0:
					fail(&partitionError{d.Partition, kafkago.Error(result.ErrorCode)})
				default:
					d.done, d.baseOffset = true, result.BaseOffset
					delete(waiting, d.Partition)
				}
			}
		}
		p.client.throttle(ctx, milliseconds(response.ThrottleTimeMs))
	}
	r.isInFlight, r.calls, r.unrouted = false, nil, nil
	if gravest == nil && len(waiting) > 0 {
		return errNoAnswer
	}
	return gravest
}
