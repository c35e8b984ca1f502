// Package testserver starts and reads the real servers that end-to-end tests
// check against. `make e2e` installs them.
package testserver

import (
	"bytes"
	"context"
	"database/sql"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"
)

// MariaDB stands for the MariaDB on PATH where a version is asked for.
const MariaDB = "mariadb"

// IsMariaDB reports whether a version is [MariaDB], or one such as "mariadb-11.8".
func IsMariaDB(version string) bool { return strings.HasPrefix(version, MariaDB) }

// A MySQL is a private MySQL or MariaDB server that logs rows, and listens on a socket file.
type MySQL struct {
	*sql.Conn // one session, so that SET and USE last

	Version string
	Binlogs string // the folder that has them, and their index

	Data   string
	Socket string

	t         testing.TB
	log       string
	arguments []string
	daemon    *exec.Cmd
}

// Versions returns every server that the tests run.
func Versions() []string { return VersionsOr("5.7", "8.0", "8.4", "9.6", MariaDB) }

// VersionsOr returns the servers that TEST_VERSIONS lists, or if it is empty, the given ones.
func VersionsOr(usual ...string) []string {
	if chosen := strings.Fields(os.Getenv("TEST_VERSIONS")); len(chosen) > 0 {
		return chosen
	}
	return usual
}

// OnLoopback returns the options that make a server listen on a loopback address too.
func OnLoopback(address string) []string {
	return []string{"--skip-networking=OFF", "--bind-address=127.0.0.1", "--port=" + strings.TrimPrefix(address, "127.0.0.1:")}
}

// StartMySQL starts a server of a version such as "8.4", and stops it when the test ends.
func StartMySQL(t testing.TB, version string, options ...string) *MySQL {
	t.Helper()
	// The test's own folder has a name too long for a socket.
	home, err := os.MkdirTemp("", "mysql") //nolint:usetesting // see above
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(home)) })
	me, err := user.Current()
	require.NoError(t, err)
	s := &MySQL{Version: version, Binlogs: filepath.Join(home, "binlogs"), t: t, Socket: filepath.Join(home, "socket"), Data: filepath.Join(home, "data")}
	require.NoError(t, os.Mkdir(s.Binlogs, 0o700))

	common := []string{"--no-defaults", "--user=" + me.Username, "--datadir=" + s.Data, "--tmpdir=" + home}
	setup := Command(t, s.Program("mysqld"), append(common, "--initialize-insecure")...)
	if IsMariaDB(version) {
		arguments := append(common, "--skip-test-db", "--auth-root-authentication-method=normal")
		setup = Command(t, s.Program("mysql_install_db"), arguments...)
	}
	output, err := setup.CombinedOutput()
	require.NoError(t, err, "is %s installed? `make e2e` does that\n%s", version, output)

	s.log = filepath.Join(home, "log")
	s.arguments = append(common, "--socket="+s.Socket, "--skip-networking", "--loose-mysqlx=OFF", "--log-error="+s.log,
		"--server-id=1", "--log-bin="+filepath.Join(s.Binlogs, "mysql-bin"), "--binlog-format=ROW",
		"--sync-binlog=0", "--innodb-flush-log-at-trx-commit=0", "--max-allowed-packet=256M")
	s.arguments = append(s.arguments, options...)
	t.Cleanup(func() { s.stop(syscall.SIGKILL) })
	s.start()
	return s
}

// Restart ends the server with a signal, and starts it again with a new session.
func (s *MySQL) Restart(signal syscall.Signal) {
	s.stop(signal)
	s.start()
}

func (s *MySQL) stop(signal syscall.Signal) {
	require.NoError(s.t, s.daemon.Process.Signal(signal))
	require.Equal(s.t, signal == syscall.SIGKILL, s.daemon.Wait() != nil)
}

// Pool returns more sessions, which are closed when the test ends.
func (s *MySQL) Pool() *sql.DB {
	settings := mysql.NewConfig()
	settings.User, settings.Net, settings.Addr, settings.Logger = "root", "unix", s.Socket, new(mysql.NopLogger)
	settings.MultiStatements, settings.InterpolateParams = true, true
	connector, err := mysql.NewConnector(settings)
	require.NoError(s.t, err)
	pool := sql.OpenDB(connector)
	s.t.Cleanup(func() { _ = pool.Close() }) // its server may have been killed
	return pool
}

func (s *MySQL) start() {
	s.daemon = exec.CommandContext(context.WithoutCancel(s.t.Context()), s.Program("mysqld"), s.arguments...)
	err := s.daemon.Start()
	require.NoError(s.t, err)
	pool := s.Pool()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if s.Conn, err = pool.Conn(s.t.Context()); err == nil {
			return
		}
		if time.Now().After(deadline) {
			text, _ := os.ReadFile(s.log)
			require.NoError(s.t, err, "the server did not start:\n%s", text)
		}
	}
}

// Program returns the path of one of the server's programs, by MySQL's name for it.
func (s *MySQL) Program(name string) string {
	switch {
	case s.Version == MariaDB:
		return mariaDBPrograms[name]
	case IsMariaDB(s.Version):
		return filepath.Join(os.Getenv("TEST_SERVERS"), s.Version, "bin", mariaDBPrograms[name])
	}
	return filepath.Join(os.Getenv("TEST_SERVERS"), "mysql-"+s.Version, "bin", name)
}

var mariaDBPrograms = map[string]string{
	"mysql": "mariadb", "mysqld": "mariadbd", "mysqldump": "mariadb-dump", "mysqlbinlog": "mariadb-binlog",
	"mysql_install_db": "mariadb-install-db",
}

// Tool runs one of the server's clients against it, and returns what that prints.
func (s *MySQL) Tool(name string, arguments ...string) []byte {
	s.t.Helper()
	tool := Command(s.t, s.Program(name), append([]string{"--no-defaults", "-uroot", "-S", s.Socket, "--loose-default-character-set=utf8mb4"}, arguments...)...)
	var complaints bytes.Buffer
	tool.Stderr = &complaints
	output, err := tool.Output()
	require.NoError(s.t, err, complaints.String())
	return output
}

// Run runs statements that must succeed.
func (s *MySQL) Run(statements string) {
	s.t.Helper()
	_, err := s.ExecContext(s.t.Context(), statements)
	require.NoError(s.t, err, "%.300s", statements)
}

// Select returns the rows of a query as text, with NULL as "NULL".
func (s *MySQL) Select(query string) [][]string {
	s.t.Helper()
	rows, err := s.QueryContext(s.t.Context(), query)
	require.NoError(s.t, err, "%.300s", query)
	defer rows.Close()
	names, err := rows.Columns()
	require.NoError(s.t, err)
	cells, targets := make([]sql.NullString, len(names)), make([]any, len(names))
	for i := range cells {
		targets[i] = &cells[i]
	}
	var table [][]string
	for rows.Next() {
		require.NoError(s.t, rows.Scan(targets...))
		row := make([]string, len(cells))
		for i, cell := range cells {
			if row[i] = cell.String; !cell.Valid {
				row[i] = "NULL"
			}
		}
		table = append(table, row)
	}
	require.NoError(s.t, rows.Err())
	return table
}
