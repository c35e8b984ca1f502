package exporter_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
)

// A follower is a run that follows a folder, while a test fills it.
type follower struct {
	*cluster
	folder string
	stop   func()
}

func (c *cluster) follow(folder string, keysAndValues ...string) *follower {
	ctx, cancel := context.WithCancel(c.t.Context())
	options := c.options(folder, append([]string{"source.follow", "true", "source.poll_interval", "2ms", "kafka.commit_interval", "1ms"}, keysAndValues...)...)
	ended := make(chan error, 1)
	go func() {
		_, err := exporter.Run(ctx, options)
		ended <- err
	}()
	return &follower{c, folder, func() {
		cancel()
		require.NoError(c.t, <-ended, "a stop is clean")
	}}
}

// deliver puts a file in place as rsync does, under a new inode.
func (f *follower) deliver(name string, data []byte) {
	binlogtest.Files{".partial": data}.WriteTo(f.t, f.folder)
	require.NoError(f.t, os.Rename(filepath.Join(f.folder, ".partial"), filepath.Join(f.folder, name)))
}

func (f *follower) awaits(text string) {
	f.t.Helper()
	ok := assert.Eventually(f.t, func() bool { return strings.Contains(f.metrics.Status().WaitingFor, text) }, 30*time.Second, time.Millisecond)
	require.True(f.t, ok, "want %q; status %+v\n%s", text, f.metrics.Status(), f.log.String())
}

func (f *follower) reaches(name string, offset int) {
	f.t.Helper()
	require.Eventually(f.t, func() bool { s := f.metrics.Status(); return s.File == name && s.Offset == int64(offset) }, 30*time.Second, time.Millisecond)
}

func TestFollowingFilesThatGrowAFewBytesAtATime(t *testing.T) {
	const name = "named-transactions-mariadb"
	f := newCluster(t).follow(t.TempDir())
	f.awaits("the first binlog")
	for _, file := range []string{first, second, third, fourth} {
		log := binlogtest.Binlog(t, name, file[len(file)-6:])
		growing, err := os.Create(filepath.Join(f.folder, file))
		require.NoError(t, err)
		for at := 0; at < len(log); at += 97 {
			_, err := growing.Write(log[at:min(at+97, len(log))])
			require.NoError(t, err)
			time.Sleep(time.Millisecond)
		}
		require.NoError(t, growing.Close())
		f.reaches(file, len(log))
	}
	f.stop()
	conformance.Check(t, name, f.lines())
}

func TestFollowingASyncJobThatDeliversOutOfOrder(t *testing.T) {
	one, two, three, four := fourFiles(t, transactions)
	f := newCluster(t).follow(t.TempDir(), "source.settle_time", "1h")
	f.deliver(first, one[:1000])
	f.awaits("the rest of " + first)
	f.deliver(third, three)
	f.deliver(first+".gz", binlogtest.Gzip(t, one))
	f.awaits(second + ", since the archive has a gap")
	assert.Contains(t, f.log.String(), "waiting for "+second)
	assert.InDelta(t, 1, f.metric("source_waiting"), 0)

	// The third file is the first after a restart, so a second one that is still short looks like a crash's.
	f.deliver(second, withoutLastEvents(two, 6))
	f.awaits("the rest of " + second)
	f.deliver(second, two)
	f.reaches(third, len(three))
	f.stop()

	// A new pod's folder is filled again; and this time the file before is a crash's.
	f = f.follow(t.TempDir(), "source.settle_time", "10ms")
	f.deliver(fourth, four)
	f.awaits("which the checkpoint needs")
	f.deliver(third, three)
	f.reaches(fourth, len(four))
	f.stop()
	conformance.Check(t, transactions, f.lines())
}

func TestFollowingEndsAtAStopOrAtDamage(t *testing.T) {
	o := dump(t, binlogtest.Folder(transactions), "source.follow", "true", "source.stop.position", second)
	assert.Equal(t, second, o.Position.File)
	damaged := binlogtest.Binlog(t, transactions, "000001")
	damaged[1000] ^= 1
	requireKind(t, exporter.Input, tryDump(t, binlogtest.Files{first: damaged}.Write(t), "source.follow", "true").err, "checksum")
}

func TestOnlyABinlogIsWorthWaitingFor(t *testing.T) {
	packed := binlogtest.Gzip(t, binlogtest.Read(t, binlogtest.Schema(evolution)))
	dangling := t.TempDir()
	require.NoError(t, os.Symlink("gone", filepath.Join(dangling, "d.sql")))
	for schema, want := range map[string]string{fileWith(t, string(packed[:len(packed)/2])): "cut short", dangling: "no such file"} {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		c := settings(t, binlogtest.Folder(evolution), "source.follow", "true", "source.schema", schema)
		_, err := exporter.Run(ctx, exporter.Options{Config: c, Output: io.Discard})
		cancel()
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, schema)
	}
}
