package binlog_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

func TestFollowingFilesThatGrowAFewBytesAtATime(t *testing.T) {
	const name = "named-transactions-mariadb"
	f := testrun.NewCluster(t).Follow(t.TempDir())
	f.Awaits("the first binlog")
	for _, file := range []string{first, second, third, fourth} {
		log := binlogtest.Binlog(t, name, file[len(file)-6:])
		growing, err := os.Create(filepath.Join(f.Folder, file))
		require.NoError(t, err)
		for at := 0; at < len(log); at += 97 {
			_, err := growing.Write(log[at:min(at+97, len(log))])
			require.NoError(t, err)
			time.Sleep(time.Millisecond)
		}
		require.NoError(t, growing.Close())
		f.Reaches(file, len(log))
	}
	f.Stop()
	conformance.Check(t, name, f.Lines())
}

func TestFollowingASyncJobThatDeliversOutOfOrder(t *testing.T) {
	one, two, three, four := testrun.FourFiles(t, transactions)
	f := testrun.NewCluster(t).Follow(t.TempDir(), "source.settle_time", "1h")
	f.Deliver(first, one[:1000])
	f.Awaits("the rest of " + first)
	f.Deliver(third, three)
	f.Deliver(first+".gz", binlogtest.Gzip(t, one))
	f.Awaits(second + ", since the archive has a gap")
	assert.EventuallyWithT(t, func(t *assert.CollectT) { // The status changes a moment before the log says so.
		assert.Contains(t, f.Log.String(), "waiting for "+second)
	}, 30*time.Second, time.Millisecond)
	assert.InDelta(t, 1, f.Metric("source_waiting"), 0)

	// The third file is the first after a restart, so a second one that is still short looks like a crash's.
	f.Deliver(second, testrun.WithoutLastEvents(two, 6))
	f.Awaits("the rest of " + second)
	f.Deliver(second, two)
	f.Reaches(third, len(three))
	f.Stop()

	// A new pod's folder is filled again; and this time the file before is a crash's.
	f = f.Follow(t.TempDir(), "source.settle_time", "10ms")
	f.Deliver(fourth, four)
	f.Awaits("which the checkpoint needs")
	f.Deliver(third, three)
	f.Reaches(fourth, len(four))
	f.Stop()
	conformance.Check(t, transactions, f.Lines())
}

func TestFollowingEndsAtAStopOrAtDamage(t *testing.T) {
	o := testrun.Dump(t, binlogtest.Folder(transactions), "source.follow", "true", "source.stop.position", second)
	assert.Equal(t, second, o.Position.File)
	damaged := binlogtest.Binlog(t, transactions, "000001")
	damaged[1000] ^= 1
	testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, binlogtest.Files{first: damaged}.Write(t), "source.follow", "true").Err, "checksum")
}

func TestOnlyABinlogIsWorthWaitingFor(t *testing.T) {
	packed := binlogtest.Gzip(t, binlogtest.Read(t, binlogtest.Schema(evolution)))
	dangling := t.TempDir()
	require.NoError(t, os.Symlink("gone", filepath.Join(dangling, "d.sql")))
	for schema, want := range map[string]string{testrun.FileWith(t, string(packed[:len(packed)/2])): "cut short", dangling: "no such file"} {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		c := testrun.Settings(t, binlogtest.Folder(evolution), "source.follow", "true", "source.schema", schema)
		_, err := exporter.Run(ctx, exporter.Options{Config: c, Output: io.Discard})
		cancel()
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, schema)
	}
}

func TestAnEarlierFileThatComesLateStopsTheRun(t *testing.T) {
	for _, c := range []struct {
		settings []string
		want     []int
	}{{nil, nil}, {[]string{"source.start.position", second}, []int{1, 2}}, {[]string{"source.allow_gaps", "true"}, []int{1, 2}}} {
		later := testrun.NewLog().Transaction(1, 1, "")
		folder := binlogtest.Files{second: later.Bytes}.Write(t)
		stop := fmt.Sprint(second, ":", later.Transaction(2, 1, "").Len())
		s := testrun.Settings(t, folder, append(c.settings, "source.follow", "true", "source.poll_interval", "1ms", "source.stop.position", stop)...)
		output := &testrun.Meddler{Meddle: func() {
			binlogtest.Files{first: testrun.NewLog().Transaction(0, 1, "").Rotate(second).Bytes}.WriteTo(t, folder)
			if c.want != nil {
				binlogtest.Files{second: later.Bytes}.WriteTo(t, folder)
			}
		}}
		_, err := exporter.Run(t.Context(), exporter.Options{Config: s, Output: output})
		if c.want == nil {
			testrun.RequireKind(t, exporter.Settings, err, first+" has come after "+second, "take the file away")
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, c.want, testrun.IDs(t, output.Bytes()))
	}
}
