package binlog_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

func TestAnIncludeThatMatchesNothingStopsBeforeAnyWrite(t *testing.T) {
	c, folder := testrun.NewCluster(t), testrun.FolderOf(t, testrun.RowsOf("shop.item", "shop.orders", "stock.bin"))
	for include, mention := range map[string]string{
		`shop\..*`:             "not regular expressions",
		`shop.(item|orders)`:   "not regular expressions",
		"Shop.Orders":          "heed case",
		"shop.item,shop.order": "The nearest names are shop.orders",
	} {
		c.RequireFailure(exporter.Settings, mention, folder, "filter.include", include)
		_, err := exporter.Verify(t.Context(), exporter.Options{Config: testrun.Settings(t, folder, "filter.include", include)})
		testrun.RequireKind(t, exporter.Settings, err, mention)
		o := testrun.TryDump(t, folder, "filter.include", include)
		testrun.RequireKind(t, exporter.Settings, o.Err, mention)
		assert.Empty(t, o.Lines)
	}
	assert.Empty(t, c.Records())
	assert.Nil(t, c.Checkpoint().Position)

	known := testrun.FileWith(t, "CREATE TABLE shop.quiet (id INT)")
	assert.Equal(t, int64(1), c.Run(folder, "filter.include", "shop.item,shop.quiet", "source.schema", known).Inserts)
}

func TestAnIncludeWhoseTableMayComeIsHeldToThatAtTheEnd(t *testing.T) {
	log := testrun.RowsOf("shop.item")
	o := testrun.TryDump(t, testrun.FolderOf(t, log), "filter.include", "shop.item,shop.later", "source.follow", "true", "source.stop.position", fmt.Sprint(first, ":", log.Len()))
	assert.Contains(t, o.Log, "may yet be created")
	testrun.RequireKind(t, exporter.Settings, o.Err, "'shop.later'")

	f := testrun.NewCluster(t).Follow(testrun.FolderOf(t, log), "filter.include", "shop.item,shop.later")
	f.Reaches(first, len(log.Bytes))
	grown := testrun.RowsOf("shop.item", "shop.later").Bytes
	f.Deliver(first, grown)
	f.Reaches(first, len(grown))
	f.Stop()
	assert.Equal(t, testrun.Sequence(2), testrun.IDs(t, f.Lines()))
}

func TestAMistypedExcludeDoesNotLetItsTableOut(t *testing.T) {
	for _, exclude := range []string{"Shop.Secret", `shop\.sec.*`} {
		o := testrun.TryDump(t, testrun.FolderOf(t, testrun.RowsOf("shop.secret")), "filter.exclude", exclude)
		testrun.RequireKind(t, exporter.Settings, o.Err, `seems to be meant for "shop.secret"`)
		assert.Empty(t, o.Lines)
	}
}

func TestATableThatIsLeftOutNeverStopsARun(t *testing.T) {
	wrong := []string{"source.schema", testrun.FileWith(t, "CREATE TABLE other.reading (wrong BLOB); CREATE TABLE app.x (a INT)"), "source.require_names", "true"}
	testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, binlogtest.Folder(evolution), wrong...).Err, "app.person")
	assert.Len(t, testrun.Dump(t, binlogtest.Folder(evolution), append(wrong, "filter.include", "app.Note")...).Tables, 1)
}
