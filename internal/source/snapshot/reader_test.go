package snapshot_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

func alike(table string) string { return strings.Replace(definition, "`t`", "`"+table+"`", 1) }

var times = regexp.MustCompile(`"(ts|es)":\d+`)

func TestEachFormatsRecordsOfADump(t *testing.T) {
	text := dumpOf(takenAt(first, 4), definition, insert("t", 1, 4, "a"), alike("u"), insert("u", 1, 2, ""), alike("v"), insert("v", 1, 3, ""))
	path := save(t, text)
	in := func(format string, more ...string) (keys, values []string) {
		for _, r := range testrun.Records(t, testrun.Settings(t, "", append(more, "source.snapshot", path, "output.format", format, "kafka.topic", "p")...)) {
			keys, values = append(keys, r.Key), append(values, times.ReplaceAllString(r.Value, `"$1":N`))
		}
		return keys, values
	}
	keys, values := in("transaction")
	assert.Equal(t, fmt.Sprint("nightly.sql:", strings.Index(text, "(1,'a')")), keys[0])
	assert.Contains(t, values[0], `"changes":[{"op":"read","db":"d","table":"t","key":["id"],"after":{"id":1,"text":"a"}},`)

	_, values = in("maxwell", "filter.include", "d.u")
	assert.Equal(t, []string{
		`{"database":"d","table":"u","type":"bootstrap-start","ts":N,"data":{}}`,
		`{"database":"d","table":"u","type":"bootstrap-insert","ts":N,"data":{"id":1,"text":""}}`,
		`{"database":"d","table":"u","type":"bootstrap-complete","ts":N,"data":{}}`,
	}, values)

	_, values = in("canal", "filter.include", "d.u")
	require.Len(t, values, 1)
	assert.Regexp(t, `^{"data":\[{"id":"1","text":""}\],"database":"d".*"type":"INSERT"}$`, values[0])

	marks := regexp.MustCompile(`"snapshot":"(\w+)".*"server_id":0,"gtid":null,"file":"` + first + `","pos":4,"row":0,.*"op":"r"`)
	for version, want := range map[string]string{
		"3.7": "first true last_in_data_collection last_in_data_collection first_in_data_collection last", "1.9": "true true true true true last",
	} {
		_, values = in("debezium", "output.debezium.version", version)
		for i := range values {
			values[i] = append(marks.FindStringSubmatch(values[i]), "", "")[1]
		}
		assert.Equal(t, want, strings.Join(values, " "))
	}
}

func TestAConnectorsOwnChoiceOfRowsIsRefused(t *testing.T) {
	connector := testrun.FileWith(t, `{"connector.class":"io.debezium.connector.mysql.MySqlConnector","topic.prefix":"p",
		"key.converter":"org.apache.kafka.connect.json.JsonConverter","value.converter":"org.apache.kafka.connect.json.JsonConverter",
		"snapshot.select.statement.overrides":"d.t"}`)
	settings := []string{"connector.config", connector, "output.debezium.version", "3.7"}
	testrun.Dump(t, testrun.FolderOf(t, testrun.RowsOf("d.t")), settings...)
	testrun.RequireKind(t, exporter.Settings, alone(t, save(t, dumpOf(definition, insert("t", 0, 1, ""))), settings...).Err, "snapshot.select.statement")
}

// Each record is too large for a batch, so all before it is committed first; and each run may send only one.
func TestResumingFromEveryRecord(t *testing.T) {
	text := strings.Repeat("a", 25_000) // three make a batch
	log := testrun.FolderOf(t, testrun.NewLog().Transaction(7, 2, text))
	plain := dumpOf(takenAt(first, 4), definition, insert("t", 0, 2, text), insert("t", 2, 5, text), alike("u"), insert("u", 5, 7, text))
	for format, dump := range map[string]string{
		"transaction": plain, "debezium": string(binlogtest.Gzip(t, []byte(plain))), "maxwell": plain, "canal": plain,
	} {
		t.Run(format, func(t *testing.T) {
			c := testrun.NewCluster(t, kfake.NumBrokers(1))
			allowance := c.Ration()
			s := c.Settings(log, "source.snapshot", save(t, dump), "output.format", format, "output.part_size", "30000",
				"kafka.create.enabled", "true", "kafka.create.configs", "max.message.bytes=10000")
			failures := 0
			for ; failures < 30; failures++ {
				allowance.Store(1)
				if format == "maxwell" && failures%2 == 1 { // its small records around a table's are committed with the row before them
					allowance.Store(3)
				}
				if _, err := c.TryWith(s); err == nil {
					break
				}
			}
			assert.GreaterOrEqual(t, failures, 4)
			conformance.SameRecords(t, testrun.Records(t, s), c.Under(testrun.Topic))
		})
	}
}

func TestADumpAloneAndTheLogLater(t *testing.T) {
	c := testrun.NewCluster(t)
	log := testrun.NewLog().Transaction(0, 2, "")
	path := save(t, dumpOf(takenAt(first, log.Len()), definition, insert("t", 0, 2, "")))
	assert.Equal(t, int64(1), c.Run("", "source.snapshot", path).Records)
	require.NoError(t, os.Remove(path))
	assert.Zero(t, c.Run("", "source.snapshot", path).Records)

	c.RequireFailure(exporter.Input, "gap after the dump", binlogtest.Files{second: testrun.NewLog().Bytes}.Write(t), "source.snapshot", path)
	folder := testrun.FolderOf(t, log.Unnamed().Transaction(2, 1, ""))
	c.RequireFailure(exporter.Settings, "source.snapshot", folder)
	c.Run(folder, "source.snapshot", path)
	assert.Equal(t, testrun.Sequence(3), testrun.IDs(t, c.Lines()))
}

func TestADumpIsNotMixedWithAnotherOrWithAConnectorsRecords(t *testing.T) {
	c := testrun.NewCluster(t)
	settings := func(rows int) []string {
		path := save(t, dumpOf(definition, insert("t", 0, rows, ""), alike("u"), insert("u", 0, 1, "")))
		return []string{"source.snapshot", path, "output.format", "debezium"}
	}
	c.CreateTopic(testrun.Topic+".d.t", 1, nil)
	c.RequireFailure(exporter.Settings, "d.u", "", settings(2)...)
	assert.Equal(t, "nightly.sql", c.Checkpoint().Position.File)
	assert.Nil(t, c.Checkpoint().HandBack.Offsets)
	c.CreateTopic(testrun.Topic+".d.u", 1, nil)
	c.RequireFailure(exporter.Input, "not the dump that the pipeline has begun with", "", settings(3)...)
	c.RequireFailure(exporter.Settings, "has records already", "", append(settings(2), "name", "another")...)
	assert.Equal(t, int64(1), c.Run("", settings(2)...).Records)
	assert.Len(t, c.Under(testrun.Topic+"."), 3)
}
