package pipeline_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/metrics"
)

const (
	first           = "mysql-bin.000001"
	topic           = testrun.Topic
	checkpointTopic = testrun.CheckpointTopic
	transactions    = "named-transactions-80"
)

// growUnder starts a run on the first bytes of a log, and gives it the rest when it waits. It returns the run's error.
func growUnder(c *testrun.Cluster, s config.Config, log []byte, cut int) error {
	f := testrun.Follower{Cluster: c, Folder: s.Source.Paths[0]}
	f.Deliver(first, log[:cut])
	ctx, cancel := context.WithTimeout(c.T.Context(), time.Minute)
	defer cancel()
	progress, ended := metrics.New("test", time.Now), make(chan error, 1)
	go func() {
		_, err := exporter.Run(ctx, exporter.Options{Config: s, Metrics: progress})
		ended <- err
	}()
	for len(ended) == 0 && progress.Status().WaitingFor == "" {
		time.Sleep(time.Millisecond)
	}
	f.Deliver(first, log)
	return <-ended
}

// Each record is too large for a batch, so all before it is committed first; and each run may send only one.
func TestResumingFromEveryRecordWhileTheFileEndsAtEveryEvent(t *testing.T) {
	text := strings.Repeat("a", 3000)
	log := testrun.NewLog().Transaction(0, 1, text).Begin().TableMap("d", "t").Rows(1, 2, text).Rows(3, 1, text).Commit().Transaction(4, 1, text)
	const rows = 5
	for name, chosen := range map[string][]string{
		"transaction":         nil,
		"maxwell":             {"output.format", "maxwell"},
		"canal":               {"output.format", "canal"},
		"debezium":            {"output.format", "debezium", "output.debezium.schemas", "false"},
		"debezium, unchecked": {"output.format", "debezium", "output.debezium.schemas", "false", "output.debezium.topic_check", "off"},
	} {
		t.Run(name, func(t *testing.T) {
			c := testrun.NewCluster(t, kfake.NumBrokers(1))
			allowance := c.Ration()
			for _, cut := range binlogtest.Boundaries(log.Bytes)[1:] {
				own := fmt.Sprintf("cut-%06d", cut)
				s := c.Settings(t.TempDir(), append([]string{
					"kafka.topic", own, "kafka.create.enabled", "true", "kafka.create.configs", "max.message.bytes=2000", "output.part_size", "4000",
					"source.follow", "true", "source.poll_interval", "1ms", "source.stop.position", fmt.Sprint(first, ":", log.Len()),
				}, chosen...)...)
				for range rows - 1 {
					allowance.Store(1)
					testrun.RequireKind(t, exporter.Settings, growUnder(c, s, log.Bytes, cut), own)
				}
				allowance.Store(1)
				require.NoError(t, growUnder(c, s, log.Bytes, cut))
				published := c.Under(own)
				assert.Len(t, published, rows)
				conformance.SameRecords(t, testrun.Records(t, s), published)
			}
		})
	}
}

func TestATransactionThatAMissingTopicCutGoesOnWhereItWas(t *testing.T) {
	c := testrun.NewCluster(t)
	folder := testrun.FolderOf(t, testrun.NewLog().Begin().Insert(1).Insert(2).TableMap("d", "late").Rows(3, 2, "").Insert(5).Commit())
	s := c.Settings(folder, "output.format", "debezium", "output.debezium.provide_transaction_metadata", "true")
	c.CreateTopic(topic+".transaction", 1, nil)
	c.CreateTopic(topic+".d.t", 1, nil)
	_, err := c.TryWith(s)
	testrun.RequireKind(t, exporter.Settings, err, topic+".d.late")
	stopped := c.Checkpoint()
	assert.Equal(t, 3, stopped.Parts)
	assert.Nil(t, stopped.HandBack.Offsets)

	c.CreateTopic(topic+".d.late", 1, nil)
	assert.Equal(t, int64(4), c.RunWith(s).Records)
	conformance.SameRecords(t, testrun.Records(t, s), c.Under(topic+"."))
}
