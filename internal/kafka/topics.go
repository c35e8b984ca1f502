package kafka

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/binlog2kafka/binlog2kafka/config"
)

const (
	// defaultMaxMessageBytes is a broker's, for when we may not ask.
	defaultMaxMessageBytes = 1048588
	// maxRequestBytes is a broker's default. It drops the connection of a larger request, with no error.
	maxRequestBytes = 100 << 20

	// Larger batches gain nothing on a fast link, and cost memory.
	largestBatch  = 2 << 20
	smallestBatch = 1 << 10
	// LargestGrownBatch bounds, uncompressed, a batch that is filled by its compressed size. Consumers hold one whole.
	LargestGrownBatch = 8 << 20
)

// Topic is what the cluster says of a topic.
type Topic struct {
	Name       string
	Partitions int
	// EarlierPartitions is how many it had for the pipeline's earlier records, if that is another number.
	EarlierPartitions int
	// Configs is nil if this client may not describe them.
	Configs map[string]string
	// Missing is true for one that would be created so, and doesn't exist.
	Missing bool

	id      string
	indexes []int
}

// PartitionFor hashes a key as Java's client does.
func (t *Topic) PartitionFor(key []byte) Partition {
	for len(t.indexes) < t.Partitions {
		t.indexes = append(t.indexes, len(t.indexes))
	}
	return Partition{t.Name, int32(kafkago.Murmur2Balancer{Consistent: true}.Balance(kafkago.Message{Key: key}, t.indexes...))}
}

// A Spread says how to choose a record's partition.
type Spread struct {
	KeyBytes int32 // unless zero, as PartitionFor does for so much of the key
	Hash     int32 // or else by the size of this one's remainder
	Among    int32 // the first partitions that a hash goes to; zero for all
	// IsPartition is true if the hash is the partition's own number.
	IsPartition bool
}

// DependsOnCount reports whether a record would go elsewhere in a topic with more partitions.
func (s Spread) DependsOnCount() bool {
	return s.KeyBytes > 0 || s.Hash != 0 && s.Among == 0 && !s.IsPartition
}

// Place returns the index of a record's partition.
func (t *Topic) Place(key []byte, spread Spread) int32 {
	if spread.KeyBytes > 0 {
		return t.PartitionFor(key[:spread.KeyBytes]).Index
	}
	index := spread.Hash % cmp.Or(spread.Among, int32(t.Partitions))
	return max(index, -index)
}

// MaxMessageBytes returns the topic's limit on a stored batch, if it is known.
func (t *Topic) MaxMessageBytes() (int, bool) {
	limit, err := strconv.Atoi(t.Configs["max.message.bytes"])
	return limit, err == nil
}

// MaxBatchBytes returns the size to fill batches to. It shrinks when brokers refuse them.
func (c *Client) MaxBatchBytes() int { return int(c.maxBatchBytes.Load()) }

// MayGrow reports whether MaxBatchBytes can be taken for each partition's size after compression.
// It can't once a topic compresses batches anew, a broker has refused one, or a quota applies.
func (c *Client) MayGrow() bool { return !c.batchGrowthDisabled.Load() }

func (c *Client) shrinkBatches() {
	c.isThrottled.Store(true)
	c.batchGrowthDisabled.Store(true)
	c.lowerBatchBytes(func(size int64) int64 { return max(size/2, smallestBatch) })
}

// lowerBatchBytes loses no update, though topics are opened while brokers refuse batches.
func (c *Client) lowerBatchBytes(to func(size int64) int64) {
	for {
		size := c.maxBatchBytes.Load()
		if c.maxBatchBytes.CompareAndSwap(size, min(size, to(size))) {
			return
		}
	}
}

// DefaultTopic returns the topic that a broker with its defaults would create.
func DefaultTopic(name string, create config.Create) Topic {
	topic := Topic{Name: name, Partitions: create.Partitions, Missing: true}
	topic.Configs = map[string]string{"max.message.bytes": strconv.Itoa(defaultMaxMessageBytes)}
	maps.Copy(topic.Configs, create.Configs)
	return topic
}

// NeedsKeys reports whether the topic is compacted, and so refuses a record with no key.
func (t *Topic) NeedsKeys() bool { return strings.Contains(t.Configs["cleanup.policy"], "compact") }

// SafeBytes returns the size that a batch can have before compression, and be sure to be taken.
func (t *Topic) SafeBytes() int {
	limit, known := t.MaxMessageBytes()
	if !known {
		limit = defaultMaxMessageBytes
	}
	return limit - limit/20 // noise grows if the topic compresses it again
}

// BatchBytes returns the size to fill the topic's batches to.
func (t *Topic) BatchBytes() int { return min(t.SafeBytes(), largestBatch) }

// Takes returns an error that wraps [ErrRecordTooLarge] for a record that is known not to fit.
func (t *Topic) Takes(batch *Packed) error {
	limit, known := t.MaxMessageBytes()
	if !known {
		limit = maxRequestBytes
	}
	if batch.count == 1 && batch.StoredSize() > limit {
		return fmt.Errorf("%w: %d bytes as stored, where the limit is %d", ErrRecordTooLarge, batch.StoredSize(), limit)
	}
	return nil
}
