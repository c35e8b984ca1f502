package maxwell_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

// Values here are those that the cases' scenarios wrote, in the shapes that Maxwell's and Canal's sources give them.
// Partitions follow from Java's own hashCode, and from Python's mmh3.

func TestMaxwellsRecords(t *testing.T) {
	const head = `{"database":"shop","table":"line",`
	line := testrun.InFormat(t, "keys", "maxwell", "shop.line")
	require.Len(t, line, 5)
	assert.Equal(t, conformance.Record{
		Topic: "keys", Partition: 3529462 % 6, Headers: map[string]string{}, Key: head + `"pk.sale":7,"pk.region":"ap","pk.n":2}`,
		Value: head + `"type":"update","ts":N,"xid":N,"xoffset":3,"data":{"note":"b","n":2,"region":"ap","sale":7},"old":{"region":"eu"}}`,
	}, line[3])
	assert.Contains(t, line[4].Value, `"type":"delete","ts":N,"xid":N,"commit":true,"data":{"note":"c","n":1,"region":"us","sale":18446744073709551615}}`)

	line = testrun.InFormat(t, "keys", "maxwell", "shop.line", "output.maxwell.key_format", "array", "output.maxwell.partition_by", "primary_key",
		"output.maxwell.xoffset", "false", "output.maxwell.fields", "gtid,server_id,thread_id,primary_key,primary_key_columns", "output.topic_template", "m.%{database}.%{table}")
	assert.Equal(t, conformance.Record{
		Topic: "m.shop.line", Partition: 1739242 % 6, Headers: map[string]string{}, Key: `["shop","line",[{"sale":7},{"region":"eu"},{"n":1}]]`,
		Value: head + `"type":"insert","ts":N,"xid":N,"gtid":null,"server_id":1,"thread_id":N,"primary_key":[7,"eu",1],` +
			`"primary_key_columns":["sale","region","n"],"data":{"note":"a","n":1,"region":"eu","sale":7}}`,
	}, line[0])

	byTable := testrun.InFormat(t, "keys", "maxwell", "shop.item", "output.maxwell.partition_by", "table", "output.maxwell.partition_hash", "murmur3")
	assert.Equal(t, int32(452897014%6), byTable[0].Partition, "of a hash that is negative")

	heap := testrun.InFormat(t, "keys", "maxwell", "shop.heap")
	assert.Regexp(t, `^{"database":"shop","table":"heap","_uuid":"[0-9a-f-]{36}"}$`, heap[0].Key)
	assert.NotEqual(t, heap[0].Key, heap[1].Key)
	assert.Contains(t, testrun.InFormat(t, "keys", "maxwell", "shop.only_unique")[0].Key, `"_uuid"`, "the server logs its unique key as the primary one")
}
