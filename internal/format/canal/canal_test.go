package canal_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

// Values here are those that the cases' scenarios wrote, in the shapes that Maxwell's and Canal's sources give them.
// Partitions follow from Java's own hashCode, and from Python's mmh3.

func TestCanalsRecords(t *testing.T) {
	type message struct {
		Type, SQL, Table string
		IsDDL            bool
	}
	item := testrun.InFormat(t, "keys", "canal", "shop.item")
	assert.Regexp(t, `^\Q{"data":[{"id":"-8","v":"1"},{"id":"1","v":"1"},{"id":"2","v":"1"},{"id":"3","v":"1"}],"database":"shop","es":N,"gtid":"","id":\E\d+\Q,"isDdl":false,`+
		`"mysqlType":{"id":"int","v":"int"},"old":[{"v":"0"},{"v":"0"},{"v":"0"},{"v":"0"}],"pkNames":["id"],"sql":"","sqlType":{"id":4,"v":4},"table":"item","ts":N,"type":"UPDATE"}\E$`,
		item[1].Value)
	assert.Equal(t, []int32{0}, slices.Compact(testrun.Partitions(item)))
	assert.Empty(t, item[0].Key)

	const shop = 3529462
	byKey := testrun.InFormat(t, "keys", "canal", "shop.item", "output.canal.partition_hash", `other\.t:id,.*\\..*:$pk$`)
	assert.Equal(t, []int32{(shop ^ '1') % 6, (shop ^ '2') % 6, (shop ^ '3') % 6, (shop ^ '4') % 6}, testrun.Partitions(byKey)[:4])
	assert.Equal(t, int32(3242771%6), testrun.InFormat(t, "keys", "canal", "shop.item", "output.canal.partition_hash", `.*\..*`)[0].Partition)
	among4 := testrun.InFormat(t, "keys", "canal", "shop.item", "output.canal.partition_hash", `.*:id`, "output.canal.partitions_num", "4")
	assert.Equal(t, []int32{(shop ^ '1') % 4, (shop ^ '2') % 4, (shop ^ '3') % 4, (shop ^ '4') % 4}, testrun.Partitions(among4)[:4])
	otherCase := testrun.InFormat(t, "keys", "canal", "shop.item", "output.canal.partition_hash", `.*:ID`)
	assert.Equal(t, []int32{shop % 6}, slices.Compact(testrun.Partitions(otherCase)[:4]))
	_, tooFew := testrun.TryRecords(t, testrun.CaseSettings(t, "keys", "output.format", "canal", "output.canal.partition_hash", `.*:id`, "output.canal.partitions_num", "7"))
	testrun.RequireKind(t, exporter.Settings, tooFew.Err, "has only 6 partitions")

	log := testrun.NewLog()
	kinds := map[string]string{
		"CREATE TABLE d.t (a INT)": "CREATE", "ALTER TABLE d.t ADD b INT": "ALTER", "ALTER TABLE d.t ADD UNIQUE (a)": "CINDEX", "DROP INDEX a ON d.t": "DINDEX",
		"TRUNCATE d.t": "TRUNCATE", "RENAME TABLE d.t TO d.u": "RENAME", "DROP TABLE d.t": "ERASE", "CREATE DATABASE e": "QUERY", "CREATE USER <withheld>": "QUERY",
	}
	for sql := range kinds {
		log.Query(strings.Replace(sql, "<withheld>", "u IDENTIFIED BY 'secret'", 1))
	}
	messages := conformance.DecodeLines[message](t, testrun.Dump(t, testrun.FolderOf(t, log), "output.format", "canal").Lines)
	require.Len(t, messages, len(kinds))
	for _, m := range messages {
		assert.Equal(t, []any{kinds[m.SQL], true, strings.Contains(m.SQL, "d.t")}, []any{m.Type, m.IsDDL, m.Table == "t"}, m.SQL)
	}
}

func TestCanalsGTIDIsTheSetThatTheServerHadExecuted(t *testing.T) {
	const name = "named-gtids-84"
	server, _, _ := strings.Cut(*conformance.Load(t, name).Groups[0].GTID, ":")
	messages := conformance.DecodeLines[struct{ GTID string }](t, testrun.Dump(t, binlogtest.Folder(name), "output.format", "canal", "output.canal.gtid_on", "true").Lines)
	assert.Equal(t, []string{server + ":1", server + ":1-2"}, []string{messages[0].GTID, messages[1].GTID})
}
