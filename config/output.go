package config

import (
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // the image has no zones of its own

	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/canal"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
)

// Output shapes the messages.
type Output struct {
	// Format is the form of the records. All but `transaction` are row formats, which write what another tool would.
	Format string `koanf:"format" oneof:"transaction debezium maxwell canal"`
	// PartSize is the size at which a transaction is cut into several records.
	PartSize Size `koanf:"part_size"`
	// Int64AsStrings puts quotes around 64-bit numbers in the transaction format, for readers that would round them.
	Int64AsStrings bool `koanf:"int64_as_strings"`
	// Oversize is what the transaction format does with a row that is too large for the topic.
	Oversize string `koanf:"oversize" oneof:"stop omit"`

	// TopicTemplate names a row format's topics, from `{topic}`, `{database}` and `{table}`. The default is the format's own names.
	TopicTemplate string `koanf:"topic_template"`
	// AllowSharedTopics lets the run go on when two tables' names make the same topic.
	AllowSharedTopics bool `koanf:"allow_shared_topics"`

	Debezium Debezium `koanf:"debezium"`
	Maxwell  Maxwell  `koanf:"maxwell"`
	Canal    Canal    `koanf:"canal"`
}

// Debezium has the settings of the connector and of its converter, by their own names.
type Debezium struct {
	// Connector is the Debezium connector to write as.
	Connector string `koanf:"connector" oneof:"mysql mariadb"`
	// Version is the version of Debezium, from 1.9 on, since even a key's bytes depend on it. With `--connector` the default is the
	// connector's own. One after 3.8 gets the records of 3.8, if the topics' are like them.
	Version string `koanf:"version"`

	// Schemas is the JSON converters' `schemas.enable`.
	Schemas bool `koanf:"schemas"`
	// KeySchemas is the key converter's `schemas.enable`, where it differs.
	KeySchemas *bool `koanf:"key_schemas"`
	// ReplaceNullWithDefault is the converters' `replace.null.with.default`.
	ReplaceNullWithDefault bool `koanf:"replace_null_with_default"`
	// DecimalFormat is the converters' `decimal.format`.
	DecimalFormat string `koanf:"decimal_format" oneof:"base64 numeric"`

	// DecimalHandlingMode is the connector's `decimal.handling.mode`.
	DecimalHandlingMode string `koanf:"decimal_handling_mode" oneof:"precise double string"`
	// BigintUnsignedHandlingMode is the connector's `bigint.unsigned.handling.mode`.
	BigintUnsignedHandlingMode string `koanf:"bigint_unsigned_handling_mode" oneof:"long precise"`
	// BinaryHandlingMode is the connector's `binary.handling.mode`.
	BinaryHandlingMode string `koanf:"binary_handling_mode" oneof:"bytes base64 base64-url-safe hex"`
	// TimePrecisionMode is the connector's `time.precision.mode`. `connect` gives milliseconds, and NULL for a TIME outside one day.
	TimePrecisionMode string `koanf:"time_precision_mode" oneof:"adaptive_time_microseconds connect"`
	// EnableTimeAdjuster is the connector's `enable.time.adjuster`. Without it, years below 100 stay as they are.
	EnableTimeAdjuster bool `koanf:"enable_time_adjuster"`

	// MessageKeyColumns is the connector's `message.key.columns`, as `db.table:column,column;...` in regular expressions.
	MessageKeyColumns string `koanf:"message_key_columns"`
	// SkippedOperations is the connector's `skipped.operations`.
	SkippedOperations []string `koanf:"skipped_operations" oneof:"c u d t none"`
	// TombstonesOnDelete is the connector's `tombstones.on.delete`.
	TombstonesOnDelete bool `koanf:"tombstones_on_delete"`
	// ProvideTransactionMetadata is the connector's `provide.transaction.metadata`.
	ProvideTransactionMetadata bool `koanf:"provide_transaction_metadata"`

	// TopicCheck is what to make of the records that the topics have already.
	TopicCheck string `koanf:"topic_check" oneof:"strict allow_older off"`
	// Ambiguous is what to do with flattened records that may or may not be in their topic.
	Ambiguous string `koanf:"ambiguous" oneof:"stop repeat skip"`
	// AllowOtherShape is the tables whose records may differ in shape from those in their topics, as `db.table` globs.
	AllowOtherShape []string `koanf:"allow_other_shape"`
}

// Maxwell has the settings of Maxwell's daemon.
type Maxwell struct {
	// KeyFormat is Maxwell's `kafka_key_format`.
	KeyFormat string `koanf:"key_format" oneof:"hash array"`
	// PartitionBy is Maxwell's `producer_partition_by`.
	PartitionBy string `koanf:"partition_by" oneof:"database table primary_key transaction_id"`
	// PartitionHash is Maxwell's `kafka_partition_hash`.
	PartitionHash string `koanf:"partition_hash" oneof:"default murmur3"`
	// Fields is the list of fields to add, as Maxwell's `output_*` settings do.
	Fields []string `koanf:"fields" oneof:"position gtid server_id thread_id primary_key primary_key_columns"`
	// XOffset is Maxwell's `output_xoffset`.
	XOffset bool `koanf:"xoffset"`
}

// Canal has the settings of Canal.
type Canal struct {
	// PartitionHash is Canal's `canal.mq.partitionHash`, as a list of `REGEX`, `REGEX:$pk$` or `REGEX:column^column`.
	PartitionHash []string `koanf:"partition_hash"`
	// DatabaseHash is Canal's `canal.mq.database.hash`.
	DatabaseHash bool `koanf:"database_hash"`
	// FilterQueryDDL is Canal's `canal.instance.filter.query.ddl`, which leaves DDL out.
	FilterQueryDDL bool `koanf:"filter_query_ddl"`
	// TimeZone is the zone of Canal's JVM, such as `Asia/Shanghai`. TIMESTAMP values are written in it.
	TimeZone string `koanf:"time_zone"`
	// PartitionsNum is Canal's `canal.mq.partitionsNum`, which a hash is divided by. Zero is as many as the topic has.
	PartitionsNum int `koanf:"partitions_num"`
	// GTIDOn is Canal's `canal.instance.gtidon`, which fills `gtid` with the server's executed set.
	GTIDOn bool `koanf:"gtid_on"`
}

func defaultOutput() Output {
	return Output{
		Format: "transaction", PartSize: 900 << 10, Oversize: "stop",
		Debezium: Debezium{
			Connector: "mysql", Version: "3.7", Schemas: true, ReplaceNullWithDefault: true, DecimalFormat: "base64",
			DecimalHandlingMode: "precise", BigintUnsignedHandlingMode: "long", BinaryHandlingMode: "bytes",
			TimePrecisionMode: "adaptive_time_microseconds", EnableTimeAdjuster: true,
			SkippedOperations: []string{"t"}, TombstonesOnDelete: true, TopicCheck: "strict", Ambiguous: "stop",
		},
		Maxwell: Maxwell{KeyFormat: "hash", PartitionBy: "database", PartitionHash: "default", XOffset: true},
		Canal:   Canal{DatabaseHash: true, TimeZone: "UTC"},
	}
}

// HasRowRecords reports whether the format is another tool's, with records for rows and not for transactions.
func (o *Output) HasRowRecords() bool { return o.Format != "transaction" }

func avroHint(value string) string {
	if strings.Contains(value, "avro") {
		return ". For a connector's Avro, pass its settings as --connector"
	}
	return ""
}

func (c *Config) validateOutput(p *problems) {
	o := &c.Output
	p.require(o.PartSize > 0 && o.PartSize <= 1<<30, "output.part_size is %s: want from 1B to 1GiB", o.PartSize)
	p.check("output.topic_template", format.CheckTemplate(o.TopicTemplate))
	p.check("output.debezium.allow_other_shape", filter.CheckPatterns(o.Debezium.AllowOtherShape, 2))
	_, err := debezium.New(debezium.Options{KeyColumns: o.Debezium.MessageKeyColumns})
	p.check("output.debezium.message_key_columns", err)
	_, err = canal.New(canal.Options{PartitionHash: o.Canal.PartitionHash}, format.Topics{}, 0)
	p.check("output.canal.partition_hash", err)
	parses(p, "output.canal.time_zone", o.Canal.TimeZone, time.LoadLocation)
	p.require(o.Canal.PartitionsNum >= 0 && o.Canal.PartitionsNum <= 1e6,
		"output.canal.partitions_num is %d: want canal.mq.partitionsNum, or 0 for as many as the topic has", o.Canal.PartitionsNum)
	p.require(debeziumVersion.MatchString(o.Debezium.Version), "output.debezium.version is %q: want 1.9 or a later one, such as 2.7", o.Debezium.Version)
	p.require(c.Connector.Config == "" || o.Debezium.TopicCheck != "allow_older",
		"output.debezium.topic_check is allow_older, which needs a position in each record, and doesn't go with --connector: use strict or off")
	skipped := o.Debezium.SkippedOperations
	p.require(len(skipped) < 2 || !slices.Contains(skipped, "none"), "output.debezium.skipped_operations has none, and others too")

	if !o.HasRowRecords() {
		p.require(o.TopicTemplate == "", "output.topic_template is for the debezium, maxwell and canal formats: "+
			"a transaction can span tables")
		return
	}
	p.require(!o.Int64AsStrings && o.Oversize == "stop" && c.Kafka.Partitioner == "single",
		"output.int64_as_strings, output.oversize and kafka.partitioner are for the transaction format: "+
			"the %s format has its own values and partitions", o.Format)
	p.require(c.Filter.Statements != "keep", "filter.statements is keep, but the %s format has no record for DML as text: "+
		"use error or drop", o.Format)
}

var debeziumVersion = regexp.MustCompile(`^(1\.9|2\.[0-7]|([3-9]|[1-9]\d)\.(\d|[1-9]\d))$`)
