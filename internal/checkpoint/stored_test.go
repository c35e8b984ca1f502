package checkpoint_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

var sampleVersion = flag.String("write-checkpoint", "", "write testdata/checkpoints/VERSION.tsv")

// The samples are the two topics after the first file of this case. Its
// columns have no names in the log, and two XA transactions are undecided there.
const sampleCase, sampleEnd = "tracked-transactions-57", second

func TestEveryStoredCheckpointStillOpens(t *testing.T) {
	if *sampleVersion != "" {
		writeSample(t)
		return
	}
	eachSample(t, "v?.tsv", func(t *testing.T, c *testrun.Cluster, sample string) {
		c.CreateTopic(topic, 1, nil)
		restore(c, sample)
		assert.Len(t, c.Checkpoint().Undecided, 2)
		assert.Positive(t, c.Run(binlogtest.Folder(sampleCase)).Records)
		conformance.Check(t, sampleCase, c.Lines())
	})
}

// eachSample has those of later releases too, which lie in folders that are named for their commits.
func eachSample(t *testing.T, pattern string, check func(*testing.T, *testrun.Cluster, string)) {
	t.Helper()
	for _, folder := range []string{".", "*"} {
		samples, err := filepath.Glob(binlogtest.Path("checkpoints", folder, pattern))
		require.NoError(t, err)
		require.NotEmpty(t, samples)
		for _, sample := range samples {
			t.Run(filepath.Base(filepath.Dir(sample))+"/"+filepath.Base(sample), func(t *testing.T) { check(t, testrun.NewCluster(t), sample) })
		}
	}
}

func restore(c *testrun.Cluster, sample string) {
	c.CreateTopic(checkpointTopic, 1, map[string]string{"cleanup.policy": "compact"})
	for line := range strings.Lines(string(binlogtest.Read(c.T, sample))) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		value, err := strconv.Unquote(fields[2])
		require.NoError(c.T, err)
		c.Produce(fields[0], fields[1], value)
	}
}

func keep(c *testrun.Cluster, name string, topics ...string) {
	var sample []byte
	for _, topic := range topics {
		for _, record := range testserver.Committed(c.T, c.ListenAddrs(), topic) {
			sample = fmt.Appendf(sample, "%s\t%s\t%#q\n", topic, record.Key, record.Value)
		}
	}
	require.NoError(c.T, os.WriteFile(binlogtest.Path("checkpoints", name+".tsv"), sample, 0o644))
}

func writeSample(t *testing.T) {
	t.Helper()
	c := testrun.NewCluster(t)
	c.Run(binlogtest.Folder(sampleCase), "source.stop.position", sampleEnd, "kafka.commit_interval", "20s")
	keep(c, *sampleVersion, checkpointTopic, topic)
}

// These samples are the checkpoint topic alone, with DDL for the history, and a key that only
// Debezium remembers. No row is published before the stop.
func TestEveryStoredCheckpointOfDebeziumsFormatStillOpens(t *testing.T) {
	const ddl = "CREATE TABLE d.t (id INT UNIQUE, text LONGTEXT CHARACTER SET utf8mb4)"
	log := testrun.NewLog().Query(ddl)
	stop := fmt.Sprint(first, ":", log.Len())
	folder := testrun.FolderOf(t, log.Transaction(7, 1, ""))
	settings := []string{"output.format", "debezium", "output.debezium.schemas", "false", "kafka.create.enabled", "true"}
	if *sampleVersion != "" {
		c := testrun.NewCluster(t)
		c.Run(folder, append(settings, "source.stop.position", stop)...)
		keep(c, *sampleVersion+"-debezium", checkpointTopic)
		return
	}
	eachSample(t, "v?-debezium.tsv", func(t *testing.T, c *testrun.Cluster, sample string) {
		restore(c, sample)
		back := c.Run(folder, settings...).HandBack
		require.Len(t, back.History, 1)
		assert.Contains(t, string(back.History[0]), ddl)
		assert.JSONEq(t, `{"id":7}`, c.Under(topic + ".")[0].Key)
	})
}

// cutShort is a transaction that a missing topic stops after two changes, and the settings to publish it with.
func cutShort(t *testing.T, format string) (folder string, settings []string) {
	t.Helper()
	log := testrun.NewLog().Begin().Insert(1).TableMap("mysql", "user").Rows(2, 1, "").TableMap("d", "late").Rows(3, 1, "").Commit()
	return testrun.FolderOf(t, log), []string{"output.format", format, "output.topic_template", "{topic}.{table}", "output.debezium.topic_check", "off"}
}

// The first release left mysql.user out of Maxwell's records, and counted it among Canal's.
func TestATransactionThatTheFirstReleasePublishedInPart(t *testing.T) {
	for _, format := range []string{"maxwell", "canal"} {
		t.Run(format, func(t *testing.T) {
			c := testrun.NewCluster(t)
			folder, settings := cutShort(t, format)
			for _, table := range []string{"t", "user", "late"} {
				c.CreateTopic(topic+"."+table, 1, nil)
			}
			restore(c, binlogtest.Path("checkpoints", "v1-partial-"+format+".tsv"))
			if format == "maxwell" {
				assert.Equal(t, int64(1), c.Run(folder, settings...).Records)
				assert.Len(t, c.Under(topic+".late"), 1)
				return
			}
			_, err := c.TryRun(t.Context(), folder, settings...)
			testrun.RequireKind(t, exporter.Settings, err, "an earlier release", `"mysql.user"`)
			end := regexp.MustCompile(`reset --to ([\w.:-]+)`).FindStringSubmatch(err.Error())[1]
			require.NoError(t, exporter.Reset(t.Context(), c.Options(folder, settings...), exporter.ResetOptions{To: end}))
			assert.Zero(t, c.Run(folder, settings...).Records)
		})
	}
}

// The sample is the checkpoint topic of a pipeline that has left a table out, and that a missing topic has stopped.
func TestAStoredCheckpointKeepsWhatWasLeftOut(t *testing.T) {
	folder := testrun.FolderOf(t, testrun.RowsOf("d.left").Begin().Insert(1).TableMap("d", "late").Rows(2, 1, "").Commit())
	settings := []string{"output.format", "debezium", "output.debezium.schemas", "false", "filter.exclude", "d.left"}
	if *sampleVersion != "" {
		c := testrun.NewCluster(t)
		c.CreateTopic(topic+".d.t", 1, nil)
		c.RequireFailure(exporter.Settings, "d.late", folder, settings...)
		keep(c, *sampleVersion+"-omissions", checkpointTopic, topic+".d.t")
		return
	}
	eachSample(t, "v?-omissions.tsv", func(t *testing.T, c *testrun.Cluster, sample string) {
		c.CreateTopic(topic+".d.t", 1, nil)
		restore(c, sample)
		c.CreateTopic(topic+".d.late", 1, nil)
		result := c.Run(folder, slices.Concat(settings, []string{"filter.exclude", "d.left,d.more"})...)
		assert.Equal(t, int64(1), result.Records)
		assert.Contains(t, result.HandBack.Cautions[0], "left out the rows of d.left")
	})
}

// The sample is the checkpoint topic of a pipeline that a missing topic has stopped in its dump.
func TestAStoredCheckpointInADump(t *testing.T) {
	dump := testrun.FileWith(t, "-- CHANGE MASTER TO MASTER_LOG_FILE='mysql-bin.000001', MASTER_LOG_POS=4;\nUSE d;\n"+
		"CREATE TABLE early (id INT);\nINSERT INTO early VALUES (1);\n"+
		"CREATE TABLE t (id INT KEY, text LONGTEXT NOT NULL) CHARSET utf8mb4;\nINSERT INTO t VALUES (2,'');\n")
	folder := testrun.FolderOf(t, testrun.NewLog().Unnamed().Transaction(3, 1, ""))
	settings := []string{"output.format", "debezium", "output.debezium.schemas", "false", "source.snapshot", dump}
	if *sampleVersion != "" {
		c := testrun.NewCluster(t)
		c.CreateTopic(topic+".d.early", 1, nil)
		c.RequireFailure(exporter.Settings, "d.t", folder, settings...)
		keep(c, *sampleVersion+"-snapshot", checkpointTopic, topic+".d.early")
		return
	}
	eachSample(t, "v?-snapshot.tsv", func(t *testing.T, c *testrun.Cluster, sample string) {
		c.CreateTopic(topic+".d.early", 1, nil)
		restore(c, sample)
		c.CreateTopic(topic+".d.t", 1, nil)
		result := c.Run(folder, settings...)
		assert.Equal(t, int64(2), result.Records)
		assert.Len(t, c.Under(topic+".d.t"), 2)
		assert.Len(t, result.HandBack.History, 2)
	})
}
