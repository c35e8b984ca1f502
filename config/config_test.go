package config_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/config"
)

func ExampleLoad() {
	c, _, err := config.Load(config.Sources{Environ: []string{"BINLOG2KAFKA_KAFKA_BROKERS=a:9092,b:9092", "BINLOG2KAFKA_OUTPUT_PART_SIZE=0.5MiB"}})
	fmt.Println(c.Kafka.Brokers, c.Output.PartSize, err)
	// Output: [a:9092 b:9092] 512KiB <nil>
}

func file(t *testing.T, yaml string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "settings.yaml")
	require.NoError(t, os.WriteFile(path, []byte(yaml), 0o600))
	return path
}

func TestLaterLayersWin(t *testing.T) {
	c, warnings, err := config.Load(config.Sources{
		Environ: []string{
			"BINLOG2KAFKA_CONFIG=" + file(t, "name: file\nsource: {paths: [file]}\nkafka:\n  topic: file\n  client_id: file\n  transaction_timeout: 2m\n"),
			"BINLOG2KAFKA_KAFKA_TOPIC=environment", "BINLOG2KAFKA_NAME=environment", "BINLOG2KAFKA_METRICS_LISTEN=", "BINLOG2KAFKA_OUTPUT_PART_SIZE=",
			"BINLOG2KAFKA_KAFKA_CREATE_CONFIGS=cleanup.policy=compact,delete,retention.ms=-1", "BINLOG2KAFKA_KAFKA_BROKER=x", "HOME=/",
		},
		Flags: []config.Flag{{Key: "name", Value: "flag"}},
		Paths: []string{"with,comma"},
	})
	require.NoError(t, err)
	want := config.Default()
	want.Name, want.Kafka.Topic, want.Kafka.ClientID, want.Kafka.TransactionTimeout = "flag", "environment", "file", 2*time.Minute
	want.Source.Paths, want.Metrics.Listen = []string{"with,comma"}, ""
	want.Kafka.Create.Configs = map[string]string{"cleanup.policy": "compact,delete", "retention.ms": "-1"}
	assert.Equal(t, want, c)
	assert.Equal(t, []string{"BINLOG2KAFKA_KAFKA_BROKER is not a setting, and is ignored; the nearest is BINLOG2KAFKA_KAFKA_BROKERS"}, warnings)
}

func TestValuesStayAsTheyWereTyped(t *testing.T) {
	c, _, err := config.Load(config.Sources{File: file(t, "\ufeff---\r\nname: 1e3\r\nkafka.topic: 007\r\nkafka:\r\n  create:\r\n    enabled: No\r\n    partitions: 010\r\n    configs: {retention.ms: 86400000000}\r\n")})
	require.NoError(t, err)
	assert.Equal(t, []string{"1e3", "007"}, []string{c.Name, c.Kafka.Topic})
	assert.Equal(t, config.Create{Enabled: new(false), Partitions: 10, Configs: map[string]string{"retention.ms": "86400000000"}}, c.Kafka.Create)
}

func TestMistakesAreNamed(t *testing.T) {
	for yaml, want := range map[string]string{
		"kafka:\n  topik: a":                    `line 2: "kafka.topik" is not a setting; the nearest is kafka.topic`,
		"brokers: [a]":                          "the nearest is kafka.brokers",
		"name: a\nname: b":                      "line 2: name was set on line 1 already",
		"kafka: a":                              "want keys with values",
		"kafka:\n\ttopic: a":                    "Line 2 is indented with a tab",
		"name: [a]":                             "takes one value",
		"kafka: {transaction_timeout: 60}":      "with its unit",
		"output: {part_size: '1,5MB'}":          "want a size",
		"kafka: {compression: brotli}":          "want one of none, snappy, lz4, zstd, gzip",
		"kafka: {brokers: [host]}":              "want HOST:PORT",
		"kafka: {brokers: ['x://u:pw@h:9092']}": `has "...@h:9092"`,
		"kafka: {topic: a b}":                   "letters, digits",
		"kafka: {commit_interval: 1m}":          "at most a third",
	} {
		_, _, err := config.Load(config.Sources{File: file(t, yaml)})
		require.ErrorAs(t, err, new(*config.Error), yaml)
		require.ErrorContains(t, err, want)
	}
}

func TestWrittenSettingsReadBack(t *testing.T) {
	c := config.Default()
	c.Name, c.Source.Paths, c.Kafka.Brokers, c.Output.PartSize = "null", []string{"a: b", "c,d"}, []string{"[::1]:9092"}, 1001
	c.Kafka.Create.Configs = map[string]string{"retention.ms": "-1"}
	var first, second bytes.Buffer
	require.NoError(t, c.WriteYAML(&first))
	back, _, err := config.Load(config.Sources{File: file(t, first.String())})
	require.NoError(t, err)
	require.NoError(t, back.WriteYAML(&second))
	assert.Equal(t, first.String(), second.String())
	assert.Equal(t, []any{c.Name, c.Source.Paths, c.Kafka.Create}, []any{back.Name, back.Source.Paths, back.Kafka.Create})
}

func TestTimesAsPeopleTypeThem(t *testing.T) {
	noon := time.Date(2026, 1, 31, 12, 0, 0, 0, time.UTC)
	for _, text := range []string{
		"2026-01-31 12:00:00", "2026-01-31T12:00:00Z", "2026-01-31t12:00:00.000z", " 2026-01-31  12:00 UTC", "2026-01-31T13:00:00+01:00", "2026-01-31 07:00:00 -0500", "2026-01-31 14:00:00+02",
	} {
		got, err := config.ParseTime(text)
		require.NoError(t, err)
		assert.Equal(t, noon, got, text)
	}
	for _, text := range []string{"01/02/2026", "2026-01-31 12:00 CET", "2026-02-30", "1769860800"} {
		_, err := config.ParseTime(text)
		require.Error(t, err, text)
	}
}
