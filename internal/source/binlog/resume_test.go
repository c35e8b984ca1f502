package binlog_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

// Every run ends at another event, so every kind of place gets to be a checkpoint, undecided XA included.
func TestAnArchiveThatGrowsEventByEventIsPublishedOnce(t *testing.T) {
	for _, name := range []string{"named-transactions-84-compressed", "named-transactions-mariadb"} {
		t.Run(name, func(t *testing.T) {
			c, folder := testrun.NewCluster(t), t.TempDir()
			for _, number := range []string{"000001", "000002", "000003", "000004"} {
				log := binlogtest.Binlog(t, name, number)
				for _, end := range binlogtest.Boundaries(log)[1:] {
					binlogtest.Files{"mysql-bin." + number: log[:end]}.WriteTo(t, folder)
					if _, err := c.TryRun(t.Context(), folder); err != nil {
						testrun.RequireKind(t, exporter.Input, err, "never ends")
					}
				}
			}
			conformance.Check(t, name, c.Lines())
		})
	}
}

func TestFilesBeforeTheFirstNeededCanGo(t *testing.T) {
	c := testrun.NewCluster(t)
	folder := testrun.FolderOf(t,
		testrun.NewLog().Transaction(0, 1, "").Rotate(second),
		testrun.NewLog().XA("START", "x").Insert(2).Prepare("x").Transaction(1, 1, "").Rotate(third))
	c.Run(folder)
	assert.Equal(t, second, c.Checkpoint().FirstNeeded)
	last := testrun.NewLog().XA("COMMIT", "x").Rotate("mysql-bin.000004")
	c.RequireFailure(exporter.Input, second, binlogtest.Files{third: last.Bytes}.Write(t))

	require.NoError(t, os.Remove(filepath.Join(folder, first)))
	binlogtest.Files{third + ".gz": binlogtest.Gzip(t, last.Bytes)}.WriteTo(t, folder)
	c.Run(folder)
	assert.Equal(t, "mysql-bin.000004", c.Checkpoint().FirstNeeded)
	c.Run(binlogtest.Files{"mysql-bin.000004": testrun.NewLog().Transaction(3, 1, "").Bytes}.Write(t))
	assert.Equal(t, testrun.Sequence(4), testrun.IDs(t, c.Lines()))
}
