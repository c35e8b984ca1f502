//go:build e2e

package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

// A tailer is a client other than Debezium. It keeps its place between its starts.
type tailer interface {
	start(address, user, password string)
	stop()
	// changes returns those that it has sent, less what differs between two clients.
	changes() []string
}

func serveTailer(t *testing.T, server, gtids string, newTailer func(id int, own string) tailer) {
	t.Helper()
	address := freeAddress(t)
	s, marks := startShop(t, server, address, gtids), 0
	s.Run("CREATE USER tailer IDENTIFIED WITH mysql_native_password BY 'tailer'; GRANT ALL ON *.* TO tailer; INSERT INTO item VALUES (0, TRUE, 0, 'a', 'b')")
	stopped, twin := newTailer(101, address), newTailer(102, address)
	await := func(some ...tailer) {
		for _, one := range some {
			require.Eventually(t, func() bool {
				return len(slices.DeleteFunc(one.changes(), func(change string) bool { return !strings.Contains(change, "mark") })) >= marks
			}, 25*time.Second, 200*time.Millisecond)
		}
	}
	mark := func(some ...tailer) {
		s.Run("INSERT INTO mark VALUES ()")
		marks++
		await(some...)
	}
	stopped.start(address, "tailer", "tailer")
	twin.start(address, "tailer", "tailer")
	mark(stopped, twin)
	s.round(100)
	mark(stopped, twin)
	stopped.stop()

	nightly := save(t, s.Tool("mysqldump", append(withPosition(s.MySQL), "--no-data", "--databases", "shop")...))
	place := s.Select("SHOW MASTER STATUS")[0]
	s.alterAndWrite()
	archive := s.archiveWithOverlap(t, func() { mark(twin) })
	s.round(1000)
	serving := startServing(t, "--follow", "--schema", nightly, "--tables-at", place[0]+":"+place[1], archive)
	stopped.start(serving.address, "archiver", archiverPassword)
	await(stopped)
	mark(twin)
	time.Sleep(2 * time.Second) // by GTID, Maxwell's place is past a transaction only once it has read its own next heartbeat
	s.Run("FLUSH BINARY LOGS")
	tool(t, "cp", filepath.Join(s.Binlogs, s.Select("SHOW BINARY LOGS")[1][0]), archive)
	await(stopped)
	assert.Contains(t, serving.log.String(), fmt.Sprintf(`"by_gtid":%t`, gtids == "ON"))
	stopped.stop()
	stopped.start(address, "tailer", "tailer")
	s.round(1100)
	mark(stopped, twin)
	assert.Equal(t, twin.changes(), stopped.changes())
	assert.Greater(t, len(twin.changes()), 100)
	assert.NotContains(t, serving.log.String(), "WARN")
}

// A scripted one is Maxwell or Canal.
type scripted struct {
	t                   *testing.T
	script, home, topic string
	arguments           func(address, user, password string) []string
	fields              string // of a record
}

func newScripted(t *testing.T, name, fields string) *scripted {
	t.Helper()
	c := &scripted{t: t, script: "../../.ci/" + name, home: t.TempDir(), topic: newTopic(), fields: fields}
	_, err := testserver.Admin(t, []string{brokers(t)}).CreateTopic(t.Context(), 1, 1, nil, c.topic)
	require.NoError(t, err)
	t.Cleanup(func() {
		if tool(t, c.script, "stop", c.home); t.Failed() {
			t.Log(shell(t, c.home, `grep -sv "INFO\|^\s" log | tail -20 || true`))
		}
	})
	return c
}

func (c *scripted) start(address, user, password string) {
	tool(c.t, c.script, append([]string{"start", c.home}, c.arguments(address, user, password)...)...)
}

func (c *scripted) stop() {
	time.Sleep(2 * time.Second) // it stores its place every second
	tool(c.t, c.script, "stop", c.home)
}

func (c *scripted) changes() (all []string) {
	for _, r := range under(c.t, c.topic) {
		all = append(all, strings.ToLower(gjson.Get(r.Value, c.fields).Raw)) // Canal spells a type as it has last read it
	}
	return all
}

// Properties are read as Latin-1.
var escaped = strings.NewReplacer("ö", `\u00f6`)

// The Maxwell of Maven Central doesn't know the character sets of MySQL 8.0.
func TestServingMaxwell(t *testing.T) {
	for _, gtids := range []string{"ON", "OFF"} {
		t.Run("GTIDs "+gtids, func(t *testing.T) {
			serveTailer(t, "5.7", gtids, func(id int, own string) tailer {
				c := newScripted(t, "maxwell", "[table,type,ts,xid,data,old]")
				c.arguments = func(address, user, password string) []string {
					host, port, _ := strings.Cut(address, ":")
					return []string{
						own, brokers(t), "user=tailer", "password=tailer", "kafka_topic=" + c.topic, fmt.Sprint("replica_server_id=", id), fmt.Sprint("schema_database=maxwell", id),
						"replication_host=" + host, "replication_port=" + port, "replication_user=" + user, "replication_password=" + escaped.Replace(password),
						fmt.Sprint("gtid_mode=", gtids == "ON"), "filter=exclude: *.*, include: shop.*",
					}
				}
				return c
			})
		})
	}
}

func TestServingCanal(t *testing.T) {
	for _, gtids := range []string{"ON", "OFF"} {
		t.Run("GTIDs "+gtids, func(t *testing.T) {
			serveTailer(t, "8.0", gtids, func(id int, _ string) tailer {
				c := newScripted(t, "canal", "[table,type,es,mysqlType,pkNames,data,old,sql]")
				c.arguments = func(address, user, password string) []string {
					// At another address than its cursor's it would go back a minute.
					shell(t, c.home, `[ ! -f example/meta.dat ] || sed -i -E 's/"port":[0-9]+/"port":'"${1#*:}"/ example/meta.dat`, address)
					return []string{
						address, brokers(t), "canal.mq.topic=" + c.topic, fmt.Sprint("canal.instance.mysql.slaveId=", id), "canal.instance.dbUsername=" + user,
						"canal.instance.dbPassword=" + password, fmt.Sprint("canal.instance.gtidon=", gtids == "ON"), `canal.instance.filter.regex=shop\..*`,
					}
				}
				return c
			})
		})
	}
}

// A flinkJob is Flink CDC in a cluster of its own process.
type flinkJob struct {
	t               *testing.T
	id              int
	jars, state     string
	printed, errors testrun.LogBuffer
	running         *exec.Cmd
}

func (j *flinkJob) start(address, user, password string) {
	_, port, _ := strings.Cut(address, ":")
	classes := j.t.TempDir() // its tasks can't see those of a program that is run from its source
	tool(j.t, "javac", "-proc:none", "-cp", j.jars, "-d", classes, "testdata/FlinkTail.java")
	j.running = testserver.Command(j.t, "env", "LC_ALL=C.UTF-8", "java", "--add-opens=java.base/java.util=ALL-UNNAMED", "--add-opens=java.base/java.lang=ALL-UNNAMED",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", j.jars+":"+classes, "FlinkTail", j.state, fmt.Sprint(j.id), port, user, password)
	j.running.Stdout, j.running.Stderr = &j.printed, &j.errors
	require.NoError(j.t, j.running.Start())
	if j.printed.String() == "" { // until its snapshot is over
		require.Eventually(j.t, func() bool { return len(j.changes()) > 0 }, time.Minute, 200*time.Millisecond)
		time.Sleep(3 * time.Second)
	}
}

func (j *flinkJob) stop() {
	time.Sleep(2 * time.Second) // for a checkpoint after the last change
	require.NoError(j.t, j.running.Process.Kill())
	require.Error(j.t, j.running.Wait())
}

func (j *flinkJob) changes() (all []string) {
	for line := range strings.Lines(j.printed.String()) {
		all = append(all, gjson.Get(line, "[op,before,after,source.table,source.file,source.pos,source.gtid]").Raw)
	}
	return all
}

func TestServingFlinkCDC(t *testing.T) {
	folder, err := testserver.Command(t, "../../.ci/jars", "org.apache.flink:flink-connector-mysql-cdc:3.5.0", "org.apache.flink:flink-clients:1.20.3",
		"org.apache.flink:flink-connector-base:1.20.3", "org.apache.flink:flink-table-runtime:1.20.3", "org.apache.flink:flink-table-api-java-bridge:1.20.3",
		"org.slf4j:slf4j-simple:1.7.36").Output()
	require.NoError(t, err)
	for _, gtids := range []string{"ON", "OFF"} {
		t.Run("GTIDs "+gtids, func(t *testing.T) {
			serveTailer(t, "8.0", gtids, func(id int, _ string) tailer {
				j := &flinkJob{t: t, id: id, jars: strings.TrimSpace(string(folder)) + "/*", state: t.TempDir()}
				t.Cleanup(func() {
					if t.Failed() {
						t.Log(&j.errors)
					}
				})
				return j
			})
		})
	}
}
