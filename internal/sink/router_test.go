package sink_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

func TestHashedRecordsLandWhereJavaWouldPutThem(t *testing.T) {
	c := testrun.NewCluster(t)
	c.Run(binlogtest.Folder(transactions), "kafka.partitioner", "hash", "kafka.create.partitions", "7", "kafka.timestamp", "commit")
	records := c.Records()
	java := kgo.StickyKeyPartitioner(nil).ForTopic(topic)
	for _, record := range records {
		assert.Equal(t, java.Partition(record, 7), int(record.Partition))
		assert.Contains(t, string(record.Value), `"commit_time":"`+record.Timestamp.UTC().Format("2006-01-02T15:04:05.000"))
	}
	assert.Len(t, records, bytes.Count(testrun.Dump(t, binlogtest.Folder(transactions)).Lines, []byte("\n")))
}

func TestATopicIsNotCreatedUnasked(t *testing.T) {
	c := testrun.NewCluster(t)
	folder := testrun.FolderOf(t, testrun.NewLog().Transaction(0, 3, "text"))
	c.RequireFailure(exporter.Settings, "--partitions", folder, "output.format", "debezium")
	c.RequireFailure(exporter.Settings, "--partitions", folder, "output.format", "maxwell")
	c.CreateTopic(topic+".d.t", 2, nil)
	assert.Equal(t, int64(3), c.Run(folder, "output.format", "debezium").Records)
	c.RequireFailure(exporter.Settings, "output.debezium.schemas was the default", folder, "output.format", "debezium", "output.debezium.schemas", "false")
	assert.NotContains(t, c.Log.String(), "topic="+topic+".d.t with=", "it was not created")
}

func TestRetentionIsLoggedAndASmallOneWarnedOf(t *testing.T) {
	for name, configs := range map[string]map[string]string{
		"": {"retention.ms": "-1"}, "less than the archive's size": {"retention.bytes": "1000"}, "less than a day": {"retention.ms": "3600000"},
		"the archive is older": {"retention.ms": "86400000"},
	} {
		t.Run(name, func(t *testing.T) {
			c := testrun.NewCluster(t)
			c.CreateTopic(topic, 1, configs)
			c.Run(testrun.FolderOf(t, testrun.NewLog().Transaction(0, 100, "from 2023")), "kafka.timestamp", "commit")
			assert.Contains(t, c.Log.String(), "retention.ms=")
			assert.Equal(t, name != "", strings.Contains(c.Log.String(), "looks too small"))
			assert.Contains(t, c.Log.String(), name)
		})
	}
}
