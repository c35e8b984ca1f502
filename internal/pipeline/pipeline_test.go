package pipeline_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

func TestTheRateLimitHolds(t *testing.T) {
	folder := binlogtest.Folder("named-gtids-84")
	whole := testrun.Dump(t, folder)
	for key, perSecond := range map[string]int64{"rate_limit.records": whole.Records, "rate_limit.bytes": whole.RecordBytes} {
		t.Run(key, func(t *testing.T) {
			c := testrun.NewCluster(t)
			c.Run(folder, key, fmt.Sprint(perSecond))
			records := c.Records()
			assert.Equal(t, string(whole.Lines), string(c.Lines()))
			// A lower bound, which a slow machine only makes easier to meet.
			assert.Greater(t, records[len(records)-1].Timestamp.Sub(records[0].Timestamp), 500*time.Millisecond)
		})
	}
}

// A stuckWriter takes nothing until its context ends.
type stuckWriter struct {
	stuck func()
	until <-chan struct{}
}

func (w stuckWriter) Write(p []byte) (int, error) {
	w.stuck()
	<-w.until
	return len(p), nil
}

func TestAStopWhileTheOutputIsBlockedIsClean(t *testing.T) {
	for _, sizes := range [][2]int{{300_000, 130_850}, {300_000, 130_700}, {300_000, 131_072}, {600_000, 600_000}} {
		log := testrun.NewLog().Transaction(0, 1, strings.Repeat("a", sizes[0])).Transaction(1, 1, strings.Repeat("b", sizes[1]))
		ctx, stop := context.WithCancel(t.Context())
		output := stuckWriter{func() { time.AfterFunc(50*time.Millisecond, stop) }, ctx.Done()}
		s := testrun.Settings(t, testrun.FolderOf(t, log), "source.follow", "true", "memory.budget", "1MiB")
		_, err := exporter.Run(ctx, exporter.Options{Config: s, Output: output})
		stop()
		require.NoError(t, err, sizes)
	}
}

func TestRowsCostNoAllocations(t *testing.T) {
	for _, format := range []string{"transaction", "debezium"} {
		allocations := func(transactions int) float64 {
			log := testrun.NewLog()
			for i := range transactions {
				log.Transaction(10*i, 10, "text")
			}
			chosen := testrun.Settings(t, testrun.FolderOf(t, log), "output.format", format, "kafka.topic", topic, "output.debezium.schemas", "false")
			options := exporter.Options{Config: chosen, Output: io.Discard, Logger: new(testrun.LogBuffer).Logger()}
			return testing.AllocsPerRun(1, func() {
				_, err := exporter.Run(t.Context(), options)
				require.NoError(t, err)
			})
		}
		const more = 10_000
		assert.Less(t, allocations(2*more)-allocations(more), float64(more/2), format)
	}
}
