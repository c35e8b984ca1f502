package replay_test

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

const (
	first        = "mysql-bin.000001"
	second       = "mysql-bin.000002"
	third        = "mysql-bin.000003"
	topic        = testrun.Topic
	transactions = "named-transactions-80"
	evolution    = "tracked-evolution-80"
)

func TestResetMovesPastAnIncidentAndBack(t *testing.T) {
	c, folder := testrun.NewCluster(t), testrun.Recorded("incident")
	_, err := c.TryRun(t.Context(), folder)
	testrun.RequireKind(t, exporter.Input, err, "changes are missing", "reset --to")
	past := regexp.MustCompile(`goes on at (\S+\d)`).FindStringSubmatch(err.Error())[1]
	assert.Equal(t, []int{1}, testrun.IDs(t, testrun.Dump(t, folder, "source.start.position", past).Lines))

	before := c.Checkpoint()
	testrun.RequireKind(t, exporter.Settings, exporter.Reset(t.Context(), c.Options(folder), exporter.ResetOptions{To: first + ":200"}), "nearest good ones")
	assert.Equal(t, before, c.Checkpoint(), "a mistake fences nobody")

	require.NoError(t, exporter.Reset(t.Context(), c.Options(folder), exporter.ResetOptions{To: past}))
	assert.Equal(t, past, c.Checkpoint().Position.String())
	c.Run(folder)
	assert.Equal(t, testrun.Sequence(2), testrun.IDs(t, c.Lines()))

	require.NoError(t, exporter.Reset(t.Context(), c.Options(folder), exporter.ResetOptions{To: past}))
	c.Run(folder)
	assert.Equal(t, []int{0, 1, 1}, testrun.IDs(t, c.Lines()))
}

func TestResetRebuildsDefinitionsAndUndecidedXAEvenPastDamage(t *testing.T) {
	c := testrun.NewCluster(t)
	log := func(number string) []byte {
		return binlogtest.Read(t, testrun.Recorded("failover-84", "old", "mysql-bin."+number))
	}
	folder := binlogtest.Files{first: log("000001")[:len(log("000001"))-9], second: log("000002")}.Write(t)
	require.NoError(t, exporter.Reset(t.Context(), c.Options(folder), exporter.ResetOptions{To: second}))
	assert.Len(t, c.Checkpoint().Undecided, 1)
	c.Run(folder)
	assert.Equal(t, testrun.Sequence(61)[3:], testrun.IDs(t, c.Lines()))
}
