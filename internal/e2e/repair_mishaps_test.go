//go:build e2e

package e2e

import (
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// flattened returns a connector's properties. NAME in a value stands for its name.
func flattened(namesAndValues ...string) map[string]string {
	properties := maps.Clone(asJSON)
	properties["transforms"], properties["transforms.unwrap.type"] = "unwrap,route", "io.debezium.transforms.ExtractNewRecordState"
	for pair := range slices.Chunk(namesAndValues, 2) {
		properties[pair[0]] = pair[1]
	}
	return properties
}

func (o *outage) arguments(command string, more ...string) []string {
	return slices.Concat([]string{command, "--connector", o.stopped.url, "--brokers", brokers(o.t), "--name", o.stopped.name}, more)
}

func TestMishapOfAnExpiredHistory(t *testing.T) {
	o := startTwins(t, "3.8.0", "ON", flattened("topic.creation.default.retention.ms", "86400000", "topic.creation.groups", "kept",
		"topic.creation.kept.include", `.*\.late`, "topic.creation.kept.cleanup.policy", "compact"))
	o.Run("FLUSH BINARY LOGS")
	schema := save(t, o.Tool("mysqldump", "--no-data", "--source-data=2", "--databases", "shop"))
	o.round(200)
	o.awaitEqual()
	o.stopped.stop()
	o.writeHole()
	o.archive = o.archiveAndPurge(t)
	require.NoError(t, os.Remove(filepath.Join(o.archive, "mysql-bin.000001"))) // the connector has never seen its DDL

	client, err := kgo.NewClient(kgo.SeedBrokers(brokers(t)))
	require.NoError(t, err)
	defer client.Close()
	admin := kadm.NewClient(client)
	ends, err := admin.ListEndOffsets(t.Context(), "history-"+o.stopped.name)
	require.NoError(t, err)
	_, err = admin.DeleteRecords(t.Context(), ends.Offsets())
	require.NoError(t, err)

	require.Equal(t, 2, start(t, o.arguments("repair", "--yes", o.archive)...).status())
	succeed(t, o.arguments("repair", "--yes", "--schema", schema, o.archive)...)
	const ofDatabaseAndThreeTables = 1 + 3*2
	o.requireWhole(ofDatabaseAndThreeTables)
	assert.Contains(t, succeed(t, "status", "--brokers", brokers(t), "--name", o.stopped.name).stdout.String(), "The hand-back is done")

	described, err := admin.DescribeTopicConfigs(t.Context(), o.twin.name+".late", o.stopped.name+".late")
	require.NoError(t, err)
	assert.ElementsMatch(t, described[0].Configs, described[1].Configs)
}

func TestMishapOfARestartFromNow(t *testing.T) {
	o := startTwins(t, "", "ON", flattened())
	o.stopped.stop()
	offset := o.stopped.call(http.MethodGet, "/offsets", "")
	history := save(t, consume(t, "history-"+o.stopped.name))
	o.writeHole()
	o.archive = o.archiveAndPurge(t)
	o.stopped.call(http.MethodDelete, "/offsets", "")
	o.stopped.call(http.MethodPut, "/resume", "")
	require.Eventually(t, func() bool {
		o.Run("UPDATE item SET version = version + 1000 WHERE id = 0")
		return strings.Contains(string(o.stopped.call(http.MethodGet, "/offsets", "")), `"event"`)
	}, time.Minute, time.Second)

	assert.Contains(t, succeed(t, o.arguments("repair", "--dry-run", o.archive)...).stdout.String(), "TO MEND")
	o.stopped.stop()
	before := len(o.records(o.stopped))
	filling := start(t, o.arguments("run", "--debezium-offset", save(t, offset), "--schema", history, o.archive)...)
	require.Equal(t, 2, filling.status(), &filling.stderr)
	assert.Contains(t, filling.stderr.String(), "restarted past the hole")
	require.Len(t, o.records(o.stopped), before)

	// With an archive that reaches the present, each key ends with its latest value.
	o.stopped.call(http.MethodPatch, "/offsets", string(offset))
	succeed(t, o.arguments("repair", "--yes", "--set", "output.debezium.topic_check=off", o.archive, o.archiveAndPurge(t))...)
	o.stopped.stop()
	o.stopped.call(http.MethodPut, "/resume", "")
	o.round(1100)
	o.mark(o.twin, o.stopped)
	time.Sleep(time.Second) // other partitions may be a batch behind
	latest := func(of *connector) map[string]string {
		values := map[string]string{}
		for _, r := range o.records(of) {
			values[r.Topic+r.Key] = r.Value
		}
		return values
	}
	assert.Equal(t, latest(o.twin), latest(o.stopped))
	assert.NotContains(t, string(consume(t, "history-"+o.stopped.name)), `"binlog2kafka"`, "its new snapshot has the hole's DDL")
}

func TestMishapOfAnOffsetsTopicOfItsOwn(t *testing.T) {
	o := startTwins(t, "", "ON", flattened("offsets.storage.topic", "own-NAME"))
	settings := o.stopped.call(http.MethodGet, "/config", "")
	o.stopped.stop()
	o.stopped.call(http.MethodDelete, "", "")
	o.writeHole()
	succeed(t, "repair", "--yes", "--connector", save(t, settings), "--offsets-topic", "offsets-"+o.stopped.name, "--debezium-version", "3.7",
		"--brokers", brokers(t), "--name", o.stopped.name, o.archiveAndPurge(t))
	o.stopped.call(http.MethodPut, "/config", string(settings))
	o.requireWhole(2)
}
