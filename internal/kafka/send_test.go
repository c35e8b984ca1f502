package kafka_test

import (
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

func firstSequence(t *testing.T, request kmsg.Request) (sequence int32, isData bool) {
	t.Helper()
	produce, _ := request.(*kmsg.ProduceRequest)
	var batch kmsg.RecordBatch
	assert.NoError(t, batch.ReadFrom(produce.Topics[0].Partitions[0].Records))
	return batch.FirstSequence, produce.Topics[0].Topic != checkpointTopic
}

func TestFiveRequestsAreInFlightAndThoseBehindARefusedOneAreSentAgainInOrder(t *testing.T) {
	c := testrun.NewCluster(t, kfake.NumBrokers(1))
	var sequences []int32
	c.On(kmsg.Produce, func(_ int64, request kmsg.Request) (kmsg.Response, error) {
		if sequence, isData := firstSequence(t, request); isData {
			if sequences = append(sequences, sequence); len(sequences) == 1 || len(sequences) == 8 {
				time.Sleep(50 * time.Millisecond)
				return testrun.ProduceError(request, kerr.NotEnoughReplicas.Code), nil
			}
		}
		return nil, nil
	})
	c.Run(busy(c), "kafka.commit_interval", "20s")
	require.Equal(t, testrun.Sequence(busyRows), testrun.IDs(t, c.Lines()))
	assert.Equal(t, []int32{0, 0}, sequences[:2], "nothing follows a partition's first batch")
	assert.IsIncreasing(t, sequences[1:12])
	assert.Equal(t, sequences[7:12], sequences[12:17])
	assert.IsIncreasing(t, sequences[12:])
	assert.Zero(t, c.Metric("errors_total"), "it took no recovery")
}

func TestFaultsInTheMiddleOfAWindowRepeatNothing(t *testing.T) {
	for seed := range uint64(4) {
		t.Run("", func(t *testing.T) {
			var loseNext atomic.Bool
			c := testrun.NewCluster(t, kfake.NumBrokers(3), testrun.Lossy(func() bool { return loseNext.Swap(false) }))
			c.CreateTopic(topic, 6, testrun.SmallBatches("10000"))
			random, log := rand.New(rand.NewPCG(seed, 7)), testrun.NewLog()
			for i := range 600 {
				log.Transaction(20*i, 20, "text")
			}
			c.On(kmsg.Produce, func(_ int64, request kmsg.Request) (kmsg.Response, error) {
				switch random.IntN(40) {
				case 0:
					return nil, testrun.ErrCut
				case 1:
					loseNext.Store(true)
				case 2:
					return testrun.ProduceError(request, kerr.RequestTimedOut.Code), nil
				case 3:
					c.SleepControl(c.ShufflePartitionLeaders)
				}
				return nil, nil
			})
			s := c.Settings(testrun.FolderOf(t, log), "kafka.partitioner", "hash", "kafka.create.partitions", "6", "kafka.commit_interval", "20s")
			c.RunWith(s)
			loseNext.Store(false)
			conformance.SameRecords(t, testrun.Records(t, s), c.Under(topic))
			assert.Greater(t, c.Metric("kafka_retries_total"), 4.0)
		})
	}
}

func TestTopicsAreCreatedTogether(t *testing.T) {
	c := testrun.NewCluster(t)
	var requests atomic.Int64
	c.On(kmsg.CreateTopics, func(n int64, _ kmsg.Request) (kmsg.Response, error) {
		requests.Store(n)
		return nil, nil
	})
	s := c.Settings(manyTables(t), "output.format", "debezium", "kafka.create.enabled", "true")
	c.RunWith(s)
	conformance.SameRecords(t, testrun.Records(t, s), c.Under(topic))
	assert.Less(t, requests.Load(), int64(10), "for 60 topics")
}
