//go:build e2e

package e2e

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/manual"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

// A store is the manual's database: a real server with its default binlog settings, and the folder of its backups.
type store struct {
	*testserver.MySQL
	address, backups string
}

func newStore(t *testing.T) *store {
	t.Helper()
	s := &store{address: freeAddress(t), backups: t.TempDir()}
	s.MySQL = testserver.StartMySQL(t, "8.4", append(testserver.OnLoopback(s.address), "--gtid-mode=ON", "--enforce-gtid-consistency=ON")...)
	s.Run(`CREATE DATABASE shop CHARACTER SET utf8mb4; USE shop;
		CREATE TABLE item (id INT PRIMARY KEY, name VARCHAR(40), price DECIMAL(8,2));
		CREATE TABLE customer (id INT PRIMARY KEY, email VARCHAR(80));
		INSERT INTO item VALUES (1, 'teapot', 24.50), (2, 'cup', 6.00); FLUSH BINARY LOGS`)
	require.NoError(t, os.Mkdir(s.backups+"/binlogs", 0o700))
	return s
}

func (s *store) dump(t *testing.T) {
	t.Helper()
	arguments := []string{"--single-transaction", "--source-data=2", "--databases", "shop"}
	binlogtest.Files{"nightly.sql": s.Tool("mysqldump", arguments...), "schema.sql": s.Tool("mysqldump", append(arguments, "--no-data")...)}.
		WriteTo(t, s.backups)
	tool(t, "gzip", s.backups+"/nightly.sql")
}

// archive closes the server's file, and copies all but the first, which has the CREATE statements.
func (s *store) archive(t *testing.T) {
	t.Helper()
	s.Run("FLUSH BINARY LOGS")
	files := s.Select("SHOW BINARY LOGS")
	for _, file := range files[1 : len(files)-1] {
		tool(t, "cp", filepath.Join(s.Binlogs, file[0]), s.backups+"/binlogs")
	}
}

func (s *store) secondDay(t *testing.T) {
	t.Helper()
	s.Run(`UPDATE item SET price = 19.90 WHERE id = 1; INSERT INTO customer VALUES (7, 'someone@example.com');
		FLUSH BINARY LOGS; DELETE FROM item WHERE id = 2`)
	s.archive(t)
}

func (m *terminal) mount(backups string) {
	require.NoError(m.t, os.RemoveAll(m.folder+"/backups"))
	require.NoError(m.t, os.Symlink(backups, m.folder+"/backups"))
}

// liveStore returns a server of the page's own, which MySQL's clients find by their usual settings.
func (m *terminal) liveStore() *store {
	s := newStore(m.t)
	m.mount(s.backups)
	m.name("mysql:3306", s.address)
	binlogtest.Files{".my.cnf": []byte("[client]\nuser=root\nsocket=" + s.Socket + "\n")}.WriteTo(m.t, m.folder)
	m.environ = append(m.environ, "HOME="+m.folder, "PATH="+filepath.Dir(s.Program("mysql"))+":"+filepath.Dir(binary)+":"+os.Getenv("PATH"))
	return s
}

// outage has the topics, the offset and the history of a real connector. It returns what checks that its hole is filled.
func (m *terminal) outage() (o *testrun.Outage, check func()) {
	o, backups := testrun.NewOutage(m.t, "shop-3.7/flat"), m.t.TempDir()
	require.NoError(m.t, os.CopyFS(backups+"/binlogs", os.DirFS(o.Binlogs)))
	o.Connect.Config = slices.Concat([]byte(`{"topic.creation.default.partitions":"6",`), o.Connect.Config[1:])
	m.mount(backups)
	m.name("kafka:9092", o.Cluster.ListenAddrs()[0])
	m.name("http://connect:8083/connectors/shop", o.Connect.URL)
	m.name("shop-history", o.HistoryTopic)
	return o, func() {
		written := o.Cluster.Under(o.Prefix + ".")
		o.Same(m.t, slices.Concat(o.Before, o.Expected), written)
		assert.Equal(m.t, 2, strings.Count(string(testserver.Lines(testserver.Committed(m.t, o.Cluster.ListenAddrs(), o.HistoryTopic))), `"binlog2kafka"`))
		assert.Contains(m.t, string(o.Connect.Offsets), `"mysql-bin.000003"`)
		assert.Equal(m.t, "RUNNING", o.Connect.State)
	}
}

// leaveGhost has topics that were built from one dump, and a later dump that lacks a row.
func (m *terminal) leaveGhost(c *testrun.Cluster) {
	s := m.liveStore()
	s.dump(m.t)
	s.secondDay(m.t)
	c.Run(s.backups+"/binlogs", "source.snapshot", s.backups+"/nightly.sql.gz", "output.format", "debezium", "kafka.topic", "store", "kafka.create.enabled", "true")
	require.NoError(m.t, os.Remove(s.backups+"/nightly.sql.gz"))
	s.Run("SET sql_log_bin = 0; DELETE FROM item WHERE id = 1; SET sql_log_bin = 1")
	s.dump(m.t)
	s.archive(m.t)
}

// prepare sets up what a page takes for granted. It returns what checks the outcome, where the page doesn't print that.
func (m *terminal) prepare(page string, usual *store) (check func()) {
	t := m.t
	root, err := filepath.Abs(manual.Path("."))
	require.NoError(t, err)
	switch page {
	case "README.md":
		m.name("go run", "go -C "+root+" run")
		m.name("127.0.0.1:3306", freeAddress(t))
		m.name("go test ./...", ": this is part of it")
		m.after["binlog2kafka repair"] = func() { m.mount(usual.backups) }
		_, check = m.outage()
		return check
	case "docs/tasks/repair-by-hand.md":
		_, check = m.outage()
		return check
	case "docs/tasks/repair.md":
		o, _ := m.outage()
		m.after["--dry-run"] = o.RestartFromNow
		m.after["binlog2kafka audit"] = func() {
			o.Same(t, slices.Concat(o.Before, o.Expected), o.Written())
			m.leaveGhost(o.Cluster)
			o.Connect, o.Prefix = stoppedConnector(t, "store"), "store"
			o.RestartFromNow()
			m.name("http://connect:8083/connectors/store", o.Connect.URL)
		}
		return func() {}
	case "docs/tasks/audit.md":
		o, _ := m.outage()
		o.RestartFromNow()
		m.after["report.json"] = func() { m.leaveGhost(o.Cluster) }
		return func() {}
	case "docs/connectors.md":
		m.outage()
		return func() {}
	}
	m.prepareWithNoOutage(page, root, usual)
	return func() {}
}

func (m *terminal) prepareWithNoOutage(page, root string, usual *store) {
	t := m.t
	m.name("kafka:9092", testrun.NewCluster(t).ListenAddrs()[0])
	m.mount(usual.backups)
	switch page {
	case "docs/tasks/topics-from-backups.md":
		s := m.liveStore()
		m.after["mysqldump"] = func() { s.secondDay(t) }
		m.name("http://connect:8083/connectors/shop", stoppedConnector(t, "shop").URL)
	case "docs/tasks/column-names.md":
		s := m.liveStore()
		s.secondDay(t)
		m.after["binlog2kafka schema"] = func() {
			s.Run(`INSERT INTO item VALUES (3, 'saucer', 3.00); SET sql_log_bin = 0; ALTER TABLE item ADD colour VARCHAR(10); SET sql_log_bin = 1;
				INSERT INTO item VALUES (4, 'mug', 8.00, 'blue')`)
			s.archive(t)
		}
	case "docs/tasks/fetch.md":
		s := m.liveStore()
		tool(t, "cp", s.Data+"/ca.pem", m.folder)
		m.after["run --follow"] = func() { s.Run("INSERT INTO item VALUES (3, 'saucer', 3.00)") }
	case "docs/tasks/serve.md":
		address := freeAddress(t)
		m.name("127.0.0.1:3306", address)
		m.name("--port 3306", "--port "+address[len("127.0.0.1:"):])
		m.name("mysqlbinlog -R", usual.Program("mysqlbinlog")+" --no-defaults -R")
	case "docs/tasks/bucket.md":
		b, files := testserver.StartS3(t), binlogtest.Files{}
		for _, name := range []string{"schema.sql", "binlogs/mysql-bin.000002", "binlogs/mysql-bin.000003"} {
			files[name] = binlogtest.Read(t, filepath.Join(usual.backups, name))
		}
		testrun.Upload(t, b, "prod", files)
		m.environ = append(m.environ, "AWS_ACCESS_KEY_ID="+testserver.AccessKey, "AWS_SECRET_ACCESS_KEY="+testserver.SecretKey)
		m.name("?region=eu-west-1", "?region=eu-west-1&"+b.Options)
	case "docs/metrics.md", "docs/runbook.md":
		address := freeAddress(t)
		m.name("localhost:9464", address)
		m.environ = append(m.environ, "BINLOG2KAFKA_METRICS_LISTEN="+address)
		m.after["--follow"] = func() { m.paste(manual.Example{Script: awaitCheckpoint}) }
		if page == "docs/runbook.md" {
			m.paste(manual.Examples(t, "docs/metrics.md")[0])
		}
	case "docs/tasks/kubernetes.md":
		m.name("registry.example.com", startImageRegistry(t))
		m.name("make image", "make -sC "+root+" image PROFILE=off ARCHES=amd64 DIST="+m.folder)
		m.name("deploy/helm", root+"/deploy/helm")
		m.environ = append(m.environ, "KUBECONFIG="+startAPIServer(t))
	}
}

// awaitCheckpoint takes the time that a reader would, in which a run that follows commits all that it has read.
const awaitCheckpoint = `timeout 60 sh -c 'until curl -s localhost:9464/status | jq -e ".share_done == 1"; do sleep 0.1; done'`

// stoppedConnector is new, and has no offset yet.
func stoppedConnector(t *testing.T, name string) *testserver.Connect {
	t.Helper()
	settings, err := json.Marshal(map[string]string{
		"connector.class": "io.debezium.connector.mysql.MySqlConnector", "topic.prefix": "store", "schema.history.internal.kafka.topic": "store-history",
		"key.converter": asJSON["key.converter"], "value.converter": asJSON["value.converter"], "topic.creation.default.partitions": "3",
	})
	require.NoError(t, err)
	c := testserver.StartConnect(t, name, "3.7", settings, []byte(`{"offsets":[]}`))
	c.State = "STOPPED"
	return c
}

// startAPIServer returns its kubeconfig.
func startAPIServer(t *testing.T) string {
	t.Helper()
	server := exec.CommandContext(t.Context(), "../../.ci/with-api-server", "sh", "-c", `echo "$KUBECONFIG"; cat`)
	hold, err := server.StdinPipe()
	require.NoError(t, err)
	output, err := server.StdoutPipe()
	require.NoError(t, err)
	server.Cancel, server.WaitDelay = hold.Close, time.Minute
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // it reports the cancellation
	path, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(path)
}
