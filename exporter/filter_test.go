package exporter_test

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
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
	whole := dump(t, folder)
	o := dump(t, folder, "filter.include", "bank.*", "filter.exclude", "*.acc?unt,bank.copied,bank.memo", "filter.columns.drop", "typo.*.*")
	assert.Equal(t, map[string]exporter.TableCounts{"bank.entry": whole.Tables["bank.entry"]}, o.Tables)
	assert.Equal(t, []string{"CREATE DATABASE bank", "CREATE TABLE entry", "TRUNCATE TABLE entry"}, statementsOf(t, o.lines))
	assert.Contains(t, o.log, "patterns=[typo.*.*]")
	assert.Empty(t, dump(t, folder, "filter.exclude", "bank.*").lines)

	odd := dump(t, binlogtest.Folder("named-types-80"), "filter.include", "kinds.odd*")
	assert.Equal(t, []string{"kinds.odd `name"}, slices.Collect(maps.Keys(odd.Tables)))
}

func TestATableThatIsLeftOutNeverStopsARun(t *testing.T) {
	wrong := []string{"source.schema", fileWith(t, "CREATE TABLE other.reading (wrong BLOB); CREATE TABLE app.x (a INT)"), "source.require_names", "true"}
	requireKind(t, exporter.Input, tryDump(t, binlogtest.Folder(evolution), wrong...).err, "app.person")
	assert.Len(t, dump(t, binlogtest.Folder(evolution), append(wrong, "filter.include", "app.Note")...).Tables, 1)
}

func TestStatementsUnderAFilter(t *testing.T) {
	folder := binlogtest.Folder("named-statements-80")
	for _, rule := range [][]string{{"filter.include", "old.*"}, {"filter.columns.mask", "old.toll.v"}} {
		o := tryDump(t, folder, rule...)
		requireKind(t, exporter.Input, o.err, "filter.statements")
		assert.NotContains(t, string(o.lines)+o.err.Error(), "as a statement'")
		dropped := dump(t, folder, append(rule, "filter.statements", "drop")...)
		assert.Equal(t, []int64{0, 4}, []int64{dropped.Statements, dropped.Skipped["statement"]})
	}
	assert.Equal(t, int64(4), dump(t, folder, "filter.include", "old.*", "filter.statements", "keep").Statements)
}

func TestColumnsAreDroppedMaskedOrHashed(t *testing.T) {
	const key = "0123456789abcdef"
	keyed := hmac.New(sha256.New, []byte(key))
	keyed.Write([]byte(`"first"`))
	rules := []string{"filter.columns.hash_key_file", fileWith(t, key+"\n"), "filter.columns.hash", "*.*.OWNER,bank.*.balance", "filter.columns.mask", "bank.account.balance", "filter.columns.drop", "bank.entry.id"}
	o := dump(t, binlogtest.Folder(transactions), rules...)
	assert.Contains(t, string(o.lines), fmt.Sprintf(`"table":"account","key":["id"],"after":{"id":1,"owner":"%x","balance":"***"}`, keyed.Sum(nil)))
	assert.Contains(t, string(o.lines), `"table":"entry","after":{"account":1,"amount":"-30.00"}`)
	assert.NotContains(t, string(o.lines), "first")

	partial := dump(t, binlogtest.Folder("named-json-updates-minimal-80"), "filter.columns.mask", "carts.cart.[ab]")
	assert.NotRegexp(t, "json_diff|zzz", string(partial.lines))
	assert.Contains(t, string(partial.lines), `"b":null`)
}

func TestAColumnRuleThatCannotBeAppliedIsAnErrorAndNoLeak(t *testing.T) {
	unnamed := tryDump(t, binlogtest.Folder(evolution), "filter.columns.drop", "*.*.name")
	requireKind(t, exporter.Input, unnamed.err, "no known names", "app.person")
	assert.Empty(t, unnamed.lines)
	renamed := tryDump(t, binlogtest.Folder(evolution), "source.schema", binlogtest.Schema(evolution), "filter.columns.mask", "app.person.name")
	requireKind(t, exporter.Input, renamed.err, "another name")
	assert.NotContains(t, string(renamed.lines), "Zoë")
}

func TestFilterAndStartBelongToTheJob(t *testing.T) {
	c, folder := newCluster(t), binlogtest.Folder(transactions)
	hashing := func(key string) []string {
		return []string{"filter.columns.hash", "*.*.owner", "filter.columns.hash_key_file", fileWith(t, key)}
	}
	c.run(folder, hashing("the first key, long enough")...)
	c.requireFailure(exporter.Settings, "hash_key_file was", folder, hashing("the second key, long enough")...)
	c.requireFailure(exporter.Settings, "filter.include was", folder, append(hashing("the first key, long enough"), "filter.include", "a.b")...)
	c.requireFailure(exporter.Settings, "source.start.position was", folder, append(hashing("the first key, long enough"), "source.start.position", second)...)
}

func TestOversizeValuesCanBeOmitted(t *testing.T) {
	c := newCluster(t)
	c.createTopic(topic, 1, map[string]string{"max.message.bytes": "40000"})
	folder, small := binlogtest.Folder("named-types-80"), []string{"kafka.compression", "none", "output.part_size", "30000"}
	c.requireFailure(exporter.Input, "output.oversize", folder, small...)
	result := c.run(folder, append(small, "output.oversize", "omit")...)
	assert.Equal(t, int64(3), result.OmittedRows)
	lines := c.lines()
	assert.Contains(t, string(lines), fmt.Sprintf(`"mt":{"omitted":{"size":66000,"sha256":"%x"}},"lt":"",`, sha256.Sum256(bytes.Repeat([]byte("m"), 66000))))
	assert.Contains(t, string(lines), fmt.Sprintf(`"j":{"omitted":{"size":70026,"sha256":"%x"}}`, sha256.Sum256([]byte(`{"":5,"n":123456,"pad":"`+strings.Repeat("q", 70000)+`"}`))))
	assert.Len(t, conformance.Transactions(t, lines), len(conformance.Transactions(t, dump(t, folder).lines)))
}

func TestTheRateLimitHolds(t *testing.T) {
	folder := binlogtest.Folder("named-gtids-84")
	whole := dump(t, folder)
	for key, perSecond := range map[string]int64{"rate_limit.records": whole.Records, "rate_limit.bytes": whole.RecordBytes} {
		t.Run(key, func(t *testing.T) {
			c := newCluster(t)
			c.run(folder, key, fmt.Sprint(perSecond))
			records := c.records()
			assert.Equal(t, string(whole.lines), string(c.lines()))
			// A lower bound, which a slow machine only makes easier to meet.
			assert.Greater(t, records[len(records)-1].Timestamp.Sub(records[0].Timestamp), 500*time.Millisecond)
		})
	}
}
