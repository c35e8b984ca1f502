package target

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

// An offsetEntry is a connector's record in a worker's offsets topic. A worker finds it by the key's bytes, so those are kept.
type offsetEntry struct {
	in         kafka.Partition
	key, value []byte
}

func (e *offsetEntry) asOffsets(prefix string) []byte {
	if e == nil {
		return nil
	}
	return fmt.Appendf(nil, `{"offsets":[{"partition":{"server":%q},"offset":%s}]}`, prefix, e.value)
}

// ownerOf reads a key such as ["shop-connector",{"server":"shop"}].
func ownerOf(key []byte) (name, prefix string) {
	var partition struct{ Server string }
	if json.Unmarshal(key, &[2]any{&name, &partition}) != nil {
		return "", ""
	}
	return name, partition.Server
}

// findOffset looks where Connect does: in the connector's own topic, and only if that has none, in the worker's.
func (t *Target) findOffset(ctx context.Context) (entry *offsetEntry, err error) {
	if len(t.Connector.OffsetsTopics) == 0 {
		return nil, config.Errorf("a file can't say where the connector stopped. Give its URL as --connector; or, before Kafka Connect 3.6, " +
			"delete it and give the worker's offset.storage.topic as --offsets-topic")
	}
	for _, topic := range t.Connector.OffsetsTopics {
		if entry, err = t.findOffsetIn(ctx, topic); !errors.As(err, new(LacksOffsetError)) {
			break
		}
	}
	return entry, err
}

// A LacksOffsetError is that of a topic that Connect would pass over.
type LacksOffsetError struct{ error }

func (e LacksOffsetError) Unwrap() error { return e.error }

// findOffsetIn goes by the prefix alone for a connector whose file has no name.
func (t *Target) findOffsetIn(ctx context.Context, topic string) (*offsetEntry, error) {
	wanted, byName := t.Connector.Name, map[string]*offsetEntry{}
	partitions, err := t.Cluster.ReadAll(ctx, topic, func(in kafka.Partition, r *kafka.Fetched) error {
		switch name, prefix := ownerOf(r.Key); {
		case prefix != t.Prefix:
		case r.Value == nil:
			delete(byName, name)
		default:
			byName[name] = &offsetEntry{in, bytes.Clone(r.Key), bytes.Clone(r.Value)}
		}
		return nil
	})
	names := slices.Sorted(maps.Keys(byName))
	if wanted == "" && len(names) == 1 {
		wanted = names[0]
	}
	switch {
	case err != nil || byName[wanted] != nil:
		t.Connector.Name = cmp.Or(wanted, t.Connector.Name)
		return byName[wanted], err
	case partitions == 0:
		return nil, LacksOffsetError{config.Errorf("there is no topic %q. Give the worker's offset.storage.topic as --offsets-topic", topic)}
	case len(names) == 0:
		return nil, LacksOffsetError{config.Errorf("topic %q has no offset for the topic.prefix %q. Is it the offset.storage.topic of this connector's worker?",
			topic, t.Prefix)}
	}
	return nil, config.Errorf("topic %q has offsets for the connectors %q, and not for %q. Put the right name into the connector's file",
		topic, names, wanted)
}
