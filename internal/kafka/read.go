package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/fetch"

	"github.com/binlog2kafka/binlog2kafka/config"
)

// A broker that answers so is well, and the records come when it can send them.
var (
	errOpenTransaction = errors.New("a producer has a transaction open there. That of a killed run ends after kafka.transaction_timeout; " +
		"if this one stays, look for it with `kafka-transactions.sh list`")
	errNoRecords = errors.New("the broker has records that it doesn't send, as when tiered storage is slow. If that stays, see its log")
)

const (
	// fetchWait is how long a broker may take to find records. Before Kafka 3.8 it gives up on tiered storage after that.
	fetchWait = 5 * time.Second
	// firstFetchWait is enough for records on a broker's own disk.
	firstFetchWait = 100 * time.Millisecond
	fetchSize      = 1 << 20

	readUncommitted, readCommitted = 0, 1
)

// Read shows the committed records between two offsets, until visit returns an error, or io.EOF for none. It waits for open transactions.
// It reports whether records have been removed after the last.
func (c *Client) Read(ctx context.Context, p Partition, from, end int64, visit func(*Fetched) error) (endsInGap bool, err error) {
	step := "reading topic " + p.Topic
	for expected := from; from < end && err == nil; {
		var response *rawResponse
		err = c.retry(ctx, step, func() (err error) {
			if response, err = c.fetch(ctx, p, from, readCommitted); errors.Is(err, kafkago.TopicAuthorizationFailed) {
				return &config.Error{Err: ErrMayNotRead}
			}
			return err
		})
		if err != nil {
			return false, err
		}
		wanted := from
		from, err = response.each(from, func(b *fetchedBatch) error {
			if b.isAborted || b.first >= end && !b.isLegacy() {
				endsInGap, expected = endsInGap || min(b.first, end) > expected, max(expected, b.last+1)
				return nil
			}
			return b.each(func(r *Fetched) error {
				endsInGap, expected = endsInGap || min(r.Offset, end) > expected, max(expected, r.Offset+1)
				if b.isMarker || r.Offset < wanted || r.Offset >= end {
					return nil
				}
				r.FollowsGap, endsInGap = endsInGap, false
				return visit(r)
			})
		})
		endsInGap = endsInGap || from >= end && expected < end
	}
	switch {
	case errors.Is(err, io.EOF):
		return false, nil
	case errors.Is(err, errDamaged):
		return false, fmt.Errorf("%s, after offset %d of partition %d: %w", step, from, p.Index, err)
	}
	return endsInGap, err
}

// each shows the batches that were fetched at an offset, and returns the offset to go on at. The response is then used up.
func (r *rawResponse) each(offset int64, visit func(*fetchedBatch) error) (next int64, err error) {
	defer rawResponses.Put(r)
	if !r.hasBatch() {
		return r.HighWatermark, nil
	}
	for next = offset; r.hasBatch() && err == nil; {
		var b fetchedBatch
		if b, err = r.nextBatch(); err == nil {
			next, err = max(next, b.last+1), visit(&b)
		}
	}
	return next, err
}

// fetch returns a response with some batch, unless there is none up to the partition's end.
func (c *Client) fetch(ctx context.Context, from Partition, offset int64, isolation int8) (*rawResponse, error) {
	response, err := c.fetchWithin(ctx, firstFetchWait, from, offset, isolation)
	if errors.Is(err, errNoRecords) {
		return c.fetchWithin(ctx, fetchWait, from, offset, isolation)
	}
	return response, err
}

func (c *Client) fetchWithin(ctx context.Context, wait time.Duration, from Partition, offset int64, isolation int8) (*rawResponse, error) {
	const none = -1
	found, err := roundTrip[*rawResponse](ctx, c, rawFetch{&fetch.Request{
		ReplicaID: none, IsolationLevel: isolation, SessionID: none, SessionEpoch: none,
		MinBytes: 1, MaxBytes: fetchSize, MaxWaitTime: int32(wait.Milliseconds()),
		Topics: []fetch.RequestTopic{{Topic: from.Topic, Partitions: []fetch.RequestPartition{{
			Partition: from.Index, CurrentLeaderEpoch: none, FetchOffset: offset, LogStartOffset: none, PartitionMaxBytes: fetchSize,
		}}}},
	}})
	if err != nil {
		return nil, err
	} else if found.Partition != from.Index {
		return nil, errors.Join(codeError(found.ErrorCode), errLagging)
	}
	c.throttle(ctx, milliseconds(found.throttleMillis))
	switch {
	case found.ErrorCode != 0:
		return nil, codeError(found.ErrorCode)
	case isolation == readCommitted && found.LastStableOffset <= offset:
		return nil, errOpenTransaction
	// Redpanda begins a transaction with a fence, which takes an offset and is never sent. Nothing of an open transaction is in tiered storage.
	case found.hasBatch(), found.LastStableOffset >= 0 && found.LastStableOffset <= offset && offset < found.HighWatermark && found.throttleMillis == 0:
		return found, nil
	}
	return nil, errNoRecords // compaction is no reason: a broker then sends the next batch that it has, and keeps the last one even if empty
}
