//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

// tool runs another program, and returns all that it printed.
func tool(t *testing.T, name string, arguments ...string) string {
	t.Helper()
	output, err := testserver.LastingCommand(t, name, arguments...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

func shell(t *testing.T, folder, script string, arguments ...string) string {
	t.Helper()
	return tool(t, "bash", append([]string{"-euo", "pipefail", "-c", `cd "$0"; ` + script, folder}, arguments...)...)
}

func stopKafka(t *testing.T, folder string) {
	t.Helper()
	tool(t, "../../.ci/kafka", "stop", folder)
}

// Ports are dealt in turn, from below those that the system deals, so that no other test gets one before its server listens.
var (
	firstPort  = 20_000 + rand.Int32N(10_000)
	portsDealt atomic.Int32
)

func freeAddress(t testing.TB) string {
	t.Helper()
	for {
		address := fmt.Sprint("127.0.0.1:", firstPort+portsDealt.Add(1))
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address)
		if !errors.Is(err, syscall.EADDRINUSE) {
			require.NoError(t, err)
			require.NoError(t, listener.Close())
			return address
		}
	}
}
