package replica_test

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/replica"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/metrics"
)

const first, second, third = "mysql-bin.000001", "mysql-bin.000002", "mysql-bin.000003"

func newLog(text string) *binlogtest.Log {
	return binlogtest.New(binlogtest.Format{}).Transaction(0, 2, text)
}

func threeFiles() binlogtest.Files {
	return binlogtest.Files{first: newLog("one").Rotate(second).Bytes, second: newLog("two").Rotate(third).Bytes, third: newLog("three").Bytes}
}

func optionsFor(t *testing.T, s *server, dir string) replica.Options {
	t.Helper()
	settings := config.Default().Fetch
	settings.Server, settings.User, settings.Dir, settings.TLS.Mode = s.listen(t), "u", dir, "preferred"
	return replica.Options{Fetch: settings, Logger: slog.New(slog.DiscardHandler), Metrics: metrics.NewFetch("test", time.Now)}
}

func filesIn(t *testing.T, dir string) binlogtest.Files {
	t.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	files := binlogtest.Files{}
	for _, entry := range entries {
		content, err := archive.OpenContent(t.Context(), storage.Local{}, filepath.Join(dir, entry.Name()))
		require.NoError(t, err)
		files[entry.Name()], err = io.ReadAll(content)
		require.NoError(t, err)
		require.NoError(t, content.Close())
	}
	return files
}

func TestACopyThatEndsAtAnyByteIsCompleted(t *testing.T) {
	s := &server{files: threeFiles()}
	options := optionsFor(t, s, "")
	for cut := range len(s.files[second]) + 1 {
		tail := make([]byte, cut%2*600) // as after a power cut
		options.Dir = binlogtest.Files{first: s.files[first], second: append(bytes.Clone(s.files[second][:cut]), tail...)}.Write(t)
		result, err := replica.Fetch(t.Context(), options)
		require.NoError(t, err, cut)
		require.Equal(t, s.files, filesIn(t, options.Dir), cut)
		require.Equal(t, config.Position{File: third, Offset: int64(len(s.files[third]))}, result.Position)
	}
}

func TestEventsThatFillAPacketExactlyOrSpanSeveral(t *testing.T) {
	log := newLog("")
	for _, size := range []int{1<<24 - 3, 1<<24 - 2, 1<<24 - 1, 2<<24 + 5} {
		log.Event(29, 0x80, bytes.Repeat([]byte{0xfe}, size-19-4))
	}
	options := optionsFor(t, &server{files: binlogtest.Files{first: log.Bytes}}, t.TempDir())
	_, err := replica.Fetch(t.Context(), options)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(log.Bytes, filesIn(t, options.Dir)[first]))
}

func TestLostConnectionsLeaveNoHoleAndNoRepeat(t *testing.T) {
	var counting sync.Mutex
	sent := map[int64]int{}
	s := &server{files: threeFiles(), spoil: func(connection int64, payload []byte) []byte {
		counting.Lock()
		defer counting.Unlock()
		if sent[connection]++; sent[connection] > 6 {
			return nil
		}
		return payload
	}}
	options := optionsFor(t, s, t.TempDir())
	result, err := replica.Fetch(t.Context(), options)
	require.NoError(t, err)
	assert.Equal(t, s.files, filesIn(t, options.Dir))
	assert.Equal(t, int64(len(s.files[first])+len(s.files[second])+len(s.files[third])), result.Bytes)
	assert.Greater(t, s.connections.Load(), int64(3))
}

func TestASilentLinkIsGivenUpAndFollowingEndsWell(t *testing.T) {
	s := &server{files: threeFiles()} // it sends one heartbeat for each file, and no more
	options := optionsFor(t, s, t.TempDir())
	options.Follow, options.Heartbeat = true, 10*time.Millisecond
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { _, err := replica.Fetch(ctx, options); ended <- err }()
	require.Eventually(t, func() bool { return s.connections.Load() > 2 }, time.Minute, time.Millisecond)

	_, err := replica.Fetch(t.Context(), options)
	require.ErrorContains(t, err, "another fetch is writing")
	stop()
	require.NoError(t, <-ended)
	assert.Equal(t, s.files, filesIn(t, options.Dir))
	assert.NoError(t, testutil.GatherAndCompare(options.Metrics.Registry(), strings.NewReader(`
# HELP binlog2kafka_fetch_file_number Number of the file that is being copied.
# TYPE binlog2kafka_fetch_file_number gauge
binlog2kafka_fetch_file_number 3
`), "binlog2kafka_fetch_file_number"))
}

func TestWhatTheServerMustNotSendIsNotWritten(t *testing.T) {
	for mention, spoil := range map[string]func([]byte) []byte{
		"checksum is wrong": func(payload []byte) []byte { return bytes.Replace(payload, []byte("two"), []byte("twa"), 1) },
		"would have a hole": func(payload []byte) []byte {
			if bytes.Contains(payload, []byte("two")) {
				return payload[:0]
			}
			return payload
		},
		"no name for a file here": func(payload []byte) []byte {
			if payload[1+17] == 0x20 && bytes.Contains(payload, []byte(second)) {
				return append([]byte{0}, madeUp(4, 0x20, []byte("12345678../escaped.000002"))...)
			}
			return payload
		},
	} {
		s := &server{files: threeFiles(), spoil: func(_ int64, payload []byte) []byte { return spoil(payload) }}
		options := optionsFor(t, s, t.TempDir())
		_, err := replica.Fetch(t.Context(), options)
		require.ErrorContains(t, err, mention)
		copied := filesIn(t, options.Dir)
		assert.Equal(t, s.files[first], copied[first])
		assert.True(t, bytes.HasPrefix(s.files[second], copied[second]) && !bytes.Contains(copied[second], []byte("tw")), mention)
	}
}

func TestAnotherFileOfTheSameNameIsNotAppendedTo(t *testing.T) {
	ours := newLog("ours").Bytes
	for name, theirs := range map[string][]byte{
		"the same length":  newLog("else").Query("CREATE DATABASE d").Bytes[:len(ours)-31],
		"other boundaries": newLog("a longer text").Transaction(5, 9, "").Bytes,
		"shorter":          binlogtest.New(binlogtest.Format{}).Bytes,
		"another server":   binlogtest.New(binlogtest.Format{Version: "8.0.33"}).Transaction(0, 2, "ours").Transaction(5, 1, "").Bytes,
	} {
		had := binlogtest.Files{first: append(bytes.Clone(ours), "a broken tail"...)}
		options := optionsFor(t, &server{files: binlogtest.Files{first: theirs, second: newLog("").Bytes}}, had.Write(t))
		_, err := replica.Fetch(t.Context(), options)
		require.ErrorIs(t, err, replica.ErrOtherFile, name)
		assert.Equal(t, had, filesIn(t, options.Dir), name)
	}
}

func TestPurgedFiles(t *testing.T) {
	all := threeFiles()
	fetch := func(had binlogtest.Files, from string) (binlogtest.Files, error) {
		options := optionsFor(t, &server{files: binlogtest.Files{third: all[third]}}, had.Write(t))
		options.From = from
		_, err := replica.Fetch(t.Context(), options)
		return filesIn(t, options.Dir), err
	}
	copied, err := fetch(binlogtest.Files{second: all[second]}, "")
	require.NoError(t, err, "the copy has the purged file to its end")
	assert.Equal(t, all[third], copied[third])

	for _, had := range []binlogtest.Files{{first: all[first]}, {second: all[second][:200]}} {
		copied, err = fetch(had, "")
		require.ErrorIs(t, err, replica.ErrPurged)
		require.ErrorContains(t, err, second)
		assert.Equal(t, had, copied)

		copied, err = fetch(had, third)
		require.NoError(t, err)
		assert.Equal(t, all[third], copied[third])
	}
}

func TestClosedFilesAreCompressed(t *testing.T) {
	s := &server{files: threeFiles()}
	left := binlogtest.Files{first: s.files[first], first + ".zst": []byte("half"), "." + first + ".part": nil, second: s.files[second][:200]}
	options := optionsFor(t, s, left.Write(t))
	options.Compress = true
	for range 2 {
		_, err := replica.Fetch(t.Context(), options)
		require.NoError(t, err)
		assert.Equal(t, binlogtest.Files{first + ".zst": s.files[first], second + ".zst": s.files[second], third: s.files[third]}, filesIn(t, options.Dir))
	}
	assert.Less(t, len(binlogtest.Read(t, filepath.Join(options.Dir, first+".zst"))), len(s.files[first]))
}
