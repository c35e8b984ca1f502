package exporter_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlog2kafka/binlog2kafka/exporter"
)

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
		log := newLog().Transaction(0, 1, strings.Repeat("a", sizes[0])).Transaction(1, 1, strings.Repeat("b", sizes[1]))
		ctx, stop := context.WithCancel(t.Context())
		output := stuckWriter{func() { time.AfterFunc(50*time.Millisecond, stop) }, ctx.Done()}
		s := settings(t, folderOf(t, log), "source.follow", "true", "memory.budget", "1MiB")
		_, err := exporter.Run(ctx, exporter.Options{Config: s, Output: output})
		stop()
		require.NoError(t, err, sizes)
	}
}

func TestAFailedLastCommitIsNoCleanStop(t *testing.T) {
	c := newCluster(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var stopped atomic.Bool
	c.on(kmsg.Produce, func(_ int64, request kmsg.Request) (kmsg.Response, error) {
		if produce, _ := request.(*kmsg.ProduceRequest); produce.Topics[0].Topic != checkpointTopic {
			stopped.Store(true)
			stop()
		}
		return nil, nil
	})
	c.on(kmsg.EndTxn, func(int64, kmsg.Request) (kmsg.Response, error) {
		if stopped.Load() {
			return nil, errCut
		}
		return nil, nil
	})
	result, err := c.tryRun(ctx, folderOf(t, newLog().Transaction(0, 1, "")),
		"source.follow", "true", "output.format", "debezium", "kafka.create.enabled", "true")
	requireKind(t, exporter.Other, err, "last commit in doubt")
	assert.Nil(t, result.HandBack)
}
