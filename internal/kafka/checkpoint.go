package kafka

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
)

// checkpointVersion is the version of the stored format, with the state in it.
const checkpointVersion = 1

// A Checkpoint is a pipeline's record in the checkpoint topic.
type Checkpoint struct {
	Version    int    `json:"version"`
	Generation int64  `json:"generation"` // zero if there is none; it grows with each claim
	Owner      string `json:"owner"`
	// Ends has the offset after the last record, by topic and partition. A
	// topic that is deleted and made again gives no error, and this shows it.
	Ends  map[string]map[int32]int64 `json:"ends,omitempty"`
	State json.RawMessage            `json:"state,omitempty"` // the caller's
	// Attachments are more of the caller's state: too large for one record, and stored only when they change.
	Attachments map[string]attachment `json:"attachments,omitempty"`

	Written time.Time `json:"-"`
	offset  int64     // in the checkpoint topic; -1 if there is none
}

// Load returns the last committed checkpoint, and changes nothing in the cluster.
func (c *Client) Load(ctx context.Context) (Checkpoint, error) {
	if count, err := c.countPartitions(ctx, c.options.CheckpointTopic); count == 0 {
		return Checkpoint{offset: -1}, err
	}
	return c.load(ctx, -1)
}

// load reads as far as an offset that is known to exist, or with -1 to the end.
// An error is never taken for "no checkpoint".
func (c *Client) load(ctx context.Context, through int64) (Checkpoint, error) {
	var found map[string]stored
	err := c.retry(ctx, "reading the checkpoint", func() (err error) {
		found, err = c.latest(ctx, through, c.options.Pipeline)
		return err
	})
	record := found[c.options.Pipeline]
	if err != nil || record.value == nil {
		return Checkpoint{offset: -1}, err
	}
	checkpoint := Checkpoint{Written: record.written, offset: record.offset}
	err = json.Unmarshal(record.value, &checkpoint)
	switch {
	case checkpoint.Version > checkpointVersion:
		err = refuse("the checkpoint of pipeline %q has format version %d, and this build reads %d. Use the newer build",
			c.options.Pipeline, checkpoint.Version, checkpointVersion)
	case err != nil || checkpoint.Version < 1:
		err = refuse("the record with key %q at offset %d of topic %q is not a checkpoint. Give checkpoints a topic of their own, or choose another --name",
			c.options.Pipeline, record.offset, c.options.CheckpointTopic)
	}
	return checkpoint, err
}

// A stored value is nil for a tombstone.
type stored struct {
	value   []byte
	offset  int64
	written time.Time
}

// latest returns the last committed value of each key. It starts near the end, and widens.
func (c *Client) latest(ctx context.Context, through int64, keys ...string) (map[string]stored, error) {
	offsets, err := c.offsets(ctx, c.options.CheckpointTopic, 0)
	if err != nil {
		return nil, err
	}
	first, end := offsets[0].FirstOffset, offsets[0].LastOffset
	if end <= through {
		return nil, errLagging
	}
	for width := int64(32); ; width *= 8 {
		s := newScan(max(first, end-width), keys)
		for s.next < end {
			if err := c.fetch(ctx, s); err != nil {
				return nil, err
			}
		}
		if len(s.committed) == len(s.wanted) || end-width <= first {
			return s.committed, nil
		}
	}
}

// A scan reads uncommitted, and holds each value until its producer's marker.
// Reading committed would stall at another pipeline's open transaction, and see a stale checkpoint.
type scan struct {
	wanted    map[string]bool
	next      int64
	pending   map[int64]map[string]stored // by producer
	committed map[string]stored
}

func newScan(from int64, keys []string) *scan {
	s := &scan{next: from, wanted: map[string]bool{}, committed: map[string]stored{}, pending: map[int64]map[string]stored{}}
	for _, key := range keys {
		s.wanted[key] = true
	}
	return s
}

// fetchSize is small because kafka-go pins a page of 64 KiB for each batch that it fetched.
const fetchSize = 32 << 10

func (c *Client) fetch(ctx context.Context, s *scan) error {
	response, err := c.api.Fetch(ctx, &kafkago.FetchRequest{
		Topic: c.options.CheckpointTopic, Offset: s.next, MaxBytes: fetchSize, IsolationLevel: kafkago.ReadUncommitted,
	})
	if err != nil {
		return err
	}
	c.throttle(ctx, response.Throttle)
	if response.Error != nil {
		return response.Error
	}
	stream, ok := response.Records.(*protocol.RecordStream)
	if !ok {
		return errLagging
	}
	// Compaction leaves empty batches, whose last offset kafka-go hides.
	s.next++
	for _, batch := range stream.Records {
		switch batch := batch.(type) {
		case *protocol.ControlBatch:
			err = s.readMarker(batch)
		case *protocol.RecordBatch:
			err = s.readValues(batch)
		default:
			err = refuse("topic %q has records of a format without transactions. Choose another kafka.checkpoint_topic", c.options.CheckpointTopic)
		}
		if !errors.Is(err, io.EOF) {
			return err
		}
	}
	return nil
}

// readMarker ends with io.EOF if all is well, as readValues does.
func (s *scan) readMarker(batch *protocol.ControlBatch) error {
	const commit = 1
	s.next = max(s.next, batch.BaseOffset+1)
	marker, err := batch.ReadControlRecord()
	if err != nil {
		return err
	}
	if marker.Type == commit {
		for key, value := range s.pending[batch.ProducerID] {
			s.keep(key, value)
		}
	}
	delete(s.pending, batch.ProducerID)
	return io.EOF
}

func (s *scan) keep(key string, value stored) {
	if have, ok := s.committed[key]; !ok || have.offset < value.offset {
		s.committed[key] = value
	}
}

func (s *scan) readValues(batch *protocol.RecordBatch) error {
	s.next = max(s.next, batch.BaseOffset+1)
	for {
		record, err := batch.ReadRecord()
		if err != nil {
			return err
		}
		s.next = max(s.next, record.Offset+1)
		key, keyErr := drain(record.Key)
		value, valueErr := drain(record.Value)
		switch found := (stored{value, record.Offset, record.Time}); {
		case keyErr != nil || valueErr != nil:
			return errLagging
		case !s.wanted[string(key)]:
		case !batch.Attributes.Transactional():
			s.keep(string(key), found)
		case s.pending[batch.ProducerID] == nil:
			s.pending[batch.ProducerID] = map[string]stored{string(key): found}
		default:
			s.pending[batch.ProducerID][string(key)] = found
		}
	}
}

func drain(field protocol.Bytes) ([]byte, error) {
	if field == nil {
		return nil, nil
	}
	defer field.Close()
	return protocol.ReadAll(field)
}
