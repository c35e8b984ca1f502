//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

func caseArguments(name string) []string {
	return []string{"--schema", binlogtest.Schema(name), binlogtest.Folder(name)}
}

func TestKilledAndResumedBetweenTheAlters(t *testing.T) {
	t.Parallel()
	for _, name := range binlogtest.Cases(t, "tracked-*") {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWatch(t, "1048588")
			arguments := runArguments(t, w.topic, caseArguments(name)...)
			kills := 0
			for ; ; kills++ {
				before := w.end()
				p := start(t, append(arguments, "--set", "rate_limit.records=15", "--set", "kafka.commit_interval=0s")...)
				ended := make(chan int, 1)
				go func() { ended <- p.status() }()
				w.until(func() bool { return w.end() > before+4 || len(ended) > 0 })
				_ = p.Process.Kill() // it may have ended
				if status := <-ended; status != -1 {
					require.Zero(t, status, p.stderr.String())
					break
				}
			}
			assert.Greater(t, kills, 3)
			conformance.Check(t, name, consume(t, w.topic))
		})
	}
}

func save(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "saved")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

func rowsOf(t *testing.T, arguments ...string) (rows []string) {
	t.Helper()
	for _, transaction := range conformance.Transactions(t, dump(t, arguments...)) {
		rows = append(rows, afterImages(transaction.Changes)...)
	}
	return rows
}

func TestWhatTheServersOwnToolsPrint(t *testing.T) {
	t.Parallel()
	gtids := []string{"--gtid-mode=ON", "--enforce-gtid-consistency=ON"}
	for version, options := range map[string][]string{"5.7": nil, "8.4": gtids, testserver.MariaDB: nil} {
		t.Run(version, func(t *testing.T) {
			server := testserver.StartMySQL(t, version, options...)
			server.Run(`SET NAMES utf8mb4; CREATE DATABASE d; USE d;
				CREATE TABLE t (id INT UNSIGNED PRIMARY KEY, e ENUM('é|', 'a;b') CHARSET latin1 COMMENT 'x\ny', b BLOB) PARTITION BY HASH (id) PARTITIONS 2;
				CREATE TABLE moved (a INT, b INT);
				CREATE PROCEDURE p() BEGIN DROP TABLE t; CREATE TABLE t (trap INT); END;
				FLUSH BINARY LOGS`)
			logs := server.Select("SHOW BINARY LOGS")
			log := filepath.Join(server.Binlogs, logs[len(logs)-1][0])
			server.Run(`INSERT INTO t VALUES (4000000000, 'é|', x'275C3B0A00FF'); INSERT INTO moved VALUES (1, 2)`)
			const row = `id=4000000000 e="é|" b={"base64":"J1w7CgD/"}`

			for _, form := range []string{"--table", "--vertical", "--batch", "--raw"} {
				pasted := server.Tool("mysql", form, "-e", "SHOW CREATE TABLE d.t; SHOW CREATE TABLE d.moved")
				assert.Equal(t, []string{row, "a=1 b=2"}, rowsOf(t, "--schema", save(t, pasted), "--schema-database", "d", log), "%s", pasted)
			}

			text := start(t, "dump", save(t, server.Tool("mysqlbinlog", log)))
			assert.Equal(t, 3, text.status())
			assert.Contains(t, text.stderr.String(), "the text that mysqlbinlog prints")

			// From here on the dump is newer than the log.
			server.Run("ALTER TABLE t ADD z INT FIRST; ALTER TABLE moved CHANGE a b INT, CHANGE b a INT; INSERT INTO moved VALUES (3, 4)")
			position := map[string]string{"5.7": "--master-data=2", "8.4": "--set-gtid-purged=ON", testserver.MariaDB: "--master-data=1"}[version]
			newer := save(t, server.Tool("mysqldump", position, "--routines", "d"))
			server.Run("ALTER TABLE t DROP b; INSERT INTO t VALUES (1, 2, 'a;b')")
			assert.Equal(t, []string{row, `z=1 id=2 e="a;b"`}, rowsOf(t, "--schema", newer, "--exclude", "d.moved", log))

			stopped := start(t, "dump", "--schema", newer, log)
			assert.Equal(t, 3, stopped.status())
			assert.Contains(t, stopped.stderr.String(), "in doubt")
			assert.NotContains(t, stopped.stdout.String(), `"table":"moved"`)
		})
	}
}

func TestMariaDBsTypesThatOnlyDDLTells(t *testing.T) {
	t.Parallel()
	server := testserver.StartMySQL(t, testserver.MariaDB, "--mysql56-temporal-format=OFF")
	server.Run("CREATE DATABASE d; USE d; SET time_zone = '+00:00', sql_mode = ''")
	var want []string
	insert := func(table, kind, selected string, values ...string) {
		server.Run(fmt.Sprintf("CREATE TABLE %s (id INT AUTO_INCREMENT PRIMARY KEY, v %s NULL)", table, kind))
		for _, value := range values {
			server.Run(fmt.Sprintf("INSERT INTO %s (v) VALUES ('%s')", table, value))
		}
		for _, row := range server.Select(fmt.Sprintf("SELECT id, %s FROM %s ORDER BY id", selected, table)) {
			want = append(want, fmt.Sprintf("id=%s v=%q", row[0], row[1]))
		}
	}
	for scale := range 7 {
		insert(fmt.Sprint("t", scale), fmt.Sprintf("TIME(%d)", scale), "v", "-838:59:59.999999", "-00:00:01.123456", "0", "100:02:03.987654")
		insert(fmt.Sprint("d", scale), fmt.Sprintf("DATETIME(%d)", scale), "v", "0000-00-00", "2019-07-00 01:02:03.456789", "9999-12-31 23:59:59.999999")
		insert(fmt.Sprint("s", scale), fmt.Sprintf("TIMESTAMP(%d)", scale), "CONCAT(REPLACE(v, ' ', 'T'), 'Z')", "0000-00-00", "2024-03-09 21:00:00.012345")
	}
	insert("six", "INET6", "v", "::", "::1", "1::", "1:0:2:3:4:5:6:7", "1:0:0:2:0:0:0:3", "::ffff:1.2.3.4", "::1.2.3.4", "::1:0:0:0")
	insert("four", "INET4", "v", "0.0.0.0", "10.1.0.0")
	insert("uuids", "UUID", "v", "00000000-0000-0000-0000-000000000000", "0a1b2c3d-1111-1222-8333-444455550000", "0a1b2c3d-1111-7222-8333-444455556666")
	assert.Equal(t, want, rowsOf(t, server.Binlogs))

	server.Run("FLUSH BINARY LOGS; INSERT INTO t3 (v) VALUES (1)")
	alone := start(t, "dump", filepath.Join(server.Binlogs, "mysql-bin.000002"))
	assert.Equal(t, 3, alone.status())
	assert.Contains(t, alone.stderr.String(), "old temporal format")
}
