// Package target reads and changes what a Debezium connector keeps: its state on Kafka Connect, its offset and its schema history.
//
// Each change first looks whether it has been made, so a repair that is killed anywhere can begin again.
package target

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/connector"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
)

// A Target is the connector that is audited or repaired.
type Target struct {
	Connector *connector.Connector
	Prefix    string // its topic.prefix
	Cluster   *kafka.Client
}

// Saved is what a connector knows at one moment.
type Saved struct {
	takeover.Saved
	// IsRewriting is true if an earlier try has begun to write the history anew. History lacks those records.
	IsRewriting bool

	entry *offsetEntry // nil if the offset came from the API
}

// Equal reports whether the connector has stored nothing between two readings.
func (s *Saved) Equal(other *Saved) bool {
	return s.Offset.Position == other.Offset.Position && slices.Equal(s.History.Records, other.History.Records)
}

// HasOffset is false for a connector that is new, has sent nothing since it was restarted from now, or has had its offset deleted.
func (s *Saved) HasOffset() bool { return s.Offset.File != "" }

// IsNew reports whether the connector has never run, as far as it shows.
func (s *Saved) IsNew() bool {
	return !s.HasOffset() && !slices.ContainsFunc(s.History.Records, func(r takeover.HistoryRecord) bool { return r.Replayed == "" })
}

// Read changes nothing.
func (t *Target) Read(ctx context.Context) (*Saved, error) {
	if t.Connector.HistoryTopic == "" {
		return nil, config.Errorf("the connector keeps its schema history outside Kafka, where repair can't add to it. " +
			"Give its history as --schema to `binlog2kafka run`, and hand back by hand")
	}
	s, err := t.ReadOffset(ctx)
	if err != nil {
		return nil, err
	}
	s.History.Name = "topic " + t.Connector.HistoryTopic
	err = t.readHistory(ctx, func(record *takeover.HistoryRecord) error {
		if record.IsOfWhole() && !s.Offset.Reaches(&record.Position) {
			s.IsRewriting = true
			return nil
		}
		record.Line = len(s.History.Records) + 1
		s.History.Records = append(s.History.Records, *record)
		return nil
	})
	return s, err
}

const withoutAPI = "Save its settings with `curl %s/config`, and delete it or stop its workers. Then give that file as --connector, " +
	"and the worker's offset.storage.topic as --offsets-topic"

// ReadOffset leaves out the history. An offset inside a snapshot comes with its error.
func (t *Target) ReadOffset(ctx context.Context) (s *Saved, err error) {
	s = new(Saved)
	var offsets []byte
	if api := t.Connector.API; api == nil {
		s.entry, err = t.findOffset(ctx)
		offsets = s.entry.asOffsets(t.Prefix)
	} else if offsets, err = api.Offsets(ctx); errors.Is(err, connector.ErrNoOffsets) {
		err = config.Errorf("%w. "+withoutAPI, err, api.URL())
	}
	if err != nil {
		return nil, err
	}
	if !bytes.Contains(offsets, []byte(`"partition"`)) {
		s.Offset = &takeover.Offset{Prefix: t.Prefix}
		return s, nil
	}
	s.Offset, err = takeover.ParseOffset(offsets, t.Prefix)
	if err != nil {
		return s, config.Errorf("the connector's offset: %w", err)
	}
	return s, nil
}

// Offset returns nil if the connector has stored none, or nothing says where. It may be inside a snapshot.
func (t *Target) Offset(ctx context.Context) (_ *takeover.Offset, err error) {
	var offsets []byte
	api := t.Connector.API
	if api != nil {
		offsets, err = api.Offsets(ctx)
	}
	if api == nil || errors.Is(err, connector.ErrNoOffsets) {
		if len(t.Connector.OffsetsTopics) == 0 {
			return nil, nil
		}
		var entry *offsetEntry
		entry, err = t.findOffset(ctx)
		offsets = entry.asOffsets(t.Prefix)
	}
	if err != nil || !bytes.Contains(offsets, []byte(`"partition"`)) {
		return nil, err
	}
	offset, err := takeover.ParseOffset(offsets, t.Prefix)
	if err != nil && !errors.Is(err, takeover.ErrInSnapshot) {
		return nil, config.Errorf("the connector's offset: %w", err)
	}
	return offset, nil
}

// CheckWrite asks whether the hand-back would be allowed.
func (t *Target) CheckWrite(ctx context.Context, of *Saved, appends bool) (err error) {
	if appends {
		err = t.Cluster.CheckWrite(ctx, t.Connector.HistoryTopic)
	}
	if of.entry != nil && err == nil {
		err = t.Cluster.CheckWrite(ctx, of.entry.in.Topic)
	}
	return err
}

// CheckUnmoved fails if the connector has stored an offset since a reading.
func (t *Target) CheckUnmoved(ctx context.Context, since *Saved) error {
	now, err := t.ReadOffset(ctx)
	if err == nil && now.Offset.Position != since.Offset.Position {
		err = config.Errorf("the connector has moved from %s to %s during the replay, so something has started it, and records may be there twice. "+
			"Keep it stopped (under Strimzi, with spec.state), and repair again under another --name", since.Offset, now.Offset)
	}
	return err
}

// Move stores the offsets of a hand-back, and sees that they are there.
func (t *Target) Move(ctx context.Context, from *Saved, offsets json.RawMessage) error {
	to, err := takeover.ParseOffset(offsets, t.Prefix)
	if err != nil {
		return err
	}
	if from.entry == nil {
		err = t.Connector.API.SetOffsets(ctx, offsets)
	} else {
		err = t.Cluster.Append(ctx, from.entry.in, from.entry.key, to.Stored)
	}
	now, unread := t.ReadOffset(ctx)
	if unread == nil && now.Offset.Position == to.Position && now.Offset.Incremental == to.Incremental { // though the answer was lost
		return nil
	}
	return fmt.Errorf("moving the connector's offset: %w", cmp.Or(err, unread, errors.New("the new one was taken, and is not there")))
}
