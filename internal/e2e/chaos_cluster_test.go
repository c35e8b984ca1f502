//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

const (
	trioPort        = 19400
	trioCheckpoints = "checkpoints"
)

// A trio is three brokers with three copies of everything. The program reaches them through a proxy.
type trio struct {
	t               *testing.T
	home            string
	direct, proxied []string
	admin           *kadm.Client
	proxy           testserver.Proxy
}

func startTrio(t *testing.T) *trio {
	t.Helper()
	k := &trio{t: t, home: t.TempDir()}
	t.Cleanup(func() { stopKafka(t, k.home) })
	k.start()
	for id := 1; id <= 3; id++ {
		address := func(above int) string { return fmt.Sprint("127.0.0.1:", trioPort+above+id) }
		k.direct, k.proxied = append(k.direct, address(0)), append(k.proxied, address(30))
		k.proxy.Listen(t, address(30), address(20))
	}
	k.admin = testserver.Admin(t, k.direct)
	k.await("three brokers", func(ctx context.Context) bool {
		all, _ := k.admin.ListBrokers(ctx)
		return len(all) == 3
	})
	// The cleaner is at work on the checkpoints all the time.
	k.createTopic(trioCheckpoints, 1, map[string]*string{
		"cleanup.policy": new("compact"), "segment.ms": new("500"), "min.cleanable.dirty.ratio": new("0"), "delete.retention.ms": new("500"),
	})
	return k
}

// start starts the brokers that aren't running.
func (k *trio) start() {
	tool(k.t, "env", fmt.Sprint("KAFKA_PORT=", trioPort), "KAFKA_PROXIED=1", "JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC", "../../.ci/kafka", "start", k.home, "3",
		"broker.session.timeout.ms=3000", "broker.heartbeat.interval.ms=300", "replica.fetch.backoff.ms=100", "log.cleaner.backoff.ms=200",
		"log.cleaner.dedupe.buffer.size=4000000", "transaction.abort.timed.out.transaction.cleanup.interval.ms=300")
}

func (k *trio) createTopic(name string, partitions int32, configs map[string]*string) {
	_, err := k.admin.CreateTopic(k.t.Context(), partitions, 3, configs, name)
	require.NoError(k.t, err)
}

func (k *trio) await(what string, holds func(context.Context) bool) {
	k.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(20 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(k.t.Context(), 3*time.Second)
		held := holds(ctx)
		if cancel(); held {
			return
		}
		require.True(k.t, time.Now().Before(deadline), "waiting for %s", what)
	}
}

// kill ends a broker with SIGKILL. It returns once that is back, and has caught up.
func (k *trio) kill(id int32, meanwhile func()) {
	text, err := os.ReadFile(filepath.Join(k.home, fmt.Sprint(id), "pid"))
	require.NoError(k.t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	require.NoError(k.t, err)
	require.NoError(k.t, syscall.Kill(pid, syscall.SIGKILL))
	meanwhile()
	k.start()
	k.await("all copies to be in sync", func(ctx context.Context) bool {
		topics, err := k.admin.ListTopicsWithInternal(ctx)
		whole := err == nil
		topics.EachPartition(func(p kadm.PartitionDetail) { whole = whole && len(p.ISR) == 3 })
		return whole
	})
}

func (k *trio) leaderOf(topic string) (id int32) {
	k.await("a leader", func(ctx context.Context) bool {
		topics, _ := k.admin.ListTopics(ctx, topic)
		id = topics[topic].Partitions[0].Leader
		return id > 0
	})
	return id
}

func (k *trio) coordinatorOf(pipeline string) (id int32) {
	k.await("a coordinator", func(ctx context.Context) bool {
		found := k.admin.FindTxnCoordinators(ctx, pipeline)[pipeline]
		id = found.NodeID
		return found.Err == nil && id > 0
	})
	return id
}

// written returns the sum of a topic's ends, or less while a partition has no leader.
func (k *trio) written(ctx context.Context, topic string) (sum int64) {
	ends, _ := k.admin.ListEndOffsets(ctx, topic)
	ends.Each(func(end kadm.ListedOffset) { sum += max(end.Offset, 0) })
	return sum
}
