package checkpoint_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

const (
	first           = "mysql-bin.000001"
	second          = "mysql-bin.000002"
	third           = "mysql-bin.000003"
	topic           = testrun.Topic
	checkpointTopic = testrun.CheckpointTopic
	transactions    = "named-transactions-80"
)

func TestACheckpointServesOnlyItsOwnJobAndFiles(t *testing.T) {
	c := testrun.NewCluster(t)
	log := testrun.NewLog().Transaction(0, 1, "a")
	folder := binlogtest.Files{second: log.Bytes}.Write(t)
	c.Run(folder, "name", topic)
	generation := c.Checkpoint().Generation

	c.RequireFailure(exporter.Settings, "output.part_size was \"900KiB\", and is now \"1MiB\"", folder, "output.part_size", "1MiB")
	c.RequireFailure(exporter.Settings, "--name", folder, "name", topic, "kafka.topic", "other")
	c.RequireFailure(exporter.Settings, "would never be published", testrun.FolderOf(t, testrun.NewLog().Rotate(second), log))
	assert.Equal(t, generation, c.Checkpoint().Generation, "a wrong job must not fence the right one")

	for _, other := range [][]byte{
		binlogtest.New(binlogtest.Format{Version: "8.4.3"}).Transaction(0, 1, "a").Bytes,
		testrun.NewLog().Transaction(0, 1, "longer").Bytes,
		testrun.NewLog().Bytes,
		testrun.NewLog().Begin().TableMap("d", "t").Rows(0, 1, "a").Event(16, 0, []byte("otherxid")).Bytes,
	} {
		c.RequireFailure(exporter.Input, "not the file that the checkpoint was made in", binlogtest.Files{second: other}.Write(t))
	}
	c.RequireFailure(exporter.Input, "the checkpoint needs this file", binlogtest.Files{third: log.Bytes}.Write(t))
	assert.Equal(t, []int{0}, testrun.IDs(t, c.Lines()))

	require.NoError(t, exporter.Reset(t.Context(), c.Options(""), exporter.ResetOptions{}))
	assert.Nil(t, c.Checkpoint().Position)
	assert.Equal(t, int64(1), c.Run(folder, "output.part_size", "1MiB").Records)
}

func TestFilterAndStartBelongToTheJob(t *testing.T) {
	c, folder := testrun.NewCluster(t), binlogtest.Folder(transactions)
	hashing := func(key string) []string {
		return []string{"filter.columns.hash", "*.*.owner", "filter.columns.hash_key_file", testrun.FileWith(t, key)}
	}
	c.Run(folder, hashing("the first key, long enough")...)
	c.RequireFailure(exporter.Settings, "hash_key_file was", folder, hashing("the second key, long enough")...)
	c.RequireFailure(exporter.Settings, "filter.include was", folder, append(hashing("the first key, long enough"), "filter.include", "a.b")...)
	c.RequireFailure(exporter.Settings, "source.start.position was", folder, append(hashing("the first key, long enough"), "source.start.position", second)...)
}

func TestTheRemediesThatChangeTheFilterWorkInABegunPipeline(t *testing.T) {
	folder := testrun.FolderOf(t, testrun.NewLog().Transaction(0, 1, "").Begin().TableMap("d", "wide").Rows(1, 1, testrun.Noise(9000)).Commit().Transaction(2, 1, ""))
	small := []string{"kafka.create.configs", "max.message.bytes=3000"}
	t.Run("exclude the table", func(t *testing.T) {
		c := testrun.NewCluster(t)
		c.RequireFailure(exporter.Input, "does not fit", folder, small...)
		c.Run(folder, "filter.exclude", "d.wide")
		assert.Equal(t, []int{0, 2}, testrun.IDs(t, c.Lines()))
		c.RequireFailure(exporter.Settings, "reset --filter", folder)
	})
	t.Run("drop the column", func(t *testing.T) {
		c, dropping := testrun.NewCluster(t), []string{"filter.columns.drop", "d.wide.text", "filter.columns.assume_none_generated", "true"}
		c.RequireFailure(exporter.Input, "reset --filter", folder, small...)
		c.RequireFailure(exporter.Settings, "reset --filter", folder, dropping...)
		require.NoError(t, exporter.Reset(t.Context(), c.Options("", dropping...), exporter.ResetOptions{Filter: true}))
		c.Run(folder, dropping...)
		assert.Equal(t, testrun.Sequence(3), testrun.IDs(t, c.Lines()))
	})
	t.Run("inside a transaction", func(t *testing.T) {
		c, inFormat := testrun.NewCluster(t), []string{"output.format", "debezium", "output.debezium.topic_check", "off"}
		folder := testrun.FolderOf(t, testrun.NewLog().Begin().Insert(1).TableMap("d", "late").Rows(2, 1, "").Insert(3).Commit())
		c.CreateTopic(topic+".d.t", 1, nil)
		c.RequireFailure(exporter.Settings, "--exclude", folder, inFormat...)
		c.RequireFailure(exporter.Settings, "published in part", folder, append(inFormat, "filter.exclude", "d.t")...)
		c.Run(folder, append(inFormat, "filter.exclude", "d.late")...)
		conformance.SameRecords(t, testrun.Records(t, c.Settings(folder, append(inFormat, "filter.exclude", "d.late")...)), c.Under(topic+"."))
	})
}
