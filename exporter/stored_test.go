package exporter_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

var sampleVersion = flag.String("write-checkpoint", "", "write testdata/checkpoints/VERSION.tsv")

// The samples are the two topics after the first file of this case. Its
// columns have no names in the log, and two XA transactions are undecided there.
const sampleCase, sampleEnd = "tracked-transactions-57", second

func TestEveryStoredCheckpointStillOpens(t *testing.T) {
	samples, err := filepath.Glob(binlogtest.Path("checkpoints", "v?.tsv"))
	require.NoError(t, err)
	if *sampleVersion != "" {
		writeSample(t)
		return
	}
	require.NotEmpty(t, samples)
	for _, sample := range samples {
		t.Run(filepath.Base(sample), func(t *testing.T) {
			c := newCluster(t)
			c.createTopic(topic, 1, nil)
			c.restore(sample)
			assert.Len(t, c.checkpoint().Undecided, 2)
			assert.Positive(t, c.run(binlogtest.Folder(sampleCase)).Records)
			conformance.Check(t, sampleCase, c.lines())
		})
	}
}

func (c *cluster) restore(sample string) {
	c.createTopic(checkpointTopic, 1, map[string]string{"cleanup.policy": "compact"})
	for line := range strings.Lines(string(binlogtest.Read(c.t, sample))) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		value, err := strconv.Unquote(fields[2])
		require.NoError(c.t, err)
		c.produce(fields[0], fields[1], value)
	}
}

func (c *cluster) keep(name string, topics ...string) {
	var sample []byte
	for _, topic := range topics {
		for _, record := range testserver.Committed(c.t, c.ListenAddrs(), topic) {
			sample = fmt.Appendf(sample, "%s\t%s\t%#q\n", topic, record.Key, record.Value)
		}
	}
	require.NoError(c.t, os.WriteFile(binlogtest.Path("checkpoints", name+".tsv"), sample, 0o644))
}

func writeSample(t *testing.T) {
	t.Helper()
	c := newCluster(t)
	c.run(binlogtest.Folder(sampleCase), "source.stop.position", sampleEnd, "kafka.commit_interval", "20s")
	c.keep(*sampleVersion, checkpointTopic, topic)
}

// These samples are the checkpoint topic alone, with DDL for the history, and a key that only
// Debezium remembers. No row is published before the stop.
func TestEveryStoredCheckpointOfDebeziumsFormatStillOpens(t *testing.T) {
	const ddl = "CREATE TABLE d.t (id INT UNIQUE, text LONGTEXT CHARACTER SET utf8mb4)"
	log := newLog().Query(ddl)
	stop := fmt.Sprint(first, ":", log.Len())
	folder := folderOf(t, log.Transaction(7, 1, ""))
	settings := []string{"output.format", "debezium", "output.debezium.schemas", "false", "kafka.create.enabled", "true"}
	if *sampleVersion != "" {
		c := newCluster(t)
		c.run(folder, append(settings, "source.stop.position", stop)...)
		c.keep(*sampleVersion+"-debezium", checkpointTopic)
		return
	}
	samples, err := filepath.Glob(binlogtest.Path("checkpoints", "v?-debezium.tsv"))
	require.NoError(t, err)
	require.NotEmpty(t, samples)
	for _, sample := range samples {
		t.Run(filepath.Base(sample), func(t *testing.T) {
			c := newCluster(t)
			c.restore(sample)
			back := c.run(folder, settings...).HandBack
			require.Len(t, back.History, 1)
			assert.Contains(t, string(back.History[0]), ddl)
			assert.JSONEq(t, `{"id":7}`, c.under(topic + ".")[0].Key)
		})
	}
}

// cutShort is a transaction that a missing topic stops after two changes, and the settings to publish it with.
func cutShort(t *testing.T, format string) (folder string, settings []string) {
	t.Helper()
	log := newLog().Begin().Insert(1).TableMap("mysql", "user").Rows(2, 1, "").TableMap("d", "late").Rows(3, 1, "").Commit()
	return folderOf(t, log), []string{"output.format", format, "output.topic_template", "{topic}.{table}", "output.debezium.topic_check", "off"}
}

// The first release left mysql.user out of Maxwell's records, and counted it among Canal's.
func TestATransactionThatTheFirstReleasePublishedInPart(t *testing.T) {
	for _, format := range []string{"maxwell", "canal"} {
		t.Run(format, func(t *testing.T) {
			c := newCluster(t)
			folder, settings := cutShort(t, format)
			for _, table := range []string{"t", "user", "late"} {
				c.createTopic(topic+"."+table, 1, nil)
			}
			c.restore(binlogtest.Path("checkpoints", "v1-partial-"+format+".tsv"))
			if format == "maxwell" {
				assert.Equal(t, int64(1), c.run(folder, settings...).Records)
				assert.Len(t, c.under(topic+".late"), 1)
				return
			}
			_, err := c.tryRun(t.Context(), folder, settings...)
			requireKind(t, exporter.Settings, err, "an earlier release", `"mysql.user"`)
			end := regexp.MustCompile(`reset --to ([\w.:-]+)`).FindStringSubmatch(err.Error())[1]
			require.NoError(t, exporter.Reset(t.Context(), c.options(folder, settings...), exporter.ResetOptions{To: end}))
			assert.Zero(t, c.run(folder, settings...).Records)
		})
	}
}

// The sample is the checkpoint topic of a pipeline that has left a table out, and that a missing topic has stopped.
func TestAStoredCheckpointKeepsWhatWasLeftOut(t *testing.T) {
	c := newCluster(t)
	folder := folderOf(t, rowsOf("d.left").Begin().Insert(1).TableMap("d", "late").Rows(2, 1, "").Commit())
	settings := []string{"output.format", "debezium", "output.debezium.schemas", "false", "filter.exclude", "d.left"}
	c.createTopic(topic+".d.t", 1, nil)
	if *sampleVersion != "" {
		c.requireFailure(exporter.Settings, "d.late", folder, settings...)
		c.keep(*sampleVersion+"-omissions", checkpointTopic, topic+".d.t")
		return
	}
	c.restore(binlogtest.Path("checkpoints", "v1-omissions.tsv"))
	c.createTopic(topic+".d.late", 1, nil)
	result := c.run(folder, append(settings, "filter.exclude", "d.left,d.more")...)
	assert.Equal(t, int64(1), result.Records)
	assert.Contains(t, result.HandBack.Cautions[0], "left out the rows of d.left")
}
