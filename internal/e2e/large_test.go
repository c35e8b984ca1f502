//go:build e2e

package e2e

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

var transactionMiB = flag.Int("transaction-mib", 320, "the size of the large transaction; `make e2e-large` sets 5 GiB")

var highWaterMark = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// watchMemory returns a function that gives the peak resident size of a process, in MiB, once it has ended.
func watchMemory(command *exec.Cmd) func() int {
	peak := make(chan int)
	go func() {
		for kiB := 0; ; time.Sleep(20 * time.Millisecond) {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid))
			match := highWaterMark.FindSubmatch(status)
			if match == nil {
				peak <- kiB >> 10
				return
			}
			kiB, _ = strconv.Atoi(string(match[1]))
		}
	}()
	return func() int { return <-peak }
}

// A digest stands for output too large to keep.
type digest struct {
	sum  string
	rows int
	last string
}

func digestOf(t *testing.T, command *exec.Cmd) (d digest, peakMiB int) {
	t.Helper()
	output, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	peak, sum := watchMemory(command), sha256.New()
	lines := bufio.NewScanner(io.TeeReader(output, sum))
	for lines.Buffer(nil, 2<<20); lines.Scan(); {
		d.rows += bytes.Count(lines.Bytes(), []byte(`{"op":"insert"`))
		d.last = string(lines.Bytes()[:min(len(lines.Bytes()), 100)])
	}
	require.NoError(t, lines.Err())
	require.NoError(t, command.Wait())
	d.sum = string(sum.Sum(nil))
	return d, peak()
}

func zstdCopy(t *testing.T, path string) string {
	t.Helper()
	plain, err := os.Open(path)
	require.NoError(t, err)
	defer plain.Close()
	packed, err := os.Create(filepath.Join(t.TempDir(), filepath.Base(path)+".zst"))
	require.NoError(t, err)
	encoder, err := zstd.NewWriter(packed, zstd.WithEncoderLevel(zstd.SpeedFastest))
	require.NoError(t, err)
	_, err = io.Copy(encoder, plain)
	require.NoError(t, errors.Join(err, encoder.Close(), packed.Close()))
	return packed.Name()
}

func TestATransactionLargerThanMemory(t *testing.T) {
	const limitMiB = 256
	server := testserver.StartMySQL(t, "8.4", "--binlog-row-metadata=FULL")
	server.Run(fmt.Sprintf(`CREATE DATABASE d; USE d; SET cte_max_recursion_depth = 100000; CREATE TABLE t (id INT, v TEXT) ENGINE=BLACKHOLE;
		CREATE TABLE n WITH RECURSIVE s(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM s WHERE n + 1 < GREATEST(512, %d)) SELECT n FROM s`, *transactionMiB))
	rows := *transactionMiB * 512
	write := func(compression string) string {
		server.Run("FLUSH BINARY LOGS; SET binlog_transaction_compression = " + compression)
		logs := server.Select("SHOW BINARY LOGS")
		server.Run(fmt.Sprintf("INSERT INTO t SELECT a.n * 512 + b.n, RPAD(HEX(RANDOM_BYTES(128)), 2048, '.') FROM n a, n b WHERE a.n < %d AND b.n < 512", *transactionMiB))
		return filepath.Join(server.Binlogs, logs[len(logs)-1][0])
	}
	plain := write("OFF")
	for name, path := range map[string]string{"plain": plain, "in a zstd file": zstdCopy(t, plain), "as a compressed payload": write("ON")} {
		t.Run(name, func(t *testing.T) {
			dumped, dumpMiB := digestOf(t, testserver.Command(t, binary, "dump", path))
			require.Equal(t, rows, dumped.rows)
			for _, log := range server.Select("SHOW BINARY LOGS") {
				if size, _ := strconv.ParseInt(log[1], 10, 64); strings.Contains(path, log[0]) {
					end, _ := strconv.ParseInt(regexp.MustCompile(`"end_offset":(\d+)`).FindStringSubmatch(dumped.last)[1], 10, 64)
					assert.InDelta(t, size, end, 50, "at most a rotate event follows")
				}
			}

			w := newWatch(t, "1048588")
			defer w.admin.DeleteTopic(t.Context(), w.topic) //nolint:errcheck // only to free the disk
			killed := start(t, runArguments(t, w.topic, "--set", "kafka.transaction_timeout=3s", "--set", "rate_limit.bytes=50MiB", path)...)
			require.Eventually(t, func() bool {
				return strings.Contains(succeed(t, "status", "--brokers", brokers(t), "--topic", w.topic).stdout.String(), "of the next transaction")
			}, 5*time.Minute, 100*time.Millisecond)
			require.NoError(t, killed.Process.Kill())
			require.Equal(t, -1, killed.status())

			resumed := start(t, runArguments(t, w.topic, path)...)
			peak := watchMemory(resumed.Cmd)
			require.Zero(t, resumed.status(), resumed.stderr.String())
			got, _ := digestOf(t, kcat(t, w.topic))
			assert.Equal(t, dumped, got)
			runMiB := peak()
			assert.Less(t, max(dumpMiB, runMiB), limitMiB)
			t.Logf("%s; peak memory of dump %d MiB, of run %d MiB", dumped.last, dumpMiB, runMiB)
		})
	}
}
