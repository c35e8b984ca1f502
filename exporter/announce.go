package exporter

import (
	"context"
	"strconv"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

func (p *publisher) announce(from *state, resumes bool) {
	switch logger := p.Logger.With("pipeline", p.Config.Pipeline(), "files", len(p.archive.Files)); {
	case resumes:
		logger.Info("resuming from the checkpoint", "at", from.position().String())
	case p.offset != nil:
		logger.Info("starting at Debezium's offset", "at", p.offset.String())
	default:
		logger.Info("starting: this pipeline has no checkpoint", "at", from.FirstFile)
	}
}

func (p *publisher) describe(topic *kafka.Topic, left remainder) {
	if topic.Configs == nil {
		return
	}
	logger := p.Logger.With("topic", topic.Name, "retention.ms", topic.Configs["retention.ms"], "retention.bytes", topic.Configs["retention.bytes"])
	logger.Info("publishing to", "partitions", topic.Partitions, "cleanup.policy", topic.Configs["cleanup.policy"])
	if risk := p.retentionRisk(topic, left); risk != "" {
		logger.Warn("the topic's retention looks too small for this replay, so records may be deleted before they are read: " + risk)
	}
	if limit, known := topic.MaxMessageBytes(); known && limit < int(p.Config.Output.PartSize) && p.format.Dialect == nil {
		p.Logger.Warn("the topic's max.message.bytes is less than output.part_size, so a large transaction may stop the run",
			"max.message.bytes", limit, "output.part_size", int(p.Config.Output.PartSize))
	}
}

// shortRetention leaves consumers little time to catch up with a burst.
const shortRetention = 24 * time.Hour

func (p *publisher) retentionRisk(topic *kafka.Topic, left remainder) string {
	if topic.Configs["cleanup.policy"] == "compact" {
		return ""
	}
	room, _ := strconv.ParseInt(topic.Configs["retention.bytes"], 10, 64)
	if p.Config.Kafka.Partitioner == "hash" {
		room *= int64(topic.Partitions)
	}
	if room > 0 && p.format.Dialect == nil && room < left.bytes {
		return "it holds less than the archive's size; `binlog2kafka verify` says how much it will get"
	}
	milliseconds, _ := strconv.ParseInt(topic.Configs["retention.ms"], 10, 64)
	if milliseconds <= 0 {
		return ""
	}
	if milliseconds < shortRetention.Milliseconds() {
		return "it keeps records for less than a day"
	}
	if p.Config.Kafka.Timestamp == "commit" && left.age.Milliseconds() > milliseconds {
		return "kafka.timestamp is commit, and the archive is older than that"
	}
	return ""
}

// A remainder is what is left of the archive to publish.
type remainder struct {
	bytes int64
	age   time.Duration
}

func (p *publisher) remainder(ctx context.Context, from *state) remainder {
	left := remainder{bytes: p.archive.Size() - from.doneBytes}
	for file := range p.archive.Heads(ctx, max(p.archive.Index(from.After.File), 0)) {
		left.age = time.Since(time.Unix(int64(file.Time), 0))
		break
	}
	return left
}
