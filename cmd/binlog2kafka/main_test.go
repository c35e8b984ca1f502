package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/demo"
)

type ran struct {
	status         int
	stdout, stderr string
}

func runWith(ctx context.Context, stdin string, arguments ...string) ran {
	var stdout, stderr bytes.Buffer
	status := execute(ctx, arguments, system{strings.NewReader(stdin), &stdout, &stderr, []string{"BINLOG2KAFKA_METRICS_LISTEN="}})
	return ran{status, stdout.String(), stderr.String()}
}

func succeed(t *testing.T, arguments ...string) ran {
	t.Helper()
	r := runWith(t.Context(), "", arguments...)
	require.Zero(t, r.status, r.stderr)
	return r
}

func startBroker(t *testing.T) string {
	t.Helper()
	broker, err := demo.StartBroker()
	require.NoError(t, err)
	t.Cleanup(broker.Close)
	return broker.Address
}

const sample = "named-statements-80"

func TestDataGoesToStandardOutputAndLogsToStandardError(t *testing.T) {
	r := succeed(t, "dump", binlogtest.Folder(sample))
	conformance.Check(t, sample, []byte(r.stdout))
	for line := range strings.Lines(r.stderr) {
		assert.True(t, json.Valid([]byte(line)), line)
	}
	assert.Contains(t, r.stderr, `"table":"old.toll","inserts":2`)
	assert.NotContains(t, r.stdout+r.stderr, "not-for-kafka")
	assert.Regexp(t, `old.toll +2 +0 +0`, succeed(t, "dump", "--set", "log.format=text", binlogtest.Folder(sample)).stderr)
}

func TestExitStatuses(t *testing.T) {
	taken, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	folder := binlogtest.Folder(sample)
	for _, c := range []struct {
		arguments []string
		status    int
		mention   string
	}{
		{[]string{"dumb"}, 2, "dump"},
		{[]string{"dump", "--nope"}, 2, "--help"},
		{[]string{"dump"}, 2, "no binlogs are given"},
		{[]string{"dump", folder + "/missing"}, 2, "no such file"},
		{[]string{"dump", "--set", "kafka.topik=a", folder}, 2, "kafka.topic"},
		{[]string{"run", folder}, 2, "--brokers"},
		{[]string{"run", "--brokers", taken.Addr().String(), "--topic", "t", "-"}, 2, "standard input"},
		{[]string{"run", "--brokers", taken.Addr().String(), "--topic", "t", "--listen", taken.Addr().String(), folder}, 2, "metrics.listen"},
		{[]string{"status", "--brokers", taken.Addr().String()}, 2, "--name or --topic"},
		{[]string{"dump", "main.go"}, 3, "main.go:0: not a binlog"},
		{[]string{"dump", t.TempDir()}, 3, "no binlogs"},
	} {
		r := runWith(t.Context(), "", c.arguments...)
		assert.Equal(t, c.status, r.status, c.arguments)
		assert.Contains(t, r.stderr, c.mention)
		assert.Empty(t, r.stdout)
	}
}

func TestASignalIsNoSuccess(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(signalError{syscall.SIGTERM})
	assert.Equal(t, 143, runWith(ctx, "", "dump", binlogtest.Folder(sample)).status)
	assert.Equal(t, 143, runWith(ctx, "", "run", "--brokers", startBroker(t), "--topic", "t", binlogtest.Folder(sample)).status)
}

func TestRunStatusAndReset(t *testing.T) {
	pipeline := []string{"--brokers", startBroker(t), "--topic", "t"}
	status := append([]string{"status"}, pipeline...)
	assert.Contains(t, succeed(t, status...).stdout, "no checkpoint")
	succeed(t, append([]string{"run", binlogtest.Folder("named-transactions-80")}, pipeline...)...)
	assert.Regexp(t, `(?s)position +mysql-bin.000004:\d+.*undecided XA.*first file needed +mysql-bin.000004`, succeed(t, status...).stdout)
	assert.Contains(t, succeed(t, append(status, "--output", "json")...).stdout, `"position":{"file":"mysql-bin.000004"`)

	reset := append([]string{"reset"}, pipeline...)
	assert.Equal(t, 2, runWith(t.Context(), "\n", reset...).status)
	assert.NotContains(t, succeed(t, status...).stdout, "no checkpoint")
	assert.Zero(t, runWith(t.Context(), "yes\n", reset...).status)
	assert.Contains(t, succeed(t, status...).stdout, "no checkpoint")
}

func TestAuditHasAStatusOfItsOwnForFindings(t *testing.T) {
	pipeline := []string{"--brokers", startBroker(t), "--topic", "t", binlogtest.Folder(sample)}
	audit := append([]string{"audit", "--output", "json"}, pipeline...)
	empty := runWith(t.Context(), "", audit...)
	assert.Equal(t, 5, empty.status)
	assert.NotContains(t, empty.stderr, "ERROR")
	succeed(t, append([]string{"run"}, pipeline...)...)
	lines := strings.Count(succeed(t, "dump", binlogtest.Folder(sample)).stdout, "\n")
	assert.Contains(t, empty.stdout, fmt.Sprintf(`"missing":%d,`, lines))
	assert.Contains(t, succeed(t, audit...).stdout, fmt.Sprintf(`"present":%d,`, lines))
}

func TestDemoShowsTheSampleAsAConsumerReadsIt(t *testing.T) {
	shown := succeed(t, "demo").stdout
	assert.Contains(t, shown, `"after":{"id":2,"name":"Café crème cup","price":"6.00","stock":40}`)
	assert.NotContains(t, shown, `"id":101`, "it was rolled back")
	assert.Contains(t, shown, "Hole 1: 1 missing, in binlog\n  first  mysql-bin.000002:198,")
}

func TestDemoShowsAFlattenedAvroTopic(t *testing.T) {
	shown := succeed(t, "demo", "--avro").stdout
	assert.Contains(t, shown, `A consumer of topic "shop.shop.item" reads`)
	assert.Regexp(t, `bytes of Avro, schema \d\) {"id":2,"name":"Café crème cup","price":"6.00","stock":40,"__op":"c"}`, shown)
}

func TestConfigAndVersion(t *testing.T) {
	assert.Contains(t, succeed(t, "config", "--brokers", "a:1", "--brokers", "b:2").stdout, "  brokers:\n    - a:1\n    - b:2\n")
	assert.Regexp(t, `^binlog2kafka \S+ \(go`, succeed(t, "version").stdout)
}

func TestVerifyPrintsItsFindingsAndHasRunsStatus(t *testing.T) {
	assert.Contains(t, succeed(t, "verify", binlogtest.Folder(sample)).stdout, "A run would get through.")
	r := runWith(t.Context(), "", "verify", "--output", "json", binlogtest.Path("archives", "incident"))
	assert.Equal(t, 3, r.status)
	assert.Regexp(t, `"gaps":\[\],"faults":\[".*changes are missing.*"\],"exit_status":3,"kafka_checked":false}`, r.stdout)
}

func TestInspectListsWhatTheServerListed(t *testing.T) {
	for _, name := range []string{"named-gtids-96", "named-transactions-84-compressed", "named-statements-mariadb"} {
		listing := succeed(t, "inspect", "--output", "json", binlogtest.Folder(name)).stdout
		for _, g := range conformance.Load(t, name).Groups {
			assert.Regexp(t, fmt.Sprintf(`"file":%q,"offset":%d,"end_offset":\d+,"type":"\w*Gtid\w*","type_code":\d+,"server_id":1,"info":"[^"]*%s`,
				g.File, g.Offset, *cmp.Or(g.GTID, new("ANONYMOUS"))), listing)
			if g.XID != nil {
				assert.Contains(t, listing, fmt.Sprintf(`"end_offset":%d,"type":"Xid","type_code":16,"server_id":1,"info":"COMMIT /* xid=%d */"`, g.EndOffset, *g.XID))
			}
		}
		assert.Equal(t, strings.Contains(name, "compressed"), strings.Contains(listing, `"inner":true`))
		assert.NotContains(t, listing+succeed(t, "inspect", binlogtest.Folder(name)).stdout, "not-for-kafka")
	}
	stats := succeed(t, "inspect", "--stats", binlogtest.Path("archives", "failover-mariadb", "old")).stdout
	assert.Regexp(t, `(?s)XA_prepare +1 .*d\.t +61 +0 +0.*LARGEST.*?\n\S+ +\S+ KiB +56\n`, stats)
}

func TestASchemaInTheSettingsDoesNotTurnResetIntoARepair(t *testing.T) {
	const name = "tracked-evolution-57"
	pipeline := []string{"--brokers", startBroker(t), "--topic", "t", "--set", "source.schema=" + binlogtest.Schema(name)}
	succeed(t, append([]string{"run", binlogtest.Folder(name)}, pipeline...)...)
	succeed(t, append([]string{"reset", "--yes", "--schema", binlogtest.Schema(name)}, pipeline...)...)
	assert.NotContains(t, succeed(t, append([]string{"status"}, pipeline...)...).stdout, "no checkpoint")
	succeed(t, append([]string{"reset", "--yes"}, pipeline...)...)
	assert.Contains(t, succeed(t, append([]string{"status"}, pipeline...)...).stdout, "no checkpoint")
	assert.Contains(t, succeed(t, "schema", "--schema", binlogtest.Schema(name), binlogtest.Folder(name)).stdout, "`word` varchar(4) CHARACTER SET gbk")
}

func TestVerifyInsistsOnlyOnBrokersThatItsFlagNames(t *testing.T) {
	folder := binlogtest.Folder(sample)
	assert.Contains(t, succeed(t, "verify", folder).stdout, "not checked: pass --brokers")
	assert.Contains(t, succeed(t, "verify", "--brokers", startBroker(t), "--topic", "t", folder).stdout, "would be created")

	closed, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, closed.Close())
	for flag, status := range map[string]int{"--brokers=": 1, "--set=kafka.brokers=": 0} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			r := runWith(t.Context(), "", "verify", flag+closed.Addr().String(), "--topic", "t", folder)
			assert.Equal(t, status, r.status)
			assert.Contains(t, r.stderr, "the brokers don't answer")
		})
	}
}
