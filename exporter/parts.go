package exporter

import (
	"bytes"
	"cmp"
	"os"
	"strings"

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

func (r *replay) newFormat(router *sink.Router) (format.Format, error) {
	switch o := &r.config.Output; o.Format {
	case "debezium":
		return r.newDebezium()
	case "maxwell":
		return maxwell.New(maxwell.Options(o.Maxwell), r.topics()), nil
	case "canal":
		return canal.New(canal.Options(o.Canal), r.topics(), int(o.PartSize))
	}
	topic, err := router.Topic(r.topics().Base)
	if err != nil {
		return nil, err
	}
	options := transaction.Options{Topic: topic.Name, Int64AsStrings: r.config.Output.Int64AsStrings, Hash: r.config.Kafka.Partitioner == "hash"}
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

func (r *replay) newDebezium() (*debezium.Format, error) {
	d := &r.config.Output.Debezium
	return debezium.New(debezium.Options{
		Topics: r.topics(), Connector: d.Connector, Version: d.Version,
		KeySchemas: *cmp.Or(d.KeySchemas, &d.Schemas), ValueSchemas: d.Schemas, ReplaceNullWithDefault: d.ReplaceNullWithDefault,
		Decimals: d.DecimalHandlingMode, DecimalFormat: d.DecimalFormat, UnsignedBigints: d.BigintUnsignedHandlingMode,
		Binary: d.BinaryHandlingMode, TimePrecision: d.TimePrecisionMode, AdjustsYears: d.EnableTimeAdjuster,
		KeyColumns: d.MessageKeyColumns, Skipped: d.SkippedOperations, Tombstones: d.TombstonesOnDelete,
		TransactionMetadata: d.ProvideTransactionMetadata,
	})
}

// leastHashKey is where guessing the key stops being easier than guessing the values.
const leastHashKey = 16

func newFilter(c *config.Config) (f *filter.Filter, hashKey []byte, err error) {
	columns := &c.Filter.Columns
	if len(columns.Hash) > 0 {
		text, err := os.ReadFile(columns.HashKeyFile)
		hashKey = bytes.TrimRight(text, "\r\n")
		if err != nil {
			return nil, nil, config.Errorf("filter.columns.hash_key_file: %w", err)
		} else if len(hashKey) < leastHashKey {
			return nil, nil, config.Errorf("filter.columns.hash_key_file holds fewer than %d bytes: make a key with `openssl rand -hex 32`", leastHashKey)
		}
	}
	options := filter.Options{
		Include: c.Filter.Include, Exclude: c.Filter.Exclude, FoldCase: c.Source.LowerCaseTableNames != 0,
		Drop: columns.Drop, Mask: columns.Mask, Hash: columns.Hash, HashKey: hashKey,
	}
	if c.Output.Format == "maxwell" {
		options.ToolSchemas = []string{maxwell.Database}
	}
	f, err = filter.New(options)
	return f, hashKey, err
}

// defaultTopic returns one as a run with these settings would create it.
func (r *replay) defaultTopic(name string) (*kafka.Topic, error) {
	return new(kafka.DefaultTopic(name, r.options.creation())), nil
}

// newClient returns one for a run's data topics.
func (r *replay) newClient(options kafka.Options) (*kafka.Client, error) {
	if r.log.Files.IsStdin() {
		return nil, config.Errorf("run can't read standard input, because it must be able to go back to its checkpoint: save it to a file")
	}
	options.AnyTopic = r.config.Output.HasRowRecords()
	if !options.AnyTopic {
		options.Topic = r.config.Kafka.Topic
	}
	return kafka.New(options), nil
}

func (o *Options) kafkaOptions() kafka.Options {
	settings, create := &o.Config.Kafka, o.creation()
	return kafka.Options{
		Brokers: settings.Brokers, ClientID: settings.ClientID, Pipeline: o.Config.Pipeline(),
		CheckpointTopic: settings.CheckpointTopic, TransactionTimeout: settings.TransactionTimeout,
		Create: create, TLS: kafka.TLS(settings.TLS), SASL: saslOptions(&settings.SASL),
		Logger: o.Logger, Observer: o.Metrics,
	}
}

// creation makes no topic for another tool's format unasked, since its partition count decides where keys go.
func (o *Options) creation() kafka.Creation {
	given := &o.Config.Kafka.Create
	create := kafka.Creation{
		Data: !o.Config.Output.HasRowRecords(), Checkpoints: true,
		Partitions: given.Partitions, Replication: given.Replication, Configs: given.Configs,
	}
	if given.Enabled != nil {
		create.Data, create.Checkpoints = *given.Enabled, *given.Enabled
	}
	return create
}

func saslOptions(s *config.SASL) kafka.SASL {
	if s.Mechanism == "none" {
		return kafka.SASL{}
	}
	o := &s.OAuth
	return kafka.SASL{
		Mechanism: strings.ToUpper(s.Mechanism), Username: s.Username,
		Password:     kafka.Secret{Value: string(s.Password), File: s.PasswordFile, Setting: "kafka.sasl.password_file"},
		Token:        kafka.Secret{File: o.TokenFile, Setting: "kafka.sasl.oauth.token_file"},
		ClientSecret: kafka.Secret{Value: string(o.ClientSecret), File: o.ClientSecretFile, Setting: "kafka.sasl.oauth.client_secret_file"},
		TokenURL:     o.TokenURL, ClientID: o.ClientID, Scopes: o.Scopes, Extensions: o.Extensions,
	}
}
