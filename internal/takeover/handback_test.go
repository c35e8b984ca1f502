package takeover_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

const (
	first = "mysql-bin.000001"
	topic = testrun.Topic
)

func TestHandBack(t *testing.T) {
	const name conformance.DebeziumCase = "resume-inside"
	const position = `{"file":"mysql-bin.000005","pos":4,"gtids":"197a1f68-0039-11f2-999f-02fc00000001:1-10"}`
	c := testrun.NewCluster(t)
	c.RunWith(testrun.CaseSettings(t, name, "source.stop.position", "mysql-bin.000004"))
	back := c.RunWith(testrun.CaseSettings(t, name)).HandBack
	assert.JSONEq(t, `{"offsets":[{"partition":{"server":"resume-inside"},"offset":`+position+`}]}`, string(back.Offsets))
	require.Len(t, back.History, 1, "the ALTER before the offset is in the history already")
	assert.JSONEq(t, `{"source":{"server":"resume-inside"},"position":`+position+`,"databaseName":"depot","ddl":"ALTER TABLE scan DROP parcel",`+
		`"binlog2kafka":"mysql-bin.000004:198"}`, string(back.History[0]))

	options := exporter.Options{Config: testrun.CaseSettings(t, name)}
	options.Config.Kafka.Brokers = c.ListenAddrs()
	checkpoint, err := exporter.ReadCheckpoint(t.Context(), options)
	require.NoError(t, err)
	assert.Equal(t, back, checkpoint.HandBack)
}

// A server that was restored from a backup has executed GTIDs that no binlog lists.
func TestHandBackKeepsTheOffsetsOwnGTIDs(t *testing.T) {
	const name conformance.DebeziumCase = "resume-inside"
	const restored, own = "00000000-0000-0000-0000-000000000001:1-9,", "197a1f68-0039-11f2-999f-02fc00000001:1-"
	offset := testrun.OffsetFile(t, string(name), `"file":"mysql-bin.000003","pos":585,"event":6,"gtids":"`+restored+own+`6"`)
	back := testrun.NewCluster(t).RunWith(testrun.CaseSettings(t, name, "source.start.debezium_offset", offset)).HandBack
	assert.Contains(t, string(back.Offsets), `"`+restored+own+`10"`)
}

func TestHandBackLeavesOutWhatTheHistoryHas(t *testing.T) {
	const name conformance.DebeziumCase = "resume-packed" // whose history was saved after the ALTER that follows its offset
	back := testrun.NewCluster(t).RunWith(testrun.CaseSettings(t, name, "source.schema", name.Path("history.jsonl"))).HandBack
	assert.Empty(t, back.History)
	assert.Empty(t, back.Cautions)
}

func TestHandBackKeepsMuchDDLAndNoCredential(t *testing.T) {
	c, log := testrun.NewCluster(t), testrun.NewLog().Query("CREATE USER u IDENTIFIED BY 'secret'").Query("CREATE TABLE d.far (a INT) ENGINE=FEDERATED CONNECTION='mysql://u:secret@h/d/t'")
	var want, got []string
	for i := range 150 {
		want = append(want, fmt.Sprintf("CREATE TABLE d.t%d (a INT)", i))
		if log.Query(want[i]).Query("ANALYZE TABLE d.t0"); i%50 == 13 {
			c.Run(testrun.FolderOf(t, log), "output.format", "debezium")
		}
	}
	c.Run(testrun.FolderOf(t, log.Begin().Insert(1).Prepare("x")), "output.format", "debezium")
	back := c.Checkpoint().HandBack
	for _, text := range back.History {
		var record takeover.HistoryRecord
		require.NoError(t, json.Unmarshal(text, &record))
		got = append(got, record.SQL)
	}
	assert.Equal(t, want, got)
	cautions := strings.Join(back.Cautions, "\n")
	assert.Regexp(t, "(?s)holds a credential.*XA transaction prepared at", cautions)
	assert.NotContains(t, cautions, "secret")
}

func TestAHandBackSaysWhatTheTopicsLack(t *testing.T) {
	c, log := testrun.NewCluster(t), testrun.RowsOf("d.a", "d.left", "d.b")
	stop := fmt.Sprint(first, ":", log.Len())
	folder := testrun.FolderOf(t, log.Begin().TableMap("d", "a").Rows(3, 1, "").Commit())
	chosen := []string{"output.format", "debezium", "filter.exclude", "d.left"}
	cautions := func(back *exporter.HandBack) string { return strings.Join(back.Cautions, "\n") }

	c.CreateTopic(topic+".d.a", 1, nil)
	c.RequireFailure(exporter.Settings, topic+".d.b", folder, chosen...)
	back := c.Checkpoint().HandBack
	assert.False(t, back.Finished)
	assert.Contains(t, cautions(back), "the replay is unfinished")

	c.CreateTopic(topic+".d.b", 1, nil)
	assert.Contains(t, cautions(c.Run(folder, append(chosen, "source.stop.position", stop)...).HandBack), "ended at its stop")
	back = c.Run(folder, chosen...).HandBack
	assert.True(t, back.Finished)
	require.Len(t, back.Cautions, 1)
	assert.Contains(t, back.Cautions[0], "left out the rows of d.left")
	assert.Equal(t, back, c.Checkpoint().HandBack)
}

func TestAConnectorInsideTheNextTransactionIsPastAnEnd(t *testing.T) {
	const before, after = "3e11fa47-71ca-11e1-9e33-c80aa9429562:1-9", "3e11fa47-71ca-11e1-9e33-c80aa9429562:1-10"
	end := takeover.Position{File: "mysql-bin.000033", Pos: 4, GTIDs: before}
	for at, isPast := range map[takeover.Position]bool{
		end: false,
		{File: end.File, Pos: 197, GTIDs: before}:                   false,
		{File: end.File, Pos: 276, GTIDs: before, Event: 4, Row: 1}: true,
		{File: end.File, Pos: 900, GTIDs: after}:                    true,
		{File: first, Pos: 276, Event: 4, Row: 1}:                   false,
	} {
		assert.Equal(t, isPast, at.IsPast(&end), at.String())
	}
}
