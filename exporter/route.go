package exporter

import (
	"bytes"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

// recordHeaders has the name and value of each header in turn.
var recordHeaders = []string{"content-type", format.ContentType, "binlog2kafka-format", format.Version}

// route keeps the log's order by using one partition, unless asked to hash. Then the parts of a transaction stay together.
func (r *replay) route(record *format.Record, topic *kafka.Topic) kafka.Partition {
	if r.Config.Kafka.Partitioner != "hash" {
		return kafka.Partition{Topic: topic.Name}
	}
	key := record.Key
	if record.Progress.Parts > 1 {
		key = key[:bytes.LastIndexByte(key, '/')]
	}
	return topic.PartitionFor(key)
}
