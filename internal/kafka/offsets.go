package kafka

import (
	"cmp"
	"context"
	"fmt"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/listoffsets"
)

// Extent returns a partition's first offset, and the one after its last.
func (c *Client) Extent(ctx context.Context, of Partition) (first, end int64, err error) {
	err = c.retry(ctx, "reading the end of topic "+of.Topic, func() (err error) {
		first, end, err = c.extent(ctx, of)
		return err
	})
	return first, end, err
}

func (c *Client) extent(ctx context.Context, of Partition) (first, end int64, err error) {
	awaitFirst, awaitEnd := c.askOffsets(ctx, kafkago.FirstOffset, of), c.askOffsets(ctx, kafkago.LastOffset, of)
	firsts, firstErr := awaitFirst()
	ends, endErr := awaitEnd()
	return firsts[of], ends[of], cmp.Or(firstErr, endErr)
}

// ends returns the high watermarks of some partitions.
func (c *Client) ends(ctx context.Context, of []Partition) (map[Partition]int64, error) {
	return c.askOffsets(ctx, kafkago.LastOffset, of...)()
}

// askOffsets sends one request to each leader, and returns what waits for the answers.
func (c *Client) askOffsets(ctx context.Context, which int64, of ...Partition) func() (map[Partition]int64, error) {
	const none = -1
	byLeader, err := groupByLeader(ctx, c.transport, of, func(p Partition) Partition { return p })
	var calls []*call
	for leader, partitions := range byLeader {
		request := &listoffsets.Request{ReplicaID: none}
		for _, p := range partitions {
			if n := len(request.Topics); n == 0 || request.Topics[n-1].Topic != p.Topic {
				request.Topics = append(request.Topics, listoffsets.RequestTopic{Topic: p.Topic})
			}
			topic := &request.Topics[len(request.Topics)-1]
			topic.Partitions = append(topic.Partitions, listoffsets.RequestPartition{Partition: p.Index, CurrentLeaderEpoch: none, Timestamp: which})
		}
		calls = append(calls, c.transport.sendTo(ctx, route{address: leader}, request))
	}
	return func() (map[Partition]int64, error) {
		found := map[Partition]int64{}
		for _, asked := range calls {
			err = cmp.Or(err, addOffsets(ctx, asked, found))
		}
		if err == nil && len(found) != len(of) {
			err = errLagging
		}
		return found, err
	}
}

func addOffsets(ctx context.Context, asked *call, into map[Partition]int64) error {
	response, err := await[*listoffsets.Response](ctx, asked)
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, result := range topic.Partitions {
			if result.ErrorCode != 0 {
				return fmt.Errorf("topic %q: %w", topic.Topic, kafkago.Error(result.ErrorCode))
			} else if result.Offset >= 0 {
				into[Partition{topic.Topic, result.Partition}] = result.Offset
			}
		}
	}
	return nil
}
