//go:build e2e && linux

package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

// The chart's Job gives up on statuses 2, 3 and 4, and the program is its container's first process.
func TestExitStatusesOfAContainersFirstProcess(t *testing.T) {
	folder := binlogtest.Folder("named-transactions-80")
	for name, c := range map[string]struct {
		arguments string
		signal    syscall.Signal
		status    int
	}{
		"a crash":        {"dump --follow " + folder, syscall.SIGQUIT, 128 + int(syscall.SIGABRT)},
		"a clean stop":   {"dump --follow " + folder, syscall.SIGTERM, 0},
		"wrong settings": {"dump --format none " + folder, 0, 2},
	} {
		t.Run(name, func(t *testing.T) {
			command := testserver.Command(t, binary, strings.Fields(c.arguments)...)
			command.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID}
			if os.Geteuid() != 0 {
				command.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
			}
			output, err := command.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, command.Start())
			if c.signal != 0 {
				_, err := output.Read(make([]byte, 1<<20))
				require.NoError(t, err)
				require.NoError(t, command.Process.Signal(c.signal))
			}
			_ = command.Wait() // the status says it
			assert.Equal(t, c.status, command.ProcessState.ExitCode())
		})
	}
}
