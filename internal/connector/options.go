package connector

import (
	"cmp"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
)

// FormatOptions returns those of Debezium's format. The connector may be nil.
//
// Values go one way. A property that has a setting of ours is suggested to that, and the setting is read here. The others come from the connector.
func FormatOptions(settings *config.Config, c *Connector, topics format.Topics) debezium.Options {
	d := &settings.Output.Debezium
	o := debezium.Options{
		Topics: topics, Connector: d.Connector, Release: connect.ParseRelease(d.Version),
		Decimals: d.DecimalHandlingMode, UnsignedBigints: d.BigintUnsignedHandlingMode, Binary: d.BinaryHandlingMode,
		TimePrecision: d.TimePrecisionMode, AdjustsYears: d.EnableTimeAdjuster, KeyColumns: d.MessageKeyColumns, Skipped: d.SkippedOperations,
		Tombstones: d.TombstonesOnDelete, TransactionMetadata: d.ProvideTransactionMetadata,
	}
	value := connect.JSON{Schemas: d.Schemas, NumericDecimals: d.DecimalFormat == "numeric", KeepsNull: !d.ReplaceNullWithDefault}
	key := value
	if c == nil {
		key.Schemas = *cmp.Or(d.KeySchemas, &d.Schemas)
		if o.Chain = (connect.Chain{Key: key, Value: value, Headers: connect.SimpleHeader{}}); o.Release < 200 {
			o.SchemaNames = "avro"
		}
		return o
	}
	o.Shaping, o.Chain = c.Shaping, c.Chain
	theirs, hasJSONValues := c.json["value"]
	if hasJSONValues {
		o.Value = value
	}
	// A setting that is given for values holds for keys too.
	if own, hasJSONKeys := c.json["key"]; hasJSONKeys {
		if !hasJSONValues || theirs.NumericDecimals == value.NumericDecimals && theirs.KeepsNull == value.KeepsNull {
			key = own
		}
		key.Schemas = *cmp.Or(d.KeySchemas, &d.Schemas)
		o.Key = key
	}
	return o
}
