//go:build e2e

package e2e

import (
	"net"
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

func freeAddress(t testing.TB) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}
