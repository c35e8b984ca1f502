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

// createCheckpointTopic does without small segments where a cluster refuses them, as Amazon MSK Serverless does.
func (c *Client) createCheckpointTopic(ctx context.Context, names []string) (config.Create, error) {
	plain := config.Create{Partitions: 1, Configs: map[string]string{"cleanup.policy": "compact"}}
	if !*cmp.Or(c.options.Create.Enabled, new(true)) {
		return plain, missingTopic(names[0], plain)
	}
	small := config.Create{Partitions: 1, Configs: map[string]string{"cleanup.policy": "compact", "segment.bytes": checkpointSegmentBytes}}
	err := c.createTopics(ctx, names, small)
	if isAny(err, kafkago.PolicyViolation, kafkago.InvalidConfiguration, kafkago.InvalidRequest) {
		return plain, c.createTopics(ctx, names, plain)
	}
	return small, err
}

func (c *Client) createDataTopics(ctx context.Context, names []string) (config.Create, error) {
	shape := c.options.Create
	switch {
	case *cmp.Or(shape.Enabled, new(!c.options.AnyTopic)):
		return shape, c.createTopics(ctx, names, shape)
	case c.options.AnyTopic:
		return shape, config.Errorf("topic %q does not exist, or this client may not describe it. "+
			"Its partition count decides where keys go, "+
			"so it is not created unasked: create it as the connector would, or pass --partitions N; "+
			"or leave its table out with --exclude. "+
			"`binlog2kafka verify --brokers` finds all that are missing", names[0])
	}
	return shape, missingTopic(names[0], shape)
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
func (c *Client) createTopics(ctx context.Context, names []string, shape config.Create) error {
	request := &kafkago.CreateTopicsRequest{ValidateOnly: c.options.ReadOnly}
	wanted := kafkago.TopicConfig{NumPartitions: shape.Partitions, ReplicationFactor: cmp.Or(c.options.Create.Replication, -1)}
	for key, value := range shape.Configs {
		wanted.ConfigEntries = append(wanted.ConfigEntries, kafkago.ConfigEntry{ConfigName: key, ConfigValue: value})
	}
	for _, wanted.Topic = range names {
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
				c.options.Logger.Info("created a topic", "topic", name, "with", describe(shape))
			case isAny(own, kafkago.TopicAuthorizationFailed, kafkago.ClusterAuthorizationFailed):
				err = config.Errorf("topic %q does not exist, and this client may not create it. Create it (%s), or allow Create on it",
					name, describe(shape))
			case !errors.Is(own, kafkago.TopicAlreadyExists):
				err = cmp.Or(err, own)
			}
		}
		return err
	})
}
