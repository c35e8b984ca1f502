package debezium_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

func TestRecordsAreThoseThatDebeziumWrote(t *testing.T) {
	for _, name := range conformance.DebeziumCases(t) {
		t.Run(string(name), func(t *testing.T) {
			conformance.SameRecords(t, name.Expected(t), testrun.Records(t, testrun.CaseSettings(t, name)))
			if history := name.Path("history.jsonl"); history != "" {
				conformance.SameRecords(t, name.Expected(t), testrun.Records(t, testrun.CaseSettings(t, name, "source.schema", history)))
			}
		})
	}
}

// What Debezium remembers of earlier DDL must outlast a checkpoint.
func TestResumingAfterEveryTransactionChangesNoRecord(t *testing.T) {
	for _, name := range []conformance.DebeziumCase{"corners", "modes-text"} {
		t.Run(string(name), func(t *testing.T) {
			c := testrun.NewCluster(t)
			for _, transaction := range testrun.TransactionsOf(t, name) {
				c.RunWith(testrun.CaseSettings(t, name, "source.stop.position", config.Position{File: transaction.File, Offset: transaction.Offset}.String()))
			}
			c.RunWith(testrun.CaseSettings(t, name))
			conformance.SameRecords(t, name.Expected(t), c.Under(string(name)+"."))
		})
	}
}

func TestAPartialJSONUpdateGoesOutWhole(t *testing.T) {
	const name = "named-json-updates-84"
	var want, got []string
	for _, transaction := range conformance.Transactions(t, testrun.Dump(t, binlogtest.Folder(name)).Lines) {
		for _, change := range transaction.Changes {
			if change.Op == "update" {
				want = append(want, change.After.Get("a"))
			}
		}
	}
	for _, envelope := range conformance.DecodeLines[struct {
		Op    string
		After conformance.Row
	}](t, testrun.Dump(t, binlogtest.Folder(name), "output.format", "debezium", "output.debezium.schemas", "false").Lines) {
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

func TestColumnRulesInDebeziumsFormat(t *testing.T) {
	const name conformance.DebeziumCase = "keys-schemas"
	found := testrun.Records(t, testrun.CaseSettings(t, name, "filter.include", "shop.line", "filter.columns.mask", "shop.line.note"))
	assert.Contains(t, found[0].Value, `"after":{"note":"***","n":1,`)
	found = testrun.Records(t, testrun.CaseSettings(t, name, "filter.include", "shop.token", "filter.columns.drop", "shop.token.v"))
	assert.NotContains(t, found[0].Value, `"v"`)

	_, o := testrun.TryRecords(t, testrun.CaseSettings(t, name, "filter.columns.drop", "shop.line.region"))
	testrun.RequireKind(t, exporter.Input, o.Err, `"region" of "shop.line"`, "filter.columns.hash")
	assert.NotContains(t, string(o.Lines), "region")
}
