//go:build e2e

package e2e

import (
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
)

func TestReleasedBinariesRunOutsideTheCheckout(t *testing.T) {
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	for name, build := range map[string]string{
		"from make dist": `make -C "$1" dist PLATFORMS="$2" VERSION=v9.8.7 DIST="$PWD"
			shasum -c SHA256SUMS; tar -xzf *.tar.gz --strip-components 1`,
		"from a clone": `git clone -q "file://$1" clone; make -C clone build VERSION=v9.8.7; mv clone/bin/binlog2kafka .; rm -rf clone`,
	} {
		t.Run(name, func(t *testing.T) {
			folder, topic := t.TempDir(), newTopic()
			shell(t, folder, build, root, runtime.GOOS+"/"+runtime.GOARCH)
			const run = `env -i BINLOG2KAFKA_METRICS_LISTEN= ./binlog2kafka "$@"`
			assert.Contains(t, shell(t, folder, run, "version"), "v9.8.7")
			assert.Contains(t, shell(t, folder, run, "demo"), `"op":"insert"`)
			shell(t, folder, run, runArguments(t, topic, caseArguments(sampleCase)...)...)
			conformance.Check(t, sampleCase, consume(t, topic))
		})
	}
}

func TestTheComposeFileIsValid(t *testing.T) {
	services := tool(t, "env", "BINLOGS=/backups", "docker-compose", "-f", "../../deploy/compose/compose.yaml", "config", "--services")
	for _, service := range []string{"kafka", "binlog2kafka", "prometheus", "grafana"} {
		assert.Regexp(t, "(?m)^"+service+"$", services)
	}
	tool(t, "promtool", "check", "config", "--syntax-only", "../../deploy/compose/prometheus.yaml")
}
