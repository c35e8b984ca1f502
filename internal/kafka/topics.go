package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	kafkago "github.com/segmentio/kafka-go"
)

const (
	// defaultMaxMessageBytes is a broker's, for when we may not ask.
	defaultMaxMessageBytes = 1048588
	// maxRequestBytes is a broker's default. It drops the connection of a larger request, with no error.
	maxRequestBytes = 100 << 20

	// Batches are sized uncompressed. Larger ones gain nothing on a fast link, and cost memory.
	largestBatch  = 2 << 20
	smallestBatch = 1 << 10
)

// Topic is what the cluster says of a topic.
type Topic struct {
	Name       string
	Partitions int
	// Configs is nil if this client may not describe them.
	Configs map[string]string

	indexes []int
}

// PartitionFor hashes a key as Java's client does.
func (t *Topic) PartitionFor(key []byte) Partition {
	for len(t.indexes) < t.Partitions {
		t.indexes = append(t.indexes, len(t.indexes))
	}
	return Partition{t.Name, int32(kafkago.Murmur2Balancer{Consistent: true}.Balance(kafkago.Message{Key: key}, t.indexes...))}
}

// MaxMessageBytes returns the topic's limit on a stored batch, if it is known.
func (t *Topic) MaxMessageBytes() (int, bool) {
	limit, err := strconv.Atoi(t.Configs["max.message.bytes"])
	return limit, err == nil
}

// MaxBatchBytes returns the size to fill batches to. It shrinks when brokers refuse them.
func (c *Client) MaxBatchBytes() int { return int(c.maxBatchBytes.Load()) }

func (c *Client) shrinkBatches() { c.maxBatchBytes.Store(max(c.maxBatchBytes.Load()/2, smallestBatch)) }

// DefaultTopic returns the topic that a broker with its defaults would create.
func DefaultTopic(name string, create Creation) Topic {
	topic := Topic{Name: name, Partitions: create.Partitions, Configs: map[string]string{"max.message.bytes": strconv.Itoa(defaultMaxMessageBytes)}}
	maps.Copy(topic.Configs, create.Configs)
	return topic
}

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
	if batch.Len() == 1 && batch.Topic == t.Name && batch.StoredSize() > limit {
		return fmt.Errorf("%w: %d bytes as stored, where the limit is %d", ErrRecordTooLarge, batch.StoredSize(), limit)
	}
	return nil
}

func (c *Client) openDataTopic(ctx context.Context) (err error) {
	create := c.options.Create
	if c.topic, err = c.openTopic(ctx, c.options.Topic, create.Partitions, create.Configs); err != nil {
		return err
	}
	c.maxBatchBytes.CompareAndSwap(0, int64(c.topic.BatchBytes()))
	return nil
}

// checkpointConfigs has small segments, because the open one is never compacted.
var checkpointConfigs = map[string]string{"cleanup.policy": "compact", "segment.bytes": "16777216"}

func (c *Client) openCheckpointTopic(ctx context.Context) error {
	topic, err := c.openTopic(ctx, c.options.CheckpointTopic, 1, checkpointConfigs)
	const remedy = "Set kafka.checkpoint_topic to a topic with one partition and cleanup.policy=compact, or to a new name"
	switch policy := topic.Configs["cleanup.policy"]; {
	case err != nil:
		return err
	case topic.Partitions != 1:
		return refuse("the checkpoint topic %q has %d partitions. %s", topic.Name, topic.Partitions, remedy)
	case topic.Configs == nil:
		c.options.Logger.Warn("this client may not describe the checkpoint topic: make sure that it has cleanup.policy=compact", "topic", topic.Name)
	case strings.TrimSpace(policy) != "compact":
		return refuse("the checkpoint topic %q has cleanup.policy=%s: the checkpoint would expire, and the next run would publish everything again. %s",
			topic.Name, policy, remedy)
	}
	return nil
}

// openTopic looks before it creates: without the permission, creating a topic that exists is refused.
func (c *Client) openTopic(ctx context.Context, name string, partitions int, configs map[string]string) (Topic, error) {
	topic := Topic{Name: name}
	exists, err := c.topicExists(ctx, name)
	if err == nil && !exists {
		err = c.createTopic(ctx, name, partitions, configs)
	}
	if err != nil {
		return topic, err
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

func (c *Client) topicExists(ctx context.Context, name string) (exists bool, err error) {
	err = c.retry(ctx, "looking for topic "+name, func() error {
		_, err := c.leaders(ctx, name)
		if exists = err == nil; errors.Is(err, kafkago.UnknownTopicOrPartition) {
			return nil
		}
		return err
	})
	return exists, err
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
		ConfigNames: []string{"cleanup.policy", "max.message.bytes", "retention.ms", "retention.bytes"},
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

func (c *Client) createTopic(ctx context.Context, name string, partitions int, configs map[string]string) error {
	wanted := kafkago.TopicConfig{Topic: name, NumPartitions: partitions, ReplicationFactor: cmp.Or(c.options.Create.Replication, -1)}
	settings := []string{fmt.Sprintf("partitions=%d", partitions)}
	for _, key := range slices.Sorted(maps.Keys(configs)) {
		wanted.ConfigEntries = append(wanted.ConfigEntries, kafkago.ConfigEntry{ConfigName: key, ConfigValue: configs[key]})
		settings = append(settings, key+"="+configs[key])
	}
	shape := strings.Join(settings, " ")
	if !c.options.Create.Enabled {
		return refuse("topic %q does not exist. Create it (%s), or set kafka.create.enabled", name, shape)
	}
	defer c.transport.CloseIdleConnections()
	return c.retry(ctx, "creating topic "+name, func() error {
		response, err := c.api.CreateTopics(ctx, &kafkago.CreateTopicsRequest{Topics: []kafkago.TopicConfig{wanted}})
		if err == nil {
			err = response.Errors[name]
		}
		switch {
		case err == nil:
			c.options.Logger.Info("created a topic", "topic", name, "with", shape)
		case errors.Is(err, kafkago.TopicAlreadyExists):
			return nil
		case isAny(err, kafkago.TopicAuthorizationFailed, kafkago.ClusterAuthorizationFailed):
			return refuse("topic %q does not exist, and this client may not create it. Create it (%s), or allow Create on it", name, shape)
		}
		return err
	})
}

// offsets returns the first offset and the high watermark of some partitions of a topic.
func (c *Client) offsets(ctx context.Context, topic string, partitions ...int32) (map[int32]kafkago.PartitionOffsets, error) {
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
