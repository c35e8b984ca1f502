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
	samples, err := filepath.Glob(binlogtest.Path("checkpoints", "*.tsv"))
	require.NoError(t, err)
	if *sampleVersion != "" {
		writeSample(t)
		return
	}
	require.NotEmpty(t, samples)
	for _, sample := range samples {
		t.Run(filepath.Base(sample), func(t *testing.T) {
			c := newCluster(t)
			c.createTopic(checkpointTopic, 1, map[string]string{"cleanup.policy": "compact"})
			c.createTopic(topic, 1, nil)
			for line := range strings.Lines(string(binlogtest.Read(t, sample))) {
				fields := strings.Split(strings.TrimSpace(line), "\t")
				value, err := strconv.Unquote(fields[2])
				require.NoError(t, err)
				c.produce(fields[0], fields[1], value)
			}
			assert.Len(t, c.checkpoint().Undecided, 2)
			assert.Positive(t, c.run(binlogtest.Folder(sampleCase)).Records)
			conformance.Check(t, sampleCase, c.lines())
		})
	}
}

func writeSample(t *testing.T) {
	t.Helper()
	c := newCluster(t)
	c.run(binlogtest.Folder(sampleCase), "source.stop.position", sampleEnd, "kafka.commit_interval", "20s")
	var sample []byte
	for _, name := range []string{checkpointTopic, topic} {
		for _, record := range testserver.Committed(t, c.ListenAddrs(), name) {
			sample = fmt.Appendf(sample, "%s\t%s\t%#q\n", name, record.Key, record.Value)
		}
	}
	require.NoError(t, os.WriteFile(binlogtest.Path("checkpoints", *sampleVersion+".tsv"), sample, 0o644))
}
