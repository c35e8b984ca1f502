//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

// A pod's user often can't read what MySQL wrote, and a Job must not try again and again.
func TestAnUnreadableFileIsAWrongSetting(t *testing.T) {
	user := []string{"env"}
	if os.Geteuid() == 0 { // who may read anything
		user = []string{"setpriv", "--bounding-set=-dac_override,-dac_read_search"}
	}
	for _, locked := range []string{"logs", "logs/bin.000001", "schema.sql"} {
		root := binlogtest.Files{"logs/bin.000001": binlogtest.New(binlogtest.Format{}).Bytes, "schema.sql": []byte("CREATE TABLE d.t (id INT);")}.Write(t)
		require.NoError(t, os.Chmod(filepath.Join(root, locked), 0))
		command := testserver.Command(t, user[0], append(user[1:], binary, "dump", "--schema", root+"/schema.sql", root+"/logs")...)
		output, _ := command.CombinedOutput() // the status says it
		require.NoError(t, os.Chmod(filepath.Join(root, locked), 0o700))
		assert.Equal(t, 2, command.ProcessState.ExitCode(), locked)
		assert.Regexp(t, locked+": permission denied.*supplementalGroups", string(output))
	}
}
