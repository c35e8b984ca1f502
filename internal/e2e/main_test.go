//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

// binary is the command under test.
var binary string

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "e2e")
	if err == nil {
		defer os.RemoveAll(folder)
		binary = filepath.Join(folder, "binlog2kafka")
		build := exec.CommandContext(context.Background(), "go", "build", "-o", binary, "../../cmd/binlog2kafka")
		build.Stderr = os.Stderr
		err = build.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err) // every test then fails to start it
	}
	m.Run()
}

func brokers(t testing.TB) string {
	t.Helper()
	require.NotEmpty(t, os.Getenv("TEST_BROKERS"), "no Kafka: run these tests with `make e2e`")
	return os.Getenv("TEST_BROKERS")
}

func newTopic() string { return "test-" + strings.ToLower(rand.Text()) }

type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

func start(t testing.TB, arguments ...string) *process {
	t.Helper()
	p := &process{Cmd: testserver.Command(t, binary, arguments...)}
	p.Stdout, p.Stderr, p.Env = &p.stdout, &p.stderr, []string{"BINLOG2KAFKA_METRICS_LISTEN=", "BINLOG2KAFKA_FETCH_LISTEN="}
	require.NoError(t, p.Start())
	return p
}

// status waits for the process, and returns -1 if a signal ended it.
func (p *process) status() int {
	_ = p.Wait() // the status says it
	return p.ProcessState.ExitCode()
}

// statusWithin kills a process that hangs, so that its test fails with its log.
func (p *process) statusWithin(patience time.Duration) int {
	defer time.AfterFunc(patience, func() { _ = p.Process.Kill() }).Stop()
	return p.status()
}

// terminate stops a process that follows, which is no failure.
func (p *process) terminate(t testing.TB) {
	t.Helper()
	require.NoError(t, p.Process.Signal(syscall.SIGTERM))
	require.Zero(t, p.statusWithin(time.Minute), p.stderr.String())
}

func succeed(t testing.TB, arguments ...string) *process {
	t.Helper()
	p := start(t, arguments...)
	require.Zero(t, p.status(), p.stderr.String())
	return p
}

func dump(t testing.TB, arguments ...string) []byte {
	t.Helper()
	return succeed(t, append([]string{"dump"}, arguments...)...).stdout.Bytes()
}

func runArguments(t testing.TB, topic string, more ...string) []string {
	t.Helper()
	return append([]string{"run", "--brokers", brokers(t), "--topic", topic}, more...)
}

// kcat reads a topic's committed values with a client that shares no code with ours.
func kcat(t testing.TB, topic string) *exec.Cmd {
	t.Helper()
	return testserver.Command(t, "kcat", "-C", "-b", brokers(t), "-t", topic, "-e", "-q",
		"-X", "isolation.level=read_committed", "-X", "check.crcs=true", "-X", "fetch.wait.max.ms=10", "-X", "queued.max.messages.kbytes=500000")
}

func consume(t testing.TB, topic string) []byte {
	t.Helper()
	lines, err := kcat(t, topic).Output()
	require.NoError(t, err)
	return lines
}

func requireSameLines(t testing.TB, want, got []byte) {
	t.Helper()
	at := 0
	for at < min(len(want), len(got)) && want[at] == got[at] {
		at++
	}
	require.True(t, len(want) > 0 && bytes.Equal(want, got), "%d bytes, want %d; from byte %d:\n%.200s\nwant\n%.200s", len(got), len(want), at, got[at:], want[at:])
}
