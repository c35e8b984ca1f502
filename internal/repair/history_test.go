package repair_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

// addHistory appends records as the connector would have written them at a position.
func addHistory(o *testrun.Outage, position string, statements ...string) {
	for _, ddl := range statements {
		o.Cluster.Produce(o.HistoryTopic, "", fmt.Sprintf(`{"source":{"server":%q},"position":{%s},"databaseName":"shop","ddl":%q}`, o.Prefix, position, ddl))
	}
}

func TestARepairNeverMakesAHistoryWorse(t *testing.T) {
	const atEnd, afterEnd = `"file":"mysql-bin.000003","pos":4`, `"file":"mysql-bin.000004","pos":900`
	const addsColumn = "ALTER TABLE customer ADD COLUMN phone VARCHAR(20) DEFAULT 'none' AFTER email, DROP COLUMN avatar"
	for name, c := range map[string]struct {
		position   string
		statements []string
		mention    string
	}{
		"a snapshot has the hole's DDL":     {atEnd + `,"snapshot":true`, []string{addsColumn, "CREATE TABLE order_03 LIKE order_01"}, ""},
		"a snapshot is after the archive":   {afterEnd + `,"snapshot":true`, []string{addsColumn}, "Add the archive up to that snapshot"},
		"later DDL is after the archive":    {afterEnd, []string{"ALTER TABLE customer ADD nick TEXT AFTER email"}, "after the archive's end"},
		"later DDL is before what it lacks": {`"file":"mysql-bin.000002","pos":11000`, []string{"ALTER TABLE customer DROP avatar"}, `have "shop.customer" wrong`},
	} {
		t.Run(name, func(t *testing.T) {
			o := testrun.NewOutage(t, "shop-3.7/flat")
			movesOn(o, nil)
			addHistory(o, c.position, c.statements...)
			_, err := repaired(t.Context(), o.Options("output.debezium.topic_check", "off"))
			assert.Empty(t, addedHistory(o))
			if c.mention == "" {
				require.NoError(t, err)
				o.Same(t, slices.Concat(o.Before, o.Expected), o.Written())
				return
			}
			testrun.RequireKind(t, exporter.Settings, err, c.mention)
			assert.Empty(t, o.Connect.Changes)
			assert.Len(t, o.Written(), len(o.Before))
		})
	}
}

// expire empties the history, and returns a dump of what it had.
func expire(t *testing.T, o *testrun.Outage) (dump string) {
	t.Helper()
	text := "-- Taken at mysql-bin.000002:4\nCREATE DATABASE shop CHARACTER SET utf8mb4;\nUSE shop;\n"
	for _, r := range testserver.Committed(t, o.Cluster.ListenAddrs(), o.HistoryTopic) {
		if ddl := jsontext.Read[struct{ DDL string }](r.Value).DDL; strings.HasPrefix(ddl, "CREATE TABLE") {
			text += ddl + ";\n"
		}
	}
	_, err := o.Cluster.Admin.DeleteTopic(t.Context(), o.HistoryTopic)
	require.NoError(t, err)
	o.Cluster.CreateTopic(o.HistoryTopic, 1, nil)
	return testrun.FileWith(t, text)
}

var createdTables = regexp.MustCompile("CREATE TABLE `shop`.`(\\w+)`")

func requireEveryTable(t *testing.T, history string) {
	t.Helper()
	var names []string
	for _, match := range createdTables.FindAllStringSubmatch(history, -1) {
		names = append(names, match[1])
	}
	require.Equal(t, []string{"customer", "line", "order_01", "order_02", "order_03", "outbox", "visit"}, names)
	assert.Contains(t, history, "`phone`")
	assert.NotContains(t, history, "avatar")
}

func TestAnExpiredHistoryIsWrittenAnew(t *testing.T) {
	o := testrun.NewOutage(t, "shop-3.7/flat")
	dump := expire(t, o)
	_, err := repaired(t.Context(), o.Options())
	testrun.RequireKind(t, exporter.Settings, err, "give a dump as --schema")

	movesOn(o, func(request string) int {
		return map[bool]int{true: http.StatusBadRequest}[strings.HasPrefix(request, "PATCH")]
	})
	_, err = repaired(t.Context(), o.Options("source.schema", dump))
	require.ErrorContains(t, err, "It has yet to move the connector's offset")
	movesOn(o, nil)
	plan, err := repaired(t.Context(), o.Options("source.schema", dump))
	require.NoError(t, err)
	assert.Contains(t, strings.Join(plan.Cautions, "\n"), "retention.ms")
	o.Same(t, slices.Concat(o.Before, o.Expected), o.Written())
	requireEveryTable(t, strings.Join(addedHistory(o), "\n"))
}

func TestAHandBackByHandHasEveryTableForAnExpiredHistory(t *testing.T) {
	o := testrun.NewOutage(t, "shop-3.7/flat")
	options := o.Options("source.schema", expire(t, o), "source.start.debezium_offset", o.Offset)
	result, err := exporter.Run(t.Context(), options)
	require.NoError(t, err)
	requireEveryTable(t, fmt.Sprintf("%s", result.HandBack.History))

	options.Config.Connector.Config, options.Config.Kafka.Topic = "", o.Prefix
	shown, err := exporter.ReadCheckpoint(t.Context(), options)
	require.NoError(t, err)
	assert.Contains(t, strings.Join(shown.HandBack.Cautions, "\n"), "whole_history")
	assert.Equal(t, result.HandBack.History, shown.WholeHistory)
}

// A history that is written anew must give the records that the connector's own did.
func TestAWholeHistoryShapesRecordsAsTheOriginal(t *testing.T) {
	for _, name := range []string{"types-2.7/plain", "types-1.9/plain", "options-3.8/comments", "shop-3.7/columns"} {
		t.Run(name, func(t *testing.T) {
			o := testrun.NewOutage(t, name)
			settings := testrun.PipelineSettings(t, o.Pipeline, o.File)
			release := connect.ParseRelease(o.Version)
			var records []schema.Record
			for _, r := range testserver.Committed(t, o.Cluster.ListenAddrs(), o.HistoryTopic) {
				record := jsontext.Read[takeover.HistoryRecord](r.Value)
				records = append(records, schema.Record{Database: record.Database, SQL: record.SQL})
			}
			catalog, err := schema.FromRecords("", records, schema.DumpOptions{Reading: (&debezium.Options{Release: release, Shaping: debezium.Shaping{IncludesComments: true}}).Reading()})
			require.NoError(t, err)
			state := checkpoint.State{Job: checkpoint.Job{"kafka.topic": o.Prefix}, Catalog: catalog}
			state.After.File, state.After.Offset = "mysql-bin.000001", 4
			settings.Source.Schema = []string{testrun.FileWith(t, strings.Trim(fmt.Sprintf("%s", takeover.WholeHistory(&state)), "[]"))}
			o.Same(t, o.Expected, testrun.Records(t, settings))
		})
	}
}

func TestAHandBackWithNoHistoryAndNoDumpSaysToRecover(t *testing.T) {
	o := testrun.NewOutage(t, "shop-3.7/flat")
	expire(t, o)
	options := o.Options()
	options.Config.Source.Paths = []string{testrun.FolderOf(t, testrun.RowsOf("shop.named"))}
	result, err := exporter.Run(t.Context(), options)
	require.NoError(t, err)
	assert.Empty(t, result.HandBack.History)
	assert.Contains(t, strings.Join(result.HandBack.Cautions, "\n"), "snapshot.mode to recovery")
}

func TestAHistoryThatHasLostItsBeginningIsWrittenAnew(t *testing.T) {
	o := testrun.NewOutage(t, "shop-3.7/flat")
	records := testserver.Committed(t, o.Cluster.ListenAddrs(), o.HistoryTopic)
	dump := expire(t, o)
	for _, r := range records[len(records)-3:] {
		o.Send([]conformance.Record{{Topic: o.HistoryTopic, Value: string(r.Value)}})
	}
	_, err := repaired(t.Context(), o.Options())
	testrun.RequireKind(t, exporter.Settings, err, "give a dump as --schema")
	movesOn(o, nil)
	_, err = repaired(t.Context(), o.Options("source.schema", dump))
	require.NoError(t, err)
	o.Same(t, slices.Concat(o.Before, o.Expected), o.Written())
	requireEveryTable(t, strings.Join(addedHistory(o), "\n"))
}
