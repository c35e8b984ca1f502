package kafka_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

func remake(c *testrun.Cluster, name string, records int) {
	_, err := c.Admin.DeleteTopic(c.T.Context(), name)
	require.NoError(c.T, err)
	if records >= 0 {
		c.CreateTopic(name, 1, nil)
	}
	for range records {
		c.Produce(name, "", "another's")
	}
}

func TestATopicThatWasMadeAgainAndHasGrownIsKnownByItsID(t *testing.T) {
	for _, format := range []string{"transaction", "debezium"} {
		t.Run(format, func(t *testing.T) {
			c, folder := testrun.NewCluster(t), testrun.FolderOf(t, testrun.NewLog().Transaction(0, 1, ""))
			settings := []string{"output.format", format, "kafka.create.enabled", "true"}
			c.Run(folder, settings...)
			remake(c, c.Under(topic)[0].Topic, 10)
			for range 2 {
				c.RequireFailure(exporter.Settings, "made again, since its id was", folder, settings...)
			}
			to := exporter.ResetOptions{To: c.Checkpoint().Position.String()}
			require.NoError(t, exporter.Reset(t.Context(), c.Options(folder, settings...), to))
			assert.Zero(t, c.Run(folder, settings...).Records)
		})
	}
}

func TestATopicThatGoesUnderARunStopsIt(t *testing.T) {
	for name, test := range map[string]struct{ records, more int }{"deleted": {-1, 1}, "made again": {10, 1}, "deleted while idle": {-1, 0}} {
		t.Run(name, func(t *testing.T) {
			c, log := testrun.NewCluster(t), testrun.NewLog().Transaction(0, 1, "")
			folder, ended := testrun.FolderOf(t, log), make(chan error, 1)
			go func() {
				_, err := c.TryRun(t.Context(), folder, "source.follow", "true", "source.poll_interval", "1ms")
				ended <- err
			}()
			f := testrun.Follower{Cluster: c, Folder: folder}
			f.Reaches(first, int(log.Len()))
			reached := c.Checkpoint().Position
			remake(c, topic, test.records)
			if test.more > 0 {
				f.Deliver(first, log.Transaction(1, test.more, "").Bytes)
			}
			testrun.RequireKind(t, exporter.Settings, <-ended, `topic "rows" was deleted`)
			assert.Equal(t, reached, c.Checkpoint().Position)
		})
	}
}

func TestADeletedTopicStopsOnlyARunThatHasMoreForIt(t *testing.T) {
	c, log := testrun.NewCluster(t), testrun.RowsOf("d.dropped", "d.t")
	settings := []string{"output.format", "debezium", "kafka.create.enabled", "true"}
	c.Run(testrun.FolderOf(t, log), settings...)
	remake(c, topic+".d.dropped", -1)
	assert.Equal(t, int64(1), c.Run(testrun.FolderOf(t, log.Transaction(2, 1, "")), settings...).Records)
	more := testrun.FolderOf(t, log.Begin().TableMap("d", "dropped").Rows(3, 1, "").Commit())
	c.RequireFailure(exporter.Settings, `topic "rows.d.dropped" was deleted, and more records are due there`, more, settings...)
	assert.Len(t, c.Under(topic+"."), 2)
}

func TestPartitionsThatAreAddedStopAFormatWhoseKeysWouldMove(t *testing.T) {
	for format, moves := range map[string]bool{"debezium": true, "maxwell": true, "canal": false, "transaction": false} {
		t.Run(format, func(t *testing.T) {
			c, log := testrun.NewCluster(t), testrun.NewLog().Query("CREATE TABLE t (id INT PRIMARY KEY, text LONGTEXT) CHARSET utf8mb4")
			settings := []string{"output.format", format, "kafka.create.enabled", "true", "kafka.create.partitions", "2"}
			c.Run(testrun.FolderOf(t, log.Transaction(0, 1, "")), settings...)
			_, err := c.Admin.CreatePartitions(t.Context(), 1, c.Under(topic)[0].Topic)
			require.NoError(t, err)
			folder := testrun.FolderOf(t, log.Transaction(1, 1, ""))
			if moves {
				c.RequireFailure(exporter.Settings, "had 2 partitions for this pipeline's earlier records, and now has 3", folder, settings...)
				c.RequireFailure(exporter.Settings, "kafka.allow_new_partitions", folder, settings...)
			}
			assert.Equal(t, int64(1), c.Run(folder, append(settings, "kafka.allow_new_partitions", strconv.FormatBool(moves))...).Records)
			assert.Equal(t, int64(1), c.Run(testrun.FolderOf(t, log.Transaction(2, 1, "")), settings...).Records)
		})
	}
}

func TestAClusterWithNoTopicIDsIsCheckedByItsOffsets(t *testing.T) {
	c, folder := testrun.NewCluster(t, kfake.MaxVersions(kversion.V2_7_0())), testrun.FolderOf(t, testrun.NewLog().Transaction(0, 1, ""))
	c.Run(folder)
	remake(c, topic, 0)
	c.RequireFailure(exporter.Settings, "ends at offset 0", folder)
}
