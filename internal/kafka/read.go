package kafka

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"

	"github.com/binlog2kafka/binlog2kafka/config"
)

// A Header is one of a record that was read back.
type Header = protocol.Header

// A Fetched is a committed record that was read back.
type Fetched struct {
	Offset     int64
	Key, Value []byte
	Headers    []protocol.Header
	Time       time.Time
	// FollowsGap is true if records before it have been removed, as by compaction.
	FollowsGap bool
}

// Header returns the value of the last of a name, or nil.
func (r *Fetched) Header(name string) (value []byte) {
	for _, header := range r.Headers {
		if header.Key == name {
			value = header.Value
		}
	}
	return value
}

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
	// fetchSize is small because kafka-go pins a page of 64 KiB for each batch that it fetched.
	fetchSize     = 32 << 10
	readCommitted = 1
)

// Read returns some of the committed records from an offset that is before the
// partition's end, and the offset to go on at. It waits for open transactions.
func (c *Client) Read(ctx context.Context, from Partition, offset int64) (records []Fetched, next int64, err error) {
	err = c.retry(ctx, "reading topic "+from.Topic, func() (err error) {
		records = nil
		next, err = c.fetch(ctx, from, offset, readCommitted, func(b *fetchedBatch) {
			if !b.isAborted {
				records = append(records, slices.DeleteFunc(b.records, func(r Fetched) bool { return r.Offset < offset })...)
			}
		})
		if errors.Is(err, kafkago.TopicAuthorizationFailed) {
			return &config.Error{Err: ErrMayNotRead}
		}
		return err
	})
	return records, next, err
}

// A fetchedBatch has records, or else is the marker that ends a transaction.
type fetchedBatch struct {
	producer                             int64
	records                              []Fetched
	marker                               int16
	isMarker, isTransactional, isAborted bool
}

// fetch shows visit the batches of one response, and returns the offset to go on at.
func (c *Client) fetch(ctx context.Context, from Partition, offset int64, isolation int8, visit func(*fetchedBatch)) (int64, error) {
	next, err := c.fetchWithin(ctx, firstFetchWait, from, offset, isolation, visit)
	if errors.Is(err, errNoRecords) {
		return c.fetchWithin(ctx, fetchWait, from, offset, isolation, visit)
	}
	return next, err
}

func (c *Client) fetchWithin(ctx context.Context, wait time.Duration, from Partition, offset int64, isolation int8, visit func(*fetchedBatch),
) (int64, error) {
	const none = -1
	response, err := roundTrip[*fetch.Response](ctx, c, &fetch.Request{
		ReplicaID: none, IsolationLevel: isolation, SessionID: none, SessionEpoch: none,
		MinBytes: 1, MaxBytes: fetchSize, MaxWaitTime: int32(wait.Milliseconds()),
		Topics: []fetch.RequestTopic{{Topic: from.Topic, Partitions: []fetch.RequestPartition{{
			Partition: from.Index, CurrentLeaderEpoch: none, FetchOffset: offset, LogStartOffset: none, PartitionMaxBytes: fetchSize,
		}}}},
	})
	if err != nil {
		return offset, err
	} else if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return offset, errors.Join(codeError(response.ErrorCode), errLagging)
	}
	c.throttle(ctx, milliseconds(response.ThrottleTimeMs))
	found := &response.Topics[0].Partitions[0]
	stream, hasBatches := found.RecordSet.Records.(*protocol.RecordStream)
	switch {
	case found.ErrorCode != 0:
		return offset, codeError(found.ErrorCode)
	case isolation == readCommitted && found.LastStableOffset <= offset:
		return offset, errOpenTransaction
	// Redpanda begins a transaction with a fence, which takes an offset and is never sent. Nothing of an open transaction is in tiered storage.
	case !hasBatches && found.LastStableOffset >= 0 && found.LastStableOffset <= offset && offset < found.HighWatermark && response.ThrottleTimeMs == 0:
		return found.HighWatermark, nil
	case !hasBatches: // compaction is no reason: a broker then sends the next batch that it has, and keeps the last one even if empty
		return offset, errNoRecords
	}
	expected, isGap := offset, false
	offset++ // compaction leaves empty batches, whose last offset kafka-go hides
	for _, batch := range stream.Records {
		b, last, err := readBatch(batch, found)
		if err != nil {
			return offset, err
		}
		for i := range b.records {
			b.records[i].FollowsGap, expected = isGap || b.records[i].Offset > expected, max(expected, b.records[i].Offset+1)
		}
		isGap, expected, offset = isGap || last > expected, max(expected, last+1), max(offset, last+1)
		visit(&b)
	}
	return offset, nil
}

// readBatch takes a transaction from the response's aborted ones when it meets its marker.
func readBatch(batch protocol.RecordReader, in *fetch.ResponsePartition) (b fetchedBatch, last int64, err error) {
	isOwn := func(t fetch.ResponseTransaction) bool { return t.ProducerID == b.producer && t.FirstOffset <= last }
	switch batch := batch.(type) {
	case *protocol.ControlBatch:
		b.producer, b.isMarker, last = batch.ProducerID, true, batch.BaseOffset
		in.AbortedTransactions = slices.DeleteFunc(in.AbortedTransactions, isOwn)
		marker, err := batch.ReadControlRecord()
		if err != nil { // compaction has emptied it
			return fetchedBatch{}, last, skipEOF(err)
		}
		b.marker = marker.Type
		return b, last, nil
	case *protocol.RecordBatch:
		b.producer, b.isTransactional, last = batch.ProducerID, batch.Attributes.Transactional(), batch.BaseOffset
		b.isAborted = b.isTransactional && slices.ContainsFunc(in.AbortedTransactions, isOwn)
	}
	for {
		record, err := batch.ReadRecord()
		if err != nil {
			return b, last, skipEOF(err)
		}
		key, keyErr := drain(record.Key)
		value, valueErr := drain(record.Value)
		if keyErr != nil || valueErr != nil {
			return b, last, errLagging
		}
		b.records, last = append(b.records, Fetched{record.Offset, key, value, record.Headers, record.Time, false}), record.Offset
	}
}

func skipEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func drain(field protocol.Bytes) ([]byte, error) {
	if field == nil {
		return nil, nil
	}
	defer field.Close()
	return protocol.ReadAll(field)
}
