package testrun

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
)

// A Follower is a run that follows a folder, while a test fills it.
type Follower struct {
	*Cluster
	Folder string
	Stop   func()
}

// Follow starts a run on a folder.
func (c *Cluster) Follow(folder string, keysAndValues ...string) *Follower {
	ctx, cancel := context.WithCancel(c.T.Context())
	options := c.Options(folder, append([]string{"source.follow", "true", "source.poll_interval", "2ms", "kafka.commit_interval", "1ms"}, keysAndValues...)...)
	ended := make(chan error, 1)
	go func() {
		_, err := exporter.Run(ctx, options)
		ended <- err
	}()
	return &Follower{c, folder, func() {
		cancel()
		require.NoError(c.T, <-ended, "a stop is clean")
	}}
}

// Deliver puts a file in place as rsync does, under a new inode.
func (f *Follower) Deliver(name string, data []byte) {
	binlogtest.Files{".partial": data}.WriteTo(f.T, f.Folder)
	require.NoError(f.T, os.Rename(filepath.Join(f.Folder, ".partial"), filepath.Join(f.Folder, name)))
}

// Awaits returns once the run says that it waits for something.
func (f *Follower) Awaits(text string) {
	f.T.Helper()
	ok := assert.Eventually(f.T, func() bool { return strings.Contains(f.Metrics.Status().WaitingFor, text) }, 30*time.Second, time.Millisecond)
	require.True(f.T, ok, "want %q; status %+v\n%s", text, f.Metrics.Status(), f.Log.String())
}

// Reaches returns once the run has committed up to a position.
func (f *Follower) Reaches(name string, offset int) {
	f.T.Helper()
	require.Eventually(f.T, func() bool { s := f.Metrics.Status(); return s.File == name && s.Offset == int64(offset) }, 30*time.Second, time.Millisecond)
}
