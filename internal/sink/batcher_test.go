package sink_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

// slowly delays each request with records, and returns the most bytes that a batch had in one.
func slowly(c *testrun.Cluster) *atomic.Int64 {
	largest := new(atomic.Int64)
	c.On(kmsg.Produce, func(_ int64, request kmsg.Request) (kmsg.Response, error) {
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
	for _, compression := range []string{"snappy", "lz4", "zstd"} {
		t.Run(compression, func(t *testing.T) {
			c := testrun.NewCluster(t)
			c.CreateTopic(topic, 1, map[string]string{"max.message.bytes": fmt.Sprint(limit)})
			log, random := testrun.NewLog(), testrun.Noise(rows*300)
			for i := range rows {
				text := strings.Repeat("a", 300)
				if i/500%8 == 7 {
					text = random[300*i:][:300]
				}
				log.Transaction(i, 1, text)
			}
			// How near the halves of a split batch come to the limit is chance. Rows that all shrink alike fill a batch.
			for i := range rows {
				log.Transaction(rows+i, 1, random[300*i:][:60]+strings.Repeat("a", 240))
			}
			folder, largest := testrun.FolderOf(t, log), slowly(c)
			c.Run(folder, "kafka.compression", compression, "kafka.timestamp", "commit")

			assert.Equal(t, string(testrun.Dump(t, folder).Lines), string(c.Lines()))
			assert.LessOrEqual(t, largest.Load(), int64(limit))
			assert.Greater(t, largest.Load(), int64(limit*3/4), "only a batch that has grown is this large once compressed")
			assert.Zero(t, c.Metric("errors_total"))
			first := c.Records()[0]
			for _, record := range c.Records() {
				require.Equal(t, first.Headers, record.Headers)
				require.Equal(t, first.Timestamp, record.Timestamp)
				require.Contains(t, string(record.Value), `"offset":`+strings.TrimPrefix(string(record.Key), "mysql-bin.000001:")+",")
			}
		})
	}
}
