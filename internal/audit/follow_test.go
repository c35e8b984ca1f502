package audit_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/audit"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
	"github.com/binlog2kafka/binlog2kafka/metrics"
)

func TestFollowingAnArchiveFindsAHoleAndSeesItMended(t *testing.T) {
	for _, format := range []string{"transaction", "debezium", "maxwell"} {
		t.Run(format, func(t *testing.T) {
			c, log, ends := testrun.NewCluster(t), testrun.NewLog(), []int64{}
			for id := range 6 {
				ends = append(ends, log.Transaction(id, 1, fmt.Sprint("row ", id)).Len())
			}
			f := testrun.Follower{Cluster: c, Folder: t.TempDir()}
			settings := c.Settings(binlogtest.Files{"bin.000001": log.Bytes}.Write(t), "output.format", format, "kafka.create.partitions", "6")
			records := testrun.Records(t, settings)
			send := func(ids ...int) {
				testserver.Produce(t, c.ListenAddrs(), slices.DeleteFunc(slices.Clone(records), func(r conformance.Record) bool {
					return !slices.ContainsFunc(ids, func(id int) bool { return strings.Contains(r.Value, fmt.Sprint("row ", id)) })
				}))
			}
			send(0, 1)
			f.Deliver("bin.000001", log.Bytes[:ends[1]+30]) // which ends inside a transaction

			o := optionsOf(c, c.Settings(f.Folder, "output.format", format, "source.follow", "true", "audit.interval", "5ms", "audit.delay", "0s"))
			o.Gauges = metrics.NewAudit("test", time.Now)
			shown := follow(t, o)
			awaits := func(lines ...string) {
				t.Helper()
				require.EventuallyWithT(t, func(t *assert.CollectT) {
					page := httptest.NewRecorder()
					o.Gauges.Handler().ServeHTTP(page, httptest.NewRequestWithContext(context.Background(), http.MethodGet, "/metrics", http.NoBody))
					for _, line := range lines {
						assert.Contains(t, regexp.MustCompile(`(?m)^binlog2kafka_audit_.*`).FindAllString(page.Body.String(), -1), "binlog2kafka_audit_"+line, c.Log.String())
					}
				}, 30*time.Second, 5*time.Millisecond)
			}
			awaits("findings 0", `records{class="present"} 2`, fmt.Sprint("checked_offset_bytes ", ends[1]))
			assert.Zero(t, (<-shown).Findings)

			send(2, 4, 5)
			f.Deliver("bin.000001", log.Bytes)
			awaits("findings 1", `records{class="present"} 5`, `records{class="missing"} 1`, fmt.Sprint("checked_offset_bytes ", ends[5]))
			assert.Equal(t, ends[2], (<-shown).Holes[0].First.Offset)

			send(3)
			awaits("findings 0", `records{class="present"} 6`, `errors_total{kind="input"} 0`)
			assert.Empty(t, (<-shown).Holes)
		})
	}
}

func follow(t *testing.T, o audit.Options) <-chan *audit.Report {
	t.Helper()
	opened, err := audit.New(t.Context(), o)
	require.NoError(t, err)
	shown, ended := make(chan *audit.Report, 100), make(chan error)
	go func() {
		ended <- opened.Follow(t.Context(), func(r *audit.Report) error {
			shown <- r
			return nil
		})
	}()
	t.Cleanup(func() {
		assert.NoError(t, <-ended)
		opened.Close()
	})
	return shown
}

func TestFollowingAConnectorThatIsRestartedPastAHole(t *testing.T) {
	o := testrun.NewOutage(t, "shop-3.7/plain")
	shown := follow(t, optionsOf(o.Cluster, o.Options("source.follow", "true", "audit.interval", "5ms").Config))
	lagging := <-shown
	assert.Equal(t, []int64{0, int64(len(o.Expected))}, []int64{lagging.Findings, lagging.Unsent})
	o.RestartFromNow()
	assert.EqualValues(t, len(o.Expected), (<-shown).Missing)
	o.Send(o.Expected)
	for (<-shown).Findings > 0 {
		assert.Empty(t, o.Connect.Changes)
	}
}
