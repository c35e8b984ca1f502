package repair_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/report"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

func shown(t *testing.T, plan *exporter.Plan) string {
	t.Helper()
	var text strings.Builder
	require.NoError(t, report.Plan(&text, plan))
	return text.String()
}

func TestAHoleBehindTheOffsetGetsWhatTheConnectorWouldHaveWritten(t *testing.T) {
	for _, name := range testrun.Pipelines(t) {
		// The one has sent frames twice, and the others have too few records to show that those are not later ones.
		if !strings.Contains(name, "-") || name == "shop-2.7/plain" || strings.HasSuffix(name, "/replaced") {
			continue
		}
		t.Run(name, func(t *testing.T) {
			o := testrun.NewOutage(t, name)
			o.RestartFromNow()
			movesOn(o, nil)
			_, err := repaired(t.Context(), o.Options())
			require.NoError(t, err)
			o.Same(t, slices.Concat(o.Before, o.Expected), o.Written())
			assert.Empty(t, addedHistory(o))
			assert.Equal(t, []string{"PUT /connectors/shop/stop", "PUT /connectors/shop/resume"}, o.Connect.Changes)

			again, err := repaired(t.Context(), o.Options())
			require.NoError(t, err)
			assert.Empty(t, again.Healings)
			assert.Len(t, o.Written(), len(o.Before)+len(o.Expected))
		})
	}
}

func TestAConnectorThatRecoversItsHistoryAgainWhenResumedIsWaitedFor(t *testing.T) {
	o := testrun.NewOutage(t, "shop-3.7/plain")
	o.RestartFromNow()
	later := []string{`"pos":4,"snapshot":"INITIAL","snapshot_completed":false`, `"pos":900`}
	o.Connect.Before = func(request string) int {
		if isResumed := slices.Contains(o.Connect.Changes, "PUT /connectors/shop/resume"); isResumed && strings.HasSuffix(request, "/offsets") && len(later) > 0 {
			o.Connect.Offsets = fmt.Appendf(nil, `{"offsets":[{"partition":{"server":%q},"offset":{"file":"mysql-bin.000009",%s}}]}`, o.Prefix, later[0])
			later = later[1:]
		}
		return 0
	}
	_, err := repaired(t.Context(), o.Options())
	require.NoError(t, err)
	assert.Empty(t, later)
	o.Same(t, slices.Concat(o.Before, o.Expected), o.Written())
}

func isOfCustomer(id string) func(conformance.Record) bool {
	return func(r conformance.Record) bool {
		return strings.HasSuffix(r.Topic, ".customer") && strings.HasSuffix(r.Key, `{"id":`+id+`}}`)
	}
}

func TestARecordThatComesBeforeTheStopSupersedesItsKeysChanges(t *testing.T) {
	o := testrun.NewOutage(t, "shop-3.7/plain")
	o.RestartFromNow()
	live := o.Expected[slices.IndexFunc(o.Expected, isOfCustomer("1"))]
	live.Value = strings.Replace(live.Value, "mysql-bin.000002", "mysql-bin.000009", 1)
	live.Value = regexp.MustCompile(`(-[0-9a-f]{12}):\d+`).ReplaceAllString(live.Value, "$1:900")
	movesOn(o, func(request string) int {
		if strings.HasSuffix(request, "/stop") {
			o.Send([]conformance.Record{live})
		}
		return 0
	})
	_, err := repaired(t.Context(), o.Options())
	require.NoError(t, err)
	o.Same(t, slices.Concat(o.Before, []conformance.Record{live}, slices.DeleteFunc(slices.Clone(o.Expected), isOfCustomer("1"))), o.Written())
}

func TestHolesBehindTheOffsetComeBeforeTheOnePastIt(t *testing.T) {
	for _, name := range []string{"shop-3.7/plain", "shop-3.7/flat", "more-3.7/avroflat"} {
		t.Run(name, func(t *testing.T) {
			o := testrun.NewOutage(t, name)
			whole, err := exporter.PlanRepair(t.Context(), o.Options())
			require.NoError(t, err)
			whole.Close()
			ddl := whole.Plan.DDL[0]
			o.Connect.Offsets = offsetAt(o, fmt.Sprintf(`"file":%q,"pos":%d`, ddl.File, ddl.Offset))
			movesOn(o, nil)
			plan, err := repaired(t.Context(), o.Options())
			require.NoError(t, err)
			assert.NotEmpty(t, plan.Healings)
			assert.NotEmpty(t, plan.Hole.Topics)
			requireRepaired(t, o, plan)
		})
	}
}

func TestAConnectorWithNoOffsetIsGivenOne(t *testing.T) {
	o := testrun.NewOutage(t, "shop-3.7/flat")
	o.Connect.Offsets, o.Connect.State = []byte(`{"offsets":[]}`), "STOPPED"
	plan, err := exporter.PlanRepair(t.Context(), o.Options())
	require.NoError(t, err)
	defer plan.Close()
	o.Connect.Before = func(request string) int {
		return map[bool]int{true: http.StatusBadRequest}[strings.HasSuffix(request, "/resume")]
	}
	_, err = plan.Run(t.Context(), nil)
	require.ErrorContains(t, err, "It has yet to resume")
	assert.Contains(t, string(o.Connect.Offsets), `"file":"mysql-bin.000003"`)
	o.Same(t, slices.Concat(o.Before, o.Expected), o.Written())
	requireEveryTable(t, strings.Join(addedHistory(o), "\n"))
}

func TestAfterAFailureTheConnectorRunsAgain(t *testing.T) {
	o := testrun.NewOutage(t, "shop-3.7/flat")
	o.RestartFromNow()
	r, err := exporter.PlanRepair(t.Context(), o.Options())
	require.NoError(t, err)
	defer r.Close()
	o.Cluster.On(kmsg.Produce, func(_ int64, request kmsg.Request) (kmsg.Response, error) {
		return testrun.ProduceError(request, kerr.TopicAuthorizationFailed.Code), nil
	})
	_, err = r.Run(t.Context(), nil)
	require.ErrorContains(t, err, "It has yet to publish")
	assert.Equal(t, "RUNNING", o.Connect.State)
}

func TestACommitInDoubtRepeatsNothing(t *testing.T) {
	o := testrun.NewOutage(t, "shop-3.7/plain")
	o.RestartFromNow()
	movesOn(o, nil)
	o.Cluster.On(kmsg.EndTxn, func(n int64, _ kmsg.Request) (kmsg.Response, error) {
		return nil, map[bool]error{true: testrun.ErrCut}[n == 3]
	})
	_, err := repaired(t.Context(), o.Options("rate_limit.records", "100", "kafka.commit_interval", "20ms"))
	require.NoError(t, err)
	assert.Contains(t, o.Cluster.Log.String(), "in doubt")
	o.Same(t, slices.Concat(o.Before, o.Expected), o.Written())
}

func TestAPlanNamesWhatLeavesATopicUnlikeItsTable(t *testing.T) {
	o := testrun.NewOutage(t, "shop-3.7/flat")
	addHistory(o, `"file":"mysql-bin.000002","pos":200`,
		"ALTER TABLE line ADD CONSTRAINT of_order FOREIGN KEY (order_id) REFERENCES order_01 (id) ON DELETE CASCADE",
		"ALTER TABLE outbox ADD CONSTRAINT gone FOREIGN KEY (id) REFERENCES order_01 (id) ON DELETE SET NULL", "ALTER TABLE outbox DROP FOREIGN KEY gone")
	r, err := exporter.PlanRepair(t.Context(), o.Options("connector.overrides", `table.exclude.list=shop\.order_03`))
	require.NoError(t, err)
	defer r.Close()
	text := shown(t, &r.Plan)
	assert.Regexp(t, `--snapshot mends that:\n  shop.line +a foreign key that cascades\n  shop.visit +TRUNCATE, at mysql-bin.000002:\d+\n\n`, text)
	assert.NotContains(t, text, "order_03")
}

func TestALostHistoryOfARunningConnectorIsWrittenBeforeItIsStopped(t *testing.T) {
	o := testrun.NewOutage(t, "shop-3.7/flat")
	dump := expire(t, o)
	_, err := o.Cluster.Admin.DeleteTopic(t.Context(), o.HistoryTopic)
	require.NoError(t, err)
	o.RestartFromNow()
	movesOn(o, func(request string) int {
		if strings.HasSuffix(request, "/stop") {
			requireEveryTable(t, strings.Join(addedHistory(o), "\n"))
		}
		return 0
	})
	_, err = repaired(t.Context(), o.Options("source.schema", dump))
	require.NoError(t, err)
	requireEveryTable(t, strings.Join(addedHistory(o), "\n"))
	o.Same(t, slices.Concat(o.Before, o.Expected), o.Written())
}

func TestAnIncrementalSnapshotIsCarriedOver(t *testing.T) {
	const carried = `"incremental_snapshot_collections":"[{\"incremental_snapshot_collections_id\":\"shop.line\"}]"`
	o := testrun.NewOutage(t, "shop-3.7/flat")
	o.Connect.Offsets = []byte(strings.Replace(string(o.Connect.Offsets), `"row":2`, `"row":2,"incremental_snapshot_primary_key":"aced",`+carried, 1))
	o.Connect.Before = func(request string) int {
		return map[bool]int{true: http.StatusBadRequest}[strings.HasSuffix(request, "/resume")]
	}
	plan, err := repaired(t.Context(), o.Options())
	require.ErrorContains(t, err, "It has yet to resume")
	assert.Equal(t, []string{"shop.line"}, plan.Snapshots)
	assert.Contains(t, string(o.Connect.Offsets), carried+`,"incremental_snapshot_primary_key":"aced","pos":4`)
}

func TestHolesThatLieFarApart(t *testing.T) {
	const transactions = 9000
	log := testrun.NewLog()
	for id := range transactions {
		log.Transaction(id, 1, "text")
	}
	c, folder, settings := testrun.NewCluster(t), testrun.FolderOf(t, log), []string{"output.format", "maxwell", "kafka.topic", "maxwell"}
	all := testrun.Records(t, c.Settings(folder, settings...))
	holes := slices.Concat(all[5:8], all[4000:4001], all[8000:8100])
	c.CreateTopic("maxwell", 1, nil)
	kept := slices.Concat(all[:5], all[8:4000], all[4001:8000], all[8100:])
	testserver.Produce(t, c.ListenAddrs(), kept)
	_, err := repaired(t.Context(), c.Options(folder, settings...))
	require.NoError(t, err)
	conformance.SameRecords(t, slices.Concat(kept, holes), c.Under("maxwell"))
}
