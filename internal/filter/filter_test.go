package filter_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

const (
	transactions = "named-transactions-80"
	evolution    = "tracked-evolution-80"
)

func statementsOf(t *testing.T, lines []byte) (all []string) {
	t.Helper()
	for _, transaction := range conformance.Transactions(t, lines) {
		for _, change := range transaction.Changes {
			if change.SQL != "" {
				all = append(all, strings.Join(strings.Fields(change.SQL)[:3], " "))
			}
		}
	}
	return all
}

func TestTablesAreIncludedAndExcluded(t *testing.T) {
	folder := binlogtest.Folder(transactions)
	whole := testrun.Dump(t, folder)
	o := testrun.Dump(t, folder, "filter.include", "bank.*", "filter.exclude", "*.acc?unt,bank.copied,bank.memo", "filter.columns.drop", "typo.*.*")
	assert.Equal(t, map[string]exporter.TableCounts{"bank.entry": whole.Tables["bank.entry"]}, o.Tables)
	assert.Equal(t, []string{"CREATE DATABASE bank", "CREATE TABLE entry", "TRUNCATE TABLE entry"}, statementsOf(t, o.Lines))
	assert.Contains(t, o.Log, "patterns=[typo.*.*]")
	assert.Empty(t, testrun.Dump(t, folder, "filter.exclude", "bank.*").Lines)

	odd := testrun.Dump(t, binlogtest.Folder("named-types-80"), "filter.include", "kinds.odd*")
	assert.Equal(t, []string{"kinds.odd `name"}, slices.Collect(maps.Keys(odd.Tables)))
}

func TestColumnsAreDroppedMaskedOrHashed(t *testing.T) {
	const key = "0123456789abcdef"
	keyed := hmac.New(sha256.New, []byte(key))
	keyed.Write([]byte(`"first"`))
	rules := []string{"filter.columns.hash_key_file", testrun.FileWith(t, key+"\n"), "filter.columns.hash", "*.*.OWNER,bank.*.balance", "filter.columns.mask", "bank.account.balance", "filter.columns.drop", "bank.entry.id"}
	o := testrun.Dump(t, binlogtest.Folder(transactions), rules...)
	assert.Contains(t, string(o.Lines), fmt.Sprintf(`"table":"account","key":["id"],"after":{"id":1,"owner":"%x","balance":"***"}`, keyed.Sum(nil)))
	assert.Contains(t, string(o.Lines), `"table":"entry","after":{"account":1,"amount":"-30.00"}`)
	assert.NotContains(t, string(o.Lines), "first")

	partial := testrun.Dump(t, binlogtest.Folder("named-json-updates-minimal-80"), "filter.columns.mask", "carts.cart.[ab]")
	assert.NotRegexp(t, "json_diff|zzz", string(partial.Lines))
	assert.Contains(t, string(partial.Lines), `"b":null`)
}

func TestAColumnRuleThatCannotBeAppliedIsAnErrorAndNoLeak(t *testing.T) {
	unnamed := testrun.TryDump(t, binlogtest.Folder(evolution), "filter.columns.drop", "*.*.name")
	testrun.RequireKind(t, exporter.Input, unnamed.Err, "no known names", "app.person")
	assert.Empty(t, unnamed.Lines)
	mistyped := testrun.TryDump(t, binlogtest.Folder(evolution), "source.schema", binlogtest.Schema(evolution), "filter.columns.mask", "app.person.nmae")
	testrun.RequireKind(t, exporter.Input, mistyped.Err, "another name")
	assert.NotContains(t, string(mistyped.Lines), "Zoë")
}

func TestTheServersOwnSchemasGoOutOnlyByName(t *testing.T) {
	folder := testrun.FolderOf(t, testrun.RowsOf("mysql.user", "d.t", "mysql.global_priv", "sys.sys_config", "mysql.user"))
	for _, format := range []string{"transaction", "debezium", "maxwell", "canal"} {
		tables := func(o testrun.Outcome) []string { return slices.Sorted(maps.Keys(o.Tables)) }
		for _, include := range []string{"", "*.*", "d.t,*.*"} {
			o := testrun.Dump(t, folder, "output.format", format, "filter.include", include)
			assert.Equal(t, []string{"d.t"}, tables(o), format)
			assert.NotContains(t, string(o.Lines), "row of mysql")
			assert.Equal(t, int64(4), o.Skipped["system_table"])
			assert.Equal(t, 1, strings.Count(o.Log, "the server's own schemas"))
		}
		assert.Equal(t, []string{"mysql.user"}, tables(testrun.Dump(t, folder, "output.format", format, "filter.include", "mysql.user")))
	}
}

func TestTheRemediesOfColumnRulesWork(t *testing.T) {
	folder, key := testrun.FolderOf(t, testrun.NewLog().Unnamed().Transaction(1, 1, "secret")), testrun.FileWith(t, "0123456789abcdef")
	schema := []string{"source.schema", testrun.FileWith(t, "CREATE TABLE d.t (id INT PRIMARY KEY, text LONGTEXT) CHARSET utf8mb4")}
	for mention, steps := range map[string][2][]string{
		"with --schema":     {{"filter.columns.mask", "d.t.text"}, append(schema, "filter.columns.mask", "d.t.text")},
		"end the rule in *": {append(schema, "filter.columns.mask", "d.t.text,d.t.new"), append(schema, "filter.columns.mask", "d.t.text,d.t.new*")},
		"Hash it": {
			append(schema, "output.format", "maxwell", "filter.columns.mask", "d.t.*"),
			append(schema, "output.format", "maxwell", "filter.columns.hash", "d.t.*", "filter.columns.hash_key_file", key),
		},
	} {
		testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, folder, steps[0]...).Err, mention)
		o := testrun.Dump(t, folder, steps[1]...)
		assert.Equal(t, int64(1), o.Inserts)
		assert.NotContains(t, string(o.Lines), "secret")
	}
}
