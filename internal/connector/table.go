package connector

import (
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/properties"
)

// A property is a row of the table, from which docs/connectors.md is made.
// It has a reader with its effect, or the only value that is served, or a reason why it is refused or has no effect.
// An effect is only for the manual, and has no subject. A reason is also printed after the property's name.
type property struct {
	// names has spaces between them. One that ends in * stands for all that begin so.
	names        string
	since, until connect.Release // the releases that read it; zero for all
	read         reader
	effect       string
	only         string
	refused      string
	noEffect     string
}

// A reader is called for each of its names, given or not.
type reader func(c *Connector, all properties.Section, name string)

const last1 = 109 // of Debezium 1

// table has every property but those of transforms, predicates and converters. Any other is refused.
var table = []property{
	{names: "connector.class", read: readClass, effect: "must be Debezium's MySQL connector, or from 3.6 on its MariaDB connector"},
	{names: "topic.prefix", since: 200, read: readPrefix, effect: "begins the topics' names"},
	{names: "database.server.name", until: last1, read: readPrefix, effect: "begins the topics' names"},
	{names: "topic.delimiter", since: 200, read: text(func(s *debezium.Shaping) *string { return &s.Delimiter }),
		effect: "joins the parts of a topic's name"},
	{names: "topic.transaction", since: 200, read: text(func(s *debezium.Shaping) *string { return &s.TransactionName }),
		effect: "names the topic of BEGIN and END"},
	{names: "transaction.topic", until: last1, read: readTransactionTopic, effect: "names the topic of BEGIN and END"},
	{names: "topic.naming.strategy", since: 200, only: "io.debezium.schema.DefaultTopicNamingStrategy"},
	{names: "topic.creation.groups", read: readCreation,
		effect: "creates missing topics as these groups and the default one say, under topic.creation"},

	{names: "database.include.list database.exclude.list table.include.list table.exclude.list", read: readList,
		effect: "chooses tables, by expressions that match a whole name in any letter case"},
	{names: "column.include.list column.exclude.list", read: readList, effect: "chooses columns in the same way"},
	{names: "database.whitelist database.blacklist table.whitelist table.blacklist", until: last1, read: readList,
		effect: "is an older name of such a list"},
	{names: "column.whitelist column.blacklist", until: last1, read: readList, effect: "is an older name of such a list"},
	{names: "signal.data.collection", since: 200, read: readSignalTables,
		effect: "captures the signal table, as the connector does"},
	{names: "table.ignore.builtin", only: "true"},
	{names: "column.truncate.to.* column.mask.* column.propagate.source.type datatype.propagate.source.type", read: readMapper,
		effect: "cuts, masks or hashes a column, or adds its type to its schema"},

	{names: "decimal.handling.mode bigint.unsigned.handling.mode binary.handling.mode time.precision.mode", read: sameSetting,
		effect: "chooses the form of values"},
	{names: "enable.time.adjuster message.key.columns tombstones.on.delete provide.transaction.metadata", read: sameSetting,
		effect: "sets the setting of that name under output.debezium"},
	{names: "skipped.operations", read: readSkipped, effect: "leaves out kinds of changes"},
	{names: "schema.name.adjustment.mode", read: readSchemaNames, effect: "makes the names of schemas fit for Avro"},
	{names: "field.name.adjustment.mode", since: 202, read: readFieldNames, effect: "makes the names of fields fit for Avro"},
	{names: "sanitize.field.names", until: 201, read: readSanitizing, effect: "makes the names of fields fit for Avro"},
	{names: "include.query", read: flag(false, func(s *debezium.Shaping) *bool { return &s.IncludesQuery }),
		effect: "adds the statement that the log has for a row"},
	{names: "skip.messages.without.change", since: 202, read: flag(false, func(s *debezium.Shaping) *bool { return &s.SkipsUnchanged }),
		effect: "leaves out updates that change no captured column"},
	{names: "extended.headers.enabled", since: 302, read: readContext, effect: "adds the headers of the connector's context"},

	{names: "include.schema.changes", read: flag(true, func(s *debezium.Shaping) *bool { return &s.SchemaChanges }),
		effect: "sends DDL to the schema change topic"},
	{names: "schema.history.internal.store.only.captured.tables.ddl", since: 200, read: readOnlyCaptured,
		effect: "leaves out the DDL of other tables"},
	{names: "database.history.store.only.captured.tables.ddl database.history.store.only.monitored.tables.ddl", until: last1,
		read: readOnlyCaptured, effect: "leaves out the DDL of other tables"},
	{names: "schema.history.internal.store.only.captured.databases.ddl", since: 202, read: readOnlyDatabases,
		effect: "leaves out the DDL of other databases"},
	{names: "schema.history.internal.kafka.topic", since: 200, read: readHistoryTopic,
		effect: "names the schema history, which a repair reads and adds to"},
	{names: "database.history.kafka.topic", until: last1, read: readHistoryTopic,
		effect: "names the schema history, which a repair reads and adds to"},
	{names: "offsets.storage.topic", read: func(c *Connector, all properties.Section, name string) { c.OffsetsTopics = all.List(name) },
		effect: "is where a repair without Connect's API reads and moves the offset; the worker's topic serves only if this has none"},
	{names: "internal.schema.history.internal.ddl.filter", since: 200, read: readDDLFilter, effect: "passes over the DDL that it matches"},
	{names: "internal.database.history.ddl.filter", until: last1, read: readDDLFilter, effect: "passes over the DDL that it matches"},
	{names: "include.schema.comments", read: flag(false, func(s *debezium.Shaping) *bool { return &s.IncludesComments }),
		effect: "adds the comments of columns and tables to their schemas"},
	{names: "converters", read: readCustomConverters, effect: "may list Debezium's TinyIntOneToBooleanConverter, and no other class"},
	{names: "real.handling.mode", since: 308, read: readRealMode, effect: "chooses the form of a REAL"},

	{names: "producer.override.partitioner.ignore.keys", only: "false"},
	{names: "binlog.metadata.based.schema", since: 308, only: "false"},
	{names: "source.struct.version", until: last1, only: "v2"},
	{names: "connector.adapter", since: 205, until: 206, only: "mysql"},
	{names: "ddl.parser.type", since: 306, only: "default"},
	{names: "gtid.source.includes gtid.source.excludes", read: readGTIDFilter,
		effect: "is refused unless gtid.source.filter.dml.events is false, since rows are not chosen by their server"},
	{names: "post.processors sourceinfo.struct.maker transaction.metadata.factory producer.override.partitioner.class " +
		"producer.override.interceptor.classes", refused: "it names Java classes, which binlog2kafka can't run"},
	{names: "snapshot.select.statement.overrides snapshot.include.collection.list", read: readSnapshotChoice,
		effect: "is refused with --snapshot, which publishes all of a dump's rows"},

	{names: "name tasks.max tasks.max.enforce config.action.reload exactly.once.support transaction.boundary* errors.* " +
		"producer.* consumer.* admin.* config.providers*", noEffect: "it is about how Connect runs the task"},
	{names: "_* //* #* comment*", noEffect: "it is a comment"},
	{names: "database.* driver.* connect.* connection.* binlog.* gtid.* read.only use.nongraceful.disconnect query.fetch.size",
		noEffect: "it is about the connection to the server"},
	{names: "snapshot.* incremental.snapshot.* min.row.count.to.stream.results legacy.snapshot.* signal.* streaming.delay.ms",
		noEffect: "it is about snapshots"},
	{names: "schema.history.* topic.cache.size max.batch.size max.queue.* poll.interval.ms queue.* retriable.* executor.* guardrail.* " +
		"internal.* memory.management.*", noEffect: "it is about the connector's own workings"},
	{names: "heartbeat.* topic.heartbeat.* notification.* custom.metric.tags custom.sanitize.pattern openlineage.* statistics.*",
		noEffect: "it is about heartbeats and monitoring, which have no rows"},
	{names: "event.processing.failure.* event.deserialization.failure.* event.converting.failure.* inconsistent.schema.handling.mode",
		noEffect: "it is about errors, and binlog2kafka stops at what it can't read"},
	{names: "unavailable.value.placeholder schema.include.list schema.exclude.list", noEffect: "it is for other databases"},
}

func (p *property) apply(c *Connector, all properties.Section) {
	names := strings.Fields(p.names)
	switch {
	case c.release < p.since || p.until > 0 && c.release > p.until:
		all.Ignore("this version of Debezium doesn't read it", names...)
		return
	case p.noEffect != "":
		all.Ignore(p.noEffect, names...)
		return
	}
	for _, name := range names {
		start, isOpen := strings.CutSuffix(name, "*")
		if !isOpen {
			p.take(c, all, name)
			continue
		}
		for _, rest := range all.Under(start).Names() {
			p.take(c, all, start+rest)
		}
	}
}

func (p *property) take(c *Connector, all properties.Section, name string) {
	switch {
	case p.read != nil:
		p.read(c, all, name)
	case p.only != "":
		all.Choice(name, p.only)
	case all.Text(name, "") != "":
		all.Refuse(name, "%s", p.refused)
	}
}
