package setup

import (
	"bytes"
	"os"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/format/maxwell"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

// leastHashKey is where guessing the key stops being easier than guessing the values.
const leastHashKey = 16

func (s *Setup) newFilter(own *debezium.Options) (f *filter.Filter, hashKey []byte, err error) {
	c := &s.Config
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
	options.Captures = own.Captured.Table
	if c.Output.Format == "maxwell" {
		options.ToolSchemas = []string{maxwell.Database}
	}
	f, err = filter.New(options)
	return f, hashKey, err
}

// defaultTopics returns what gives each as a run with these settings would create it. They share their configs.
func (s *Setup) defaultTopics() func(name string) kafka.Topic {
	model := kafka.DefaultTopic("", s.Config.Kafka.Create)
	return func(name string) kafka.Topic {
		if s.Connector.HasCreationGroups() {
			return kafka.DefaultTopic(name, s.createFor(name))
		}
		topic := model
		topic.Name = name
		return topic
	}
}

func (s *Setup) createFor(topic string) config.Create {
	return s.Connector.CreateFor(topic, s.Config.Kafka.Create)
}

// Patience outlasts the election of a leader, and soon shows a wrong address.
const Patience = 5 * time.Second

// CheckpointClient returns one that knows of no data topic.
func (s *Setup) CheckpointClient(patience time.Duration) *kafka.Client {
	options := s.KafkaOptions(patience)
	options.Topic, options.AnyTopic = "", false
	return kafka.New(options)
}

// ReadOnlyClient returns one that creates no topic, and soon gives up.
func (s *Setup) ReadOnlyClient() *kafka.Client {
	options := s.KafkaOptions(Patience)
	options.ReadOnly = true
	return kafka.New(options)
}

// KafkaOptions takes zero for the patience that the settings have.
func (s *Setup) KafkaOptions(patience time.Duration) kafka.Options {
	c := &s.Config
	return kafka.Options{
		Kafka: c.Kafka, Pipeline: c.Pipeline(), AnyTopic: c.Output.HasRowRecords() || c.Connector.Config != "",
		CreateFor: s.createFor, Patience: patience, Logger: s.Logger, Observer: s.Metrics,
	}
}
