//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

// An outage is of one of two connectors that differ only in their topics' names. Its twin never stops.
type outage struct {
	*shop
	t             *testing.T
	stopped, twin *connector
	address       string // of the server
	archive       string
	marks         int // rows of the table that shows how far a connector has got
}

func startRegistry(t *testing.T) string {
	t.Helper()
	home := t.TempDir()
	_, port, err := net.SplitHostPort(freeAddress(t))
	require.NoError(t, err)
	t.Cleanup(func() { tool(t, "../../.ci/registry", "stop", home) })
	tool(t, "env", "REGISTRY_PORT="+port, "../../.ci/registry", "start", home)
	return "http://127.0.0.1:" + port
}

func startShop(t *testing.T, server, address, gtids string) *shop {
	t.Helper()
	s := &shop{MySQL: testserver.StartMySQL(t, server, append(testserver.OnLoopback(address),
		"--default-time-zone=+00:00", "--log-slave-updates", "--loose-gtid-mode="+gtids, "--loose-enforce-gtid-consistency=ON")...)}
	s.Run("CREATE DATABASE shop; USE shop; CREATE TABLE item (id INT, live BOOLEAN, version INT, a CHAR(1), b CHAR(1), PRIMARY KEY (id, live))")
	s.Run("CREATE TABLE mark (id INT AUTO_INCREMENT PRIMARY KEY)")
	return s
}

// startTwins ends with both connectors running, and their topics equal.
func startTwins(t *testing.T, version, gtids string, properties map[string]string) *outage {
	t.Helper()
	server, address := "8.0", freeAddress(t)
	if strings.Contains(properties["connector.class"], "mariadb") {
		server = testserver.MariaDB
	}
	o := &outage{t: t, shop: startShop(t, server, address, gtids), address: address}
	o.stopped, o.twin = newConnector(t, newTopic()), newConnector(t, newTopic())
	for i, c := range []*connector{o.stopped, o.twin} {
		own := map[string]string{
			"topic.prefix": "shop", "database.server.id": fmt.Sprint(100 + i), "include.schema.changes": "false", "database.include.list": "shop",
			"column.mask.with.3.chars": "shop.item.b", "transforms": "route",
			"transforms.route.type":  "org.apache.kafka.connect.transforms.RegexRouter",
			"transforms.route.regex": `shop\.shop\.(.*)`, "transforms.route.replacement": c.name + ".$1",
		}
		if version != "" && version < "3" {
			own["snapshot.mode"] = "schema_only"
		}
		for name, value := range properties {
			own[name] = strings.ReplaceAll(value, "NAME", c.name)
		}
		c.version = version
		c.startWorker("200")
		c.create(address, own)
		c.await("/status", func(status string) bool { return strings.Count(status, "RUNNING") == 2 })
		require.Eventually(t, func() bool {
			return len(o.Select("SELECT id FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%'")) > i
		}, time.Minute, 100*time.Millisecond)
	}
	// The registry fails if two connectors register a schema at once.
	o.stopped.call(http.MethodPut, "/pause", "")
	o.stopped.await("/status", func(status string) bool { return strings.Count(status, "PAUSED") == 2 })
	o.Run("INSERT INTO item VALUES (0, TRUE, 0, 'a', 'b')")
	o.round(100)
	o.mark(o.twin)
	o.stopped.call(http.MethodPut, "/resume", "")
	o.awaitEqual()
	return o
}

// causeOutage ends with the connector failed, since the server has purged its place.
func causeOutage(t *testing.T, version, gtids string, properties map[string]string) *outage {
	t.Helper()
	o := startTwins(t, version, gtids, properties)
	o.stopped.stop()
	o.stopped.killWorker()

	// This worker never stores an offset, so what it sends is ahead of that.
	o.stopped.startWorker("3600000")
	o.stopped.call(http.MethodPut, "/resume", "")
	o.round(200)
	o.awaitEqual()
	o.stopped.killWorker()

	o.writeHole()
	o.archive = o.archiveAndPurge(t)
	o.round(1000)
	o.stopped.startWorker("200")
	o.stopped.await("/status", func(status string) bool {
		log, err := os.ReadFile(filepath.Join(o.stopped.home, "log"))
		require.NoError(t, err)
		return strings.Contains(status, "FAILED") || version == "2.7.4" && bytes.Contains(log, []byte("Could not find first log file")) // it retries
	})
	return o
}

func (o *outage) writeHole() {
	o.alterAndWrite()
	o.mark(o.twin)
}

func (s *shop) alterAndWrite() {
	s.round(300)
	s.Run("FLUSH BINARY LOGS; ALTER TABLE item MODIFY a CHAR(1) AFTER b, ADD price DECIMAL(6,2) DEFAULT 4.5")
	s.Run("CREATE TABLE late (id INT PRIMARY KEY, note TEXT); INSERT INTO late VALUES (1, 'in the hole')")
	for first := 400; first < 1000; first += 100 {
		s.round(first)
	}
}

func (o *outage) records(of *connector) []conformance.Record {
	records := under(o.t, of.name+".")
	for i := range records {
		records[i].Topic = strings.TrimPrefix(records[i].Topic, of.name)
	}
	return records
}

// mark writes a row, and waits until some connectors have sent it.
func (o *outage) mark(connectors ...*connector) {
	o.t.Helper()
	o.Run("INSERT INTO mark VALUES ()")
	o.marks++
	for _, c := range connectors {
		require.Eventually(o.t, func() bool { return len(under(o.t, c.name+".mark")) >= o.marks }, time.Minute, 200*time.Millisecond)
	}
}

func (o *outage) awaitEqual() {
	o.t.Helper()
	o.mark(o.twin, o.stopped)
	time.Sleep(time.Second) // other partitions may be a batch behind
	recorded := testrun.Pipeline{Version: o.twin.version[:min(3, len(o.twin.version))]}
	recorded.Same(o.t, o.records(o.twin), o.records(o.stopped))
}

// A killer stands between a repair and Kafka Connect.
type killer struct {
	url    string
	victim atomic.Pointer[process]
	// at is such as "before PATCH offsets", or "after PUT stop".
	at atomic.Pointer[string]
}

func newKiller(t *testing.T, connectorURL string) *killer {
	t.Helper()
	worker, err := url.Parse(connectorURL)
	require.NoError(t, err)
	k, path := new(killer), worker.Path
	k.at.Store(new(""))
	worker.Path = ""
	kills := func(when string, r *http.Request) bool {
		isNow := *k.at.Load() == when+" "+r.Method+" "+strings.TrimPrefix(r.URL.Path, path+"/")
		return isNow && k.victim.Load().Process.Kill() == nil
	}
	proxy := httputil.NewSingleHostReverseProxy(worker)
	proxy.ModifyResponse = func(response *http.Response) error {
		kills("after", response.Request)
		return nil
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !kills("before", r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	k.url = server.URL + path
	return k
}

func (o *outage) repairWithKills() {
	t, k := o.t, newKiller(o.t, o.stopped.url)
	arguments := []string{"repair", "--connector", k.url, "--brokers", brokers(t), "--name", o.stopped.name, o.archive}
	before := len(o.records(o.stopped))
	plan := succeed(t, append(arguments, "--dry-run")...).stdout.String()
	assert.Contains(t, plan, "ALTER TABLE item MODIFY a")
	require.Equal(t, 2, start(t, arguments...).status(), "no answer is a no")
	require.Len(t, o.records(o.stopped), before)
	require.Contains(t, string(o.stopped.call(http.MethodGet, "/status", "")), "FAILED")

	arguments = append(arguments, "--yes")
	killAt := func(at string) {
		k.at.Store(&at)
		p := start(t, arguments...)
		k.victim.Store(p)
		require.Equal(t, -1, p.statusWithin(2*time.Minute), "%s: %s", at, &p.stderr)
		k.at.Store(new(""))
	}
	killAt("after PUT stop")
	slow := start(t, append(arguments, "--set", "rate_limit.records=20", "--set", "kafka.commit_interval=100ms",
		"--set", "kafka.transaction_timeout=5s")...) // the next plan waits for what the kill leaves open
	require.Eventually(t, func() bool { return len(o.records(o.stopped)) > before }, time.Minute, 100*time.Millisecond)
	require.NoError(t, slow.Process.Kill())
	require.Equal(t, -1, slow.status())
	require.NotContains(t, slow.stderr.String(), "schema history up to date", "it was killed in the replay")
	for _, at := range []string{"before PATCH offsets", "after PATCH offsets", "before PUT resume", "after PUT resume"} {
		killAt(at)
	}
	assert.Contains(t, succeed(t, arguments...).stderr.String(), "the connector is running")
}

// requireWhole has the connector read a table whose columns were moved in the hole, and again after a restart.
func (o *outage) requireWhole(addedToHistory int) {
	o.round(1100)
	o.Run("INSERT INTO late VALUES (2, 'after the hole')")
	o.awaitEqual()
	o.stopped.stop()
	o.stopped.call(http.MethodPut, "/resume", "")
	o.round(1200)
	o.awaitEqual()
	assert.Equal(o.t, addedToHistory, strings.Count(string(consume(o.t, "history-"+o.stopped.name)), `"binlog2kafka"`))
}

func TestRepairingAFlattenedAvroPipeline(t *testing.T) {
	t.Parallel()
	properties := asAvro(startRegistry(t))
	properties["transforms"], properties["transforms.unwrap.type"] = "unwrap,route", "io.debezium.transforms.ExtractNewRecordState"
	o := causeOutage(t, "", "ON", properties)
	o.repairWithKills()
	o.requireWhole(2)
}

func asAvro(registry string) map[string]string {
	properties := map[string]string{"schema.name.adjustment.mode": "avro"}
	for _, converter := range []string{"key.converter", "value.converter"} {
		properties[converter] = "io.apicurio.registry.utils.converter.AvroConverter"
		for name, value := range map[string]string{
			"url": registry + "/apis/registry/v2", "auto-register": "true", "headers.enabled": "false", "as-confluent": "true", "use-id": "contentId",
		} {
			properties[converter+".apicurio.registry."+name] = value
		}
	}
	return properties
}

var asJSON = map[string]string{
	"key.converter": "org.apache.kafka.connect.json.JsonConverter", "value.converter": "org.apache.kafka.connect.json.JsonConverter",
}

func TestRepairingAnOlderDebezium(t *testing.T) {
	for version, gtids := range map[string]string{"1.9.8": "ON", "2.5.4": "OFF"} {
		t.Run(version, func(t *testing.T) {
			o := causeOutage(t, version, gtids, asJSON)
			o.repairWithKills()
			o.requireWhole(2)
		})
	}
	t.Run("2.7.4 through the offsets topic", func(t *testing.T) {
		properties := maps.Clone(asJSON) // and the broker creates its topics
		properties["topic.creation.default.partitions"], properties["topic.creation.default.replication.factor"] = "", ""
		o := causeOutage(t, "2.7.4", "OFF", properties)
		settings := o.stopped.call(http.MethodGet, "/config", "")
		o.stopped.call(http.MethodDelete, "", "")
		succeed(t, "repair", "--yes", "--connector", save(t, settings), "--offsets-topic", "offsets-"+o.stopped.name, "--debezium-version", "2.7",
			"--brokers", brokers(t), "--name", o.stopped.name, o.archive)
		o.stopped.call(http.MethodPut, "/config", string(settings))
		o.requireWhole(2)
	})
}
