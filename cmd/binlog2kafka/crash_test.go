package main

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPanicIsNotTakenForWrongSettings(t *testing.T) {
	const role = "TEST_PANICS"
	if os.Getenv(role) != "" {
		stdin, feed, err := os.Pipe()
		require.NoError(t, err)
		os.Args, os.Stdin = []string{"binlog2kafka", "reset", "--brokers", "127.0.0.1:1", "--topic", "t"}, stdin
		go func() {
			_, _ = feed.Write(make([]byte, 1<<20)) // more than a pipe holds, so main has come to read its answer
			panic("a fault of ours")
		}()
		main()
	}
	command := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
	command.Env = []string{role + "=1"}
	output, err := command.CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(output), "panic: a fault of ours")
	status, _ := command.ProcessState.Sys().(syscall.WaitStatus)
	assert.Equal(t, syscall.SIGABRT, status.Signal(), command.ProcessState.String())
	assert.False(t, status.CoreDump())
}
