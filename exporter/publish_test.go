package exporter_test

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

const transactions = "named-transactions-80"

func TestTheTopicHoldsWhatTheServerSaid(t *testing.T) {
	for code, compression := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		t.Run(compression, func(t *testing.T) {
			c := newCluster(t)
			result := c.run(binlogtest.Folder(transactions), "kafka.compression", compression)
			records := c.records()
			conformance.Check(t, transactions, c.lines())
			assert.Equal(t, int64(len(records)), result.Records)
			assert.Equal(t, uint8(code), records[0].Attrs.CompressionType())
			assert.Equal(t, "mysql-bin.000001:157", string(records[0].Key))
			assert.Equal(t, []kgo.RecordHeader{{Key: "content-type", Value: []byte("application/json")}, {Key: "binlog2kafka-format", Value: []byte("transaction/1")}}, records[0].Headers)
			assert.WithinDuration(t, time.Now(), records[0].Timestamp, 5*time.Minute)
			assert.InDelta(t, c.metric("source_bytes"), c.metric("source_done_bytes"), 0)
			assert.InDelta(t, 1, c.metric("xa_pending"), 0)

			assert.Zero(t, c.run(binlogtest.Folder(transactions)).Records)
			assert.Len(t, c.records(), len(records))
		})
	}
}

func TestHashedRecordsLandWhereJavaWouldPutThem(t *testing.T) {
	c := newCluster(t)
	c.run(binlogtest.Folder(transactions), "kafka.partitioner", "hash", "kafka.create.partitions", "7", "kafka.timestamp", "commit")
	records := c.records()
	java := kgo.StickyKeyPartitioner(nil).ForTopic(topic)
	for _, record := range records {
		assert.Equal(t, java.Partition(record, 7), int(record.Partition))
		assert.Contains(t, string(record.Value), `"commit_time":"`+record.Timestamp.UTC().Format("2006-01-02T15:04:05.000"))
	}
	assert.Len(t, records, bytes.Count(dump(t, binlogtest.Folder(transactions)).lines, []byte("\n")))
}

// Every run ends at another event, so every kind of place gets to be a checkpoint, undecided XA included.
func TestAnArchiveThatGrowsEventByEventIsPublishedOnce(t *testing.T) {
	for _, name := range []string{"named-transactions-84-compressed", "named-transactions-mariadb"} {
		t.Run(name, func(t *testing.T) {
			c, folder := newCluster(t), t.TempDir()
			for _, number := range []string{"000001", "000002", "000003", "000004"} {
				log := binlogtest.Binlog(t, name, number)
				for _, end := range binlogtest.Boundaries(log)[1:] {
					binlogtest.Files{"mysql-bin." + number: log[:end]}.WriteTo(t, folder)
					if _, err := c.tryRun(t.Context(), folder); err != nil {
						requireKind(t, exporter.Input, err, "never ends")
					}
				}
			}
			conformance.Check(t, name, c.lines())
		})
	}
}

func TestFilesBeforeTheFirstNeededCanGo(t *testing.T) {
	c := newCluster(t)
	folder := folderOf(t,
		newLog().Transaction(0, 1, "").Rotate(second),
		newLog().XA("START", "x").Insert(2).Prepare("x").Transaction(1, 1, "").Rotate(third))
	c.run(folder)
	assert.Equal(t, second, c.checkpoint().FirstNeeded)
	last := newLog().XA("COMMIT", "x").Rotate("mysql-bin.000004")
	c.requireFailure(exporter.Input, second, binlogtest.Files{third: last.Bytes}.Write(t))

	require.NoError(t, os.Remove(filepath.Join(folder, first)))
	binlogtest.Files{third + ".gz": binlogtest.Gzip(t, last.Bytes)}.WriteTo(t, folder)
	c.run(folder)
	assert.Equal(t, "mysql-bin.000004", c.checkpoint().FirstNeeded)
	c.run(binlogtest.Files{"mysql-bin.000004": newLog().Transaction(3, 1, "").Bytes}.Write(t))
	assert.Equal(t, sequence(4), ids(t, c.lines()))
}

func TestACheckpointServesOnlyItsOwnJobAndFiles(t *testing.T) {
	c := newCluster(t)
	log := newLog().Transaction(0, 1, "a")
	folder := binlogtest.Files{second: log.Bytes}.Write(t)
	c.run(folder, "name", topic)
	generation := c.checkpoint().Generation

	c.requireFailure(exporter.Settings, "output.part_size was \"900KiB\", and is now \"1MiB\"", folder, "output.part_size", "1MiB")
	c.requireFailure(exporter.Settings, "--name", folder, "name", topic, "kafka.topic", "other")
	c.requireFailure(exporter.Settings, "would never be published", folderOf(t, newLog().Rotate(second), log))
	assert.Equal(t, generation, c.checkpoint().Generation, "a wrong job must not fence the right one")

	for _, other := range [][]byte{
		binlogtest.New(binlogtest.Format{Version: "8.4.3"}).Transaction(0, 1, "a").Bytes,
		newLog().Transaction(0, 1, "longer").Bytes,
		newLog().Bytes,
		newLog().Begin().TableMap("d", "t").Rows(0, 1, "a").Event(16, 0, []byte("otherxid")).Bytes,
	} {
		c.requireFailure(exporter.Input, "not the file that the checkpoint was made in", binlogtest.Files{second: other}.Write(t))
	}
	c.requireFailure(exporter.Input, "the checkpoint needs this file", binlogtest.Files{third: log.Bytes}.Write(t))
	assert.Equal(t, []int{0}, ids(t, c.lines()))

	require.NoError(t, exporter.Reset(t.Context(), c.options(""), exporter.ResetOptions{}))
	assert.Nil(t, c.checkpoint().Position)
	assert.Equal(t, int64(1), c.run(folder, "output.part_size", "1MiB").Records)
}

func TestUnsafeOrMissingTopicsAreRefused(t *testing.T) {
	c, folder := newCluster(t), binlogtest.Folder(transactions)
	c.createTopic("expiring", 1, map[string]string{"cleanup.policy": "compact,delete"})
	c.createTopic("plain", 1, nil)
	c.createTopic("wide", 2, map[string]string{"cleanup.policy": "compact"})
	c.requireFailure(exporter.Settings, "cleanup.policy=compact,delete", folder, "kafka.checkpoint_topic", "expiring")
	c.requireFailure(exporter.Settings, "cleanup.policy=delete", folder, "kafka.checkpoint_topic", "plain")
	c.requireFailure(exporter.Settings, "2 partitions", folder, "kafka.checkpoint_topic", "wide")
	c.requireFailure(exporter.Settings, "kafka.create.enabled", folder, "kafka.create.enabled", "false")
	assert.Nil(t, c.checkpoint().Position)
}

func TestATopicThatWasMadeAgainIsNoticed(t *testing.T) {
	c, folder := newCluster(t), binlogtest.Folder(transactions)
	c.run(folder)
	_, err := c.admin.DeleteTopic(t.Context(), topic)
	require.NoError(t, err)
	c.requireFailure(exporter.Settings, "deleted and made again", folder)
	require.NoError(t, exporter.Reset(t.Context(), c.options(""), exporter.ResetOptions{}))
	c.run(folder)
	conformance.Check(t, transactions, c.lines())
}

func noise(n int) string {
	random := rand.New(rand.NewPCG(3, 4))
	text := make([]byte, n)
	for i := range text {
		text[i] = 'A' + byte(random.IntN(26))
	}
	return string(text)
}

func TestARowTooLargeStopsAfterAllBeforeItAndResumesInsideItsTransaction(t *testing.T) {
	c := newCluster(t)
	c.createTopic(topic, 1, map[string]string{"max.message.bytes": "20000"})
	log := newLog().Transaction(0, 5, "").Begin().TableMap("d", "t").Rows(5, 500, "small").Rows(505, 1, noise(90_000)).Rows(506, 4, "").Commit()
	folder := folderOf(t, log)
	c.requireFailure(exporter.Input, "max.message.bytes", folder, "output.part_size", "5000")
	want := dump(t, folder, "output.part_size", "5000").lines
	lines := slices.Collect(bytes.Lines(want))
	assert.Equal(t, string(bytes.Join(lines[:len(lines)-2], nil)), string(c.lines()))
	assert.Equal(t, len(lines)-3, c.checkpoint().Parts)

	_, err := c.admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: new("200000")}}, topic)
	require.NoError(t, err)
	assert.Equal(t, int64(5), c.run(folder, "output.part_size", "5000").Inserts)
	assert.Equal(t, string(want), string(c.lines()))
}

func TestASourceTransactionIsOneKafkaTransactionWhenItCanBe(t *testing.T) {
	c := newCluster(t)
	c.createTopic(topic, 1, smallBatches("10000"))
	log := newLog()
	for i := range 10 {
		log.Transaction(250*i, 250, "text")
	}
	c.run(folderOf(t, log), "output.part_size", "1000", "kafka.commit_interval", "0s")
	checkpoints := testserver.Committed(t, c.ListenAddrs(), checkpointTopic)
	assert.Greater(t, len(checkpoints), 10)
	assert.NotContains(t, string(testserver.Lines(checkpoints)), "partial")
}

func TestACheckpointThatCannotBeReadIsNeverTakenForNone(t *testing.T) {
	c := newCluster(t)
	c.createTopic(checkpointTopic, 1, map[string]string{"cleanup.policy": "compact"})
	for value, want := range map[string]string{`{"version":99}`: "newer build", "text": "not a checkpoint", `{"version":1,"state":{"gtids":"x"}}`: "can't be read"} {
		c.produce(checkpointTopic, topic, value)
		c.requireFailure(exporter.Settings, want, binlogtest.Folder(transactions))
	}
}

func TestACheckpointIsFoundBehindManyOthers(t *testing.T) {
	c := newCluster(t)
	c.run(binlogtest.Folder(transactions))
	for range 400 {
		c.produce(checkpointTopic, "another pipeline", noise(300))
	}
	assert.Zero(t, c.run(binlogtest.Folder(transactions)).Records)
}
