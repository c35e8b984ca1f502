package overlap

import (
	"bytes"
	"context"
	"hash/maphash"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

// Kafka is what a check needs of a cluster. It is used from several goroutines.
type Kafka interface {
	ListTopics(ctx context.Context, wanted func(name string) bool) ([]kafka.Topic, error)
	Extent(context.Context, kafka.Partition) (first, end int64, err error)
	Read(ctx context.Context, from kafka.Partition, offset int64) (records []kafka.Fetched, next int64, err error)
}

// A sent is one record of a connector's.
type sent struct {
	debezium.Source
	key          uint64
	run          uint64
	hasKey       bool
	keyIsJSON    bool
	keyHasSchema bool
	value        []byte
}

// A tail reads the end of one partition forwards, a fetch at a time.
type tail struct {
	kafka.Partition
	cluster          Kafka
	seed             maphash.Seed
	start, next, end int64
	ahead            []sent
	previous         sent
	last             *sent
	isFindingLast    bool
	newest           []kafka.Fetched
	// unplaced is when the records after the last were written, if it has any: those of an incremental snapshot, or a lone tombstone.
	unplaced time.Time
}

// newestKept is how many of a partition's last records show their shape.
const newestKept = 8

// peek returns nil at the end.
func (t *tail) peek(ctx context.Context) (*sent, error) {
	for len(t.ahead) == 0 && t.next < t.end {
		records, next, err := t.cluster.Read(ctx, t.Partition, t.next)
		if err != nil {
			return nil, err
		}
		t.next = next
		for i := range records {
			if records[i].Offset >= t.end {
				break
			}
			if err := t.take(&records[i]); err != nil {
				return nil, err
			}
		}
	}
	if len(t.ahead) == 0 {
		return nil, nil
	}
	return &t.ahead[0], nil
}

func (t *tail) take(record *kafka.Fetched) (err error) {
	s := sent{key: maphash.Bytes(t.seed, record.Key), hasKey: record.Key != nil, value: record.Value}
	s.keyIsJSON, s.keyHasSchema = bytes.HasPrefix(record.Key, []byte("{")), bytes.HasPrefix(record.Key, []byte(`{"schema":`))
	if t.isFindingLast {
		t.newest = append(t.newest[max(0, len(t.newest)-newestKept+1):], *record)
	}
	for _, header := range record.Headers {
		if header.Key == debezium.RunHeader {
			s.run = maphash.Bytes(t.seed, header.Value)
		}
	}
	switch {
	case record.Value != nil:
		s.Source, err = debezium.ReadSource(record.Value)
		if err != nil {
			return err
		}
	case s.hasKey && t.previous.Op == 'd' && t.previous.key == s.key: // a tombstone says nothing of itself
		s.Source = t.previous.Source
		s.Op = debezium.OpTombstone
	}
	if s.Op == debezium.OpSnapshot {
		s.Pos-- // it comes before the transaction at its position; an incremental one has none
	}
	t.previous = s
	isPlaced := s.Op != 0 && s.Pos >= 0
	if isPlaced {
		t.ahead = append(t.ahead, s)
	}
	if t.isFindingLast && isPlaced {
		t.unplaced = time.Time{}
	} else if t.isFindingLast && s.hasKey {
		t.unplaced = record.Time
	}
	return nil
}

func (t *tail) seek(offset int64) { t.next, t.ahead, t.previous = offset, nil, sent{} }

// open finds the connector's last record, and moves to before the first that a replay from the cursor could meet.
// hidden, unless zero, is the offsets of newer records that an earlier run has put its own after.
func (t *tail) open(ctx context.Context, from *Cursor, hidden [2]int64) error {
	first, end, err := t.cluster.Extent(ctx, t.Partition)
	if err == nil {
		err = t.locate(ctx, from, first, end)
	}
	if err == nil && hidden[1] > 0 && t.start == t.end {
		err = t.locate(ctx, from, first, min(hidden[1], end))
	}
	if hidden[1] > 0 && t.start < t.end {
		t.start = max(first, min(t.start, hidden[0]))
	}
	t.seek(t.start)
	t.isFindingLast = false
	return err
}

// locate looks back from an end, ever further.
func (t *tail) locate(ctx context.Context, from *Cursor, first, end int64) error {
	t.end, t.last = end, nil
	for width := int64(8); ; width *= 4 {
		t.start = max(first, end-width)
		t.seek(t.start)
		t.isFindingLast = t.last == nil
		if t.isFindingLast {
			t.newest = nil
		}
		earliest, err := t.peek(ctx)
		if err != nil {
			return err
		}
		isEnough := t.start == first || earliest != nil && from.hasPassed(&earliest.Source)
		if t.last == nil {
			if err := t.findLast(ctx); err != nil {
				return err
			}
		}
		switch {
		case t.last == nil && isEnough, t.last != nil && from.hasPassed(&t.last.Source):
			t.start = end
			return nil
		case isEnough:
			return nil
		}
	}
}

func (t *tail) findLast(ctx context.Context) error {
	for {
		if next, err := t.peek(ctx); next == nil {
			return err
		}
		t.last, t.ahead = new(t.ahead[len(t.ahead)-1]), nil
		t.last.value = nil
	}
}
