//go:build e2e

package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

func under(t *testing.T, prefix string) []conformance.Record {
	t.Helper()
	return testserver.CommittedUnder(t, strings.Split(brokers(t), ","), prefix)
}

func TestDebeziumsCasesReadBackFromKafka(t *testing.T) {
	t.Parallel()
	for _, name := range conformance.DebeziumCases(t) {
		t.Run(string(name), func(t *testing.T) {
			succeed(t, "run", "--brokers", brokers(t), "--config", name.Path("binlog2kafka.yaml"), "--schema", name.Path("schema.sql"),
				"--debezium-offset", name.Path("offset.json"), "--partitions", "6", name.Path("binlogs"))
			conformance.SameRecords(t, name.Expected(t), under(t, string(name)+"."))
		})
	}
}

func TestHundredsOfTopicsThroughSIGKILLs(t *testing.T) {
	const tables = 200
	server, random := testserver.StartMySQL(t, "8.4"), rand.New(rand.NewPCG(5, 8))
	server.Run("CREATE DATABASE d; USE d")
	for i := range tables {
		server.Run(fmt.Sprintf(`CREATE TABLE t%d (id INT PRIMARY KEY, v TEXT);
			INSERT INTO t%[1]d WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 40) SELECT n, SHA2(n, 512) FROM s`, i))
	}
	for range 40 {
		server.Run("BEGIN")
		for range 1 + random.IntN(30) {
			server.Run(fmt.Sprintf("UPDATE t%d SET v = REVERSE(v), id = IF(id %% 7, id, -id)", random.IntN(tables)))
		}
		server.Run("COMMIT")
	}
	prefix := newTopic()
	settings := []string{
		"--topic", prefix, "--format=debezium", "--partitions=3", "--set=output.debezium.schemas=false", "--set=output.debezium.provide_transaction_metadata=true", server.Binlogs,
	}
	run := append([]string{"run", "--brokers", brokers(t), "--set=kafka.commit_interval=20ms"}, settings...)
	w := watch{t, testserver.Admin(t, strings.Split(brokers(t), ",")), prefix + ".transaction"}
	for kill := range 8 {
		before := w.end()
		p := start(t, append(run, "--set=rate_limit.records=10000")...)
		w.untilPast(before + 10)
		time.Sleep(time.Duration(random.Int64N(int64(100 * time.Millisecond))))
		require.NoError(t, p.Process.Kill())
		require.Equal(t, -1, p.status(), "it ended before kill %d: %s", kill, &p.stderr)
	}
	succeed(t, run...)
	conformance.SameRecords(t, conformance.Records(t, dump(t, append(settings, "--records")...)), under(t, prefix))
}
