package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/binlog2kafka/binlog2kafka/config"
)

// checkpointSegmentBytes is small, because the open segment is never compacted. It is the least that Confluent Cloud takes.
const checkpointSegmentBytes = "52428800"

// shapes gives that of each new topic.
type shapes func(topic string) config.Create

func allLike(shape config.Create) shapes { return func(string) config.Create { return shape } }

// createCheckpointTopic does without small segments where a cluster refuses them, as Amazon MSK Serverless does.
func (c *Client) createCheckpointTopic(ctx context.Context, names []string) (shapes, error) {
	plain := allLike(config.Create{Partitions: 1, Configs: map[string]string{"cleanup.policy": "compact"}})
	if !*cmp.Or(c.options.Create.Enabled, new(true)) {
		return plain, missingTopic(names[0], plain(names[0]))
	}
	small := allLike(config.Create{Partitions: 1, Configs: map[string]string{"cleanup.policy": "compact", "segment.bytes": checkpointSegmentBytes}})
	err := c.createTopics(ctx, names, small)
	if isAny(err, kafkago.PolicyViolation, kafkago.InvalidConfiguration, kafkago.InvalidRequest) {
		return plain, c.createTopics(ctx, names, plain)
	}
	return small, err
}

func (c *Client) createDataTopics(ctx context.Context, names []string) (shapes, error) {
	shapeOf := allLike(c.options.Create)
	if c.options.CreateFor != nil {
		shapeOf = c.options.CreateFor
	}
	for _, name := range names {
		switch shape := shapeOf(name); {
		case *cmp.Or(shape.Enabled, new(!c.options.AnyTopic)):
		case c.options.AnyTopic:
			return nil, config.Errorf("topic %q does not exist, or this client may not describe it. "+
				"Its partition count decides where keys go, "+
				"so it is not created unasked: create it as the connector would, or pass --partitions N; "+
				"or leave its table out with --exclude. "+
				"`binlog2kafka verify --brokers` finds all that are missing", name)
		default:
			return nil, missingTopic(name, shape)
		}
	}
	return shapeOf, c.createTopics(ctx, names, shapeOf)
}

func missingTopic(name string, shape config.Create) error {
	return config.Errorf("topic %q does not exist. Create it (%s), or set kafka.create.enabled", name, describe(shape))
}

func describe(shape config.Create) string {
	settings := []string{fmt.Sprintf("partitions=%d", shape.Partitions)}
	for _, key := range slices.Sorted(maps.Keys(shape.Configs)) {
		settings = append(settings, key+"="+shape.Configs[key])
	}
	return strings.Join(settings, " ")
}

// createTopics asks only whether it could, if the client is read-only.
func (c *Client) createTopics(ctx context.Context, names []string, shapeOf shapes) error {
	request := &kafkago.CreateTopicsRequest{ValidateOnly: c.options.ReadOnly}
	for _, name := range names {
		shape := shapeOf(name)
		wanted := kafkago.TopicConfig{Topic: name, NumPartitions: shape.Partitions, ReplicationFactor: cmp.Or(shape.Replication, c.options.Create.Replication, -1)}
		for key, value := range shape.Configs {
			wanted.ConfigEntries = append(wanted.ConfigEntries, kafkago.ConfigEntry{ConfigName: key, ConfigValue: value})
		}
		request.Topics = append(request.Topics, wanted)
	}
	return c.retry(ctx, "creating topic "+names[0], func() error {
		response, err := c.api.CreateTopics(ctx, request)
		if err != nil {
			return err
		}
		for _, name := range names {
			switch own := response.Errors[name]; {
			case own == nil && !request.ValidateOnly:
				c.options.Logger.Info("created a topic", "topic", name, "with", describe(shapeOf(name)))
			case isAny(own, kafkago.TopicAuthorizationFailed, kafkago.ClusterAuthorizationFailed):
				err = config.Errorf("topic %q does not exist, and this client may not create it. Create it (%s), or allow Create on it",
					name, describe(shapeOf(name)))
			case !errors.Is(own, kafkago.TopicAlreadyExists):
				err = cmp.Or(err, own)
			}
		}
		return err
	})
}
