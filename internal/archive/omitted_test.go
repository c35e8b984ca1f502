package archive_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

// The list of the second file ends at 9, and its first transaction is 16.
func TestGTIDsThatAFilesListOmitsAreNoGap(t *testing.T) {
	folder := testrun.Recorded("omitted-gtids")
	logs, commit := testrun.LogsOf(t, folder), []byte("XA COMMIT")
	assert.EqualValues(t, bytes.Count(slices.Concat(logs...), commit), testrun.Dump(t, folder).Published)
	assert.EqualValues(t, bytes.Count(slices.Concat(logs[1:]...), commit), testrun.Dump(t, folder, "source.start.position", "mysql-bin.000015").Published)

	c := testrun.NewCluster(t)
	c.Run(folder, "source.stop.position", "mysql-bin.000015:4")
	c.Run(folder)
	assert.Equal(t, string(testrun.Dump(t, folder).Lines), string(c.Lines()))
}

func TestAFileThatUsesGTIDsAgainIsOfAnotherHistory(t *testing.T) {
	logs := testrun.LogsOf(t, testrun.Recorded("omitted-gtids"))
	folder := binlogtest.Files{"mysql-bin.000014": logs[0], "mysql-bin.000015": logs[1], "mysql-bin.000016": logs[1]}.Write(t)
	testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, folder).Err, "mysql-bin.000016 does not know of", ":10-31")
}
