package sink

import (
	"log/slog"
	"strconv"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

// A Backlog is what is left of an archive to publish.
type Backlog struct {
	Bytes int64
	Age   time.Duration
}

// LogTopic says what a run publishes to, and warns if that can't hold the backlog.
func LogTopic(logger *slog.Logger, settings *config.Config, topic *kafka.Topic, left Backlog) {
	if topic.Configs == nil {
		return
	}
	logger = logger.With("topic", topic.Name, "retention.ms", topic.Configs["retention.ms"], "retention.bytes",
		topic.Configs["retention.bytes"])
	logger.Info("publishing to", "partitions", topic.Partitions, "cleanup.policy", topic.Configs["cleanup.policy"])
	if risk := retentionRisk(settings, topic, left); risk != "" {
		logger.Warn("the topic's retention looks too small for this replay, so records may be deleted before they are read: " + risk)
	}
	if limit, known := topic.MaxMessageBytes(); known && limit < int(settings.Output.PartSize) && !settings.Output.HasRowRecords() {
		logger.Warn("the topic's max.message.bytes is less than output.part_size, so a large transaction may stop the run",
			"max.message.bytes", limit, "output.part_size", int(settings.Output.PartSize))
	}
}

// shortRetention leaves consumers little time to catch up with a burst.
const shortRetention = 24 * time.Hour

func retentionRisk(settings *config.Config, topic *kafka.Topic, left Backlog) string {
	room, _ := strconv.ParseInt(topic.Configs["retention.bytes"], 10, 64)
	if settings.Kafka.Partitioner == "hash" {
		room *= int64(topic.Partitions)
	}
	milliseconds, _ := strconv.ParseInt(topic.Configs["retention.ms"], 10, 64)
	switch {
	case topic.Configs["cleanup.policy"] == "compact":
	case room > 0 && room < left.Bytes && !settings.Output.HasRowRecords():
		return "it holds less than the archive's size; `binlog2kafka verify` says how much it will get"
	case milliseconds <= 0:
	case milliseconds < shortRetention.Milliseconds():
		return "it keeps records for less than a day"
	case settings.Kafka.Timestamp == "commit" && left.Age.Milliseconds() > milliseconds:
		return "kafka.timestamp is commit, and the archive is older than that"
	}
	return ""
}
