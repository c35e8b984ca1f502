package sink_test

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

const (
	first           = "mysql-bin.000001"
	topic           = testrun.Topic
	checkpointTopic = testrun.CheckpointTopic
	transactions    = "named-transactions-80"
)

func TestTheTopicHoldsWhatTheServerSaid(t *testing.T) {
	for code, compression := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		t.Run(compression, func(t *testing.T) {
			c := testrun.NewCluster(t)
			result := c.Run(binlogtest.Folder(transactions), "kafka.compression", compression)
			records := c.Records()
			conformance.Check(t, transactions, c.Lines())
			assert.Equal(t, int64(len(records)), result.Records)
			assert.Equal(t, uint8(code), records[0].Attrs.CompressionType())
			assert.Equal(t, "mysql-bin.000001:157", string(records[0].Key))
			assert.Equal(t, []kgo.RecordHeader{{Key: "content-type", Value: []byte("application/json")}, {Key: "binlog2kafka-format", Value: []byte("transaction/1")}}, records[0].Headers)
			assert.WithinDuration(t, time.Now(), records[0].Timestamp, 5*time.Minute)
			assert.InDelta(t, c.Metric("source_bytes"), c.Metric("source_done_bytes"), 0)
			assert.InDelta(t, 1, c.Metric("xa_pending"), 0)

			assert.Zero(t, c.Run(binlogtest.Folder(transactions)).Records)
			assert.Len(t, c.Records(), len(records))
		})
	}
}

func TestARowTooLargeStopsAfterAllBeforeItAndResumesInsideItsTransaction(t *testing.T) {
	c := testrun.NewCluster(t)
	c.CreateTopic(topic, 1, map[string]string{"max.message.bytes": "20000"})
	log := testrun.NewLog().Transaction(0, 5, "").Begin().TableMap("d", "t").Rows(5, 500, "small").Rows(505, 1, testrun.Noise(90_000)).Rows(506, 4, "").Commit()
	folder := testrun.FolderOf(t, log)
	c.RequireFailure(exporter.Input, "max.message.bytes", folder, "output.part_size", "5000")
	want := testrun.Dump(t, folder, "output.part_size", "5000").Lines
	lines := slices.Collect(bytes.Lines(want))
	assert.Equal(t, string(bytes.Join(lines[:len(lines)-2], nil)), string(c.Lines()))
	assert.Equal(t, len(lines)-3, c.Checkpoint().Parts)

	_, err := c.Admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: new("200000")}}, topic)
	require.NoError(t, err)
	assert.Equal(t, int64(5), c.Run(folder, "output.part_size", "5000").Inserts)
	assert.Equal(t, string(want), string(c.Lines()))
}

func TestRowsLargerThanTheMemoryBudgetGoOutWholeAndInOrder(t *testing.T) {
	c := testrun.NewCluster(t)
	c.CreateTopic(topic, 1, map[string]string{"max.message.bytes": "64000000"})
	noise := testrun.Noise(5_000_001)
	log := testrun.NewLog().Transaction(0, 1, "small").Transaction(1, 1, noise[1:]).
		Begin().TableMap("d", "t").Rows(2, 1, noise[:5_000_000]).Rows(3, 1, strings.Repeat("a", 5_000_000)).Rows(4, 1, "small").Commit()
	folder := testrun.FolderOf(t, log)
	c.Run(folder, "memory.budget", "4MiB")
	assert.Len(t, c.Records(), 5)
	assert.True(t, bytes.Equal(testrun.Dump(t, folder).Lines, c.Lines()))
}

func TestASourceTransactionIsOneKafkaTransactionWhenItCanBe(t *testing.T) {
	c := testrun.NewCluster(t)
	c.CreateTopic(topic, 1, testrun.SmallBatches("10000"))
	log := testrun.NewLog()
	for i := range 10 {
		log.Transaction(250*i, 250, "text")
	}
	c.Run(testrun.FolderOf(t, log), "output.part_size", "1000", "kafka.commit_interval", "0s")
	checkpoints := testserver.Committed(t, c.ListenAddrs(), checkpointTopic)
	assert.Greater(t, len(checkpoints), 10)
	assert.NotContains(t, string(testserver.Lines(checkpoints)), "partial")
}

func TestAStopCommitsAllThatWasSent(t *testing.T) {
	const busyRows = 6000
	for name, rowsPerTransaction := range map[string]int{"between source transactions": 20, "inside one": busyRows} {
		t.Run(name, func(t *testing.T) {
			c, log := testrun.NewCluster(t), testrun.NewLog()
			c.CreateTopic(topic, 1, map[string]string{"max.message.bytes": "20000"})
			for id := 0; id < busyRows; id += rowsPerTransaction {
				log.Transaction(id, rowsPerTransaction, "text")
			}
			// Compressed, the rows could all be on their way before the stop.
			folder, slow := testrun.FolderOf(t, log), []string{"kafka.commit_interval", "20s", "output.part_size", "5000", "kafka.compression", "none"}
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			c.On(kmsg.Produce, func(n int64, _ kmsg.Request) (kmsg.Response, error) {
				if n == 5 {
					stop()
				}
				return nil, nil
			})
			result, err := c.TryRun(ctx, folder, slow...)
			require.ErrorIs(t, err, context.Canceled)
			stable, err := c.Admin.ListCommittedOffsets(t.Context(), topic)
			require.NoError(t, err)
			ends, err := c.Admin.ListEndOffsets(t.Context(), topic)
			require.NoError(t, err)
			assert.Equal(t, ends[topic][0].Offset, stable[topic][0].Offset, "no transaction is left open")
			assert.Positive(t, result.Inserts)
			const marker = 1
			assert.Equal(t, ends[topic][0].Offset-marker, int64(len(c.Records())), "no record is aborted")
			assert.Len(t, c.Records(), int(result.Records))

			c.Run(folder, slow...)
			assert.Equal(t, testrun.Sequence(busyRows), testrun.IDs(t, c.Lines()))
		})
	}
}

func TestAFailedLastCommitIsNoCleanStop(t *testing.T) {
	c := testrun.NewCluster(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var stopped atomic.Bool
	c.On(kmsg.Produce, func(_ int64, request kmsg.Request) (kmsg.Response, error) {
		if produce, _ := request.(*kmsg.ProduceRequest); produce.Topics[0].Topic != checkpointTopic {
			stopped.Store(true)
			stop()
		}
		return nil, nil
	})
	c.On(kmsg.EndTxn, func(int64, kmsg.Request) (kmsg.Response, error) {
		if stopped.Load() {
			return nil, testrun.ErrCut
		}
		return nil, nil
	})
	result, err := c.TryRun(ctx, testrun.FolderOf(t, testrun.NewLog().Transaction(0, 1, "")),
		"source.follow", "true", "output.format", "debezium", "kafka.create.enabled", "true")
	testrun.RequireKind(t, exporter.Other, err, "last commit in doubt")
	assert.Nil(t, result.HandBack)
}
