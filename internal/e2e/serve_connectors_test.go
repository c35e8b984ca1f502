//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (c *connector) pointAt(address, user, password string) {
	host, port, _ := strings.Cut(address, ":")
	c.stop()
	c.set("database.hostname", host, "database.port", port, "database.user", user, "database.password", password)
	c.call(http.MethodPut, "/resume", "")
}

// archiveWithOverlap leaves the server the archive's last file. A connector's place is inside its last transaction, so it needs that again.
func (s *shop) archiveWithOverlap(t *testing.T, write func()) string {
	t.Helper()
	archive := s.archiveAndPurge(t)
	write()
	s.Run("FLUSH BINARY LOGS")
	tool(t, "cp", filepath.Join(s.Binlogs, s.Select("SHOW BINARY LOGS")[0][0]), archive)
	return archive
}

func serveDebezium(t *testing.T, version, gtids string, properties map[string]string) *outage {
	t.Helper()
	o := startTwins(t, version, gtids, properties)
	o.stopped.stop()
	o.writeHole()
	o.archive = o.archiveWithOverlap(t, func() { o.mark(o.twin) })
	sent := len(o.records(o.twin))
	o.round(1000)
	serving := startServing(t, o.archive)
	o.stopped.pointAt(serving.address, "archiver", archiverPassword)
	serving.awaitLog(t, hasAll, 1)
	require.Eventually(t, func() bool { return len(o.records(o.stopped)) >= sent }, time.Minute, 200*time.Millisecond)
	assert.Contains(t, serving.log.String(), fmt.Sprintf(`"by_gtid":%t`, gtids == "ON"))
	o.stopped.pointAt(o.address, "root", "")
	o.requireWhole(0)
	assert.NotContains(t, serving.log.String(), "WARN")
	return o
}

// Scripts and classes of a user's own are refused like this one of Connect's.
func TestServingDebeziumWithATransformThatWeRefuse(t *testing.T) {
	t.Parallel()
	o := serveDebezium(t, "", "ON", flattened("transforms", "unwrap,cased,route", "transforms.cased.type", "io.debezium.transforms.SchemaChangeEventFilter",
		"transforms.cased.schema.change.event.exclude.list", "DROP"))
	refused := start(t, o.arguments("repair", "--dry-run", o.archive)...)
	require.Equal(t, 2, refused.status())
	assert.Contains(t, refused.stderr.String(), "docs/tasks/serve.md")
}

func TestServingOtherDebeziums(t *testing.T) {
	for _, c := range [][2]string{{"", "OFF"}, {"2.7.4", "ON"}, {"2.7.4", "OFF"}, {"1.9.8", "ON"}, {"1.9.8", "OFF"}} {
		t.Run(fmt.Sprint(cmp.Or(c[0], "newest"), " GTIDs ", c[1]), func(t *testing.T) { serveDebezium(t, c[0], c[1], asJSON) })
	}
	t.Run("MariaDB", func(t *testing.T) {
		properties := maps.Clone(asJSON)
		properties["connector.class"] = "io.debezium.connector.mariadb.MariaDbConnector"
		serveDebezium(t, "", "ON", properties)
	})
}
