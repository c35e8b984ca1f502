package kafka

import (
	"cmp"
	"context"
	"errors"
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
	// Configs is nil if this client may not describe them.
	Configs map[string]string
	// Missing is true for one that would be created so, and doesn't exist.
	Missing bool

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
func (t *Topic) Takes(batch *Batch) error {
	limit, known := t.MaxMessageBytes()
	if !known {
		limit = maxRequestBytes
	}
	if batch.Len() == 1 && batch.StoredSize() > limit {
		return fmt.Errorf("%w: %d bytes as stored, where the limit is %d", ErrRecordTooLarge, batch.StoredSize(), limit)
	}
	return nil
}

// OpenTopic describes a data topic, and creates it if it is missing and may be.
func (c *Client) OpenTopic(ctx context.Context, name string) (*Topic, error) {
	if known := c.opened(name); known.Name != "" {
		return known, nil
	}
	if name == c.options.CheckpointTopic {
		return nil, config.Errorf("records would go to %q, which has the checkpoints. Choose another kafka.checkpoint_topic", name)
	}
	topic, err := c.openTopic(ctx, name, c.createDataTopic)
	if err != nil {
		return nil, err
	}
	c.topics.Lock()
	defer c.topics.Unlock()
	c.topics.open[name] = &topic
	c.lowerBatchBytes(func(int64) int64 { return int64(topic.BatchBytes()) })
	if codec := topic.Configs["compression.type"]; codec != "" && codec != "producer" {
		c.batchGrowthDisabled.Store(true)
	}
	return &topic, nil
}

// opened returns a zero topic for one that isn't open.
func (c *Client) opened(name string) *Topic {
	c.topics.Lock()
	defer c.topics.Unlock()
	if topic := c.topics.open[name]; topic != nil {
		return topic
	}
	return new(Topic)
}

// ListTopics returns those that are wanted of the topics that this client may see, without their configs. It needs [Options.AnyTopic].
func (c *Client) ListTopics(ctx context.Context, wanted func(name string) bool) (topics []Topic, err error) {
	err = c.retry(ctx, "listing topics", func() error {
		response, err := c.api.Metadata(ctx, new(kafkago.MetadataRequest))
		if topics = nil; err != nil {
			return err
		}
		for _, topic := range response.Topics {
			switch {
			case topic.Internal || topic.Name == c.options.CheckpointTopic || !wanted(topic.Name):
			case len(topic.Partitions) == 0:
				return fmt.Errorf("topic %q: %w", topic.Name, errLagging)
			default:
				topics = append(topics, Topic{Name: topic.Name, Partitions: len(topic.Partitions)})
			}
		}
		return nil
	})
	return topics, err
}

func (c *Client) openCheckpointTopic(ctx context.Context) (Topic, error) {
	topic, err := c.openTopic(ctx, c.options.CheckpointTopic, c.createCheckpointTopic)
	const remedy = "Set kafka.checkpoint_topic to a topic with one partition and cleanup.policy=compact, or to a new name"
	switch policy := topic.Configs["cleanup.policy"]; {
	case err != nil:
		return topic, err
	case topic.Partitions != 1:
		return topic, config.Errorf("the checkpoint topic %q has %d partitions. %s", topic.Name, topic.Partitions, remedy)
	case topic.Configs == nil:
		c.options.Logger.Warn("this client may not describe the checkpoint topic: make sure that it has cleanup.policy=compact", "topic",
			topic.Name)
	case strings.TrimSpace(policy) != "compact":
		return topic, config.Errorf("the checkpoint topic %q has cleanup.policy=%s: "+
			"the checkpoint would expire, and the next run would publish everything again. %s", topic.Name, policy, remedy)
	}
	return topic, nil
}

// openTopic looks before it creates: without the permission, creating a topic that exists is refused.
func (c *Client) openTopic(ctx context.Context, name string, create func(context.Context, string) (Topic, error)) (Topic, error) {
	topic := Topic{Name: name}
	count, err := c.countPartitions(ctx, name)
	if err != nil {
		return topic, err
	}
	if count == 0 {
		planned, err := create(ctx, name)
		if err != nil || c.options.ReadOnly {
			return planned, err
		}
	}
	err = c.retry(ctx, "describing topic "+name, func() error {
		leaders, err := c.leaders(ctx, name)
		if topic.Partitions = len(leaders); err == nil {
			topic.Configs, err = c.configs(ctx, name)
		}
		return err
	})
	return topic, err
}

// countPartitions returns zero for a topic that doesn't exist.
func (c *Client) countPartitions(ctx context.Context, name string) (count int, err error) {
	err = c.retry(ctx, "looking for topic "+name, func() error {
		leaders, err := c.leaders(ctx, name)
		if count = len(leaders); errors.Is(err, kafkago.UnknownTopicOrPartition) {
			return nil
		}
		return err
	})
	return count, err
}

// leaders returns the broker of each partition, from the transport's cache.
func (c *Client) leaders(ctx context.Context, topic string) (map[int32]int, error) {
	response, err := c.api.Metadata(ctx, &kafkago.MetadataRequest{Topics: []string{topic}})
	if err != nil {
		return nil, err
	}
	leaders := map[int32]int{}
	for _, described := range response.Topics {
		if described.Error != nil {
			return nil, described.Error
		}
		for _, partition := range described.Partitions {
			leaders[int32(partition.ID)] = partition.Leader.ID
		}
	}
	if len(leaders) == 0 {
		return nil, kafkago.LeaderNotAvailable
	}
	return leaders, nil
}

func (c *Client) configs(ctx context.Context, topic string) (map[string]string, error) {
	response, err := c.api.DescribeConfigs(ctx, &kafkago.DescribeConfigsRequest{Resources: []kafkago.DescribeConfigRequestResource{{
		ResourceType: kafkago.ResourceTypeTopic, ResourceName: topic,
		ConfigNames: []string{"cleanup.policy", "compression.type", "max.message.bytes", "retention.ms", "retention.bytes"},
	}}})
	if err != nil {
		return nil, err
	}
	var configs map[string]string
	for _, resource := range response.Resources {
		if resource.Error != nil && !errors.Is(resource.Error, kafkago.TopicAuthorizationFailed) {
			return nil, resource.Error
		}
		for _, entry := range resource.ConfigEntries {
			if configs == nil {
				configs = map[string]string{}
			}
			configs[entry.ConfigName] = entry.ConfigValue
		}
	}
	return configs, nil
}
