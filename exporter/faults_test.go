package exporter_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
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
)

const busyRows = 6000

// smallBatches configures a topic whose batches stay within a size even uncompressed.
func smallBatches(size string) map[string]string {
	return map[string]string{"max.message.bytes": size, "compression.type": "snappy"}
}

// busy returns an archive, and a topic, that take some tens of batches and commits.
func (c *cluster) busy() (folder string) {
	c.createTopic(topic, 1, smallBatches("20000"))
	log := newLog().Event(100, 0x80, nil)
	for i := range busyRows / 20 {
		log.Transaction(20*i, 20, "text")
	}
	return folderOf(c.t, log)
}

func (c *cluster) runBusy(folder string) {
	c.t.Helper()
	result := c.run(folder, "kafka.commit_interval", "0s")
	require.Equal(c.t, sequence(busyRows), ids(c.t, c.lines()))
	assert.Equal(c.t, int64(busyRows), result.Inserts, "each row is counted once")
	assert.Equal(c.t, int64(1), result.Skipped["unknown_event"])
}

var errCut = errors.New("the connection is cut")

func TestEveryErrorThatCanPassIsOutlasted(t *testing.T) {
	for _, failure := range []*kerr.Error{
		kerr.NotLeaderForPartition, kerr.RequestTimedOut, kerr.NotEnoughReplicas, kerr.OutOfOrderSequenceNumber, kerr.InvalidTxnState,
		kerr.UnknownProducerID, kerr.MessageTooLarge, kerr.UnknownServerError, kerr.InvalidProducerEpoch,
	} {
		t.Run(failure.Message, func(t *testing.T) {
			c := newCluster(t)
			c.on(kmsg.Produce, func(n int64, request kmsg.Request) (kmsg.Response, error) {
				if n == 8 {
					return produceError(request, failure.Code), nil
				}
				return nil, nil
			})
			c.runBusy(c.busy())
			assert.Positive(t, c.metric("kafka_retries_total")+c.metric("errors_total"))
		})
	}
}

func TestErrorsThatCannotPassEndTheRun(t *testing.T) {
	for failure, want := range map[*kerr.Error]exporter.Kind{kerr.TopicAuthorizationFailed: exporter.Settings, kerr.UnknownServerError: exporter.Other} {
		t.Run(failure.Message, func(t *testing.T) {
			c := newCluster(t)
			c.on(kmsg.Produce, func(_ int64, request kmsg.Request) (kmsg.Response, error) {
				return produceError(request, failure.Code), nil
			})
			c.requireFailure(want, checkpointTopic, c.busy())
		})
	}
}

// A lossyListener's connections lose a response now and then, after the broker has acted on the request.
type lossyListener struct {
	net.Listener
	lose func() bool
}

type lossyConn struct {
	net.Conn
	lose func() bool
}

func (l lossyListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return lossyConn{conn, l.lose}, err
}

func (c lossyConn) Write(p []byte) (int, error) {
	if c.lose() {
		return 0, errors.Join(errCut, c.Close())
	}
	return c.Conn.Write(p)
}

func lossy(lose func() bool) kfake.Opt {
	return kfake.ListenFn(func(network, address string) (net.Listener, error) {
		listener, err := new(net.ListenConfig).Listen(context.Background(), network, address)
		return lossyListener{listener, lose}, err
	})
}

func TestALostRequestOrResponseRepeatsNothing(t *testing.T) {
	for _, key := range []kmsg.Key{kmsg.Produce, kmsg.EndTxn, kmsg.AddPartitionsToTxn} {
		t.Run(key.Name(), func(t *testing.T) {
			var loseNext atomic.Bool
			c := newCluster(t, kfake.NumBrokers(1), lossy(func() bool { return loseNext.Swap(false) }))
			random := rand.New(rand.NewPCG(5, uint64(key)))
			c.on(key, func(n int64, _ kmsg.Request) (kmsg.Response, error) {
				switch {
				case n%4 != 0:
				case random.IntN(2) == 0:
					return nil, errCut
				default:
					loseNext.Store(true)
				}
				return nil, nil
			})
			c.runBusy(c.busy())
			assert.Greater(t, c.metric("kafka_retries_total")+c.metric("errors_total"), 4.0)
		})
	}
}

func TestAnEndTxnInDoubtIsNeverSentAgain(t *testing.T) {
	c := newCluster(t)
	var lostEpoch, resent atomic.Int64
	lostEpoch.Store(-1)
	c.on(kmsg.EndTxn, func(n int64, request kmsg.Request) (kmsg.Response, error) {
		end, _ := request.(*kmsg.EndTxnRequest)
		if n == 3 {
			lostEpoch.Store(int64(end.ProducerEpoch))
			return nil, errCut
		}
		if int64(end.ProducerEpoch) == lostEpoch.Load() {
			resent.Add(1)
		}
		return nil, nil
	})
	c.runBusy(c.busy())
	assert.Zero(t, resent.Load())
}

func TestAStaleCheckpointFromADeposedLeaderIsFoundOut(t *testing.T) {
	c := newCluster(t)
	folder := c.busy()
	c.runBusy(folder)
	// Until the claim is written, the checkpoint topic seems to end early.
	var claimed atomic.Bool
	c.on(kmsg.Produce, func(int64, kmsg.Request) (kmsg.Response, error) { claimed.Store(true); return nil, nil })
	c.on(kmsg.ListOffsets, func(_ int64, request kmsg.Request) (kmsg.Response, error) {
		list, _ := request.(*kmsg.ListOffsetsRequest)
		if claimed.Load() || list.Topics[0].Topic != checkpointTopic {
			return nil, nil
		}
		return &kmsg.ListOffsetsResponse{Version: list.Version, Topics: []kmsg.ListOffsetsResponseTopic{{
			Topic: checkpointTopic, Partitions: []kmsg.ListOffsetsResponseTopicPartition{{}},
		}}}, nil
	})
	assert.Zero(t, c.run(folder).Records)
	assert.Contains(t, c.log.String(), "out of date")
	assert.Equal(t, sequence(busyRows), ids(t, c.lines()))
}

func TestAnOutageIsWaitedOutAndToldOf(t *testing.T) {
	var away atomic.Bool
	c := newCluster(t, lossy(away.Load))
	folder := c.busy()
	c.on(kmsg.Produce, func(n int64, _ kmsg.Request) (kmsg.Response, error) {
		if n == 10 {
			away.Store(true)
		}
		return nil, nil
	})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		defer away.Store(false)
		assert.Eventually(t, func() bool { return strings.Contains(c.log.String(), "waiting for Kafka") }, time.Minute, 10*time.Millisecond)
		assert.Zero(t, c.metric("kafka_up"))
		assert.Contains(t, c.metrics.Status().WaitingFor, "Kafka")
	})
	c.runBusy(folder)
	watcher.Wait()
	assert.Contains(t, c.log.String(), "Kafka answers again")
	assert.InDelta(t, 1, c.metric("kafka_up"), 0)
}

func TestThrottlingIsHonoured(t *testing.T) {
	c := newCluster(t)
	var asked atomic.Int64
	var pause atomic.Int64
	c.on(kmsg.Produce, func(n int64, request kmsg.Request) (kmsg.Response, error) {
		switch n {
		case 5:
			response := produceError(request, kerr.RequestTimedOut.Code)
			response.ThrottleMillis = 300
			asked.Store(time.Now().UnixNano())
			return response, nil
		case 6:
			pause.Store(time.Now().UnixNano() - asked.Load())
		}
		return nil, nil
	})
	c.runBusy(c.busy())
	assert.GreaterOrEqual(t, time.Duration(pause.Load()), 300*time.Millisecond)
	assert.InDelta(t, 0.3, c.metric("kafka_throttled_seconds_total"), 1e-9)
}

func TestOfTwoInstancesOneIsFenced(t *testing.T) {
	c := newCluster(t)
	folder := c.busy()
	begun, overtaken := make(chan struct{}), make(chan struct{})
	c.on(kmsg.Produce, func(n int64, _ kmsg.Request) (kmsg.Response, error) {
		if n == 9 {
			close(begun)
			c.SleepControl(func() { <-overtaken })
		}
		return nil, nil
	})
	var older sync.WaitGroup
	var olderErr error
	older.Go(func() { _, olderErr = c.tryRun(t.Context(), folder, "kafka.commit_interval", "0s") })
	<-begun
	c.run(folder)
	close(overtaken)
	older.Wait()
	requireKind(t, exporter.Fenced, olderErr, "--name")
	assert.Equal(t, sequence(busyRows), ids(t, c.lines()))
}

func TestAStopEndsTheOpenTransaction(t *testing.T) {
	for name, rowsPerTransaction := range map[string]int{"by committing it": 20, "by aborting half a source transaction": busyRows} {
		t.Run(name, func(t *testing.T) {
			c, log := newCluster(t), newLog()
			c.createTopic(topic, 1, map[string]string{"max.message.bytes": "20000"})
			for id := 0; id < busyRows; id += rowsPerTransaction {
				log.Transaction(id, rowsPerTransaction, "text")
			}
			folder, slow := folderOf(t, log), []string{"kafka.commit_interval", "20s", "output.part_size", "5000"}
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			c.on(kmsg.Produce, func(n int64, _ kmsg.Request) (kmsg.Response, error) {
				if n == 5 {
					stop()
				}
				return nil, nil
			})
			result, err := c.tryRun(ctx, folder, slow...)
			require.ErrorIs(t, err, context.Canceled)
			stable, err := c.admin.ListCommittedOffsets(t.Context(), topic)
			require.NoError(t, err)
			ends, err := c.admin.ListEndOffsets(t.Context(), topic)
			require.NoError(t, err)
			assert.Equal(t, ends[topic][0].Offset, stable[topic][0].Offset, "no transaction is left open")
			assert.Equal(t, rowsPerTransaction < busyRows, result.Inserts > 0)
			assert.Equal(t, sequence(int(result.Inserts)), ids(t, c.lines()))

			c.run(folder, slow...)
			assert.Equal(t, sequence(busyRows), ids(t, c.lines()))
		})
	}
}
