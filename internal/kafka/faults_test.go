package kafka_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

const busyRows = 6000

// busy returns an archive, and a topic, that take some tens of batches and commits.
func busy(c *testrun.Cluster) (folder string) {
	c.CreateTopic(topic, 1, testrun.SmallBatches("20000"))
	log := testrun.NewLog().Event(100, 0x80, nil)
	for i := range busyRows / 20 {
		log.Transaction(20*i, 20, "text")
	}
	return testrun.FolderOf(c.T, log)
}

func runBusy(c *testrun.Cluster, folder string) {
	c.T.Helper()
	result := c.Run(folder, "kafka.commit_interval", "0s")
	require.Equal(c.T, testrun.Sequence(busyRows), testrun.IDs(c.T, c.Lines()))
	assert.Equal(c.T, int64(busyRows), result.Inserts, "each row is counted once")
	assert.Equal(c.T, int64(1), result.Skipped["unknown_event"])
}

func TestEveryErrorThatCanPassIsOutlasted(t *testing.T) {
	for _, failure := range []*kerr.Error{
		kerr.NotLeaderForPartition, kerr.RequestTimedOut, kerr.NotEnoughReplicas, kerr.OutOfOrderSequenceNumber, kerr.InvalidTxnState,
		kerr.UnknownProducerID, kerr.MessageTooLarge, kerr.UnknownServerError, kerr.InvalidProducerEpoch,
	} {
		t.Run(failure.Message, func(t *testing.T) {
			c := testrun.NewCluster(t)
			c.On(kmsg.Produce, func(n int64, request kmsg.Request) (kmsg.Response, error) {
				if n == 8 {
					return testrun.ProduceError(request, failure.Code), nil
				}
				return nil, nil
			})
			runBusy(c, busy(c))
			assert.Positive(t, c.Metric("kafka_retries_total")+c.Metric("errors_total"))
		})
	}
}

func TestErrorsThatCannotPassEndTheRun(t *testing.T) {
	for failure, want := range map[*kerr.Error]exporter.Kind{kerr.TopicAuthorizationFailed: exporter.Settings, kerr.UnknownServerError: exporter.Other} {
		t.Run(failure.Message, func(t *testing.T) {
			c := testrun.NewCluster(t)
			c.On(kmsg.Produce, func(_ int64, request kmsg.Request) (kmsg.Response, error) {
				return testrun.ProduceError(request, failure.Code), nil
			})
			c.RequireFailure(want, checkpointTopic, busy(c))
		})
	}
}

func TestALostRequestOrResponseRepeatsNothing(t *testing.T) {
	for _, key := range []kmsg.Key{kmsg.Produce, kmsg.EndTxn, kmsg.AddPartitionsToTxn} {
		t.Run(key.Name(), func(t *testing.T) {
			var loseNext atomic.Bool
			c := testrun.NewCluster(t, kfake.NumBrokers(1), testrun.Lossy(func() bool { return loseNext.Swap(false) }))
			random := rand.New(rand.NewPCG(5, uint64(key)))
			c.On(key, func(n int64, _ kmsg.Request) (kmsg.Response, error) {
				switch {
				case n%4 != 0:
				case random.IntN(2) == 0:
					return nil, testrun.ErrCut
				default:
					loseNext.Store(true)
				}
				return nil, nil
			})
			runBusy(c, busy(c))
			assert.Greater(t, c.Metric("kafka_retries_total")+c.Metric("errors_total"), 4.0)
		})
	}
}

func TestAnEndTxnInDoubtIsNeverSentAgain(t *testing.T) {
	c := testrun.NewCluster(t)
	var lostEpoch, resent atomic.Int64
	lostEpoch.Store(-1)
	c.On(kmsg.EndTxn, func(n int64, request kmsg.Request) (kmsg.Response, error) {
		end, _ := request.(*kmsg.EndTxnRequest)
		if n == 3 {
			lostEpoch.Store(int64(end.ProducerEpoch))
			return nil, testrun.ErrCut
		}
		if int64(end.ProducerEpoch) == lostEpoch.Load() {
			resent.Add(1)
		}
		return nil, nil
	})
	runBusy(c, busy(c))
	assert.Zero(t, resent.Load())
}

func TestAStaleCheckpointFromADeposedLeaderIsFoundOut(t *testing.T) {
	c := testrun.NewCluster(t)
	folder := busy(c)
	runBusy(c, folder)
	// Until the claim is written, the checkpoint topic seems to end early.
	var claimed atomic.Bool
	c.On(kmsg.Produce, func(int64, kmsg.Request) (kmsg.Response, error) { claimed.Store(true); return nil, nil })
	c.On(kmsg.ListOffsets, func(_ int64, request kmsg.Request) (kmsg.Response, error) {
		list, _ := request.(*kmsg.ListOffsetsRequest)
		if claimed.Load() || list.Topics[0].Topic != checkpointTopic {
			return nil, nil
		}
		return &kmsg.ListOffsetsResponse{Version: list.Version, Topics: []kmsg.ListOffsetsResponseTopic{{
			Topic: checkpointTopic, Partitions: []kmsg.ListOffsetsResponseTopicPartition{{}},
		}}}, nil
	})
	assert.Zero(t, c.Run(folder).Records)
	assert.Contains(t, c.Log.String(), "out of date")
	assert.Equal(t, testrun.Sequence(busyRows), testrun.IDs(t, c.Lines()))
}

func TestAnOutageIsWaitedOutAndToldOf(t *testing.T) {
	var away atomic.Bool
	c := testrun.NewCluster(t, testrun.Lossy(away.Load))
	folder := busy(c)
	c.On(kmsg.Produce, func(n int64, _ kmsg.Request) (kmsg.Response, error) {
		if n == 10 {
			away.Store(true)
		}
		return nil, nil
	})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		defer away.Store(false)
		assert.Eventually(t, func() bool { return strings.Contains(c.Log.String(), "waiting for Kafka") }, time.Minute, 10*time.Millisecond)
		assert.Zero(t, c.Metric("kafka_up"))
		assert.Contains(t, c.Metrics.Status().WaitingFor, "Kafka")
	})
	runBusy(c, folder)
	watcher.Wait()
	assert.Contains(t, c.Log.String(), "Kafka answers again")
	assert.InDelta(t, 1, c.Metric("kafka_up"), 0)
}

func TestThrottlingIsHonoured(t *testing.T) {
	c := testrun.NewCluster(t)
	var asked atomic.Int64
	var pause atomic.Int64
	c.On(kmsg.Produce, func(n int64, request kmsg.Request) (kmsg.Response, error) {
		switch n {
		case 5:
			response := testrun.ProduceError(request, kerr.RequestTimedOut.Code)
			response.ThrottleMillis = 300
			asked.Store(time.Now().UnixNano())
			return response, nil
		case 6:
			pause.Store(time.Now().UnixNano() - asked.Load())
		}
		return nil, nil
	})
	runBusy(c, busy(c))
	assert.GreaterOrEqual(t, time.Duration(pause.Load()), 300*time.Millisecond)
	assert.InDelta(t, 0.3, c.Metric("kafka_throttled_seconds_total"), 1e-9)
}

func TestOfTwoInstancesOneIsFenced(t *testing.T) {
	c := testrun.NewCluster(t)
	folder := busy(c)
	begun, overtaken := make(chan struct{}), make(chan struct{})
	c.On(kmsg.Produce, func(n int64, _ kmsg.Request) (kmsg.Response, error) {
		if n == 9 {
			close(begun)
			c.SleepControl(func() { <-overtaken })
		}
		return nil, nil
	})
	var older sync.WaitGroup
	var olderErr error
	older.Go(func() { _, olderErr = c.TryRun(t.Context(), folder, "kafka.commit_interval", "0s") })
	<-begun
	c.Run(folder)
	close(overtaken)
	older.Wait()
	testrun.RequireKind(t, exporter.Fenced, olderErr, "--name")
	assert.Equal(t, testrun.Sequence(busyRows), testrun.IDs(t, c.Lines()))
}

// manyTables has small and large transactions over 60 tables, with a key.
func manyTables(t *testing.T) (folder string) {
	t.Helper()
	log := testrun.NewLog()
	for table := range 60 {
		log.Query(fmt.Sprintf("CREATE TABLE d.t%d (id INT PRIMARY KEY, text LONGTEXT CHARACTER SET utf8mb4)", table))
	}
	for i := range 40 {
		log.Begin()
		for n := range 1 + i%8/7*150 {
			log.TableMap("d", fmt.Sprintf("t%d", (i+n)%60)).Rows(1000*i+n, 5, strings.Repeat("text", 200))
		}
		log.Commit()
	}
	return binlogtest.Files{first: log.Bytes}.Write(t)
}

func TestHundredsOfPartitionsGetEachRecordOnceThoughResponsesAreLost(t *testing.T) {
	for seed, format := range []string{"debezium", "maxwell", "canal"} {
		t.Run(format, func(t *testing.T) {
			var lock sync.Mutex
			random, losses := rand.New(rand.NewPCG(uint64(seed), 3)), 0
			c := testrun.NewCluster(t, kfake.NumBrokers(3), testrun.Lossy(func() bool {
				lock.Lock()
				defer lock.Unlock()
				if losses < 0 || random.IntN(20) > 0 {
					return false
				}
				losses++
				return true
			}))
			s := c.Settings(manyTables(t), "output.format", format, "output.topic_template", "{topic}.{table}", "kafka.create.enabled", "true", "kafka.create.partitions", "4",
				"kafka.create.configs", "max.message.bytes=100000", "kafka.commit_interval", "0s", "kafka.transaction_timeout", "1s",
				"output.debezium.provide_transaction_metadata", "true", "output.maxwell.partition_by", "primary_key", "output.canal.partition_hash", `.*:id`)
			result := c.RunWith(s)
			lock.Lock()
			assert.Positive(t, losses)
			losses = -1
			lock.Unlock()
			conformance.SameRecords(t, testrun.Records(t, s), c.Under(topic))
			assert.Equal(t, int64(5*(35+5*151)), result.Inserts)
		})
	}
}
