package exporter_test

import (
	"bytes"
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

// caseSettings are a recorded connector's, with topics of six partitions.
func caseSettings(t testing.TB, name conformance.DebeziumCase, keysAndValues ...string) config.Config {
	t.Helper()
	return settingsFrom(t, name.Path("binlog2kafka.yaml"), name.Path("binlogs"), append([]string{
		"source.schema", name.Path("schema.sql"), "source.start.debezium_offset", name.Path("offset.json"),
		"kafka.create.enabled", "true", "kafka.create.partitions", "6",
	}, keysAndValues...)...)
}

func tryRecords(t testing.TB, c config.Config) ([]conformance.Record, outcome) {
	t.Helper()
	var lines bytes.Buffer
	var log logBuffer
	result, err := exporter.Run(t.Context(), exporter.Options{Config: c, Output: &lines, Records: true, Logger: log.logger()})
	return conformance.Records(t, lines.Bytes()), outcome{result, lines.Bytes(), log.String(), err}
}

func records(t testing.TB, c config.Config) []conformance.Record {
	t.Helper()
	found, o := tryRecords(t, c)
	require.NoError(t, o.err)
	return found
}

func (c *cluster) tryWith(settings config.Config) (exporter.Result, error) {
	ctx, cancel := context.WithTimeout(c.t.Context(), 2*time.Minute)
	defer cancel()
	settings.Kafka.Brokers = c.ListenAddrs()
	return exporter.Run(ctx, exporter.Options{Config: settings, Metrics: c.metrics, Logger: c.log.logger()})
}

func (c *cluster) runWith(settings config.Config) exporter.Result {
	c.t.Helper()
	result, err := c.tryWith(settings)
	require.NoError(c.t, err, c.log.String())
	return result
}

func (c *cluster) under(prefix string) []conformance.Record {
	return testserver.CommittedUnder(c.t, c.ListenAddrs(), prefix)
}

func TestRecordsAreThoseThatDebeziumWrote(t *testing.T) {
	for _, name := range conformance.DebeziumCases(t) {
		t.Run(string(name), func(t *testing.T) {
			conformance.SameRecords(t, name.Expected(t), records(t, caseSettings(t, name)))
			if history := name.Path("history.jsonl"); history != "" {
				conformance.SameRecords(t, name.Expected(t), records(t, caseSettings(t, name, "source.schema", history)))
			}
		})
	}
}

// What Debezium remembers of earlier DDL must outlast a checkpoint.
func TestResumingAfterEveryTransactionChangesNoRecord(t *testing.T) {
	for _, name := range []conformance.DebeziumCase{"corners", "modes-text"} {
		t.Run(string(name), func(t *testing.T) {
			c := newCluster(t)
			for _, transaction := range transactionsOf(t, name) {
				c.runWith(caseSettings(t, name, "source.stop.position", config.Position{File: transaction.File, Offset: transaction.Offset}.String()))
			}
			c.runWith(caseSettings(t, name))
			conformance.SameRecords(t, name.Expected(t), c.under(string(name)+"."))
		})
	}
}

func TestWhatRowFormatsCannotSayStopsThem(t *testing.T) {
	for _, format := range []string{"debezium", "maxwell", "canal"} {
		for name, mentions := range map[string][]string{
			"named-images-minimal-84": {"leaves out columns", "--exclude"},
			"named-images-noblob-80":  {"leaves out columns"},
			"named-statements-80":     {"logged as a statement", "filter.statements"},
		} {
			o := tryDump(t, binlogtest.Folder(name), "output.format", format)
			requireKind(t, exporter.Input, o.err, append(mentions, "mysql-bin.0000")...)
		}
		unnamed := tryDump(t, folderOf(t, newLog().Unnamed().Transaction(0, 1, "")), "output.format", format)
		requireKind(t, exporter.Input, unnamed.err, "no known names", "--schema")

		log := newLog().Transaction(0, 1, "whole").Begin().Insert(1).Query("UPDATE t SET id = 2").Commit()
		o := tryDump(t, folderOf(t, log), "output.format", format)
		require.Error(t, o.err)
		assert.Equal(t, 1, bytes.Count(o.lines, []byte("\n")), "all of the first transaction, and none of the second")
		assert.Equal(t, int64(1), dump(t, folderOf(t, log), "output.format", format, "filter.statements", "drop").Skipped["statement"])
	}
}

func TestAPartialJSONUpdateGoesOutWhole(t *testing.T) {
	const name = "named-json-updates-84"
	var want, got []string
	for _, transaction := range conformance.Transactions(t, dump(t, binlogtest.Folder(name)).lines) {
		for _, change := range transaction.Changes {
			if change.Op == "update" {
				want = append(want, change.After.Get("a"))
			}
		}
	}
	for _, envelope := range decodeLines[struct {
		Op    string
		After conformance.Row
	}](t, dump(t, binlogtest.Folder(name), "output.format", "debezium", "output.debezium.schemas", "false").lines) {
		if envelope.Op == "u" {
			got = append(got, envelope.After.Get("a"))
		}
	}
	require.Len(t, got, len(want))
	require.NotEmpty(t, want[0])
	for i := range want {
		assert.JSONEq(t, want[i], got[i])
	}
}

func TestTopicsOfTables(t *testing.T) {
	log := newLog().Begin().TableMap("d", "a b").Rows(1, 1, "").TableMap("d", "a_b").Rows(2, 1, "").TableMap("mysql", "user").Rows(3, 1, "").Commit()
	topics := func(keysAndValues ...string) (names []string) {
		for _, record := range records(t, settings(t, folderOf(t, log), append(keysAndValues, "output.format", "debezium", "kafka.topic", "p")...)) {
			names = append(names, record.Topic)
		}
		return names
	}
	requireKind(t, exporter.Settings, tryDump(t, folderOf(t, log), "output.format", "debezium").err, `"d.a b" and "d.a_b"`, "allow_shared_topics")
	assert.Equal(t, []string{"p.d.a_b", "p.d.a_b"}, topics("output.allow_shared_topics", "true"))
	assert.Equal(t, []string{"all-d-p", "all-d-p"}, topics("output.topic_template", "all-%{database}-{topic}"))
}

func TestTablesDoNotComeToShareATopicAcrossRuns(t *testing.T) {
	const columns = " (id INT, text LONGTEXT CHARACTER SET utf8mb4)"
	c, chosen := newCluster(t), []string{"output.format", "debezium", "kafka.create.enabled", "true"}
	log := newLog().Query("CREATE TABLE `a.b`.c"+columns).Begin().TableMap("a.b", "c").Rows(1, 1, "").Commit()
	c.run(folderOf(t, log), chosen...)
	log.Query("CREATE TABLE a.`b.c`"+columns).Begin().TableMap("a", "b.c").Rows(2, 1, "").Commit()
	c.requireFailure(exporter.Settings, "allow_shared_topics", folderOf(t, log), chosen...)
	assert.Len(t, c.under(topic+"."), 1)
}

func TestColumnRulesInDebeziumsFormat(t *testing.T) {
	const name conformance.DebeziumCase = "keys-schemas"
	found := records(t, caseSettings(t, name, "filter.include", "shop.line", "filter.columns.mask", "shop.line.note"))
	assert.Contains(t, found[0].Value, `"after":{"note":"***","n":1,`)
	found = records(t, caseSettings(t, name, "filter.include", "shop.token", "filter.columns.drop", "shop.token.v"))
	assert.NotContains(t, found[0].Value, `"v"`)

	_, o := tryRecords(t, caseSettings(t, name, "filter.columns.drop", "shop.line.region"))
	requireKind(t, exporter.Input, o.err, `"region" of "shop.line"`, "filter.columns.hash")
	assert.NotContains(t, string(o.lines), "region")
}

func TestATopicIsNotCreatedUnasked(t *testing.T) {
	c := newCluster(t)
	folder := folderOf(t, newLog().Transaction(0, 3, "text"))
	c.requireFailure(exporter.Settings, "--partitions", folder, "output.format", "debezium")
	c.requireFailure(exporter.Settings, "--partitions", folder, "output.format", "maxwell")
	c.createTopic(topic+".d.t", 2, nil)
	assert.Equal(t, int64(3), c.run(folder, "output.format", "debezium").Records)
	c.requireFailure(exporter.Settings, "output.debezium.schemas was the default", folder, "output.format", "debezium", "output.debezium.schemas", "false")
	assert.NotContains(t, c.log.String(), "topic="+topic+".d.t with=", "it was not created")
}

func TestATransactionThatAMissingTopicCutGoesOnWhereItWas(t *testing.T) {
	c := newCluster(t)
	folder := folderOf(t, newLog().Begin().Insert(1).Insert(2).TableMap("d", "late").Rows(3, 2, "").Insert(5).Commit())
	s := c.settings(folder, "output.format", "debezium", "output.debezium.provide_transaction_metadata", "true")
	c.createTopic(topic+".transaction", 1, nil)
	c.createTopic(topic+".d.t", 1, nil)
	_, err := c.tryWith(s)
	requireKind(t, exporter.Settings, err, topic+".d.late")
	stopped := c.checkpoint()
	assert.Equal(t, 3, stopped.Parts)
	assert.Nil(t, stopped.HandBack.Offsets)

	c.createTopic(topic+".d.late", 1, nil)
	assert.Equal(t, int64(4), c.runWith(s).Records)
	conformance.SameRecords(t, records(t, s), c.under(topic+"."))
}
