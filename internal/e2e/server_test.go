//go:build e2e

package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

// changesOf runs statements in a file of their own, and returns what dump makes of it.
func changesOf(t *testing.T, server *testserver.MySQL, run func()) (changes []conformance.Change) {
	t.Helper()
	server.Run("FLUSH BINARY LOGS")
	files := server.Select("SHOW BINARY LOGS")
	run()
	for _, transaction := range conformance.Transactions(t, dump(t, filepath.Join(server.Binlogs, files[len(files)-1][0]))) {
		changes = append(changes, transaction.Changes...)
	}
	return changes
}

func afterImages(changes []conformance.Change) (rows []string) {
	for _, change := range changes {
		if change.After != nil {
			rows = append(rows, change.After.String())
		}
	}
	return rows
}

func TestStatementsOnEveryServer(t *testing.T) {
	t.Parallel()
	for _, version := range testserver.VersionsOr("5.7", "8.4", testserver.MariaDB) {
		t.Run(version, func(t *testing.T) {
			server := testserver.StartMySQL(t, version, "--secure-file-priv=")
			server.Run("CREATE DATABASE d; USE d; CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, v TEXT) ENGINE=MyISAM; SET binlog_format = STATEMENT")
			var content []byte // of several blocks
			for id := range 5 {
				content = fmt.Appendf(content, "%d\t%s\n", 50+id, strings.Repeat("from a file ", 5000))
			}
			changes := changesOf(t, server, func() {
				server.Run(`SET @s = _latin1 x'E9', @b = x'FF', @i = -5, @u = 18446744073709551615, @d = -12.50, @f = 1e-3, @n = NULL, rand_seed1 = 11, rand_seed2 = 12;
					SET insert_id = 41, last_insert_id = 7;
					INSERT INTO t (v) VALUES (CONCAT_WS(',', HEX(@s), HEX(@b), @i, @u, @d, @f, @n, RAND(), LAST_INSERT_ID()))`)
				_, err := server.ExecContext(t.Context(), "INSERT INTO t VALUES (1, 'stays'), (41, 'twice')")
				require.ErrorContains(t, err, "1062")
				data := filepath.Join(t.TempDir(), "data")
				require.NoError(t, os.WriteFile(data, content, 0o600))
				server.Run("LOAD DATA INFILE '" + data + "' INTO TABLE t")
				server.Run("SET NAMES cp932; INSERT INTO t VALUES (60, HEX('\x95\x5c')); SET NAMES utf8mb4")
			})
			require.Len(t, changes, 4)
			assert.JSONEq(t, `{"insert_id":41,"last_insert_id":7,"rand_seed1":11,"rand_seed2":12,
				"variables":{"s":"é","b":{"base64":"/w=="},"i":-5,"u":18446744073709551615,"d":"-12.50","f":0.001,"n":null}}`, string(changes[0].Context))
			assert.Equal(t, 1062, changes[1].ErrorCode)
			assert.Equal(t, "statement LOAD DATA", changes[2].Op+" "+changes[2].SQL[:9])
			assert.JSONEq(t, `{"base64":"`+base64.StdEncoding.EncodeToString(content)+`"}`, string(changes[2].LoadedFile))
			assert.Equal(t, "INSERT INTO t VALUES (60, HEX('表'))", changes[3].SQL)
		})
	}
}

func TestARowOfDefaultsInAMinimalImage(t *testing.T) {
	t.Parallel()
	server := testserver.StartMySQL(t, "8.4", "--binlog-row-image=MINIMAL", "--binlog-row-metadata=FULL")
	server.Run("CREATE DATABASE d; USE d; CREATE TABLE t (id INT PRIMARY KEY DEFAULT 3, v INT)")
	changes := changesOf(t, server, func() { server.Run("INSERT INTO t VALUES ()") })
	require.Len(t, changes, 1)
	assert.Equal(t, "insert", changes[0].Op)
}

func TestMariaDBsOwnFeatures(t *testing.T) {
	t.Parallel()
	server := testserver.StartMySQL(t, testserver.MariaDB, "--binlog-row-metadata=FULL", "--binlog-alter-two-phase=ON")
	server.Run("CREATE DATABASE d; USE d; CREATE TABLE t (a INT); INSERT INTO t VALUES (1), (1)")

	changes := changesOf(t, server, func() {
		server.Run("ALTER TABLE t ADD b INT, ALGORITHM=COPY")
		_, err := server.ExecContext(t.Context(), "ALTER TABLE t ADD UNIQUE (a)")
		require.ErrorContains(t, err, "1062")
	})
	require.Len(t, changes, 1, "a two-phase ALTER goes out once, and one that failed never")
	assert.Equal(t, "ALTER TABLE t ADD b INT, ALGORITHM=COPY", changes[0].SQL)

	changes = changesOf(t, server, func() {
		server.Run("CREATE TABLE h (id INT PRIMARY KEY) WITH SYSTEM VERSIONING; INSERT INTO h VALUES (1); CREATE SEQUENCE s; DO NEXTVAL(s)")
	})
	rows := afterImages(changes)
	server.Run("SET time_zone = '+00:00'")
	period := server.Select("SELECT REPLACE(row_start, ' ', 'T'), REPLACE(row_end, ' ', 'T') FROM h")[0]
	assert.Contains(t, rows, fmt.Sprintf(`id=1 row_start="%sZ" row_end="%sZ"`, period[0], period[1]))
	assert.True(t, slices.ContainsFunc(rows, func(row string) bool { return strings.HasPrefix(row, "next_not_cached_value=1001 ") }), rows)
}
