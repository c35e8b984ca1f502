package main

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/binlog2kafka/binlog2kafka/config"
)

// A settingFlag is the short way to one key. The config package parses its value.
type settingFlag struct {
	name, key string
	value     string // its name in the help: empty for a switch, and LIST if giving it twice adds up
	usage     string
	implies   string // a key that it turns on as well
}

var (
	pipelineFlags = []settingFlag{
		{name: "brokers", key: "kafka.brokers", value: "LIST", usage: "Kafka brokers as HOST:PORT; list several, with commas"},
		{name: "name", key: "name", value: "NAME", usage: "the pipeline, which owns a checkpoint (default: the topic)"},
	}
	topicFlags = []settingFlag{
		{name: "topic", key: "kafka.topic", value: "TOPIC", usage: "the topic to publish to; for Debezium, its topic.prefix"},
	}
	connectorFlags = []settingFlag{
		{name: "connector", key: "connector.config", value: "URL|FILE", usage: "write as this Debezium connector would: its URL, or its settings"},
		{name: "worker", key: "connector.worker", value: "FILE", usage: "the worker's properties, for converters that the connector leaves to it"},
		{name: "debezium-version", key: "output.debezium.version", value: "X.Y",
			usage: "1.9 or later (default: as Connect or the topics say)"},
	}
	repairFlags = []settingFlag{
		{name: "offsets-topic", key: "connector.offsets_topic", value: "TOPIC",
			usage: "the worker's offset.storage.topic, for a connector that is given as a file"},
	}
	snapshotFlags = []settingFlag{
		{name: "snapshot", key: "source.snapshot", value: "DUMP", usage: "publish every row of this dump, and then the log from where it was taken"},
	}
	archiveFlags = []settingFlag{
		{name: "keyring", key: "source.keyring", value: "FILE", usage: "MySQL's keyring file, for encrypted binlogs"},
	}
	schemaFlags = []settingFlag{
		{name: "schema", key: "source.schema", value: "LIST",
			usage: "table definitions: a dump, a folder of .sql files, SHOW CREATE TABLE's text, or Debezium's history"},
		{name: "schema-database", key: "source.schema_database", value: "NAME",
			usage: "the database of tables whose schema file names none"},
		{name: "schema-at", key: "source.schema_at", value: "WHEN",
			usage: "when the schema was taken: FILE:OFFSET, a GTID set, start or end (default: as it records)"},
	}
	startFlags = []settingFlag{
		{name: "start-position", key: "source.start.position", value: "FILE:OFFSET", usage: "start with the transaction there"},
		{name: "start-time", key: "source.start.time", value: "TIME",
			usage: "start with the first transaction committed then or later (UTC unless it has a zone)"},
		{name: "after-gtids", key: "source.start.after_gtids", value: "SET", usage: "leave out these transactions"},
		{name: "debezium-offset", key: "source.start.debezium_offset", value: "FILE",
			usage: "start where a connector stopped: the JSON of Kafka Connect's offsets endpoint"},
	}
	stopFlags = []settingFlag{
		{name: "stop-position", key: "source.stop.position", value: "FILE:OFFSET", usage: "stop before the transaction there"},
		{name: "stop-time", key: "source.stop.time", value: "TIME", usage: "stop before the first transaction committed then or later"},
		{name: "stop-gtids", key: "source.stop.gtids", value: "SET", usage: "stop once all of these have been read"},
	}
	filterFlags = []settingFlag{
		{name: "include", key: "filter.include", value: "LIST", usage: "only these tables, as db.table globs"},
		{name: "exclude", key: "filter.exclude", value: "LIST", usage: "not these tables"},
	}
	followFlags = []settingFlag{
		{name: "follow", key: "source.follow", usage: "stay for new files, and for the last one to grow"},
	}
	// replayFlags choose what is read and what is made of it.
	replayFlags = slices.Concat(connectorFlags, snapshotFlags, archiveFlags, schemaFlags, startFlags, stopFlags, filterFlags, topicFlags, formatFlags,
		partitionFlags)

	formatFlags = []settingFlag{
		{name: "format", key: "output.format", value: "FORMAT", usage: "the message format: transaction, debezium, maxwell or canal"},
	}
	partitionFlags = []settingFlag{
		{name: "partitions", key: "kafka.create.partitions", value: "N", usage: "partitions of a topic that is created (default 1)",
			implies: "kafka.create.enabled"},
	}
	compressionFlags = []settingFlag{
		{name: "compression", key: "kafka.compression", value: "CODEC", usage: "none, snappy, lz4, zstd or gzip (default lz4)"},
	}
	listenFlags = []settingFlag{
		{name: "listen", key: "metrics.listen", value: "ADDRESS", usage: `where to serve metrics; "" for nowhere (default :9464)`},
	}
)

type boundFlag struct {
	settingFlag
	app   *app
	given string
}

func (f *boundFlag) String() string { return "" }

func (f *boundFlag) Type() string {
	if f.value == "" {
		return "bool"
	}
	return f.value
}

func (f *boundFlag) Set(text string) error {
	if f.value == "LIST" && f.given != "" {
		text = f.given + "," + text
	}
	f.given = text
	f.app.set("--"+f.name, f.key, text)
	if f.implies != "" {
		f.app.set("--"+f.name, f.implies, "true")
	}
	return nil
}

func (a *app) set(flag, key, value string) {
	a.sources.Flags = append(a.sources.Flags, config.Flag{Name: flag, Key: key, Value: value})
}

func (a *app) addFlags(set *pflag.FlagSet, groups ...[]settingFlag) {
	for _, flag := range slices.Concat(groups...) {
		if added := set.VarPF(&boundFlag{settingFlag: flag, app: a}, flag.name, "", flag.usage); flag.value == "" {
			added.NoOptDefVal = "true"
		}
	}
}

func (a *app) addCommonFlags(set *pflag.FlagSet) {
	set.StringVar(&a.sources.File, "config", "", "read settings from this YAML `FILE`")
	set.Func("set", "give any setting as `KEY=VALUE`; `binlog2kafka config` lists them", func(text string) error {
		key, value, ok := strings.Cut(text, "=")
		if !ok { // loading refuses it; an error here would be printed with the text, which may hold a password
			key += "="
		}
		a.set("--set", key, value)
		return nil
	})
}

// addOutputFlag adds --output, and sets asJSON by it.
func addOutputFlag(set *pflag.FlagSet, asJSON *bool) {
	set.FuncP("output", "o", "print as `text` or json", func(text string) error {
		if *asJSON = text == "json"; !*asJSON && text != "text" {
			return fmt.Errorf("want text or json, not %q", text)
		}
		return nil
	})
}

// show prints a value as --output asks.
func show[T any](w io.Writer, asJSON bool, value T, asText func(io.Writer, T) error) error {
	if asJSON {
		return json.NewEncoder(w).Encode(value)
	}
	return asText(w, value)
}
