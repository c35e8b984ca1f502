//go:build e2e

package e2e

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

var faultCount = flag.Int("faults", 0, "how many to inject at least; there is always one of each kind")

const chaosTimeout = 6 * time.Second

// A replayUnderFire is one pipeline, and the process that runs it now.
type replayUnderFire struct {
	*trio
	*rand.Rand
	program, name string
	settings      []string // that shape the records
	topic         string   // that gets most of them
	process       *process
	ended         chan struct{}
}

func (r *replayUnderFire) launch(before ...string) {
	line := slices.Concat(before, []string{
		r.program, "run", "--listen=", "--brokers", strings.Join(r.proxied, ","), "--set=kafka.checkpoint_topic=" + trioCheckpoints,
		"--set=kafka.commit_interval=20ms", "--set=kafka.transaction_timeout=" + chaosTimeout.String(), "--set=memory.budget=1MiB", "--set=rate_limit.bytes=1500KB",
	}, r.settings)
	p, ended := &process{Cmd: testserver.Command(r.t, line[0], line[1:]...)}, make(chan struct{})
	p.Stderr = &p.stderr
	require.NoError(r.t, p.Start())
	go func() { p.status(); close(ended) }()
	r.process, r.ended = p, ended
}

func (r *replayUnderFire) hasEnded() bool {
	select {
	case <-r.ended:
		return true
	default:
		return false
	}
}

func (r *replayUnderFire) status() int {
	r.await("the process to end", func(context.Context) bool { return r.hasEnded() })
	return r.process.ProcessState.ExitCode()
}

// advance waits until more records are written, and reports false if the replay has ended.
func (r *replayUnderFire) advance() bool {
	before := r.written(r.t.Context(), r.topic)
	r.await("progress", func(ctx context.Context) bool { return r.hasEnded() || r.written(ctx, r.topic) > before+6 })
	time.Sleep(time.Duration(r.Int64N(int64(40 * time.Millisecond))))
	return !r.hasEnded()
}

// A fault reports false if the replay ended before it could strike.
type fault struct {
	name   string
	strike func(*replayUnderFire) bool
}

func (r *replayUnderFire) sigkill() bool {
	_ = r.process.Process.Kill() // it may just have ended
	return r.status() == -1
}

// killAnd does something while no process runs.
func killAnd(meanwhile func(*replayUnderFire) bool) func(*replayUnderFire) bool {
	return func(r *replayUnderFire) bool {
		if !r.sigkill() {
			return false
		}
		struck := meanwhile(r)
		r.launch()
		return struck
	}
}

func (r *replayUnderFire) freeze() bool {
	sleeper := *r
	if sleeper.process.Process.Signal(syscall.SIGSTOP) != nil {
		return false
	}
	time.Sleep(chaosTimeout + time.Second)
	r.launch()
	r.advance()
	_ = sleeper.process.Process.Signal(syscall.SIGCONT) // it may have ended as it was stopped
	r.await("one of two to end", func(context.Context) bool { return sleeper.hasEnded() || r.hasEnded() })
	if !sleeper.hasEnded() {
		*r, sleeper = sleeper, *r
	}
	require.Contains(r.t, []int{0, 4}, sleeper.status(), sleeper.process.stderr.String())
	if r.hasEnded() || sleeper.status() == 0 { // both may end, and one of them as fenced
		require.Contains(r.t, []int{0, 4}, r.status(), r.process.stderr.String())
		r.launch()
	}
	return true
}

// awaitCompaction returns when the cleaner has removed a checkpoint that was there at first.
func (r *replayUnderFire) awaitCompaction() bool {
	producer, err := kgo.NewClient(kgo.SeedBrokers(r.direct...))
	require.NoError(r.t, err)
	defer producer.Close()
	// The cleaner stops at the open transaction, until that times out; and at the open segment, until more is written.
	r.await("compaction", func(ctx context.Context) bool {
		time.Sleep(500 * time.Millisecond)
		producer.ProduceSync(ctx, &kgo.Record{Topic: trioCheckpoints, Key: []byte("another"), Value: []byte("{}")})
		records := testserver.Committed(r.t, r.direct, trioCheckpoints)
		isOurs := func(record *kgo.Record) bool { return string(record.Key) == r.name }
		return len(records) > 0 && !isOurs(records[len(records)-1]) && len(slices.DeleteFunc(records, func(record *kgo.Record) bool { return !isOurs(record) })) == 1
	})
	return true
}

// fillSpill has writes to files fail past a size, as they do on a full disk.
func (r *replayUnderFire) fillSpill() bool {
	r.launch("prlimit", "--fsize=50000")
	if r.status() == 0 {
		return false
	}
	require.Contains(r.t, r.process.stderr.String(), "Set spill.dir")
	return true
}

func killBroker(which func(*replayUnderFire) int32) func(*replayUnderFire) bool {
	return func(r *replayUnderFire) bool {
		id := which(r)
		struck := !r.hasEnded()
		r.kill(id, func() { time.Sleep(time.Second) })
		return struck
	}
}

// atProxy strikes a request that has so many more in flight behind it.
func atProxy(key kmsg.Key, mishap testserver.Mishap, behind int) fault {
	return fault{fmt.Sprintf("%s with %d behind it: %s", key.Name(), behind, mishap), func(r *replayUnderFire) bool {
		return r.awaitTrap(r.proxy.Arm(key.Int16(), mishap, time.Duration(r.Int64N(int64(time.Second))), behind))
	}}
}

func (r *replayUnderFire) awaitTrap(sprung <-chan struct{}) bool {
	defer r.proxy.Disarm()
	select {
	case <-sprung:
		return true
	case <-r.ended:
		return false
	}
}

// moveLeaderInWindow kills the leader while it takes a window's requests, whose replies then come too late to tell of that.
func (r *replayUnderFire) moveLeaderInWindow() bool {
	leader := r.leaderOf(r.topic)
	if !r.awaitTrap(r.proxy.Arm(kmsg.Produce.Int16(), testserver.SlowResponse, time.Second, 1)) {
		return false
	}
	r.kill(leader, func() { time.Sleep(time.Second) })
	return true
}

// deal returns one fault of each kind, and then more, with the slow kinds rare.
func deal(random *rand.Rand, count int) []fault {
	slow := []fault{
		{"freeze it, and wake it beside its successor", (*replayUnderFire).freeze},
		{"SIGKILL the data's leader in the middle of a window", (*replayUnderFire).moveLeaderInWindow},
		{"SIGKILL the checkpoints' leader", killBroker(func(r *replayUnderFire) int32 { return r.leaderOf(trioCheckpoints) })},
		{"SIGKILL the coordinator", killBroker(func(r *replayUnderFire) int32 { return r.coordinatorOf(r.name) })},
		{"resume from a compacted topic", killAnd((*replayUnderFire).awaitCompaction)},
		{"fill the spill disk", killAnd((*replayUnderFire).fillSpill)},
	}
	quick := slices.Repeat([]fault{{"SIGKILL", killAnd(func(*replayUnderFire) bool { return true })}}, 3)
	for _, mishap := range testserver.Mishaps() {
		quick = append(quick, atProxy(kmsg.EndTxn, mishap, 0), atProxy(pick(random, kmsg.Produce, kmsg.AddPartitionsToTxn), mishap, 0),
			atProxy(kmsg.Produce, mishap, 1+random.IntN(3)))
	}
	faults := slices.Concat(slow, quick)
	for len(faults) < count {
		faults = slices.Concat(faults, slow, slices.Repeat(quick, 4))
	}
	random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	return faults
}

// chaosArchive has small transactions, XA, DDL for a tracked table, and often one that is large enough to be spilled.
func chaosArchive(t *testing.T) string {
	t.Helper()
	server := testserver.StartMySQL(t, "8.4", "--gtid-mode=ON", "--enforce-gtid-consistency=ON", "--max-binlog-size=1M")
	server.Run(`CREATE DATABASE d; USE d; CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, v TEXT);
		INSERT INTO t (v) WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 100) SELECT REPEAT(SHA2(n, 512), 6) FROM s`)
	for round := range 30 {
		server.Run(strings.Repeat("UPDATE t SET v = REVERSE(v) WHERE id <= 5; INSERT INTO t (v) VALUES (UUID());", 20) + fmt.Sprintf(`
			XA START 'x'; UPDATE t SET id = -id WHERE id > 100 LIMIT 5; XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x';
			UPDATE t SET v = REVERSE(v) WHERE id BETWEEN 1 AND 100; ALTER TABLE t ADD c%d INT FIRST`, round))
	}
	server.Run("FLUSH BINARY LOGS")
	return server.Binlogs
}

func (k *trio) replay(random *rand.Rand, program, archive, format string) *replayUnderFire {
	r := &replayUnderFire{trio: k, Rand: random, program: program, name: newTopic()}
	r.topic, r.settings = r.name, []string{"--topic", r.name, "--set=output.part_size=10KB", archive}
	partitions := int32(1)
	if format == "debezium" {
		r.topic, partitions = r.name+".d.t", 3
		r.settings = append(r.settings, "--format=debezium", "--partitions=3", "--set=output.debezium.schemas=false")
	}
	k.createTopic(r.topic, partitions, map[string]*string{"max.message.bytes": new(smallBatches)})
	r.launch()
	return r
}

// finish lets the replay end, and waits for its last commit's markers.
func (r *replayUnderFire) finish() {
	require.Zero(r.t, r.status(), r.process.stderr.String())
	r.await("no open transaction", func(ctx context.Context) bool {
		stable, err := r.admin.ListCommittedOffsets(ctx, r.topic)
		ends, _ := r.admin.ListEndOffsets(ctx, r.topic)
		return err == nil && stable.Error() == nil && fmt.Sprint(stable.KOffsets()) == fmt.Sprint(ends.KOffsets())
	})
}

func (r *replayUnderFire) lines() (want, got []byte) {
	return dump(r.t, r.settings...), testserver.Lines(testserver.Committed(r.t, r.direct, r.topic))
}

func TestThreeBrokersUnderFire(t *testing.T) {
	t.Parallel() // it mostly waits
	archive, k, random := chaosArchive(t), startTrio(t), rand.New(rand.NewPCG(*seed, 10))
	faults, struck, formats := deal(random, *faultCount), map[string]int{}, []string{"transaction", "debezium"}
	total := len(faults)
	for turn := 0; len(faults) > 0 || turn < len(formats); turn++ {
		format := formats[turn%len(formats)]
		r := k.replay(random, binary, archive, format)
		for share := total / len(formats); share >= 0 && len(faults) > 0 && r.advance() && faults[0].strike(r); share-- {
			t.Logf("%s, %s: %s", time.Now().Format(time.TimeOnly), format, faults[0].name)
			struck[format]++
			faults = faults[1:]
		}
		if r.finish(); format == "transaction" {
			want, got := r.lines()
			requireSameLines(t, want, got)
		} else {
			conformance.SameRecords(t, conformance.Records(t, dump(t, append(r.settings, "--records")...)), testserver.CommittedUnder(t, k.direct, r.name))
		}
	}
	t.Logf("%d faults: %v", total, struck)
	require.Len(t, struck, len(formats))

	// The cleaner would take away the aborted records that a mutant goes wrong by.
	lag := []kadm.AlterConfig{{Name: "min.compaction.lag.ms", Value: new("3600000")}}
	altered, err := k.admin.AlterTopicConfigs(t.Context(), lag, trioCheckpoints)
	require.NoError(t, err)
	require.NoError(t, altered[0].Err)
	for name, broken := range mutants {
		t.Run(name+" is caught", func(t *testing.T) {
			k.t = t
			r := k.replay(random, mutant(t, "../kafka/"+broken.file, broken.old, broken.changed), archive, "transaction")
			require.True(t, r.advance() && broken.fault.strike(r))
			r.finish()
			want, got := r.lines()
			require.False(t, bytes.Equal(want, got))
			require.Equal(t, broken.moreRecords, cmp.Compare(bytes.Count(got, []byte("\n")), bytes.Count(want, []byte("\n"))))
		})
	}
}

const afterFailure = "			p.collectAll(ctx)\n"

var mutants = map[string]struct {
	file, old, changed string
	fault              fault
	moreRecords        int // -1 for fewer
}{
	"believing an aborted checkpoint": {
		"checkpoint.go", "if isCommit {", "if isCommit || b.isMarker {", atProxy(kmsg.EndTxn, testserver.DropRequest, 0), -1,
	},
	"resending under new numbers": {
		"send.go", afterFailure, afterFailure + "for _, w := range p.window { p.number(w) }\n", atProxy(kmsg.Produce, testserver.DropResponse, 4), 1,
	},
	"resending in another order": {
		"send.go", afterFailure, afterFailure + `if len(p.window) > 1 {
			for _, w := range p.window { d := w.deliveries[0]; p.sequences[d.Partition] = sequence{p.sequences[d.Partition].next - d.count, true} }
			*p.window[0], *p.window[1] = *p.window[1], *p.window[0]
			for _, w := range p.window { p.number(w) }
		}
		`, atProxy(kmsg.Produce, testserver.DropRequest, 2), 0,
	},
}

// mutant builds the program with one change to its source.
func mutant(t *testing.T, file, old, changed string) string {
	t.Helper()
	file, err := filepath.Abs(file)
	require.NoError(t, err)
	source, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Contains(t, string(source), old)
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {file: save(t, bytes.Replace(source, []byte(old), []byte(changed), 1))}})
	require.NoError(t, err)
	program := filepath.Join(t.TempDir(), "mutant")
	tool(t, "go", "build", "-overlay", save(t, overlay), "-o", program, "../../cmd/binlog2kafka")
	return program
}
