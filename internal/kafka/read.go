package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"
)

// Extent returns a partition's first offset, and the one after its last.
func (c *Client) Extent(ctx context.Context, of Partition) (first, end int64, err error) {
	err = c.retry(ctx, "reading the end of topic "+of.Topic, func() error {
		offsets, err := c.offsets(ctx, of.Topic, of.Index)
		first, end = offsets[of.Index].FirstOffset, offsets[of.Index].LastOffset
		return err
	})
	return first, end, err
}

// offsets returns the first offset and the high watermark of some partitions of a topic.
func (c *Client) offsets(ctx context.Context, topic string, partitions ...int32) (map[int32]kafkago.PartitionOffsets, error) {
	const atOnce = 16 // kafka-go opens a connection for each offset
	found := map[int32]kafkago.PartitionOffsets{}
	for some := range slices.Chunk(partitions, atOnce) {
		more, err := c.fewOffsets(ctx, topic, some)
		if err != nil {
			return nil, err
		}
		maps.Copy(found, more)
	}
	return found, nil
}

func (c *Client) fewOffsets(ctx context.Context, topic string, partitions []int32) (map[int32]kafkago.PartitionOffsets, error) {
	var wanted []kafkago.OffsetRequest
	for _, partition := range partitions {
		wanted = append(wanted, kafkago.FirstOffsetOf(int(partition)), kafkago.LastOffsetOf(int(partition)))
	}
	response, err := c.api.ListOffsets(ctx, &kafkago.ListOffsetsRequest{Topics: map[string][]kafkago.OffsetRequest{topic: wanted}})
	if err != nil {
		return nil, err
	}
	found := map[int32]kafkago.PartitionOffsets{}
	for _, offsets := range response.Topics[topic] {
		switch {
		case errors.Is(offsets.Error, kafkago.Unknown): // kafka-go's word for one of several requests failing
			return nil, errLagging
		case offsets.Error != nil:
			return nil, offsets.Error
		case offsets.FirstOffset >= 0 && offsets.LastOffset >= 0:
			found[int32(offsets.Partition)] = offsets
		}
	}
	if len(found) != len(partitions) {
		return nil, errLagging
	}
	return found, nil
}

// A Fetched is a committed record that was read back.
type Fetched struct {
	Offset     int64
	Key, Value []byte
	Headers    []protocol.Header
}

var (
	errOpenTransaction = fmt.Errorf("another producer has a transaction open there, so %w", errLagging)
	errNoRecords       = fmt.Errorf("records that are there were not sent, as when tiered storage is slow, so %w", errLagging)
)

// fetchWait is how long a broker may take to find records. Before Kafka 3.8 it gives up on tiered storage after that.
const fetchWait = 5 * time.Second

// Read returns some of the committed records from an offset that is before the
// partition's end, and the offset to go on at. It waits for open transactions.
func (c *Client) Read(ctx context.Context, from Partition, offset int64) (records []Fetched, next int64, err error) {
	const readCommitted, none = 1, -1
	request := &fetch.Request{
		ReplicaID: none, IsolationLevel: readCommitted, SessionID: none, SessionEpoch: none,
		MinBytes: 1, MaxBytes: fetchSize, MaxWaitTime: int32(fetchWait.Milliseconds()),
		Topics: []fetch.RequestTopic{{Topic: from.Topic, Partitions: []fetch.RequestPartition{{
			Partition: from.Index, CurrentLeaderEpoch: none, FetchOffset: offset, LogStartOffset: none, PartitionMaxBytes: fetchSize,
		}}}},
	}
	err = c.retry(ctx, "reading topic "+from.Topic, func() error {
		response, err := roundTrip[*fetch.Response](ctx, c, request)
		switch {
		case err != nil:
			return err
		case len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1:
			return errors.Join(codeError(response.ErrorCode), errLagging)
		}
		c.throttle(ctx, milliseconds(response.ThrottleTimeMs))
		switch found := &response.Topics[0].Partitions[0]; {
		case kafkago.Error(found.ErrorCode) == kafkago.TopicAuthorizationFailed:
			return &Refusal{ErrMayNotRead}
		case found.ErrorCode != 0:
			return codeError(found.ErrorCode)
		case found.LastStableOffset <= offset:
			return errOpenTransaction
		default:
			records, next, err = committedIn(found, offset)
			return err
		}
	})
	return records, next, err
}

func committedIn(found *fetch.ResponsePartition, from int64) (records []Fetched, next int64, err error) {
	stream, ok := found.RecordSet.Records.(*protocol.RecordStream)
	if !ok { // compaction is no reason: a broker then sends the next batch that it has, and keeps the last one even if empty
		return nil, 0, errNoRecords
	}
	aborted, next := found.AbortedTransactions, from+1
	for _, batch := range stream.Records {
		keep := true
		switch batch := batch.(type) {
		case *protocol.ControlBatch:
			aborted = slices.DeleteFunc(aborted, func(t fetch.ResponseTransaction) bool {
				return t.ProducerID == batch.ProducerID && t.FirstOffset <= batch.BaseOffset
			})
			keep = false
		case *protocol.RecordBatch:
			keep = !batch.Attributes.Transactional() || !slices.ContainsFunc(aborted, func(t fetch.ResponseTransaction) bool {
				return t.ProducerID == batch.ProducerID && t.FirstOffset <= batch.BaseOffset
			})
			next = max(next, batch.BaseOffset+1)
		}
		for {
			record, err := batch.ReadRecord()
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return nil, 0, err
			}
			key, keyErr := drain(record.Key)
			value, valueErr := drain(record.Value)
			if keyErr != nil || valueErr != nil {
				return nil, 0, errLagging
			}
			if next = max(next, record.Offset+1); keep && record.Offset >= from {
				records = append(records, Fetched{record.Offset, key, value, record.Headers})
			}
		}
	}
	return records, next, nil
}
