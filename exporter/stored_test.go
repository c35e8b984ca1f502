package exporter_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
