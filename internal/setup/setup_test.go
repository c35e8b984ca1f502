package setup_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/setup"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

// A repair has the offset as a value, and a run by hand as a file. Either must be able to resume the other.
func TestAnOffsetMakesTheSameJobFromAFileAndAsAValue(t *testing.T) {
	const fields = `"file":"mysql-bin.000001","pos":4`
	folder := testrun.FolderOf(t, testrun.RowsOf("d.t"))
	jobOf := func(saved takeover.Saved, file string) map[string]string {
		s, err := setup.New(t.Context(), setup.Options{
			Config: testrun.Settings(t, folder, "output.format", "debezium", "kafka.topic", "p", "source.start.debezium_offset", file),
		}, config.NeedPaths)
		require.NoError(t, err)
		r, err := s.Open(t.Context(), config.NeedPaths, saved)
		require.NoError(t, err)
		return r.Job
	}
	offset, err := takeover.ParseOffset([]byte(`{"offsets":[{"partition":{"server":"p"},"offset":{`+fields+`}}]}`), "p")
	require.NoError(t, err)
	job := jobOf(takeover.Saved{Offset: offset}, "")
	assert.Equal(t, "mysql-bin.000001:4", job["source.start.debezium_offset"])
	assert.Equal(t, job, jobOf(takeover.Saved{}, testrun.OffsetFile(t, "p", fields)))
}
