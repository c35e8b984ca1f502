package kafka

import (
	"context"
	"errors"
	"math"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/addpartitionstotxn"
)

// Check makes the checks that [Client.Own] begins with, and returns the checkpoint. It fences no instance.
func (c *Client) Check(ctx context.Context) (Checkpoint, error) {
	topic, err := c.openCheckpointTopic(ctx)
	if err == nil {
		err = c.CheckWrite(ctx, topic.Name)
	}
	if err != nil || topic.Missing {
		return Checkpoint{offset: -1}, err
	}
	if err := c.checkRead(ctx); err != nil {
		return Checkpoint{}, err
	}
	checkpoint, err := c.load(ctx, -1)
	if err != nil {
		return checkpoint, err
	}
	return checkpoint, c.checkWritten(ctx, &checkpoint)
}

// CheckWrite asks whether this client may write to a topic in a transaction of the pipeline's.
//
// It adds the topic to the transaction of a producer that doesn't exist. Brokers check both permissions before they find that out.
func (c *Client) CheckWrite(ctx context.Context, topic string) error {
	request := &addpartitionstotxn.Request{
		TransactionalID: c.options.Pipeline, ProducerID: math.MaxInt64,
		Topics: []addpartitionstotxn.RequestTopic{{Name: topic, Partitions: []int32{0}}},
	}
	return c.retry(ctx, "checking the permission to write to "+topic, func() error {
		err := c.addPartitions(ctx, request)
		if isAny(err, kafkago.InvalidProducerIDMapping, kafkago.UnknownTopicOrPartition) {
			return nil
		}
		return err
	})
}

// checkRead fetches from the checkpoint topic, which loading doesn't while that is empty.
func (c *Client) checkRead(ctx context.Context) error {
	return c.retry(ctx, "checking the permission to read", func() error {
		response, err := c.api.Fetch(ctx, &kafkago.FetchRequest{Topic: c.options.CheckpointTopic, MaxBytes: 1})
		if err != nil || errors.Is(response.Error, kafkago.OffsetOutOfRange) {
			return err
		}
		return response.Error
	})
}
