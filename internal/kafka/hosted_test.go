package kafka_test

import (
	"slices"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

// The policies are those of Confluent Cloud's and Amazon MSK Serverless's manuals.
func TestTheCheckpointTopicCanBeCreatedOnHostedClusters(t *testing.T) {
	for name, cluster := range map[string]struct {
		least   int
		refusal *kerr.Error
		creates int64
	}{
		"at least 50 MiB":    {50 << 20, kerr.PolicyViolation, 1},
		"no such setting":    {1 << 40, kerr.InvalidConfig, 2},
		"against the policy": {1 << 40, kerr.PolicyViolation, 2},
	} {
		t.Run(name, func(t *testing.T) {
			c := testrun.NewCluster(t)
			c.CreateTopic(topic, 1, nil)
			var creates atomic.Int64
			c.On(kmsg.CreateTopics, func(n int64, request kmsg.Request) (kmsg.Response, error) {
				creates.Store(n)
				create, _ := request.(*kmsg.CreateTopicsRequest)
				if !slices.ContainsFunc(create.Topics[0].Configs, func(setting kmsg.CreateTopicsRequestTopicConfig) bool {
					size, _ := strconv.Atoi(*setting.Value)
					return setting.Name == "segment.bytes" && size < cluster.least
				}) {
					return nil, nil
				}
				refused := []kmsg.CreateTopicsResponseTopic{{Topic: create.Topics[0].Topic, ErrorCode: cluster.refusal.Code}}
				return &kmsg.CreateTopicsResponse{Version: create.Version, Topics: refused}, nil
			})
			assert.Positive(t, c.Run(binlogtest.Folder(transactions)).Records)
			assert.Equal(t, cluster.creates, creates.Load())
		})
	}
}

// A broker answers so while it gets a segment from tiered storage.
func TestAnEmptyFetchSkipsNothing(t *testing.T) {
	c, folder := testrun.NewCluster(t), binlogtest.Folder(transactions)
	c.Run(folder)
	ends, err := c.Admin.ListEndOffsets(t.Context(), checkpointTopic)
	require.NoError(t, err)
	var offsets []int64
	c.On(kmsg.Fetch, func(n int64, request kmsg.Request) (kmsg.Response, error) {
		fetch, _ := request.(*kmsg.FetchRequest)
		if n > 4 {
			return nil, nil
		}
		offsets = append(offsets, fetch.Topics[0].Partitions[0].FetchOffset)
		end := ends[checkpointTopic][0].Offset
		empty := []kmsg.FetchResponseTopicPartition{{HighWatermark: end, LastStableOffset: end, RecordBatches: []byte{}}}
		return &kmsg.FetchResponse{Version: fetch.Version, Topics: []kmsg.FetchResponseTopic{{Topic: checkpointTopic, Partitions: empty}}}, nil
	})
	assert.NotNil(t, c.Checkpoint().Position)
	assert.Len(t, slices.Compact(offsets), 1, "it asks for the same records again")
}

// Redpanda's log then ends in the fence of an open transaction, which has an offset and is never sent.
func TestAnOffsetThatNoFetchReturnsStallsNoRestart(t *testing.T) {
	c, folder := testrun.NewCluster(t), binlogtest.Folder(transactions)
	c.Run(folder)
	ends, err := c.Admin.ListEndOffsets(t.Context(), checkpointTopic)
	require.NoError(t, err)
	fence := ends[checkpointTopic][0].Offset
	c.On(kmsg.ListOffsets, func(_ int64, request kmsg.Request) (kmsg.Response, error) {
		const latest = -1
		list, _ := request.(*kmsg.ListOffsetsRequest)
		if list.Topics[0].Partitions[0].Timestamp != latest {
			return nil, nil
		}
		found := []kmsg.ListOffsetsResponseTopicPartition{{Offset: fence + 1}}
		return &kmsg.ListOffsetsResponse{Version: list.Version, Topics: []kmsg.ListOffsetsResponseTopic{{Topic: checkpointTopic, Partitions: found}}}, nil
	})
	c.On(kmsg.Fetch, func(_ int64, request kmsg.Request) (kmsg.Response, error) {
		fetch, _ := request.(*kmsg.FetchRequest)
		if fetch.Topics[0].Partitions[0].FetchOffset < fence {
			return nil, nil
		}
		empty := []kmsg.FetchResponseTopicPartition{{HighWatermark: fence + 1, LastStableOffset: fence, RecordBatches: []byte{}}}
		return &kmsg.FetchResponse{Version: fetch.Version, Topics: []kmsg.FetchResponseTopic{{Topic: checkpointTopic, Partitions: empty}}}, nil
	})
	assert.NotNil(t, c.Checkpoint().Position)
}
