package exporter_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
)

// Values here are those that the cases' scenarios wrote, in the shapes that Maxwell's and Canal's sources give them.
// Partitions follow from Java's own hashCode, and from Python's mmh3.

func decodeLines[T any](t testing.TB, lines []byte) (decoded []T) {
	t.Helper()
	for line := range bytes.Lines(lines) {
		var item T
		require.NoError(t, json.Unmarshal(line, &item), "%s", line)
		decoded = append(decoded, item)
	}
	return decoded
}

var changing = regexp.MustCompile(`"(ts|es|xid|thread_id)":\d+`)

func inFormat(t *testing.T, name conformance.DebeziumCase, format, table string, keysAndValues ...string) []conformance.Record {
	t.Helper()
	found := records(t, caseSettings(t, name, append(keysAndValues, "output.format", format, "filter.include", table)...))
	for i := range found {
		found[i].Value = changing.ReplaceAllString(found[i].Value, `"$1":N`)
	}
	return found
}

func partitions(found []conformance.Record) (indexes []int32) {
	for _, record := range found {
		indexes = append(indexes, record.Partition)
	}
	return indexes
}

func TestMaxwellsRecords(t *testing.T) {
	const head = `{"database":"shop","table":"line",`
	line := inFormat(t, "keys", "maxwell", "shop.line")
	require.Len(t, line, 5)
	assert.Equal(t, conformance.Record{
		Topic: "keys", Partition: 3529462 % 6, Headers: map[string]string{}, Key: head + `"pk.sale":7,"pk.region":"ap","pk.n":2}`,
		Value: head + `"type":"update","ts":N,"xid":N,"xoffset":3,"data":{"note":"b","n":2,"region":"ap","sale":7},"old":{"region":"eu"}}`,
	}, line[3])
	assert.Contains(t, line[4].Value, `"type":"delete","ts":N,"xid":N,"commit":true,"data":{"note":"c","n":1,"region":"us","sale":18446744073709551615}}`)

	line = inFormat(t, "keys", "maxwell", "shop.line", "output.maxwell.key_format", "array", "output.maxwell.partition_by", "primary_key",
		"output.maxwell.xoffset", "false", "output.maxwell.fields", "gtid,server_id,thread_id,primary_key,primary_key_columns", "output.topic_template", "m.%{database}.%{table}")
	assert.Equal(t, conformance.Record{
		Topic: "m.shop.line", Partition: 1739242 % 6, Headers: map[string]string{}, Key: `["shop","line",[{"sale":7},{"region":"eu"},{"n":1}]]`,
		Value: head + `"type":"insert","ts":N,"xid":N,"gtid":null,"server_id":1,"thread_id":N,"primary_key":[7,"eu",1],` +
			`"primary_key_columns":["sale","region","n"],"data":{"note":"a","n":1,"region":"eu","sale":7}}`,
	}, line[0])

	byTable := inFormat(t, "keys", "maxwell", "shop.item", "output.maxwell.partition_by", "table", "output.maxwell.partition_hash", "murmur3")
	assert.Equal(t, int32(452897014%6), byTable[0].Partition, "of a hash that is negative")

	heap := inFormat(t, "keys", "maxwell", "shop.heap")
	assert.Regexp(t, `^{"database":"shop","table":"heap","_uuid":"[0-9a-f-]{36}"}$`, heap[0].Key)
	assert.NotEqual(t, heap[0].Key, heap[1].Key)
	assert.Contains(t, inFormat(t, "keys", "maxwell", "shop.only_unique")[0].Key, `"_uuid"`, "the server logs its unique key as the primary one")
}

func TestMaxwellsAndCanalsValues(t *testing.T) {
	for format, values := range map[string][]string{
		"maxwell": {
			`"a":4.50,`, `"f":-3.4E38,`, `"b1":1,"b9":256,"b64":18446744073709551615`, `"ts2":"2001-09-08 20:16:40.50"`, `"ts0":"0000-00-00 00:00:00"`,
			`"l1":"café €"`, `"e":"it's","s":["a","c","j"]`, `"bn":"wP/u"`, `"j":{"a":{"":[],"é":"😀"},"bb":[1,-2,3.5,true,false,null],"ccc":{}}`,
			`"p":"POINT (1.5 -2)"`, `"a":"POLYGON ((0 0, 1 0, 1 1, 0 0))","mp":"MULTIPOINT ((0 0), (1 1))","gc":"GEOMETRYCOLLECTION (POINT (1 1))"`,
		},
		"canal": {
			`"a":"4.50",`, `"f":"-3.4E38",`, `"b1":"1","b9":"256","b64":"18446744073709551615"`, `"ts2":"2001-09-09 01:46:40.50"`, `"y":"0000"`,
			`"l1":"café €"`, `"e":"2","s":"517"`, `"bn":"Àÿî"`, `\"bb\": [1, -2, 3.5, true, false, null], \"ccc\": {}}"`,
			`"sqlType":{"id":4,"t":-6,"ut":5,"s":5,"us":4,"m":4,"um":4,"i":4,"ui":-5,"b":-5,"ub":3,"z":4,"flag":-6,"y":12}`,
			`"mysqlType":{"id":"int","bn":"binary(6)","vb":"varbinary(300)","tb":"tinyblob","bl":"blob","mb":"mediumblob","lb":"longblob"}`,
		},
	} {
		for _, schema := range []string{conformance.DebeziumCase("types").Path("schema.sql"), ""} { // the log has names too
			var all strings.Builder
			for _, record := range inFormat(t, "types", format, "*.*", "output.canal.time_zone", "Asia/Kolkata", "source.schema", schema) {
				require.True(t, json.Valid([]byte(strings.ReplaceAll(record.Value, ":N", ":0"))), record.Value)
				all.WriteString(record.Value)
			}
			for _, value := range values {
				assert.True(t, strings.Contains(all.String(), value), "%s lacks %s", format, value) //nolint:testifylint // Contains would print it all
			}
		}
	}
}

func TestCanalsRecords(t *testing.T) {
	type message struct {
		Type, SQL, Table string
		IsDDL            bool
	}
	item := inFormat(t, "keys", "canal", "shop.item")
	assert.Regexp(t, `^\Q{"data":[{"id":"-8","v":"1"},{"id":"1","v":"1"},{"id":"2","v":"1"},{"id":"3","v":"1"}],"database":"shop","es":N,"gtid":"","id":\E\d+\Q,"isDdl":false,`+
		`"mysqlType":{"id":"int","v":"int"},"old":[{"v":"0"},{"v":"0"},{"v":"0"},{"v":"0"}],"pkNames":["id"],"sql":"","sqlType":{"id":4,"v":4},"table":"item","ts":N,"type":"UPDATE"}\E$`,
		item[1].Value)
	assert.Equal(t, []int32{0}, slices.Compact(partitions(item)))
	assert.Empty(t, item[0].Key)

	const shop = 3529462
	byKey := inFormat(t, "keys", "canal", "shop.item", "output.canal.partition_hash", `other\.t:id,.*\\..*:$pk$`)
	assert.Equal(t, []int32{(shop ^ '1') % 6, (shop ^ '2') % 6, (shop ^ '3') % 6, (shop ^ '4') % 6}, partitions(byKey)[:4])
	assert.Equal(t, int32(3242771%6), inFormat(t, "keys", "canal", "shop.item", "output.canal.partition_hash", `.*\..*`)[0].Partition)
	among4 := inFormat(t, "keys", "canal", "shop.item", "output.canal.partition_hash", `.*:id`, "output.canal.partitions_num", "4")
	assert.Equal(t, []int32{(shop ^ '1') % 4, (shop ^ '2') % 4, (shop ^ '3') % 4, (shop ^ '4') % 4}, partitions(among4)[:4])
	otherCase := inFormat(t, "keys", "canal", "shop.item", "output.canal.partition_hash", `.*:ID`)
	assert.Equal(t, []int32{shop % 6}, slices.Compact(partitions(otherCase)[:4]))
	_, tooFew := tryRecords(t, caseSettings(t, "keys", "output.format", "canal", "output.canal.partition_hash", `.*:id`, "output.canal.partitions_num", "7"))
	requireKind(t, exporter.Settings, tooFew.err, "has only 6 partitions")

	log := newLog()
	kinds := map[string]string{
		"CREATE TABLE d.t (a INT)": "CREATE", "ALTER TABLE d.t ADD b INT": "ALTER", "ALTER TABLE d.t ADD UNIQUE (a)": "CINDEX", "DROP INDEX a ON d.t": "DINDEX",
		"TRUNCATE d.t": "TRUNCATE", "RENAME TABLE d.t TO d.u": "RENAME", "DROP TABLE d.t": "ERASE", "CREATE DATABASE e": "QUERY", "CREATE USER <withheld>": "QUERY",
	}
	for sql := range kinds {
		log.Query(strings.Replace(sql, "<withheld>", "u IDENTIFIED BY 'secret'", 1))
	}
	messages := decodeLines[message](t, dump(t, folderOf(t, log), "output.format", "canal").lines)
	require.Len(t, messages, len(kinds))
	for _, m := range messages {
		assert.Equal(t, []any{kinds[m.SQL], true, strings.Contains(m.SQL, "d.t")}, []any{m.Type, m.IsDDL, m.Table == "t"}, m.SQL)
	}
}

func TestCanalsGTIDIsTheSetThatTheServerHadExecuted(t *testing.T) {
	const name = "named-gtids-84"
	server, _, _ := strings.Cut(*conformance.Load(t, name).Groups[0].GTID, ":")
	messages := decodeLines[struct{ GTID string }](t, dump(t, binlogtest.Folder(name), "output.format", "canal", "output.canal.gtid_on", "true").lines)
	assert.Equal(t, []string{server + ":1", server + ":1-2"}, []string{messages[0].GTID, messages[1].GTID})
}

// manyTables has small and large transactions over 60 tables, with a key.
func manyTables(t *testing.T) (folder string) {
	t.Helper()
	log := newLog()
	for table := range 60 {
		log.Query(fmt.Sprintf("CREATE TABLE d.t%d (id INT PRIMARY KEY, text LONGTEXT CHARACTER SET utf8mb4)", table))
	}
	for i := range 40 {
		log.Begin()
		for n := range 1 + i%8/7*150 {
			log.TableMap("d", fmt.Sprintf("t%d", (i+n)%60)).Rows(1000*i+n, 5, strings.Repeat("text", 200))
		}
		log.Commit()
	}
	return binlogtest.Files{first: log.Bytes}.Write(t)
}

func TestHundredsOfPartitionsGetEachRecordOnceThoughResponsesAreLost(t *testing.T) {
	for seed, format := range []string{"debezium", "maxwell", "canal"} {
		t.Run(format, func(t *testing.T) {
			var lock sync.Mutex
			random, losses := rand.New(rand.NewPCG(uint64(seed), 3)), 0
			c := newCluster(t, kfake.NumBrokers(3), lossy(func() bool {
				lock.Lock()
				defer lock.Unlock()
				if losses < 0 || random.IntN(150) > 0 {
					return false
				}
				losses++
				return true
			}))
			s := c.settings(manyTables(t), "output.format", format, "output.topic_template", "{topic}.{table}", "kafka.create.enabled", "true", "kafka.create.partitions", "4",
				"kafka.create.configs", "max.message.bytes=100000", "kafka.commit_interval", "0s", "kafka.transaction_timeout", "1s",
				"output.debezium.provide_transaction_metadata", "true", "output.maxwell.partition_by", "primary_key", "output.canal.partition_hash", `.*:id`)
			result := c.runWith(s)
			lock.Lock()
			assert.Positive(t, losses)
			losses = -1
			lock.Unlock()
			conformance.SameRecords(t, records(t, s), c.under(topic))
			assert.Equal(t, int64(5*(35+5*151)), result.Inserts)
		})
	}
}
