package exporter

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/canal"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/format/maxwell"
	"github.com/binlog2kafka/binlog2kafka/internal/format/transaction"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/sink"
)

// The parts that are made of settings, which have been validated.

func (r *replay) newFormat(ctx context.Context, router *sink.Router) (format.Format, error) {
	switch o := &r.config.Output; o.Format {
	case "debezium":
		return r.newDebezium(ctx, r.purpose)
	case "maxwell":
		return maxwell.New(maxwell.Options(o.Maxwell), r.topics()), nil
	case "canal":
		return canal.New(canal.Options(o.Canal), r.topics(), int(o.PartSize))
	}
	topic, err := router.Topic(r.topics().Base)
	if err != nil {
		return nil, err
	}
	options := transaction.Options{Topic: topic.Name, Int64AsStrings: r.config.Output.Int64AsStrings,
		Hash: r.config.Kafka.Partitioner == "hash"}
	if r.config.Output.Oversize == "omit" {
		options.OmitAbove = topic.SafeBytes()
	}
	return transaction.New(options), nil
}

func (r *replay) topics() format.Topics {
	base := r.config.Kafka.Topic
	if r.offset != nil {
		base = r.offset.Prefix
	}
	return format.Topics{Base: cmp.Or(base, "binlog"), Template: r.config.Output.TopicTemplate}
}

func (r *replay) shaping() *debezium.Shaping {
	if r.options.connector == nil {
		return new(debezium.Shaping)
	}
	return &r.options.connector.Shaping
}

// leastHashKey is where guessing the key stops being easier than guessing the values.
const leastHashKey = 16

func (r *replay) newFilter() (f *filter.Filter, hashKey []byte, err error) {
	c := r.config
	columns := &c.Filter.Columns
	if len(columns.Hash) > 0 {
		text, err := os.ReadFile(columns.HashKeyFile)
		hashKey = bytes.TrimRight(text, "\r\n")
		if err != nil {
			return nil, nil, config.Errorf("filter.columns.hash_key_file: %w", err)
		} else if len(hashKey) < leastHashKey {
			return nil, nil, config.Errorf("filter.columns.hash_key_file holds fewer than %d bytes: "+
				"make a key with `openssl rand -hex 32`", leastHashKey)
		}
	}
	options := filter.Options{
		Include: c.Filter.Include, Exclude: c.Filter.Exclude, FoldCase: c.Source.LowerCaseTableNames != 0,
		Drop: columns.Drop, Mask: columns.Mask, Hash: columns.Hash, HashKey: hashKey, AssumesNoneGenerated: columns.AssumeNoneGenerated,
	}
	options.Captures = r.shaping().Captured.Table
	if c.Output.Format == "maxwell" {
		options.ToolSchemas = []string{maxwell.Database}
	}
	f, err = filter.New(options)
	return f, hashKey, err
}

// defaultTopics returns what gives each as a run with these settings would create it. They share their configs.
func (r *replay) defaultTopics() func(name string) (*kafka.Topic, error) {
	model := kafka.DefaultTopic("", r.config.Kafka.Create)
	return func(name string) (*kafka.Topic, error) {
		if r.options.connector.HasCreationGroups() {
			return new(kafka.DefaultTopic(name, r.createFor(name))), nil
		}
		topic := model
		topic.Name = name
		return &topic, nil
	}
}

func (r *replay) createFor(topic string) config.Create {
	return r.options.connector.CreateFor(topic, r.config.Kafka.Create)
}

// checkpointClient returns one that knows of no data topic.
func (r *replay) checkpointClient(patience time.Duration) *kafka.Client {
	options := r.kafkaOptions(patience)
	options.Topic, options.AnyTopic = "", false
	return kafka.New(options)
}

// readOnlyClient returns one that creates no topic, and soon gives up.
func (r *replay) readOnlyClient() *kafka.Client {
	options := r.kafkaOptions(verifyPatience)
	options.ReadOnly = true
	return kafka.New(options)
}

func (r *replay) kafkaOptions(patience time.Duration) kafka.Options {
	return kafka.Options{
		Kafka: r.config.Kafka, Pipeline: r.config.Pipeline(), AnyTopic: r.config.Output.HasRowRecords() || r.config.Connector.Config != "",
		CreateFor: r.createFor, Patience: patience, Logger: r.logger, Observer: r.options.Metrics,
	}
}
