package setup

import (
	"cmp"
	"context"
	"fmt"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/canal"
	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/format/maxwell"
	"github.com/binlog2kafka/binlog2kafka/internal/format/transaction"
	"github.com/binlog2kafka/binlog2kafka/internal/registry"
	"github.com/binlog2kafka/binlog2kafka/internal/sink"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
)

// formats makes those of one replay.
type formats struct {
	*Setup
	options  debezium.Options
	takeover *takeover.Takeover
}

func (s *Setup) topics(offset *takeover.Offset) format.Topics {
	base := s.Config.Kafka.Topic
	if offset != nil {
		base = offset.Prefix
	}
	return format.Topics{Base: cmp.Or(base, "binlog"), Template: s.Config.Output.TopicTemplate}
}

func (f formats) new(ctx context.Context, router *sink.Router, publishes bool) (format.Format, error) {
	o, topics := &f.Config.Output, f.options.Topics
	switch o.Format {
	case "debezium":
		return debezium.New(f.withRegistry(ctx, publishes))
	case "maxwell":
		return maxwell.New(maxwell.Options(o.Maxwell), topics), nil
	case "canal":
		if f.Compares { // each row has a verdict of its own
			return canal.New(canal.Options(o.Canal), topics, 0)
		}
		return canal.New(canal.Options(o.Canal), topics, int(o.PartSize))
	}
	topic, err := router.Topic(topics.Base)
	if err != nil {
		return nil, err
	}
	options := transaction.Options{Topic: topic.Name, Int64AsStrings: o.Int64AsStrings, Hash: f.Config.Kafka.Partitioner == "hash"}
	if o.Oversize == "omit" {
		options.OmitAbove = topic.SafeBytes()
	}
	return transaction.New(options), nil
}

func (f formats) withRegistry(ctx context.Context, registers bool) debezium.Options {
	o, ddl := f.options, f.takeover.NewDDL()
	o.Schemas = func(registry string, id int64) (string, error) { return f.Schemas.Schema(ctx, registry, id) }
	o.SchemaID = func(s *connect.Subject, record *format.Record) (int64, error) {
		id, err := f.Schemas.Of(ctx, registry.Wanted{Registry: s.Registry, Subject: s.Name, Schema: s.Schema}, registers,
			func() (bool, error) { return ddl.MayBeNew(ctx, s, record) })
		if err != nil {
			err = fmt.Errorf("the transaction at %s: %w", config.Position(record.Transaction.Position), err)
		}
		return id, err
	}
	return o
}
