package exporter

import (
	"cmp"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
)

// makeFormat takes settings that have been validated.
func (r *replay) makeFormat() (err error) {
	o := &r.Config.Output
	r.format = format.Options{PartSize: int(o.PartSize), Int64AsStrings: o.Int64AsStrings}
	topics := &r.format.Topics
	if topics.Base, topics.Template = r.Config.Kafka.Topic, cmp.Or(o.TopicTemplate, "{topic}"); r.offset != nil {
		topics.Base = cmp.Or(topics.Base, r.offset.Prefix)
	}
	switch topics.Base = cmp.Or(topics.Base, "binlog"); o.Format {
	case "debezium":
		topics.Template = cmp.Or(o.TopicTemplate, format.DebeziumTemplate)
		r.format.Dialect, err = format.NewDebezium(debeziumOptions(&o.Debezium, topics.Base))
	case "maxwell":
		r.format.Dialect = format.NewMaxwell(format.MaxwellOptions(o.Maxwell))
	case "canal":
		zone, _ := time.LoadLocation(o.Canal.TimeZone)
		r.format.Executed = o.Canal.GTIDOn
		r.format.Dialect, err = format.NewCanal(format.CanalOptions{
			PartitionHash: o.Canal.PartitionHash, DatabaseHash: o.Canal.DatabaseHash, PartitionsNum: o.Canal.PartitionsNum,
			FilterDDL: o.Canal.FilterQueryDDL, Zone: zone,
		})
	}
	return err
}

func debeziumOptions(d *config.Debezium, prefix string) format.DebeziumOptions {
	return format.DebeziumOptions{
		Prefix: prefix, MariaDB: d.Connector == "mariadb", Version: d.Version,
		KeySchemas: *cmp.Or(d.KeySchemas, &d.Schemas), ValueSchemas: d.Schemas, ReplaceNullWithDefault: d.ReplaceNullWithDefault,
		Decimals: d.DecimalHandlingMode, DecimalFormat: d.DecimalFormat, UnsignedBigints: d.BigintUnsignedHandlingMode,
		Binary: d.BinaryHandlingMode, TimePrecision: d.TimePrecisionMode, AdjustsYears: d.EnableTimeAdjuster,
		KeyColumns: d.MessageKeyColumns, Skipped: d.SkippedOperations, Tombstones: d.TombstonesOnDelete, TransactionMetadata: d.ProvideTransactionMetadata,
	}
}
