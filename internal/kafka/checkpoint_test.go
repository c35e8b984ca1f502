package kafka_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

const (
	first           = "mysql-bin.000001"
	topic           = testrun.Topic
	checkpointTopic = testrun.CheckpointTopic
	transactions    = "named-transactions-80"
)

func TestUnsafeOrMissingTopicsAreRefused(t *testing.T) {
	c, folder := testrun.NewCluster(t), binlogtest.Folder(transactions)
	c.CreateTopic("expiring", 1, map[string]string{"cleanup.policy": "compact,delete"})
	c.CreateTopic("plain", 1, nil)
	c.CreateTopic("wide", 2, map[string]string{"cleanup.policy": "compact"})
	c.RequireFailure(exporter.Settings, "cleanup.policy=compact,delete", folder, "kafka.checkpoint_topic", "expiring")
	c.RequireFailure(exporter.Settings, "cleanup.policy=delete", folder, "kafka.checkpoint_topic", "plain")
	c.RequireFailure(exporter.Settings, "2 partitions", folder, "kafka.checkpoint_topic", "wide")
	c.RequireFailure(exporter.Settings, "kafka.create.enabled", folder, "kafka.create.enabled", "false")
	assert.Nil(t, c.Checkpoint().Position)
}

func TestATopicThatWasMadeAgainIsNoticed(t *testing.T) {
	c, folder := testrun.NewCluster(t), binlogtest.Folder(transactions)
	c.Run(folder)
	_, err := c.Admin.DeleteTopic(t.Context(), topic)
	require.NoError(t, err)
	c.RequireFailure(exporter.Settings, "was deleted", folder)
	require.NoError(t, exporter.Reset(t.Context(), c.Options(""), exporter.ResetOptions{}))
	c.Run(folder)
	conformance.Check(t, transactions, c.Lines())
}

func TestACheckpointThatCannotBeReadIsNeverTakenForNone(t *testing.T) {
	c := testrun.NewCluster(t)
	c.CreateTopic(checkpointTopic, 1, map[string]string{"cleanup.policy": "compact"})
	for value, want := range map[string]string{`{"version":99}`: "newer build", "text": "not a checkpoint", `{"version":1,"state":{"gtids":"x"}}`: "can't be read"} {
		c.Produce(checkpointTopic, topic, value)
		c.RequireFailure(exporter.Settings, want, binlogtest.Folder(transactions))
	}
}

func TestACheckpointIsFoundBehindManyOthers(t *testing.T) {
	c := testrun.NewCluster(t)
	c.Run(binlogtest.Folder(transactions))
	for range 400 {
		c.Produce(checkpointTopic, "another pipeline", testrun.Noise(300))
	}
	assert.Zero(t, c.Run(binlogtest.Folder(transactions)).Records)
}

func TestACheckpointOfThousandsOfTopicsFitsInATopicOfTheUsualLimit(t *testing.T) {
	c, tables := testrun.NewCluster(t, kfake.NumBrokers(1)), make([]string, 2200)
	for i := range tables {
		tables[i] = fmt.Sprintf("d.t%063d", i)
	}
	s := c.Settings(testrun.FolderOf(t, testrun.RowsOf(tables...)), "output.format", "debezium", "kafka.create.enabled", "true", "kafka.topic", strings.Repeat("p", 180))
	assert.EqualValues(t, len(tables), c.RunWith(s).Records)
	assert.Zero(t, c.RunWith(s).Records)
}
