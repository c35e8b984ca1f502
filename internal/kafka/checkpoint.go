package kafka

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
)

// checkpointVersion is the version of the stored format, with the state in it.
const checkpointVersion = 1

// A Checkpoint is a pipeline's record in the checkpoint topic.
type Checkpoint struct {
	Version    int    `json:"version"`
	Generation int64  `json:"generation"` // zero if there is none; it grows with each claim
	Owner      string `json:"owner"`
	// Ends has the offset after the last record, by topic and partition. It shows a topic that has lost records.
	Ends map[string]map[int32]int64 `json:"ends,omitempty"`
	// Topics shows one that is deleted and made again, which gives no error.
	Topics map[string]identity `json:"topics,omitempty"`
	State  json.RawMessage     `json:"state,omitempty"` // the caller's
	// Attachments are more of the caller's state: too large for one record, and stored only when they change.
	Attachments map[string]attachment `json:"attachments,omitempty"`

	Written time.Time `json:"-"`
	offset  int64     // in the checkpoint topic; -1 if there is none
}

// Load returns the last committed checkpoint, and changes nothing in the cluster.
func (c *Client) Load(ctx context.Context) (Checkpoint, error) {
	if counts, err := c.countPartitions(ctx, c.options.CheckpointTopic); counts[c.options.CheckpointTopic] == 0 {
		return Checkpoint{offset: -1}, err
	}
	return c.load(ctx, -1)
}

// load reads as far as an offset that is known to exist, or with -1 to the end.
// An error is never taken for "no checkpoint".
func (c *Client) load(ctx context.Context, through int64) (Checkpoint, error) {
	var found map[string]stored
	knowsExtent := through >= 0 // which spares the first try a round trip
	err := c.retry(ctx, "reading the checkpoint", func() (err error) {
		if knowsExtent {
			knowsExtent = false
			found, err = c.latestWithin(ctx, c.firstCheckpoint, through+1, c.options.Pipeline)
		} else {
			found, err = c.latest(ctx, through, c.options.Pipeline)
		}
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
		err = config.Errorf("the checkpoint of pipeline %q has format version %d, and this build reads %d. Use the newer build",
			c.options.Pipeline, checkpoint.Version, checkpointVersion)
	case err != nil || checkpoint.Version < 1:
		err = config.Errorf("the record with key %q at offset %d of topic %q is not a checkpoint. "+
			"Give checkpoints a topic of their own, or choose another --name",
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

// latest returns the last committed value of each key.
func (c *Client) latest(ctx context.Context, through int64, keys ...string) (map[string]stored, error) {
	first, end, err := c.extent(ctx, Partition{Topic: c.options.CheckpointTopic})
	if err != nil {
		return nil, err
	}
	if end <= through {
		return nil, errLagging
	}
	c.firstCheckpoint = first
	return c.latestWithin(ctx, first, end, keys...)
}

// latestWithin starts near the end, and widens.
func (c *Client) latestWithin(ctx context.Context, first, end int64, keys ...string) (map[string]stored, error) {
	if c.absentBefore <= end {
		first = max(first, c.absentBefore)
	}
	for width := int64(32); ; width *= 8 {
		s := newScan(max(first, end-width), keys)
		for s.next < end {
			if err := c.advance(ctx, s); err != nil {
				return nil, err
			}
		}
		if end-width <= first && !c.hasLoaded && len(s.committed)+len(s.pending) == 0 && s.wanted[c.options.Pipeline] {
			c.absentBefore = end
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

func (c *Client) advance(ctx context.Context, s *scan) error {
	response, err := c.fetch(ctx, Partition{Topic: c.options.CheckpointTopic}, s.next, readUncommitted)
	if err == nil {
		s.next, err = response.each(s.next, func(b *fetchedBatch) error {
			return b.each(func(r *Fetched) error {
				s.take(b, r)
				return nil
			})
		})
	}
	return err
}

func (s *scan) take(b *fetchedBatch, r *Fetched) {
	if b.isMarker {
		isCommit := bytes.HasSuffix(r.Key, []byte{0, 1}) // its key has a version, and then its kind
		for key, value := range s.pending[b.producer] {
			if isCommit {
				s.keep(key, value)
			}
		}
		delete(s.pending, b.producer)
		return
	} else if !s.wanted[string(r.Key)] {
		return
	}
	switch key, found := string(r.Key), (stored{bytes.Clone(r.Value), r.Offset, r.Time}); {
	case !b.isTransactional:
		s.keep(key, found)
	case s.pending[b.producer] == nil:
		s.pending[b.producer] = map[string]stored{key: found}
	default:
		s.pending[b.producer][key] = found
	}
}

func (s *scan) keep(key string, value stored) {
	if have, ok := s.committed[key]; !ok || have.offset < value.offset {
		s.committed[key] = value
	}
}
