package exporter_test

import (
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
)

// slowly delays each request with records, and returns the most bytes that a batch had in one.
func (c *cluster) slowly() *atomic.Int64 {
	largest := new(atomic.Int64)
	c.on(kmsg.Produce, func(_ int64, request kmsg.Request) (kmsg.Response, error) {
		if produce, _ := request.(*kmsg.ProduceRequest); produce.Topics[0].Topic == topic {
			largest.Store(max(largest.Load(), int64(len(produce.Topics[0].Partitions[0].Records))))
			time.Sleep(5 * time.Millisecond)
		}
		return nil, nil
	})
	return largest
}

func TestBatchesGrowWhileTheyWaitAndAreSplitIfTheyShrinkLessThanHoped(t *testing.T) {
	const limit, rows = 20_000, 8000
	for _, compression := range []string{"snappy", "zstd"} {
		t.Run(compression, func(t *testing.T) {
			c := newCluster(t)
			c.createTopic(topic, 1, map[string]string{"max.message.bytes": fmt.Sprint(limit)})
			log, random := newLog(), noise(rows*300)
			for i := range rows {
				text := strings.Repeat("a", 300)
				if i/500%8 == 7 {
					text = random[300*i:][:300]
				}
				log.Transaction(i, 1, text)
			}
			folder, largest := folderOf(t, log), c.slowly()
			c.run(folder, "kafka.compression", compression, "kafka.timestamp", "commit")

			assert.Equal(t, string(dump(t, folder).lines), string(c.lines()))
			assert.LessOrEqual(t, largest.Load(), int64(limit))
			assert.Greater(t, largest.Load(), int64(limit*3/4), "only a batch that has grown is this large once compressed")
			assert.Zero(t, c.metric("errors_total"))
			first := c.records()[0]
			for _, record := range c.records() {
				require.Equal(t, first.Headers, record.Headers)
				require.Equal(t, first.Timestamp, record.Timestamp)
				require.Contains(t, string(record.Value), `"offset":`+strings.TrimPrefix(string(record.Key), "mysql-bin.000001:")+",")
			}
		})
	}
}

func TestRowsBeforeTheStartOrTheCheckpointAreNotDecoded(t *testing.T) {
	c := newCluster(t)
	log := binlogtest.New(binlogtest.Format{NoChecksums: true}).Begin().TableMap("d", "t").Rows(0, 1, "text")
	length := len(log.Bytes) - len("text") - 4
	start := fmt.Sprintf("%s:%d", first, log.Commit().Len())
	c.run(folderOf(t, log))

	log.Transaction(1, 1, "text").Bytes[length]++
	damaged := folderOf(t, log)
	requireKind(t, exporter.Input, tryDump(t, damaged).err, "do not fit")
	assert.Equal(t, []int{1}, ids(t, dump(t, damaged, "source.start.position", start).lines))
	c.run(damaged)
	assert.Equal(t, []int{0, 1}, ids(t, c.lines()))
}

func TestTablesWithOneDefinitionKeepTheirOwnNamesAndRules(t *testing.T) {
	log := newLog().Unnamed()
	for _, table := range []string{"a", "b", "c"} {
		log.Query("CREATE TABLE " + table + " (id INT PRIMARY KEY, secret LONGTEXT NOT NULL) CHARSET utf8mb4")
	}
	log.Query("CREATE TABLE other (id INT PRIMARY KEY, note LONGTEXT NOT NULL) CHARSET utf8mb4")
	for _, table := range []string{"a", "b", "other", "c"} {
		log.Begin().TableMap("d", table).Rows(1, 1, "x").Commit()
	}
	lines := string(dump(t, folderOf(t, log), "filter.columns.drop", "d.b.secret").lines)
	for table, rest := range map[string]string{"a": `,"secret":"x"`, "b": "", "c": `,"secret":"x"`, "other": `,"note":"x"`} {
		assert.Contains(t, lines, `"table":"`+table+`","key":["id"],"after":{"id":1`+rest+"}")
	}
}

func TestRowsCostNoAllocations(t *testing.T) {
	for _, format := range []string{"transaction", "debezium"} {
		allocations := func(transactions int) float64 {
			log := newLog()
			for i := range transactions {
				log.Transaction(10*i, 10, "text")
			}
			chosen := settings(t, folderOf(t, log), "output.format", format, "kafka.topic", topic, "output.debezium.schemas", "false")
			options := exporter.Options{Config: chosen, Output: io.Discard, Logger: new(logBuffer).logger()}
			return testing.AllocsPerRun(1, func() {
				_, err := exporter.Run(t.Context(), options)
				require.NoError(t, err)
			})
		}
		const more = 10_000
		assert.Less(t, allocations(2*more)-allocations(more), float64(more/2), format)
	}
}
