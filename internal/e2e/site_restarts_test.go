//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

// What on-call may do to a connector whose place the server has purged.
const (
	fromNow        = "no_data"
	withNewHistory = "no_data, with a new history"
	byRecovery     = "recovery"
	whenNeeded     = "when_needed"
	withSnapshot   = "a new snapshot"
)

var restarts = []string{fromNow, withNewHistory, byRecovery, whenNeeded, withSnapshot}

// leaveHole stops some connectors, and purges what is written meanwhile.
func (s *site) leaveHole(write func(), forms ...string) {
	for _, form := range forms {
		s.connectors[form].stop()
	}
	write()
	open := s.archiveAll()
	require.Eventually(s.t, func() bool {
		s.Run("PURGE BINARY LOGS TO '" + open + "'")
		return len(s.Select("SHOW BINARY LOGS")) == 1
	}, time.Minute, 100*time.Millisecond)
}

// restart takes a connector that is stopped.
func (s *site) restart(c *connector, how string) {
	s.t.Helper()
	switch how {
	case whenNeeded:
	case byRecovery:
		file, offset, gtids := s.position()
		if gtids != "" {
			gtids = fmt.Sprintf(`,"gtids":%q`, gtids)
		}
		c.call(http.MethodPatch, "/offsets", fmt.Sprintf(`{"offsets":[{"partition":{"server":%q},"offset":{"file":%q,"pos":%d%s}}]}`, c.name, file, offset, gtids))
	default:
		c.call(http.MethodDelete, "/offsets", "")
	}
	if how == withNewHistory || how == byRecovery {
		s.loseHistory(c)
	}
	c.set("snapshot.mode", strings.Split(strings.Replace(how, withSnapshot, "initial", 1), ",")[0])
	s.connect(c, func() { c.call(http.MethodPut, "/resume", "") })
}

// connect waits until what it starts reads the log.
func (s *site) connect(c *connector, start func()) {
	s.t.Helper()
	before := s.replicas()
	start()
	c.await("/status", func(status string) bool {
		require.NotContains(s.t, status, "FAILED")
		return s.replicas() > before
	})
}

// replicas returns the newest session that reads the log.
func (s *site) replicas() string {
	return s.Select("SELECT LPAD(IFNULL(MAX(id), 0), 9, 0) FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%'")[0][0]
}

func (s *site) loseHistory(c *connector) {
	_, err := testserver.Admin(s.t, []string{brokers(s.t)}).DeleteTopic(s.t.Context(), "history-"+c.name)
	require.NoError(s.t, err)
}

func (c *connector) set(namesAndValues ...string) {
	var properties map[string]string
	require.NoError(c.t, json.Unmarshal(c.call(http.MethodGet, "/config", ""), &properties))
	for pair := range slices.Chunk(namesAndValues, 2) {
		properties[pair[0]] = pair[1]
	}
	settings, err := json.Marshal(properties)
	require.NoError(c.t, err)
	c.call(http.MethodPut, "/config", string(settings))
}
