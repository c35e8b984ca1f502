package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"

	"github.com/binlog2kafka/binlog2kafka/config"
)

// checkpointSegmentBytes is small, because the open segment is never compacted. It is the least that Confluent Cloud takes.
const checkpointSegmentBytes = "52428800"

// createCheckpointTopic does without small segments where a cluster refuses them, as Amazon MSK Serverless does.
func (c *Client) createCheckpointTopic(ctx context.Context, name string) (Topic, error) {
	plain := config.Create{Partitions: 1, Configs: map[string]string{"cleanup.policy": "compact"}}
	if !*cmp.Or(c.options.Create.Enabled, new(true)) {
		return Topic{}, missingTopic(name, plain)
	}
	small := config.Create{Partitions: 1, Configs: map[string]string{"cleanup.policy": "compact", "segment.bytes": checkpointSegmentBytes}}
	topic, err := c.createTopic(ctx, name, small)
	if isAny(err, kafkago.PolicyViolation, kafkago.InvalidConfiguration, kafkago.InvalidRequest) {
		return c.createTopic(ctx, name, plain)
	}
	return topic, err
}

func (c *Client) createDataTopic(ctx context.Context, name string) (Topic, error) {
	switch {
	case *cmp.Or(c.options.Create.Enabled, new(!c.options.AnyTopic)):
		return c.createTopic(ctx, name, c.options.Create)
	case c.options.AnyTopic:
		return Topic{}, config.Errorf("topic %q does not exist, or this client may not describe it. "+
			"Its partition count decides where keys go, "+
			"so it is not created unasked: create it as the connector would, or pass --partitions N; "+
			"or leave its table out with --exclude. "+
			"`binlog2kafka verify --brokers` finds all that are missing", name)
	}
	return Topic{}, missingTopic(name, c.options.Create)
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

// createTopic returns what it asked for. A client that is read-only asks only whether it could.
func (c *Client) createTopic(ctx context.Context, name string, shape config.Create) (Topic, error) {
	wanted := kafkago.TopicConfig{Topic: name, NumPartitions: shape.Partitions, ReplicationFactor: cmp.Or(c.options.Create.Replication, -1)}
	for key, value := range shape.Configs {
		wanted.ConfigEntries = append(wanted.ConfigEntries, kafkago.ConfigEntry{ConfigName: key, ConfigValue: value})
	}
	request := &kafkago.CreateTopicsRequest{Topics: []kafkago.TopicConfig{wanted}, ValidateOnly: c.options.ReadOnly}
	api := *c.api
	if request.ValidateOnly {
		api.Transport = validator{c.transport}
	} else {
		defer c.transport.CloseIdleConnections()
	}
	return DefaultTopic(name, shape), c.retry(ctx, "creating topic "+name, func() error {
		response, err := api.CreateTopics(ctx, request)
		if err == nil {
			err = response.Errors[name]
		}
		switch {
		case err == nil && !request.ValidateOnly:
			c.options.Logger.Info("created a topic", "topic", name, "with", describe(shape))
		case errors.Is(err, kafkago.TopicAlreadyExists):
			return nil
		case isAny(err, kafkago.TopicAuthorizationFailed, kafkago.ClusterAuthorizationFailed):
			return config.Errorf("topic %q does not exist, and this client may not create it. Create it (%s), or allow Create on it",
				name, describe(shape))
		}
		return err
	})
}

// A validator hides the answer to CreateTopics from kafka-go's transport, which would wait for the topic even if it was only validated.
type validator struct{ transport *kafkago.Transport }

func (v validator) RoundTrip(ctx context.Context, address net.Addr, request kafkago.Request) (kafkago.Response, error) {
	answer, err := v.transport.RoundTrip(ctx, address, wrapped{request})
	response, _ := answer.(wrapped)
	return response.Message, err
}

// A wrapped message is sent as the one request that it splits into, and its answer comes back wrapped.
type wrapped struct{ protocol.Message }

func (w wrapped) Split(protocol.Cluster) ([]protocol.Message, protocol.Merger, error) {
	return []protocol.Message{w.Message}, w, nil
}

func (wrapped) Merge(_ []protocol.Message, results []any) (protocol.Message, error) {
	response, err := protocol.Result(results[0])
	return wrapped{response}, err
}
