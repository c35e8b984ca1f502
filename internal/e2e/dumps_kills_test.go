//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

// dumpUnderLoad has sessions write before, while and after a dump is taken.
func dumpUnderLoad(t *testing.T, w *workload, random *rand.Rand, take func() string) (path string) {
	t.Helper()
	require.NoError(t, w.write(t.Context(), random, 15_000))
	w.holdsDDL = true
	written, before := make(chan error, 1), w.changed.Load()
	go func() { written <- w.write(t.Context(), random, 1<<40) }()
	require.Eventually(t, func() bool { return w.changed.Load() > before }, time.Minute, time.Millisecond)
	before = w.changed.Load()
	path = take()
	require.Greater(t, w.changed.Load(), before)
	w.changed.Add(1 << 40)
	require.NoError(t, <-written)
	w.holdsDDL = false
	require.NoError(t, w.write(t.Context(), random, 6000))
	return path
}

// killRepeatedly spreads its kills over so many records. It returns how many of the kills left the checkpoint in the dump.
func killRepeatedly(t *testing.T, random *rand.Rand, topic string, kills, records int, settings []string) (inDump int) {
	t.Helper()
	admin := testserver.Admin(t, strings.Split(brokers(t), ","))
	_, err := admin.CreateTopic(t.Context(), 1, 1, nil, topic)
	require.NoError(t, err)
	for kill := range kills {
		ends, _ := admin.ListEndOffsets(t.Context(), topic) // a new topic may have no leader yet
		p := start(t, runArguments(t, topic, settings...)...)
		require.Eventually(t, func() bool {
			stable, _ := admin.ListCommittedOffsets(t.Context(), topic)
			return stable[topic][0].Offset > max(ends[topic][0].Offset+5, int64(records*kill/kills))
		}, time.Minute, 5*time.Millisecond)
		time.Sleep(time.Duration(random.Int64N(int64(50 * time.Millisecond))))
		require.NoError(t, p.Process.Kill())
		require.Equal(t, -1, p.status(), p.stderr.String())
		var at exporter.Checkpoint
		require.NoError(t, json.Unmarshal(succeed(t, "status", "--brokers", brokers(t), "--topic", topic, "--output=json").stdout.Bytes(), &at))
		if at.Position != nil && !strings.HasPrefix(at.Position.File, "mysql-bin") {
			inDump++
		}
	}
	return inDump
}

func TestADumpUnderLoadAndThenTheLogRebuildWhatSelectShows(t *testing.T) {
	t.Parallel()
	for turn, version := range []string{"8.4", testserver.MariaDB} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			const kills = 20
			server := testserver.StartMySQL(t, version, "--loose-gtid-mode=ON", "--loose-enforce-gtid-consistency=ON", "--max-binlog-size=1M")
			random, w := rand.New(rand.NewPCG(*seed, uint64(20+turn))), &workload{forDumps: true}
			w.begin(t, server, random)
			settings := []string{"--set=output.part_size=5KB", server.Binlogs, "--snapshot", dumpUnderLoad(t, w, random, func() string {
				if testserver.IsMariaDB(version) {
					return mydumper(t, server, []string{"d"}, "--rows=1000", "--compress")
				}
				return save(t, binlogtest.Gzip(t, server.Tool("mysqldump", append(withPosition(server), "d")...)))
			})}
			want, topic := dump(t, settings...), newTopic()
			records := bytes.Count(want, []byte("\n"))
			inDump := killRepeatedly(t, random, topic, kills, records*9/10, append([]string{
				"--set=kafka.commit_interval=20ms", fmt.Sprint("--set=rate_limit.records=", records/8),
			}, settings...))
			t.Logf("%d of %d kills were in the dump; it has %d rows", inDump, kills, bytes.Count(want, []byte(`"op":"read"`)))
			assert.True(t, 0 < inDump && inDump < kills)
			succeed(t, runArguments(t, topic, settings...)...)
			lines, tables := consume(t, topic), rebuilt{}
			requireSameLines(t, want, lines)
			for _, transaction := range conformance.Transactions(t, lines) {
				for i := range transaction.Changes {
					tables.apply(t, &transaction.Changes[i], w.effects)
				}
			}
			tables.requireAllAsSelected(t, server, w)
		})
	}
}
