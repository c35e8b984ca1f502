//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

// A shop writes changes that can be told apart: each gives its row the next version.
type shop struct {
	*testserver.MySQL
	version int
	written []string // as "op id version"
}

func (s *shop) next(op string, id int) int {
	s.version++
	s.written = append(s.written, fmt.Sprint(op, " ", id, " ", s.version))
	return s.version
}

// round inserts ten rows, updates and deletes some, and changes a key.
func (s *shop) round(first int) {
	s.Run("BEGIN")
	versions := map[int]int{}
	for id := first; id < first+10; id++ {
		versions[id] = s.next("c", id)
		s.Run(fmt.Sprintf("INSERT INTO item (id, live, version, a, b) VALUES (%d, TRUE, %d, 'a', 'b')", id, versions[id]))
	}
	s.Run("COMMIT")
	s.Run(fmt.Sprintf("UPDATE item SET version = %d WHERE id = 0", s.next("u", 0)))
	s.written = append(s.written, fmt.Sprint("d ", first+1, " ", versions[first+1]), fmt.Sprint("d ", first+2, " ", versions[first+2]))
	s.Run(fmt.Sprintf("DELETE FROM item WHERE id = %d; UPDATE item SET id = -id, version = %d WHERE id = %d", first+1, s.next("c", -first-2), first+2))
}

type item struct {
	ID, Version int
	Live        bool
	A, B        string
}

func changesIn(t *testing.T, records []conformance.Record) (changes []string) {
	t.Helper()
	partitions, versions := map[int]int32{}, map[int]int{}
	for _, record := range records {
		var key struct{ Payload item }
		var value struct {
			Payload struct {
				Op            string
				Before, After *item
			}
		}
		require.NoError(t, json.Unmarshal([]byte(record.Key), &key))
		id := key.Payload.ID
		if partition, seen := partitions[id]; seen {
			require.Equal(t, partition, record.Partition, "the key %d is on two partitions", id)
		}
		if partitions[id] = record.Partition; record.Value == "" {
			changes = append(changes, fmt.Sprint("tombstone ", id))
			continue
		}
		require.NoError(t, json.Unmarshal([]byte(record.Value), &value))
		row := value.Payload.After
		if row == nil {
			row = value.Payload.Before
		}
		require.Equal(t, item{id, row.Version, true, "a", "b"}, *row)
		require.GreaterOrEqual(t, row.Version, versions[id], "the key %d is out of order", id)
		versions[id], changes = row.Version, append(changes, fmt.Sprint(value.Payload.Op, " ", id, " ", row.Version))
	}
	return changes
}

func (s *shop) expected() (changes []string) {
	for _, change := range s.written {
		if changes = append(changes, change); change[0] == 'd' {
			changes = append(changes, "tombstone "+strings.Fields(change)[1])
		}
	}
	return changes
}

func (s *shop) awaitAll(t *testing.T, topic string) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); len(under(t, topic)) < len(s.expected()); time.Sleep(200 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "Debezium has sent %d of %d records", len(under(t, topic)), len(s.expected()))
	}
}

// archiveAndPurge leaves the server only a new file.
func (s *shop) archiveAndPurge(t *testing.T) string {
	t.Helper()
	archive := t.TempDir()
	s.Run("FLUSH BINARY LOGS")
	files := s.Select("SHOW BINARY LOGS")
	for _, file := range files[:len(files)-1] {
		data, err := os.ReadFile(filepath.Join(s.Binlogs, file[0]))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(archive, file[0]), data, 0o600))
	}
	require.Eventually(t, func() bool {
		s.Run("PURGE BINARY LOGS TO '" + files[len(files)-1][0] + "'")
		return len(s.Select("SHOW BINARY LOGS")) == 1
	}, time.Minute, 100*time.Millisecond)
	return archive
}

// endDumps is for after a connector was killed, whose session would hold its file.
func (s *shop) endDumps(t *testing.T) {
	t.Helper()
	for _, session := range s.Select("SELECT id FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%'") {
		_, _ = s.ExecContext(t.Context(), "KILL "+session[0]) // it may have ended since
	}
}

func TestTakingOverFromDebeziumAndHandingBack(t *testing.T) {
	for _, gtids := range []string{"ON", "OFF"} {
		t.Run("GTIDs "+gtids, func(t *testing.T) {
			address, prefix := freeAddress(t), newTopic()
			s := &shop{MySQL: testserver.StartMySQL(t, "8.4", append(testserver.OnLoopback(address),
				"--default-time-zone=+00:00", "--gtid-mode="+gtids, "--enforce-gtid-consistency=ON")...)}
			debezium, topic := newConnector(t, prefix), prefix+".shop.item"
			s.Run("CREATE DATABASE shop; USE shop")
			debezium.startWorker("200")
			debezium.create(address, nil)
			debezium.await("/offsets", func(offsets string) bool { return strings.Contains(offsets, `"pos"`) })
			// Read from the log, BOOLEAN is in the key as Debezium's history has it, and not as a dump would.
			s.Run(fmt.Sprintf(`CREATE TABLE item (id INT, live BOOLEAN, version INT, a CHAR(1), b CHAR(1), PRIMARY KEY (id, live));
				INSERT INTO item VALUES (0, TRUE, %d, 'a', 'b')`, s.next("c", 0)))
			s.round(100)
			s.awaitAll(t, topic)
			debezium.stop()
			debezium.killWorker()

			// This worker never stores an offset, so what it sends is ahead of that.
			debezium.startWorker("3600000")
			debezium.call(http.MethodPut, "/resume", "")
			s.round(200)
			s.Run("ALTER TABLE item ADD early INT")
			s.round(300)
			s.awaitAll(t, topic)
			debezium.killWorker()

			s.round(400)
			s.Run("FLUSH BINARY LOGS; ALTER TABLE item MODIFY a CHAR(1) AFTER b")
			s.round(500)
			s.endDumps(t)
			archive := s.archiveAndPurge(t)
			s.round(600)

			debezium.startWorker("200")
			debezium.await("/status", func(status string) bool { return strings.Contains(status, "FAILED") })
			debezium.stop()
			repairByHand(t, debezium, archive)
			s.round(700)
			s.awaitAll(t, topic)
			debezium.stop()
			assert.ElementsMatch(t, s.expected(), changesIn(t, under(t, topic)))
		})
	}
}

// repairByHand follows docs/tasks/repair-by-hand.md.
func repairByHand(t *testing.T, debezium *connector, archive string) {
	t.Helper()
	historyTopic := "history-" + debezium.name
	offset, history := save(t, debezium.call(http.MethodGet, "/offsets", "")), save(t, consume(t, historyTopic))
	run := succeed(t, runArguments(t, debezium.name, "--format", "debezium", "--debezium-offset", offset, "--schema", history, archive)...)
	assert.Regexp(t, `"records":32,"present_records":(3[2-9]|4\d),`, run.stderr.String(), "two rounds are missing, and two are ahead of the offset")

	var status exporter.Checkpoint
	require.NoError(t, json.Unmarshal(succeed(t, "status", "--brokers", brokers(t), "--topic", debezium.name, "-o", "json").stdout.Bytes(), &status))
	back := status.HandBack
	require.Len(t, back.History, 1)
	assert.Empty(t, back.Cautions)
	assert.Contains(t, run.stdout.String(), "\n"+string(back.Offsets)+"\n")
	assert.Contains(t, run.stdout.String(), "\n"+string(back.History[0])+"\n")

	tool(t, "kcat", "-P", "-b", brokers(t), "-t", historyTopic, "-l", save(t, back.History[0]))
	debezium.call(http.MethodPatch, "/offsets", string(back.Offsets))
	debezium.call(http.MethodPut, "/resume", "")
}
