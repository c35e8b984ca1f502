//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

const (
	archiverPassword = "p@ss wörd"
	archiver         = `SET sql_log_bin = 0; DELETE FROM mysql.user WHERE user = ''; FLUSH PRIVILEGES;
		CREATE USER archiver IDENTIFIED BY '` + archiverPassword + `'; GRANT REPLICATION SLAVE ON *.* TO archiver; SET sql_log_bin = 1`
)

// A source is a server that fetch can log in to.
type source struct {
	*testserver.MySQL
	address, password, dir string
}

func newSource(t testing.TB, version string, options ...string) *source {
	t.Helper()
	s := &source{address: freeAddress(t), password: filepath.Join(t.TempDir(), "password"), dir: t.TempDir()}
	require.NoError(t, os.WriteFile(s.password, []byte(archiverPassword+"\n"), 0o600))
	s.MySQL = testserver.StartMySQL(t, version, append(testserver.OnLoopback(s.address), options...)...)
	s.Run(archiver + "; CREATE DATABASE d CHARACTER SET utf8mb4; CREATE TABLE d.t (id INT AUTO_INCREMENT PRIMARY KEY, v LONGTEXT)")
	return s
}

func (s *source) fetch(more ...string) []string {
	return append([]string{"fetch", "--server", s.address, "--user", "archiver", "--password-file", s.password, "--dir", s.dir}, more...)
}

// isQuiet waits out MariaDB's checkpoint event, which it adds to a new file some time after a rotation.
func (s *source) isQuiet() bool {
	logs := s.Select("SHOW BINARY LOGS")
	last := logs[len(logs)-1][0]
	return s.Version != testserver.MariaDB || slices.ContainsFunc(s.Select("SHOW BINLOG EVENTS IN '"+last+"'"), func(event []string) bool {
		return event[2] == "Binlog_checkpoint" && event[5] == last
	})
}

func (s *source) requireSameFiles(t *testing.T) {
	t.Helper()
	const flagsAt, inUse = 4 + 17, 1
	for _, file := range s.Select("SHOW BINARY LOGS") {
		want := binlogtest.Read(t, filepath.Join(s.Binlogs, file[0]))
		want[flagsAt] &^= inUse
		paths, err := filepath.Glob(filepath.Join(s.dir, file[0]+"*"))
		require.NoError(t, err)
		require.Len(t, paths, 1)
		content, err := archive.OpenContent(t.Context(), storage.Local{}, paths[0])
		require.NoError(t, err)
		got, err := io.ReadAll(content)
		require.NoError(t, err)
		require.NoError(t, content.Close())
		require.True(t, bytes.Equal(want, got), "%s has %d bytes, and its copy %d", file[0], len(want), len(got))
	}
}

// load writes from two sessions until it is stopped, through any restart.
func (s *source) load(t *testing.T) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	pool := s.Pool()
	var writers sync.WaitGroup
	for range 2 {
		writers.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
				_, _ = pool.ExecContext(t.Context(), "INSERT INTO d.t (v) VALUES (REPEAT(UUID(), 10)), (UUID())") // the server may be down
			}
		})
	}
	return func() { cancel(); writers.Wait() }
}

func (s *source) copiedFiles() int {
	files, _ := filepath.Glob(filepath.Join(s.dir, "mysql-bin.*")) // the pattern is good
	return len(files)
}

func TestFetchAndRunFollowABusyServer(t *testing.T) {
	t.Parallel()
	for i, version := range testserver.Versions() {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			options := []string{"--max-binlog-size=100K", "--loose-binlog-rows-query-log-events=ON"}
			if i%2 == 1 {
				options = append(options, "--gtid-mode=ON", "--enforce-gtid-consistency=ON")
			}
			s, random, w := newSource(t, version, options...), rand.New(rand.NewPCG(uint64(i), 1)), newWatch(t, "40000000")
			fetch := s.fetch("--follow", "--tls", []string{"off", "preferred"}[min(i, 1)], fmt.Sprint("--compress=", i%2 == 0))
			run := start(t, runArguments(t, w.topic, "--follow", "--set=source.poll_interval=20ms", "--set=source.settle_time=1s", s.dir)...)
			stopLoad := s.load(t)
			var p *process
			for kill := range 11 {
				before := s.copiedFiles()
				p = start(t, fetch...)
				switch kill {
				case 2:
					s.Run("INSERT INTO d.t (v) VALUES (REPEAT('larger than a packet', 1000000))")
				case 4:
					s.Restart(syscall.SIGTERM)
				case 6:
					s.Run("SET GLOBAL binlog_checksum = NONE")
				case 8:
					s.Restart(syscall.SIGKILL)
				}
				w.until(func() bool { return s.copiedFiles() > before+1 })
				if time.Sleep(time.Duration(random.Int64N(int64(50 * time.Millisecond)))); kill < 10 {
					require.NoError(t, p.Process.Kill())
					require.Equal(t, -1, p.status(), p.stderr.String())
				}
			}
			stopLoad()
			want := dump(t, s.Binlogs)
			assert.Eventually(t, func() bool { return len(consume(t, w.topic)) >= len(want) }, time.Minute, 200*time.Millisecond) // if not, their logs say why
			p.terminate(t)
			run.terminate(t)
			requireSameLines(t, want, consume(t, w.topic))
			w.until(s.isQuiet)
			succeed(t, slices.DeleteFunc(fetch, func(argument string) bool { return argument == "--follow" })...)
			s.requireSameFiles(t)
		})
	}
}

func failure(t *testing.T, status int, mention string, arguments ...string) {
	t.Helper()
	p := start(t, arguments...)
	assert.Equal(t, status, p.statusWithin(time.Minute), p.stderr.String())
	assert.Contains(t, p.stderr.String(), mention)
	assert.NotContains(t, p.stderr.String(), "p@ss")
}

func TestFetchSaysWhatToDo(t *testing.T) {
	t.Parallel()
	for version, reset := range map[string]string{"5.7": "RESET MASTER", "9.6": "RESET BINARY LOGS AND GTIDS", testserver.MariaDB: "RESET MASTER"} {
		t.Run(version, func(t *testing.T) {
			s := newSource(t, version)
			fetch := s.fetch("--tls=off")
			failure(t, 2, "refused the login", append(fetch, "--password-file", save(t, []byte("p@ss")))...)
			s.Run("CREATE USER reader IDENTIFIED BY '" + archiverPassword + "'")
			failure(t, 2, "GRANT REPLICATION SLAVE", append(fetch, "--user=reader")...)

			s.Run("INSERT INTO d.t (v) VALUES (REPEAT('fills the disk', 100000))")
			output, _ := testserver.Command(t, "prlimit", append([]string{"--fsize=500000", binary}, append(fetch, "--listen=")...)...).CombinedOutput()
			assert.Regexp(t, `make room.*"exit_status":1`, string(output))
			succeed(t, fetch...)
			s.requireSameFiles(t)

			s.Run("INSERT INTO d.t (v) VALUES ('lost'); FLUSH BINARY LOGS")
			files := s.Select("SHOW BINARY LOGS")
			last := files[len(files)-1][0]
			require.Eventually(t, func() bool {
				s.Run("PURGE BINARY LOGS TO '" + last + "'")
				return len(s.Select("SHOW BINARY LOGS")) == 1
			}, time.Minute, 50*time.Millisecond)
			failure(t, 3, "purged", fetch...)
			succeed(t, append(fetch, "--from", last)...)
			s.requireSameFiles(t)

			time.Sleep(time.Second) // a file knows its time to the second
			s.Run(reset + strings.Repeat("; FLUSH BINARY LOGS", len(files)-1) + "; INSERT INTO d.t (v) VALUES ('another history')")
			failure(t, 3, "is a different file", fetch...)
		})
	}
}

func TestFetchWithEachKindOfTLSAndLogin(t *testing.T) {
	t.Parallel()
	keys := t.TempDir()
	shell(t, keys, `key() { openssl req -x509 -newkey rsa:2048 -nodes -days 2 -keyout "$1.key" -out "$1.pem" -subj "/CN=$1" "${@:2}" 2>&1; }
		key ca; key other; for name in server client; do key $name -CA ca.pem -CAkey ca.key -addext subjectAltName=DNS:mysql.test -addext basicConstraints=CA:FALSE; done`)
	ca, named := "--tls-ca="+keys+"/ca.pem", "--set=fetch.tls.server_name=mysql.test"
	for _, version := range []string{"8.4", testserver.MariaDB} {
		t.Run(version, func(t *testing.T) {
			s := newSource(t, version, "--ssl-ca="+keys+"/ca.pem", "--ssl-cert="+keys+"/server.pem", "--ssl-key="+keys+"/server.key", "--loose-mysql-native-password=ON")
			failure(t, 2, "not trusted", s.fetch()...)
			failure(t, 2, "not trusted", s.fetch(ca)...)
			failure(t, 2, "not trusted", s.fetch("--tls=verify-ca", "--tls-ca="+keys+"/other.pem")...)
			for _, tls := range [][]string{{ca, named}, {ca, "--tls=verify-ca"}, {"--tls=required"}, {"--tls=preferred"}, {"--tls=off"}} {
				s.Run("FLUSH PRIVILEGES") // or caching_sha2_password would remember the login
				succeed(t, s.fetch(tls...)...)
				succeed(t, s.fetch(tls...)...)
			}
			if version != testserver.MariaDB {
				s.Run("ALTER USER archiver IDENTIFIED WITH mysql_native_password BY '" + archiverPassword + "'")
			}
			s.Run("ALTER USER archiver REQUIRE X509")
			failure(t, 2, "refused the login", s.fetch(ca, named)...)
			succeed(t, s.fetch(ca, named, "--set=fetch.tls.cert_file="+keys+"/client.pem", "--set=fetch.tls.key_file="+keys+"/client.key")...)
			s.Run("SET GLOBAL require_secure_transport = ON")
			failure(t, 2, "TLS", s.fetch("--tls=off")...)
			s.requireSameFiles(t)
		})
	}
	failure(t, 2, "does not offer TLS", newSource(t, testserver.MariaDB, "--skip-ssl").fetch()...)
}

// BenchmarkCommitToConsumer has the default settings, and a commit every few milliseconds.
func BenchmarkCommitToConsumer(b *testing.B) {
	s, topic, random := newSource(b, "8.4"), newTopic(), rand.New(rand.NewPCG(1, 1))
	defer start(b, s.fetch("--follow", "--tls=required")...).terminate(b)
	defer start(b, runArguments(b, topic, "--follow", s.dir)...).terminate(b)
	consumer, err := kgo.NewClient(kgo.SeedBrokers(brokers(b)), kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.MetadataMinAge(50*time.Millisecond))
	require.NoError(b, err)
	defer consumer.Close()
	require.NoError(b, consumer.PollFetches(b.Context()).Err())

	const commits = 2000
	pool := s.Pool()
	for b.Loop() {
		go func() {
			for range commits {
				time.Sleep(time.Duration(random.Int64N(int64(10 * time.Millisecond))))
				_, err := pool.ExecContext(b.Context(), "INSERT INTO d.t (v) VALUES (?)", fmt.Sprint("at ", time.Now().UnixNano()))
				assert.NoError(b, err)
			}
		}()
		var delays []float64
		for len(delays) < commits {
			for record := range consumer.PollFetches(b.Context()).RecordsAll() {
				var sent int64
				if _, text, found := bytes.Cut(record.Value, []byte(`"at `)); found {
					_, err := fmt.Sscanf(string(text), "%d", &sent)
					require.NoError(b, err)
					delays = append(delays, time.Since(time.Unix(0, sent)).Seconds()*1000)
				}
			}
		}
		slices.Sort(delays)
		b.ReportMetric(delays[commits/2], "median-ms")
		b.ReportMetric(delays[commits*99/100], "p99-ms")
	}
}
