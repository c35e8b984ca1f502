//go:build e2e

package e2e

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

// A served is an archive that clients can log in to as archiver.
type served struct {
	address, host, port string
	log                 *testrun.LogBuffer
}

func startServing(t *testing.T, arguments ...string) *served {
	t.Helper()
	s := &served{address: freeAddress(t), log: new(testrun.LogBuffer)}
	s.host, s.port, _ = strings.Cut(s.address, ":")
	command := testserver.Command(t, binary, append([]string{"serve", "--address", s.address, "--user", "archiver", "--listen", ""}, arguments...)...)
	command.Stderr, command.Env = s.log, []string{"BINLOG2KAFKA_SERVE_PASSWORD=" + archiverPassword}
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	require.NoError(t, command.Start())
	t.Cleanup(func() {
		_ = command.Wait() // the status says it
		assert.Zero(t, command.ProcessState.ExitCode())
		assert.NotContains(t, s.log.String(), archiverPassword)
		if t.Failed() {
			t.Log(s.log)
		}
	})
	s.awaitLog(t, "serving the archive", 1)
	return s
}

func (s *served) awaitLog(t *testing.T, text string, times int) {
	t.Helper()
	require.Eventually(t, func() bool { return strings.Count(s.log.String(), text) >= times }, time.Minute, 20*time.Millisecond, text)
}

const hasAll = "has been sent all of the archive"

func withGTIDs(version string) []string {
	if testserver.IsMariaDB(version) {
		return nil
	}
	return []string{"--gtid-mode=ON", "--enforce-gtid-consistency=ON"}
}

// writeAllKinds has events that fill packets exactly, and a transaction that is larger than what waits in memory.
func (s *source) writeAllKinds() {
	s.Run(`USE d; INSERT INTO t (v) VALUES ('é'), (NULL); FLUSH BINARY LOGS; ALTER TABLE t ADD n INT FIRST; UPDATE t SET n = id;
		CREATE TABLE u (id INT PRIMARY KEY, v TEXT); XA START 'x'; INSERT INTO u VALUES (1, 'xa'); XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x'; BEGIN`)
	for id := range 40 {
		s.Run(fmt.Sprintf("INSERT INTO u VALUES (%d, REPEAT('ü', 30000))", 2+id))
	}
	s.Run("COMMIT; FLUSH BINARY LOGS")
	s.Run(fmt.Sprintf("INSERT INTO t (v) VALUES (REPEAT('x', %d))", 1<<20))
	logs := s.Select("SHOW BINARY LOGS")
	for _, event := range s.Select("SHOW BINLOG EVENTS IN '" + logs[len(logs)-1][0] + "'") {
		if strings.HasPrefix(event[2], "Write_rows") {
			s.Run(fmt.Sprintf("INSERT INTO t (v) VALUES (REPEAT('y', 16777214 - (%s - %s - %d))), (REPEAT('z', 34000000))", event[4], event[1], 1<<20))
		}
	}
	s.Run("DELETE FROM t WHERE id = 1")
}

func (s *source) tables() [][]string {
	return s.Select("SELECT id, SHA2(v, 256) FROM d.t UNION ALL SELECT id, SHA2(v, 256) FROM d.u")
}

// A follower is a server that replicates.
type follower struct {
	*testserver.MySQL
	t *testing.T
}

// say uses the words of the server's version.
func (f follower) say(statement string) string {
	if f.Version == "5.7" || testserver.IsMariaDB(f.Version) {
		return strings.NewReplacer("REPLICATION SOURCE", "MASTER", "SOURCE_", "MASTER_", "REPLICA", "SLAVE").Replace(statement)
	}
	return statement
}

func (f follower) follow(address, from string) {
	host, port, _ := strings.Cut(address, ":")
	isOld := f.Version == "5.7" || testserver.IsMariaDB(f.Version) // the one's TLS is too old, and the other's is not for this test
	f.Run(f.say(fmt.Sprintf("STOP REPLICA; CHANGE REPLICATION SOURCE TO SOURCE_HOST = '%s', SOURCE_PORT = %s, SOURCE_USER = 'archiver', SOURCE_PASSWORD = '%s', "+
		"SOURCE_SSL = %d, SOURCE_HEARTBEAT_PERIOD = 0.05, %s; START REPLICA", host, port, archiverPassword, map[bool]int{false: 1}[isOld], from)))
}

func (f follower) status() map[string]string {
	shown := map[string]string{}
	for line := range strings.Lines(string(f.Tool("mysql", "-E", "-e", f.say("SHOW REPLICA STATUS")))) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		shown[strings.ReplaceAll(name, "Master", "Source")] = strings.TrimSpace(value)
	}
	return shown
}

func (f follower) requireSame(as *source) {
	f.t.Helper()
	want := as.tables()
	assert.Eventually(f.t, func() bool {
		return len(f.Select("SHOW TABLES FROM d")) == 2 && reflect.DeepEqual(want, (&source{MySQL: f.MySQL}).tables())
	}, time.Minute, 200*time.Millisecond)
	time.Sleep(300 * time.Millisecond) // for some heartbeats
	status := f.status()
	require.Empty(f.t, status["Last_IO_Error"]+status["Last_SQL_Error"])
	require.False(f.t, f.t.Failed(), status)
}

func serveReplica(t *testing.T, version string, byGTID bool) {
	t.Helper()
	options := map[bool][]string{true: withGTIDs(version)}[byGTID]
	s := newSource(t, version, options...)
	f := follower{testserver.StartMySQL(t, version, append(options, "--server-id=2")...), t}
	s.Run("INSERT INTO d.t (v) VALUES ('before the dump')")
	nightly := s.Tool("mysqldump", append(withPosition(s.MySQL), "--databases", "d")...)
	place := regexp.MustCompile(`_LOG_FILE='(.*)', \w+_LOG_POS=(\d+)`).FindSubmatch(nightly)
	from := fmt.Sprintf("SOURCE_LOG_FILE = '%s', SOURCE_LOG_POS = %s", place[1], place[2])
	f.Tool("mysql", "--loose-commands=ON", "-e", "source "+save(t, nightly))
	switch {
	case byGTID && testserver.IsMariaDB(version):
		f.Run("SET GLOBAL gtid_slave_pos = '" + s.Select("SELECT @@gtid_binlog_pos")[0][0] + "'")
		from = "SOURCE_USE_GTID = slave_pos"
	case byGTID:
		from = "SOURCE_AUTO_POSITION = 1"
	}
	s.writeAllKinds()
	archive := (&shop{MySQL: s.MySQL}).archiveAndPurge(t)
	serving := startServing(t, archive)
	f.follow(serving.address, from)
	f.requireSame(s)
	serving.awaitLog(t, hasAll, 1)

	if status := f.status(); !byGTID {
		from = fmt.Sprintf("SOURCE_LOG_FILE = '%s', SOURCE_LOG_POS = %s", status["Relay_Source_Log_File"], status["Exec_Source_Log_Pos"])
	}
	s.Run("INSERT INTO d.u VALUES (100, 'after the archive')")
	f.follow(s.address, from)
	f.requireSame(s)
	assert.NotContains(t, serving.log.String(), "WARN")
}

func TestServingAReplica(t *testing.T) {
	t.Parallel()
	t.Run("8.4 by position", func(t *testing.T) { serveReplica(t, "8.4", false) })
	t.Run("MariaDB by GTID", func(t *testing.T) { serveReplica(t, testserver.MariaDB, true) })
}

func TestServingOtherReplicas(t *testing.T) {
	for _, version := range []string{"5.7", "8.4", "9.6", testserver.MariaDB} {
		for _, byGTID := range []bool{false, true} {
			if isInCI := version == "8.4" && !byGTID || version == testserver.MariaDB && byGTID; !isInCI {
				t.Run(fmt.Sprint(version, " by GTID ", byGTID), func(t *testing.T) { serveReplica(t, version, byGTID) })
			}
		}
	}
}

func TestServedFilesAreCopiedByteForByte(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"8.4", testserver.MariaDB} {
		t.Run(version, func(t *testing.T) {
			s := newSource(t, version, withGTIDs(version)...)
			s.writeAllKinds()
			if version != testserver.MariaDB { // a payload that the decoder keeps on disk
				s.Run("SET binlog_transaction_compression = ON; INSERT INTO t (v) WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 150) " +
					"SELECT TO_BASE64(RANDOM_BYTES(1024)) FROM n a, n b")
			}
			archive := (&shop{MySQL: s.MySQL}).archiveAndPurge(t)
			packed := t.TempDir()
			shell(t, archive, `for file in *; do zstd -q -1 "$file" -o "$1/$file.zst"; done`, packed)
			serving, raw := startServing(t, packed), t.TempDir()
			tool(t, s.Program("mysqlbinlog"), "--no-defaults", "-R", "--raw", "--to-last-log", "-h", serving.host, "-P", serving.port, "-uarchiver",
				"-p"+archiverPassword, "--result-file="+raw+"/", "mysql-bin.000001")
			s.address = serving.address
			succeed(t, s.fetch("--tls", "required")...)
			succeed(t, s.fetch("--tls", "off")...)
			for _, copied := range []string{raw, s.dir} {
				assert.Empty(t, shell(t, copied, `find . -maxdepth 1 -name '.?*' -delete; diff -r . "$1"`, archive))
			}
			assert.NotContains(t, serving.log.String(), "WARN")
		})
	}
}

// The expected answers are the server's own, just before it closed the archive's last file.
func TestServeAnswersAsItsServerDid(t *testing.T) {
	t.Parallel()
	for version, own := range map[string][]string{
		"8.4": {"SELECT @@global.gtid_executed, @@GLOBAL.GTID_MODE, @@server_uuid, @@collation_server", "SHOW BINARY LOG STATUS", "DESC d.u",
			"SELECT GTID_SUBTRACT('3e11fa47-71ca-11e1-9e33-c80aa9429562:1-9', '3E11FA47-71CA-11E1-9E33-C80AA9429562:3-4') AS rest"},
		testserver.MariaDB: {"SELECT @@gtid_binlog_pos, @@gtid_domain_id", "SHOW MASTER STATUS", "SELECT binlog_gtid_pos('mysql-bin.000001', 4)"},
	} {
		t.Run(version, func(t *testing.T) {
			s := newSource(t, version, append(withGTIDs(version), "--binlog-row-image=MINIMAL", "--character-set-server=latin1", "--default-time-zone=-03:30")...)
			s.Run("CREATE TABLE d.u (id INT UNSIGNED PRIMARY KEY, ok BOOLEAN NOT NULL DEFAULT 1, e ENUM('a', 'b') DEFAULT 'b', at DATETIME(3)); INSERT INTO d.u (id) VALUES (1); DELETE FROM d.u")
			serving := startServing(t, "--set", "serve.variables=time_zone=-03:30", s.Binlogs)
			for _, query := range append(own, "SELECT VERSION(), @@server_id, @@global.binlog_checksum c, @@log_bin", "SHOW GLOBAL VARIABLES LIKE 'BINLOG\\_format'",
				"SHOW VARIABLES WHERE Variable_name IN ('binlog_row_image', 'character_set_server', 'lower_case_table_names', 'log_bin')",
				"SET @a = @@global.binlog_checksum, net_write_timeout = 99; SELECT @A, @unset, @@net_write_timeout, @@global.net_write_timeout",
				"SELECT TIME_TO_SEC(TIMEDIFF(NOW(), UTC_TIMESTAMP()))") {
				got := tool(t, "env", "MYSQL_PWD="+archiverPassword, s.Program("mysql"), "--no-defaults", "-h", serving.host, "-P", serving.port, "-uarchiver", "-e", query)
				assert.Equal(t, string(s.Tool("mysql", "-e", query)), got, query)
			}
		})
	}
}
