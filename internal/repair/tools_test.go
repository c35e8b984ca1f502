package repair_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/clock"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

// A tool is a cluster with some of what real Maxwell or Canal wrote.
type tool struct {
	*testrun.Cluster
	name string
	all  []conformance.Record
}

var toolSettings = map[string][]string{
	"maxwell":        {"output.format", "maxwell"},
	"maxwell-by-key": {"output.format", "maxwell", "output.maxwell.partition_by", "primary_key"},
	"canal":          {"output.format", "canal"},
	"canal-by-key":   {"output.format", "canal", "output.canal.partition_hash", `.*\..*:$pk$`},
}

func newTool(t *testing.T, name string, isLost func(value gjson.Result) bool) *tool {
	t.Helper()
	c := &tool{testrun.NewCluster(t), name, conformance.Records(t, binlogtest.Read(t, binlogtest.Path("tools", name+".jsonl")))}
	c.CreateTopic(name, map[bool]int32{true: 1, false: 3}[name == "canal"], nil)
	testserver.Produce(t, c.ListenAddrs(), slices.DeleteFunc(slices.Clone(c.all), func(r conformance.Record) bool { return isLost(gjson.Parse(r.Value)) }))
	return c
}

func (c *tool) options(keysAndValues ...string) exporter.Options {
	return c.Options(binlogtest.Path("tools", "binlogs"), slices.Concat(toolSettings[c.name], []string{"kafka.topic", c.name}, keysAndValues)...)
}

// historyOf returns what each key of some tables goes through.
func historyOf(records []conformance.Record) map[string][]string {
	keys := map[string][]string{}
	for _, r := range records {
		value := gjson.Parse(r.Value)
		if table := value.Get("table").Str; table == "item" || table == "cart" || table == "line" {
			for _, row := range value.Get("data").Array() {
				if kind := strings.TrimPrefix(strings.ToLower(value.Get("type").Str), "bootstrap-"); row.Raw != "{}" {
					key := fmt.Sprint(table, row.Get("id"), row.Get("order_id"), row.Get("sku"))
					keys[key] = append(keys[key], fmt.Sprint(kind, row.Get("price").Float(), row.Get("stock"), row.Get("note"), row.Get("quantity")))
				}
			}
		}
	}
	return keys
}

func secondOf(value gjson.Result) int64 {
	return cmp.Or(value.Get("es").Int()/1000, value.Get("ts").Int())
}

const holeFrom, holeTo = 1798919287, 1798919288

func TestMaxwellsAndCanalsTopicsAreMended(t *testing.T) {
	for name := range toolSettings {
		t.Run(name, func(t *testing.T) {
			c := newTool(t, name, func(v gjson.Result) bool { return secondOf(v) >= holeFrom && secondOf(v) <= holeTo })
			before := historyOf(c.Under(name))
			plan, err := repaired(t.Context(), c.options("filter.include", "shop.*"))
			require.NoError(t, err)
			assert.NotEmpty(t, plan.Healings)
			mended, whole := historyOf(c.Under(name)), 0
			for key, want := range historyOf(c.all) {
				require.NotEmpty(t, mended[key], key)
				assert.Equal(t, want[len(want)-1], mended[key][len(mended[key])-1], key)
				if len(mended[key]) > len(before[key]) {
					assert.Equal(t, want, mended[key], key)
					whole++
				}
			}
			assert.Positive(t, whole)
		})
	}
}

func TestTheGhostsOfMaxwellAndCanalGetTheirDeletes(t *testing.T) {
	for name := range toolSettings {
		t.Run(name, func(t *testing.T) {
			c := newTool(t, name, func(gjson.Result) bool { return false })
			plan, err := repaired(t.Context(), c.options("filter.include", "shop.*", "source.snapshot", binlogtest.Path("tools", "nightly.sql.gz")))
			require.NoError(t, err)
			assert.Equal(t, []exporter.Healing{{Topic: name, Ghosts: 3}}, plan.Healings)
			assert.Contains(t, shown(t, plan), "shop.cart  TRUNCATE")
			want := historyOf(c.all)
			for _, ghost := range []string{"cart3  ", "item4  ", "line 3 tray"} {
				require.NotEmpty(t, want[ghost], want)
				want[ghost] = append(want[ghost], "delete"+want[ghost][len(want[ghost])-1][len("insert"):])
			}
			assert.Equal(t, want, historyOf(c.Under(name)))
			_, err = repaired(t.Context(), c.options("filter.include", "shop.*"))
			require.NoError(t, err, "an audit with no dump knows those deletes")
		})
	}
}

func TestATableThatTheToolLeavesOutIsNotPublished(t *testing.T) {
	c := newTool(t, "maxwell", func(v gjson.Result) bool { return v.Get("table").Str == "token" })
	_, err := repaired(t.Context(), c.options())
	testrun.RequireKind(t, exporter.Settings, err, "no record of shop.token")
}

func TestAToolThatStillWritesIsFoundOut(t *testing.T) {
	c := newTool(t, "canal", func(v gjson.Result) bool { return secondOf(v) == holeFrom })
	r, err := exporter.PlanRepair(t.Context(), c.options())
	require.NoError(t, err)
	defer r.Close()
	var writing sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	writing.Go(func() {
		for clock.Sleep(ctx, 100*time.Millisecond) == nil {
			c.Produce("canal", "", "{}")
		}
	})
	_, err = r.Run(t.Context(), nil)
	stop()
	writing.Wait()
	testrun.RequireKind(t, exporter.Settings, err, "still being written")
}
