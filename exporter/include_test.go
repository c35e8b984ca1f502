package exporter_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
)

// rowsOf has a transaction with one row for each of some tables.
func rowsOf(tables ...string) *binlogtest.Log {
	log := newLog()
	for id, name := range tables {
		database, table, _ := strings.Cut(name, ".")
		log.Begin().TableMap(database, table).Rows(id, 1, "row of "+name).Commit()
	}
	return log
}

func TestTheServersOwnSchemasGoOutOnlyByName(t *testing.T) {
	folder := folderOf(t, rowsOf("mysql.user", "d.t", "mysql.global_priv", "sys.sys_config", "mysql.user"))
	for _, format := range []string{"transaction", "debezium", "maxwell", "canal"} {
		tables := func(o outcome) []string { return slices.Sorted(maps.Keys(o.Tables)) }
		for _, include := range []string{"", "*.*", "d.t,*.*"} {
			o := dump(t, folder, "output.format", format, "filter.include", include)
			assert.Equal(t, []string{"d.t"}, tables(o), format)
			assert.NotContains(t, string(o.lines), "row of mysql")
			assert.Equal(t, int64(4), o.Skipped["system_table"])
			assert.Equal(t, 1, strings.Count(o.log, "the server's own schemas"))
		}
		assert.Equal(t, []string{"mysql.user"}, tables(dump(t, folder, "output.format", format, "filter.include", "mysql.user")))
	}
}

func TestAnIncludeThatMatchesNothingStopsBeforeAnyWrite(t *testing.T) {
	c, folder := newCluster(t), folderOf(t, rowsOf("shop.item", "shop.orders", "stock.bin"))
	for include, mention := range map[string]string{
		`shop\..*`:             "not regular expressions",
		`shop.(item|orders)`:   "not regular expressions",
		"Shop.Orders":          "heed case",
		"shop.item,shop.order": "The nearest names are shop.orders",
	} {
		c.requireFailure(exporter.Settings, mention, folder, "filter.include", include)
		_, err := exporter.Verify(t.Context(), exporter.Options{Config: settings(t, folder, "filter.include", include)})
		requireKind(t, exporter.Settings, err, mention)
		o := tryDump(t, folder, "filter.include", include)
		requireKind(t, exporter.Settings, o.err, mention)
		assert.Empty(t, o.lines)
	}
	assert.Empty(t, c.records())
	assert.Nil(t, c.checkpoint().Position)

	known := fileWith(t, "CREATE TABLE shop.quiet (id INT)")
	assert.Equal(t, int64(1), c.run(folder, "filter.include", "shop.item,shop.quiet", "source.schema", known).Inserts)
}

func TestAnIncludeWhoseTableMayComeIsHeldToThatAtTheEnd(t *testing.T) {
	log := rowsOf("shop.item")
	o := tryDump(t, folderOf(t, log), "filter.include", "shop.item,shop.later", "source.follow", "true", "source.stop.position", fmt.Sprint(first, ":", log.Len()))
	assert.Contains(t, o.log, "may yet be created")
	requireKind(t, exporter.Settings, o.err, "'shop.later'")

	f := newCluster(t).follow(folderOf(t, log), "filter.include", "shop.item,shop.later")
	f.reaches(first, len(log.Bytes))
	grown := rowsOf("shop.item", "shop.later").Bytes
	f.deliver(first, grown)
	f.reaches(first, len(grown))
	f.stop()
	assert.Equal(t, sequence(2), ids(t, f.lines()))
}

func TestAMistypedExcludeDoesNotLetItsTableOut(t *testing.T) {
	for _, exclude := range []string{"Shop.Secret", `shop\.sec.*`} {
		o := tryDump(t, folderOf(t, rowsOf("shop.secret")), "filter.exclude", exclude)
		requireKind(t, exporter.Settings, o.err, `seems to be meant for "shop.secret"`)
		assert.Empty(t, o.lines)
	}
}

func TestAHandBackSaysWhatTheTopicsLack(t *testing.T) {
	c, log := newCluster(t), rowsOf("d.a", "d.left", "d.b")
	stop := fmt.Sprint(first, ":", log.Len())
	folder := folderOf(t, log.Begin().TableMap("d", "a").Rows(3, 1, "").Commit())
	chosen := []string{"output.format", "debezium", "filter.exclude", "d.left"}
	cautions := func(back *exporter.HandBack) string { return strings.Join(back.Cautions, "\n") }

	c.createTopic(topic+".d.a", 1, nil)
	c.requireFailure(exporter.Settings, topic+".d.b", folder, chosen...)
	back := c.checkpoint().HandBack
	assert.False(t, back.Finished)
	assert.Contains(t, cautions(back), "the replay is unfinished")

	c.createTopic(topic+".d.b", 1, nil)
	assert.Contains(t, cautions(c.run(folder, append(chosen, "source.stop.position", stop)...).HandBack), "ended at its stop")
	back = c.run(folder, chosen...).HandBack
	assert.True(t, back.Finished)
	require.Len(t, back.Cautions, 1)
	assert.Contains(t, back.Cautions[0], "left out the rows of d.left")
	assert.Equal(t, back, c.checkpoint().HandBack)
}

func TestTheRemediesThatChangeTheFilterWorkInABegunPipeline(t *testing.T) {
	folder := folderOf(t, newLog().Transaction(0, 1, "").Begin().TableMap("d", "wide").Rows(1, 1, noise(9000)).Commit().Transaction(2, 1, ""))
	small := []string{"kafka.create.configs", "max.message.bytes=3000"}
	t.Run("exclude the table", func(t *testing.T) {
		c := newCluster(t)
		c.requireFailure(exporter.Input, "does not fit", folder, small...)
		c.run(folder, "filter.exclude", "d.wide")
		assert.Equal(t, []int{0, 2}, ids(t, c.lines()))
		c.requireFailure(exporter.Settings, "reset --filter", folder)
	})
	t.Run("drop the column", func(t *testing.T) {
		c, dropping := newCluster(t), []string{"filter.columns.drop", "d.wide.text"}
		c.requireFailure(exporter.Input, "reset --filter", folder, small...)
		c.requireFailure(exporter.Settings, "reset --filter", folder, dropping...)
		require.NoError(t, exporter.Reset(t.Context(), c.options("", dropping...), exporter.ResetOptions{Filter: true}))
		c.run(folder, dropping...)
		assert.Equal(t, sequence(3), ids(t, c.lines()))
	})
	t.Run("inside a transaction", func(t *testing.T) {
		c, inFormat := newCluster(t), []string{"output.format", "debezium", "output.debezium.topic_check", "off"}
		folder := folderOf(t, newLog().Begin().Insert(1).TableMap("d", "late").Rows(2, 1, "").Insert(3).Commit())
		c.createTopic(topic+".d.t", 1, nil)
		c.requireFailure(exporter.Settings, "--exclude", folder, inFormat...)
		c.requireFailure(exporter.Settings, "published in part", folder, append(inFormat, "filter.exclude", "d.t")...)
		c.run(folder, append(inFormat, "filter.exclude", "d.late")...)
		conformance.SameRecords(t, records(t, c.settings(folder, append(inFormat, "filter.exclude", "d.late")...)), c.under(topic+"."))
	})
}

func TestTheRemediesOfColumnRulesWork(t *testing.T) {
	folder, key := folderOf(t, newLog().Unnamed().Transaction(1, 1, "secret")), fileWith(t, "0123456789abcdef")
	schema := []string{"source.schema", fileWith(t, "CREATE TABLE d.t (id INT PRIMARY KEY, text LONGTEXT) CHARSET utf8mb4")}
	for mention, steps := range map[string][2][]string{
		"with --schema":     {{"filter.columns.mask", "d.t.text"}, append(schema, "filter.columns.mask", "d.t.text")},
		"end the rule in *": {append(schema, "filter.columns.mask", "d.t.text,d.t.new"), append(schema, "filter.columns.mask", "d.t.text,d.t.new*")},
		"Hash it": {
			append(schema, "output.format", "maxwell", "filter.columns.mask", "d.t.*"),
			append(schema, "output.format", "maxwell", "filter.columns.hash", "d.t.*", "filter.columns.hash_key_file", key),
		},
	} {
		requireKind(t, exporter.Input, tryDump(t, folder, steps[0]...).err, mention)
		o := dump(t, folder, steps[1]...)
		assert.Equal(t, int64(1), o.Inserts)
		assert.NotContains(t, string(o.lines), "secret")
	}
}
