package takeover

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/binlog2kafka/binlog2kafka/internal/compare"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover/shape"
)

// CheckShapes returns what holds a record against the newest of its topic, unless that is proved. Its records may be from anywhere in the log.
func (k *Takeover) CheckShapes(ctx context.Context, cluster *kafka.Client, logger *slog.Logger, isProved func(topic string) bool,
) (func(*format.Record) error, error) {
	ddl := k.NewDDL()
	shapes := shape.NewChecker(shape.Options{
		Settings: &k.Format, Logger: logger, Allows: ddl.allows, DDL: ddl.finders, OfConnector: k.isOfConnector(), IsProved: isProved,
	})
	_, err := compare.ReadEnds(ctx, compare.Options{Cluster: cluster, Sample: shapes.Sample}, func(topic string) bool { return !isProved(topic) })
	return func(r *format.Record) error { return cmp.Or(shapes.Check(ctx, r), shapes.Refusal()) }, err
}
