package transform_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

// document returns JSON that an expanded payload keeps whole: it has no null, no empty list, and no list of several types.
func document(random *rand.Rand, depth int) string {
	leaves := []func() string{
		func() string { return fmt.Sprintf(`"%d \" é\u00e9 :"`, random.IntN(9)) }, func() string { return fmt.Sprint(random.IntN(2) == 0) },
		func() string { return fmt.Sprint(-random.Int32()) }, func() string { return fmt.Sprint(1<<31 + random.Int64N(1<<50)) },
		func() string { return fmt.Sprint(random.IntN(99), ".25e1") },
	}
	var members []string
	for _, name := range []string{"a", `b\"`, "i0"}[:1+random.IntN(3)] {
		leaf := leaves[random.IntN(len(leaves))]
		value := leaf()
		switch kind := random.IntN(4); {
		case kind == 0 && depth < 2:
			value = document(random, depth+1)
		case kind == 1:
			value = "[" + value + strings.Repeat(", "+leaf(), random.IntN(2)) + " ]"
		}
		members = append(members, `"`+name+`"`+[]string{":", " :\n"}[random.IntN(2)]+value)
	}
	return "{" + strings.Join(members, ",") + "}"
}

// addEvent inserts into a table with the columns id INT, text LONGTEXT and kind LONGTEXT.
func addEvent(log *binlogtest.Log, id int, payload string) {
	const tableMap, writeRows, table = 19, 30, "\x01\x00\x00\x00\x00\x00\x01\x00"
	row := binary.LittleEndian.AppendUint32([]byte(table+"\x02\x00\x03\xff\x00"), uint32(id))
	row = append(binary.LittleEndian.AppendUint32(row, uint32(len(payload))), payload+"\x01\x00\x00\x00k"...)
	log.Begin().Event(tableMap, 0, []byte(table+"\x01d\x00\x01t\x00\x03\x03\xfc\xfc\x02\x04\x04\x00\x02\x01\x2d\x04\x0d\x02id\x04text\x04kind"))
	log.Event(writeRows, 0, row).Commit()
}

func TestEventsThatShareAShapeKeepTheirOwnValues(t *testing.T) {
	random, log := rand.New(rand.NewPCG(29, 3)), testrun.NewLog()
	var want []string
	for id := range 3000 {
		want = append(want, document(random, 0))
		addEvent(log, id, want[id])
	}
	connector := testrun.FileWith(t, `{"connector.class": "io.debezium.connector.mysql.MySqlConnector", "topic.prefix": "p", "transforms": "o",
		"key.converter": "org.apache.kafka.connect.storage.StringConverter", "value.converter": "org.apache.kafka.connect.json.JsonConverter",
		"value.converter.schemas.enable": "false", "transforms.o.type": "io.debezium.transforms.outbox.EventRouter",
		"transforms.o.table.field.event.key": "id", "transforms.o.table.field.event.payload": "text", "transforms.o.table.expand.json.payload": "true",
		"transforms.o.route.by.field": "kind"}`)
	got := testrun.Records(t, testrun.Settings(t, binlogtest.Files{"mysql-bin.000001": log.Bytes}.Write(t),
		"connector.config", connector, "output.debezium.version", "3.7"))
	require.Len(t, got, len(want))
	for id, r := range got {
		require.JSONEq(t, want[id], r.Value)
	}
}
