//go:build e2e

package e2e

import (
	"maps"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

// stoppedTwin creates a connector in the same worker, which differs in its names and has never run.
func (c *connector) stoppedTwin() *connector {
	c.t.Helper()
	twin, all := *c, *c
	twin.name, all.url = newTopic(), strings.TrimSuffix(c.url, "/"+c.name)
	twin.url = all.url + "/" + twin.name
	settings := strings.NewReplacer(c.name, twin.name, `"99"`, `"100"`).Replace(string(c.call(http.MethodGet, "/config", "")))
	all.call(http.MethodPost, "", `{"name":"`+twin.name+`","initial_state":"STOPPED","config":`+settings+`}`)
	twin.await("/status", func(status string) bool { return strings.Contains(status, "STOPPED") })
	return &twin
}

// momentOfSnapshot is when the connector took it, and for us when the last transaction before it was committed.
var momentOfSnapshot = regexp.MustCompile(`"ts_ms":\d+(,"snapshot":"(?:true|first|last)\w*","db":"\w+","sequence":null)(,"ts_us":\d+,"ts_ns":\d+)?`)

// unnamed takes the connector's name, and the moment of its snapshot, out of records.
func (c *connector) unnamed(records []conformance.Record) []conformance.Record {
	for i := range records {
		r := &records[i]
		r.Value = momentOfSnapshot.ReplaceAllString(r.Value, `"ts_ms":0$1`)
		r.Topic, r.Key, r.Value = strings.TrimPrefix(r.Topic, c.name), strings.ReplaceAll(r.Key, c.name, ""), strings.ReplaceAll(r.Value, c.name, "")
		for name, value := range r.Headers {
			r.Headers[name] = strings.ReplaceAll(value, c.name, "")
		}
	}
	return records
}

// snapshotAndDump has a connector take its snapshot of every column type, at the position where a dump was taken.
func snapshotAndDump(t *testing.T, server, version string, properties map[string]string) (s *shop, c *connector, nightly string) {
	t.Helper()
	address, scenario := freeAddress(t), "types.sql"
	s = &shop{MySQL: testserver.StartMySQL(t, server, append(testserver.OnLoopback(address),
		"--default-time-zone=+00:00", "--loose-gtid-mode=ON", "--loose-enforce-gtid-consistency=ON")...)}
	if testserver.IsMariaDB(server) {
		scenario = "types-mariadb.sql"
	}
	play(t, s.MySQL, "debezium/scenarios/"+scenario)
	s.Run(`CREATE TABLE item (id INT, live BOOLEAN, version INT, a CHAR(1) DEFAULT 'd', b CHAR(1), PRIMARY KEY (id, live));
		CREATE TABLE mark (id INT PRIMARY KEY); CREATE TABLE nothing (id INT); CREATE TABLE keyless (n INT); INSERT INTO keyless VALUES (1);
		INSERT INTO item VALUES (0, TRUE, 0, 'a', 'b'), (1, FALSE, 0, NULL, NULL); CREATE TABLE zenith LIKE mark; INSERT INTO zenith VALUES (1), (2)`)
	if !testserver.IsMariaDB(server) {
		s.Run("UPDATE fraction SET h = 1e24 WHERE id = 4") // Java 17 prints 2e23 with needless digits
	}
	if server == "9.6" {
		s.Run("UPDATE embedding SET v = STRING_TO_VECTOR('[0.1,-2,3]') WHERE id = 1") // and 3e10
	} else if version == "1.9.8" {
		s.Run("UPDATE moment SET t2 = NULL, t6 = NULL WHERE id = 1") // it loses the sign of a TIME of under an hour
	}
	nightly, c = save(t, s.Tool("mysqldump", append(withPosition(s.MySQL), "--databases", "kinds")...)), newConnector(t, newTopic())
	all := map[string]string{
		"snapshot.mode": "initial", "database.include.list": "kinds", "include.schema.changes": "false", "topic.creation.default.partitions": "1",
	}
	maps.Copy(all, asJSON)
	maps.Copy(all, properties)
	c.version = version
	c.startWorker("200")
	c.create(address, all)
	require.Eventually(t, func() bool { return len(under(t, c.name+".kinds.zenith")) == 2 }, 2*time.Minute, 200*time.Millisecond)
	return s, c, nightly
}

func TestADumpGivesTheSnapshotOfOtherConnectors(t *testing.T) {
	for name, c := range map[string]struct {
		server, version string
		properties      map[string]string
	}{
		"1.9": {"8.0", "1.9.8", nil}, "2.5": {"8.0", "2.5.4", nil}, "2.7": {"8.0", "2.7.4", nil},
		"MariaDB": {testserver.MariaDB, "", map[string]string{"connector.class": "io.debezium.connector.mariadb.MariaDbConnector"}},
		"other modes": {"9.6", "", map[string]string{
			"decimal.handling.mode": "string", "bigint.unsigned.handling.mode": "precise", "binary.handling.mode": "hex", "include.query": "true",
			"provide.transaction.metadata": "true", "skipped.operations": "c", "column.mask.with.3.chars": "kinds.item.b",
			"transforms": "insert", "transforms.insert.type": "io.debezium.connector.mysql.transforms.ReadToInsertEvent",
		}},
		"flattened": {"8.4", "", map[string]string{
			"transforms": "unwrap", "transforms.unwrap.type": "io.debezium.transforms.ExtractNewRecordState",
			"transforms.unwrap.add.fields": "op,source.snapshot,file,pos",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			_, own, nightly := snapshotAndDump(t, c.server, c.version, c.properties)
			ours := conformance.Records(t, dump(t, "--records", "--connector", own.url, "--snapshot", nightly))
			recorded := testrun.Pipeline{Version: c.version[:min(3, len(c.version))]}
			recorded.Same(t, own.unnamed(under(t, own.name+".")), own.unnamed(ours))
		})
	}
}

func TestANewConnectorGoesOnAfterADumpAsIfItHadTakenItsOwnSnapshot(t *testing.T) {
	t.Parallel()
	s, own, nightly := snapshotAndDump(t, "8.4", "", nil)
	marks := 0
	mark := func(connectors ...*connector) {
		marks++
		s.Run("INSERT INTO mark SELECT COUNT(*) FROM mark")
		for _, c := range connectors {
			require.Eventually(t, func() bool { return len(under(t, c.name+".kinds.mark")) >= marks }, 2*time.Minute, 200*time.Millisecond)
		}
	}
	s.round(100)
	s.Run("ALTER TABLE item MODIFY a CHAR(1) AFTER b")
	s.round(200)
	mark(own)
	archive := s.archiveAndPurge(t)
	s.round(300)

	ours := own.stoppedTwin()
	arguments := []string{"repair", "--yes", "--connector", ours.url, "--brokers", brokers(t), "--snapshot", nightly, archive}
	assert.Contains(t, succeed(t, arguments...).stdout.String(), "ALTER TABLE item MODIFY a")
	s.round(400)
	s.Run("UPDATE word SET c = 'later' WHERE id = 1")
	mark(own, ours)
	ours.stop()
	ours.call(http.MethodPut, "/resume", "")
	s.round(500)
	mark(own, ours)
	assert.Contains(t, succeed(t, arguments...).stderr.String(), "the connector is running")
	conformance.SameRecords(t, own.unnamed(under(t, own.name+".")), ours.unnamed(under(t, ours.name+".")))
}
