//go:build e2e

package e2e

import (
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

func TestEveryCaseReadsBackFromKafka(t *testing.T) {
	t.Parallel()
	for i, name := range binlogtest.Cases(t, "*") {
		compression := []string{"none", "snappy", "lz4", "zstd", "gzip"}[i%5]
		t.Run(name+"/"+compression, func(t *testing.T) {
			topic := newTopic()
			succeed(t, runArguments(t, topic, append(caseArguments(name), "--compression", compression)...)...)
			conformance.Check(t, name, consume(t, topic))
		})
	}
}

// busyArchive has MySQL write small, large and XA transactions over several files.
func busyArchive(t *testing.T) string {
	t.Helper()
	server := testserver.StartMySQL(t, "8.4", "--binlog-row-metadata=FULL", "--gtid-mode=ON", "--enforce-gtid-consistency=ON", "--max-binlog-size=4M")
	server.Run(`CREATE DATABASE d; USE d; CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, v TEXT);
		INSERT INTO t (v) WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 1000) SELECT SHA2(n, 512) FROM s`)
	for range 25 {
		server.Run(strings.Repeat("INSERT INTO t (v) SELECT SHA2(RAND(id), 512) FROM t WHERE id <= 20;", 100) +
			`XA START 'x'; UPDATE t SET v = REVERSE(v) WHERE id < 100; XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x';
			UPDATE t SET v = REVERSE(v) LIMIT 6000`)
	}
	server.Run("FLUSH BINARY LOGS")
	return server.Binlogs
}

// A watch follows a topic's end, to time faults by progress and not by the clock.
type watch struct {
	t     *testing.T
	admin *kadm.Client
	topic string
}

// smallBatches make for many requests and commits.
const smallBatches = "40000"

func newWatch(t *testing.T, maxMessageBytes string) watch {
	t.Helper()
	w := watch{t, testserver.Admin(t, strings.Split(brokers(t), ",")), newTopic()}
	_, err := w.admin.CreateTopic(t.Context(), 1, -1, map[string]*string{"max.message.bytes": &maxMessageBytes}, w.topic)
	require.NoError(t, err)
	return w
}

func (w watch) end() int64 {
	ends, _ := w.admin.ListEndOffsets(w.t.Context(), w.topic) // a new topic has none for a moment
	return max(ends[w.topic][0].Offset, 0)
}

func (w watch) untilPast(offset int64) {
	w.t.Helper()
	w.until(func() bool { return w.end() > offset })
}

func (w watch) until(holds func() bool) {
	w.t.Helper()
	require.Eventually(w.t, holds, time.Minute, time.Millisecond)
}

func TestATopicThatIsMadeAgainUnderARunStopsItAndEveryLaterOne(t *testing.T) {
	w, log := newWatch(t, "1000000"), testrun.NewLog().Transaction(0, 1, "")
	folder := testrun.FolderOf(t, log)
	p := start(t, runArguments(t, w.topic, "--follow", folder)...)
	w.untilPast(1)
	_, err := w.admin.DeleteTopic(t.Context(), w.topic)
	require.NoError(t, err)
	w.until(func() bool { _, err := w.admin.CreateTopic(t.Context(), 1, -1, nil, w.topic); return err == nil })
	for id := range 100 {
		log.Transaction(1+id, 1, "")
	}
	binlogtest.Files{"mysql-bin.000001": log.Bytes}.WriteTo(t, folder)
	assert.Equal(t, 2, p.statusWithin(time.Minute), p.stderr.String())
	again := start(t, runArguments(t, w.topic, folder)...)
	assert.Equal(t, 2, again.status())
	assert.Contains(t, again.stderr.String(), "deleted and made again, since its id was")
	assert.Empty(t, consume(t, w.topic))
}

func TestExactlyOnceThroughFaults(t *testing.T) {
	archive := busyArchive(t)
	settings := []string{"--set", "output.part_size=30KB", "--set", "kafka.commit_interval=5ms", archive}
	want := dump(t, settings...)

	t.Run("20 SIGKILLs", func(t *testing.T) {
		w, random := newWatch(t, smallBatches), rand.New(rand.NewPCG(20, 9))
		for kill := range 20 {
			before := w.end()
			p := start(t, runArguments(t, w.topic, settings...)...)
			if kill%4 != 0 { // the rest die somewhere in their claim
				w.untilPast(before + 1 + random.Int64N(200))
			}
			time.Sleep(time.Duration(random.Int64N(int64(15 * time.Millisecond))))
			require.NoError(t, p.Process.Kill())
			require.Equal(t, -1, p.status(), "it ended before kill %d: %s", kill, &p.stderr)
		}
		assert.Contains(t, succeed(t, runArguments(t, w.topic, settings...)...).stderr.String(), "resuming")
		requireSameLines(t, want, consume(t, w.topic))

		end := w.end()
		assert.Contains(t, succeed(t, runArguments(t, w.topic, settings...)...).stderr.String(), `"records":0`)
		assert.Equal(t, end, w.end())
	})

	t.Run("two instances", func(t *testing.T) {
		w := newWatch(t, smallBatches)
		older := start(t, runArguments(t, w.topic, settings...)...)
		w.untilPast(100)
		newer := start(t, runArguments(t, w.topic, settings...)...)
		assert.ElementsMatch(t, []int{0, 4}, []int{older.status(), newer.status()}, "%s\n%s", &older.stderr, &newer.stderr)
		requireSameLines(t, want, consume(t, w.topic))
	})

	t.Run("SIGTERM", func(t *testing.T) {
		w := newWatch(t, smallBatches)
		p := start(t, runArguments(t, w.topic, settings...)...)
		w.untilPast(300)
		require.NoError(t, p.Process.Signal(syscall.SIGTERM))
		assert.Equal(t, 143, p.status())
		assert.Eventually(t, func() bool {
			stable, err := w.admin.ListCommittedOffsets(t.Context(), w.topic)
			return err == nil && stable[w.topic][0].Offset == w.end()
		}, 10*time.Second, 10*time.Millisecond, "no transaction is left open")
		uncommitted, err := testserver.Command(t, "kcat", "-C", "-b", brokers(t), "-t", w.topic, "-e", "-q", "-X", "isolation.level=read_uncommitted",
			"-X", "fetch.wait.max.ms=10").Output()
		require.NoError(t, err)
		requireSameLines(t, consume(t, w.topic), uncommitted)
		succeed(t, runArguments(t, w.topic, settings...)...)
		requireSameLines(t, want, consume(t, w.topic))
	})

	t.Run("a quota", func(t *testing.T) {
		w := newWatch(t, smallBatches)
		altered, err := w.admin.AlterClientQuotas(t.Context(), []kadm.AlterClientQuotaEntry{{
			Entity: kadm.ClientQuotaEntity{{Type: "client-id", Name: &w.topic}},
			Ops:    []kadm.AlterClientQuotaOp{{Key: "producer_byte_rate", Value: float64(len(want) / 18)}}, // Kafka refuses a fraction
		}})
		require.NoError(t, err)
		require.NoError(t, altered[0].Err, altered[0].ErrMessage)
		p := succeed(t, runArguments(t, w.topic, append([]string{"--compression=none", "--set", "kafka.client_id=" + w.topic}, settings...)...)...)
		assert.Contains(t, p.stderr.String(), "quota is slowing")
		requireSameLines(t, want, consume(t, w.topic))
	})
}
