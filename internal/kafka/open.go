package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/describeconfigs"

	"github.com/binlog2kafka/binlog2kafka/config"
)

// OpenTopic describes a data topic, and creates it if it is missing and may be.
func (c *Client) OpenTopic(ctx context.Context, name string) (*Topic, error) {
	if known := c.opened(name); known.Name != "" {
		return known, nil
	}
	if name == c.options.CheckpointTopic {
		return nil, config.Errorf("records would go to %q, which has the checkpoints. Choose another kafka.checkpoint_topic", name)
	}
	if c.isDeleted[name] {
		return nil, topicGone(name, "was deleted, and more records are due there")
	}
	topics, err := c.openTopics(ctx, []string{name}, c.createDataTopics)
	if err != nil {
		return nil, err
	}
	c.keep(topics)
	return &topics[0], nil
}

// partitionsAtOnce is well under the 10,000 records that a controller writes for one request.
const partitionsAtOnce = 2000

// OpenTogether saves round trips for the first of some topics that are about to be opened. It leaves any error for OpenTopic to find.
func (c *Client) OpenTogether(ctx context.Context, names iter.Seq[string]) {
	var closed []string
	for name := range names {
		if len(closed) == min(topicsAtOnce, partitionsAtOnce/c.options.Create.Partitions) {
			break
		} else if c.opened(name).Name == "" && name != c.options.CheckpointTopic && !c.isDeleted[name] && !slices.Contains(closed, name) {
			closed = append(closed, name)
		}
	}
	if len(closed) < 2 {
		return
	}
	if topics, err := c.openTopics(ctx, closed, c.createDataTopics); err == nil {
		c.keep(topics)
	}
}

func (c *Client) keep(topics []Topic) {
	c.topics.Lock()
	defer c.topics.Unlock()
	for i, topic := range topics {
		if earlier := c.written[topic.Name].Partitions; earlier != topic.Partitions && !c.options.AllowNewPartitions {
			topics[i].EarlierPartitions = earlier
		}
		c.topics.open[topic.Name] = &topics[i]
		c.lowerBatchBytes(func(int64) int64 { return int64(topic.BatchBytes()) })
		if codec := topic.Configs["compression.type"]; codec != "" && codec != "producer" {
			c.batchGrowthDisabled.Store(true)
		}
	}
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

// ListTopics returns those that are wanted of the topics that this client may see, without their configs.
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
	slices.SortFunc(topics, func(a, b Topic) int { return strings.Compare(a.Name, b.Name) })
	return topics, err
}

// Describe returns nil for a topic that doesn't exist, and fails for one that this client may not see, which [Client.ListTopics] leaves out.
func (c *Client) Describe(ctx context.Context, name string) (topic *Topic, err error) {
	err = c.retry(ctx, "describing topic "+name, func() error {
		described, err := c.describe(ctx, []string{name})
		switch {
		case errors.Is(err, kafkago.UnknownTopicOrPartition):
			return nil
		case errors.Is(err, kafkago.TopicAuthorizationFailed):
			return config.Errorf("topic %q: %w", name, ErrMayNotRead)
		case err == nil:
			topic = &described[0]
		}
		return err
	})
	return topic, err
}

func (c *Client) openCheckpointTopic(ctx context.Context) (Topic, error) {
	topics, err := c.openTopics(ctx, []string{c.options.CheckpointTopic}, c.createCheckpointTopic)
	if err != nil {
		return Topic{}, err
	}
	const remedy = "Set kafka.checkpoint_topic to a topic with one partition and cleanup.policy=compact, or to a new name"
	topic := topics[0]
	switch policy := topic.Configs["cleanup.policy"]; {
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

// A creator returns the shapes that it has asked for.
type creator func(ctx context.Context, names []string) (shapes, error)

// openTopics looks before it creates: without the permission, creating a topic that exists is refused.
func (c *Client) openTopics(ctx context.Context, names []string, create creator) (topics []Topic, _ error) {
	counts, err := c.countPartitions(ctx, names...)
	if err != nil {
		return nil, err
	}
	if missing := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return counts[name] > 0 }); len(missing) > 0 {
		shapeOf, err := create(ctx, missing)
		if err != nil {
			return nil, err
		} else if c.options.ReadOnly {
			for _, name := range missing {
				topics = append(topics, DefaultTopic(name, shapeOf(name)))
			}
			names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return counts[name] == 0 })
		}
	}
	if len(names) == 0 {
		return topics, nil
	}
	var described []Topic
	err = c.retry(ctx, "describing topic "+names[0], func() (err error) {
		described, err = c.describe(ctx, names)
		return err
	})
	return append(topics, described...), err
}

// countPartitions has zero for a topic that doesn't exist.
func (c *Client) countPartitions(ctx context.Context, names ...string) (counts map[string]int, err error) {
	err = c.retry(ctx, "looking for topic "+names[0], func() error {
		placed, err := c.transport.place(ctx, names...)
		counts = map[string]int{}
		for name, p := range placed {
			counts[name] = len(p.leaders)
			if p.err != nil && !c.isMissing(p) {
				return p.err
			}
		}
		return err
	})
	return counts, err
}

// isMissing takes those of many topics that are not for this client to be as good as missing.
func (c *Client) isMissing(p placement) bool {
	return errors.Is(p.err, kafkago.UnknownTopicOrPartition) || c.options.AnyTopic && errors.Is(p.err, kafkago.TopicAuthorizationFailed)
}

func (c *Client) describe(ctx context.Context, names []string) ([]Topic, error) {
	request := &describeconfigs.Request{}
	for _, name := range names {
		request.Resources = append(request.Resources, describeconfigs.RequestResource{
			ResourceType: int8(kafkago.ResourceTypeTopic), ResourceName: name,
			ConfigNames: []string{"cleanup.policy", "compression.type", "max.message.bytes", "retention.ms", "retention.bytes", "delete.retention.ms"},
		})
	}
	asked := c.transport.send(ctx, request)
	placed, err := c.transport.place(ctx, names...)
	response, configsErr := await[*describeconfigs.Response](ctx, asked)
	if err := cmp.Or(err, configsErr); err != nil {
		return nil, err
	}
	configs := map[string]map[string]string{}
	for _, resource := range response.Resources {
		if err := codeError(resource.ErrorCode); err != nil && !errors.Is(err, kafkago.TopicAuthorizationFailed) {
			return nil, err
		}
		for _, entry := range resource.ConfigEntries {
			if configs[resource.ResourceName] == nil {
				configs[resource.ResourceName] = map[string]string{}
			}
			configs[resource.ResourceName][entry.ConfigName] = entry.ConfigValue
		}
	}
	topics := make([]Topic, len(names))
	for i, name := range names {
		topics[i], err = Topic{Name: name, Partitions: len(placed[name].leaders), Configs: configs[name], id: placed[name].id}, cmp.Or(err, placed[name].err)
	}
	return topics, err
}
