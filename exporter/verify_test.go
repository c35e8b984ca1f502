package exporter_test

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

func verify(t *testing.T, path string, keysAndValues ...string) (*exporter.Verification, error) {
	t.Helper()
	found, err := exporter.Verify(t.Context(), exporter.Options{Config: testrun.Settings(t, path, keysAndValues...)})
	require.NotNil(t, found, err)
	return found, err
}

const (
	first        = "mysql-bin.000001"
	second       = "mysql-bin.000002"
	third        = "mysql-bin.000003"
	topic        = testrun.Topic
	transactions = "named-transactions-80"
	evolution    = "tracked-evolution-80"
)

func TestVerifyForetellsTheRun(t *testing.T) {
	const name = "named-transactions-mariadb"
	c, folder := testrun.NewCluster(t), binlogtest.Folder(name)
	found, err := verify(t, folder)
	require.NoError(t, err)
	c.Run(folder)
	var size, largest int64
	for _, record := range c.Records() {
		size, largest = size+int64(len(record.Key)+len(record.Value)), max(largest, int64(len(record.Value)))
	}
	messages, groups := conformance.Transactions(t, c.Lines()), conformance.Load(t, name).Groups
	assert.Equal(t, []int64{int64(len(messages)), size, largest}, []int64{found.Topics[0].Records, found.Topics[0].Bytes, found.LargestTransaction.Bytes})
	assert.Less(t, found.Topics[0].CompressedBytes, size/2)
	assert.Equal(t, *groups[len(groups)-1].GTID, found.GTIDs)
	assert.Equal(t, messages[0].CommitTime, found.From.Format("2006-01-02T15:04:05Z"))
	assert.Equal(t, messages[len(messages)-1].CommitTime, found.To.Format("2006-01-02T15:04:05Z"))
	assert.Len(t, found.Undecided, 1)
}

func TestVerifyFindsWhatWouldStopOrSpoilARun(t *testing.T) {
	one, _, three, _ := testrun.FourFiles(t, transactions)
	found, err := verify(t, binlogtest.Files{first: one, third: three, "mysql-bin.000007": three[:500]}.Write(t))
	testrun.RequireKind(t, exporter.Input, err, second+" should follow")
	assert.Equal(t, []int{2, 1, 3}, []int{len(found.Gaps), len(found.Faults), found.ExitStatus})

	found, err = verify(t, binlogtest.Folder("named-types-80"), "kafka.compression", "none", "kafka.create.configs", "max.message.bytes=100000")
	testrun.RequireKind(t, exporter.Input, err, "does not fit in the topic")
	assert.InDelta(t, 140_000, found.LargestRow.Bytes, 1000, "an update of a 70,000-byte document")

	found, err = verify(t, binlogtest.Folder(evolution))
	require.NoError(t, err)
	assert.Subset(t, found.Unnamed, []string{"app.person", "other.reading"})
	assert.NotContains(t, found.Unnamed, "app.barn")

	found, _ = verify(t, binlogtest.Folder("named-statements-80"))
	assert.Equal(t, int64(4), found.Statements)
}

func TestVerifyWithKafkaFindsEveryMissingTopicAndChangesNothing(t *testing.T) {
	c := testrun.NewCluster(t)
	s := c.Settings(testrun.FolderOf(t, testrun.RowsOf("d.a", "d.b", "d.c")), "output.format", "debezium")
	c.CreateTopic(topic+".d.a", 1, nil)
	var writes atomic.Int64
	for _, key := range []kmsg.Key{kmsg.Produce, kmsg.InitProducerID, kmsg.EndTxn} {
		c.On(key, func(int64, kmsg.Request) (kmsg.Response, error) {
			writes.Add(1)
			return nil, nil
		})
	}
	checks := func(found *exporter.Verification) (all []exporter.TopicCheck) {
		for _, load := range found.Topics {
			all = append(all, load.Check)
		}
		return all
	}
	found, err := c.Verify(s)
	testrun.RequireKind(t, exporter.Settings, err, topic+".d.b")
	assert.Equal(t, []exporter.TopicCheck{exporter.TopicUnchecked, exporter.TopicIsRefused, exporter.TopicIsRefused}, checks(found))
	assert.Len(t, found.Faults, 2)

	s.Kafka.Create.Enabled = new(true)
	found, err = c.Verify(s)
	require.NoError(t, err)
	assert.Equal(t, []exporter.TopicCheck{exporter.TopicUnchecked, exporter.TopicIsCreated, exporter.TopicIsCreated}, checks(found))
	topics, err := c.Admin.ListTopics(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{topic + ".d.a"}, topics.Names())
	assert.Zero(t, writes.Load())
}

func TestVerifyWithKafkaGoesByTheRealTopicAndCheckpoint(t *testing.T) {
	c, folder := testrun.NewCluster(t), testrun.FolderOf(t, testrun.NewLog().Transaction(0, 1, "").Transaction(1, 1, testrun.Noise(9000)))
	c.CreateTopic(topic, 1, map[string]string{"max.message.bytes": "3000"})
	_, err := c.Verify(c.Settings(folder))
	testrun.RequireKind(t, exporter.Input, err, "does not fit")

	c.RequireFailure(exporter.Input, "does not fit", folder)
	_, err = c.Verify(c.Settings(folder, "output.part_size", "1MiB"))
	testrun.RequireKind(t, exporter.Settings, err, "belongs to another job")
}
