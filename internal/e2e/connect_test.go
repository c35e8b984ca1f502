//go:build e2e

package e2e

import (
	"encoding/json"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A connector is real Debezium, in a Kafka Connect worker of its own.
type connector struct {
	t          *testing.T
	home, name string
	url        string
	version    string // of Debezium; empty for the newest
}

func newConnector(t *testing.T, name string) *connector {
	t.Helper()
	c := &connector{t: t, home: t.TempDir(), name: name}
	t.Cleanup(c.killWorker)
	return c
}

func (c *connector) startWorker(flushOffsetsEvery string) {
	c.t.Helper()
	_, port, err := net.SplitHostPort(freeAddress(c.t))
	require.NoError(c.t, err)
	// A killed worker keeps its place in the group until its session ends.
	tool(c.t, "env", "CONNECT_PORT="+port, "DEBEZIUM="+c.version, "../../.ci/connect", "start", c.home, brokers(c.t),
		"group.id="+c.name, "offset.flush.interval.ms="+flushOffsetsEvery,
		"config.storage.topic=configs-"+c.name, "offset.storage.topic=offsets-"+c.name, "status.storage.topic=status-"+c.name,
		"session.timeout.ms=6000", "heartbeat.interval.ms=1000")
	c.url = "http://127.0.0.1:" + port + "/connectors/" + c.name
}

func (c *connector) killWorker() { tool(c.t, "../../.ci/connect", "stop", c.home) }

// call tries again while the worker is busy with a rebalance.
func (c *connector) call(method, path, body string) (answer []byte) {
	c.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(200 * time.Millisecond) {
		request, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body))
		require.NoError(c.t, err)
		request.Header.Set("Content-Type", "application/json")
		response, err := http.DefaultClient.Do(request)
		require.NoError(c.t, err)
		answer, err = io.ReadAll(response.Body)
		require.NoError(c.t, err)
		require.NoError(c.t, response.Body.Close())
		if response.StatusCode < http.StatusMultipleChoices {
			return answer
		}
		require.True(c.t, time.Now().Before(deadline), "%s %s: %s", method, path, answer)
	}
}

// create leaves out a property whose value in more is empty.
func (c *connector) create(server string, more map[string]string) {
	c.t.Helper()
	host, port, err := net.SplitHostPort(server)
	require.NoError(c.t, err)
	properties := map[string]string{
		"connector.class": "io.debezium.connector.mysql.MySqlConnector", "topic.prefix": c.name, "snapshot.mode": "no_data",
		"database.hostname": host, "database.port": port, "database.user": "root", "database.server.id": "99",
		"topic.creation.default.partitions": "6", "topic.creation.default.replication.factor": "-1",
		"schema.history.internal.kafka.bootstrap.servers": brokers(c.t), "schema.history.internal.kafka.topic": "history-" + c.name,
	}
	maps.Copy(properties, more)
	maps.DeleteFunc(properties, func(_, value string) bool { return value == "" })
	if strings.HasPrefix(c.version, "1.") {
		for newer, older := range map[string]string{
			"topic.prefix": "database.server.name", "schema.history.internal.kafka.topic": "database.history.kafka.topic",
			"schema.history.internal.kafka.bootstrap.servers": "database.history.kafka.bootstrap.servers",
		} {
			properties[older] = properties[newer]
			delete(properties, newer)
		}
	}
	settings, err := json.Marshal(properties)
	require.NoError(c.t, err)
	c.call(http.MethodPut, "/config", string(settings))
}

func (c *connector) await(path string, holds func(answer string) bool) {
	c.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
		answer := string(c.call(http.MethodGet, path, ""))
		if holds(answer) {
			return
		}
		require.True(c.t, time.Now().Before(deadline), "%s\n%s", answer, c.call(http.MethodGet, "/status", ""))
	}
}

func (c *connector) stop() {
	c.t.Helper()
	c.call(http.MethodPut, "/stop", "")
	c.await("/status", func(status string) bool {
		return strings.Contains(status, "STOPPED") && strings.Contains(status, `"tasks":[]`)
	})
}
