package repair_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

func repaired(ctx context.Context, options exporter.Options) (*exporter.Plan, error) {
	r, err := exporter.PlanRepair(ctx, options)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if _, err = r.Run(ctx, nil); err == nil && r.Findings > 0 {
		err = fmt.Errorf("findings are left: %s", r.Audit)
	}
	return &r.Plan, err
}

// movesOn has a running connector store a later offset, which saves a repair its wait. refuse may be nil.
func movesOn(o *testrun.Outage, refuse func(request string) int) {
	o.Connect.Before = func(request string) int {
		if o.Connect.State == "RUNNING" && strings.HasSuffix(request, "/status") {
			o.Connect.Offsets = fmt.Appendf(nil, `{"offsets":[{"partition":{"server":%q},"offset":{"file":"mysql-bin.000009","pos":%d}}]}`,
				o.Prefix, 100+len(o.Connect.Changes))
		}
		if refuse == nil {
			return 0
		}
		return refuse(request)
	}
}

func addedHistory(o *testrun.Outage) (statements []string) {
	for _, r := range testserver.Committed(o.Cluster.T, o.Cluster.ListenAddrs(), o.HistoryTopic) {
		var record struct{ DDL, Binlog2kafka string }
		require.NoError(o.Cluster.T, json.Unmarshal(r.Value, &record))
		if record.Binlog2kafka != "" {
			statements = append(statements, record.DDL)
		}
	}
	return statements
}

func requireRepaired(t *testing.T, o *testrun.Outage, plan *exporter.Plan) {
	t.Helper()
	o.Same(t, slices.Concat(o.Before, o.Expected), o.Written())
	var ddl []string
	for _, statement := range plan.DDL {
		ddl = append(ddl, statement.SQL)
	}
	require.NotEmpty(t, ddl)
	assert.Equal(t, ddl, addedHistory(o))
}

func TestAPlanChangesNothingAndSaysWhatARepairDoes(t *testing.T) {
	o := testrun.NewOutage(t, "shop-3.7/flat")
	movesOn(o, nil)
	r, err := exporter.PlanRepair(t.Context(), o.Options())
	require.NoError(t, err)
	defer r.Close()
	assert.Empty(t, o.Connect.Changes)
	assert.Len(t, o.Written(), len(o.Before))
	topics, err := o.Cluster.Admin.ListTopics(t.Context())
	require.NoError(t, err)
	assert.False(t, topics.Has(testrun.CheckpointTopic))

	planned, missed := map[string]int{}, map[string]int{}
	for _, topic := range r.Plan.Hole.Topics {
		planned[topic.Topic] = int(topic.Records)
	}
	for _, record := range o.Expected {
		missed[record.Topic]++
	}
	assert.Equal(t, missed, planned)
	assert.Equal(t, "mysql-bin.000002:3094, event 3, row 2", r.Plan.Offset)
	assert.Equal(t, "failed", r.Plan.State)
	assert.Equal(t, []string{"consumers need isolation.level=read_committed, or they see the records of an interrupted try twice"}, r.Plan.Cautions)

	_, err = r.Run(t.Context(), nil)
	require.NoError(t, err)
	requireRepaired(t, o, &r.Plan)
	assert.Equal(t, "RUNNING", o.Connect.State)
}

func TestARepairCarriesOnAfterAFailureAtAnyCallToConnect(t *testing.T) {
	for first := range 6 {
		t.Run(fmt.Sprint(first), func(t *testing.T) {
			o := testrun.NewOutage(t, "more-3.7/avroflat")
			whole, err := exporter.PlanRepair(t.Context(), o.Options())
			require.NoError(t, err)
			whole.Close()
			left, tries := 0, 0
			movesOn(o, func(string) int {
				if left--; left < 0 {
					return http.StatusBadRequest
				}
				return 0
			})
			for err = assert.AnError; err != nil; tries++ {
				require.Less(t, tries, 12, err.Error())
				left = first + 6*tries
				var plan *exporter.Plan
				plan, err = repaired(t.Context(), o.Options())
				if plan != nil && err != nil {
					require.ErrorContains(t, err, "the same command carries on. It has yet to ")
				}
			}
			assert.Greater(t, tries, 2)
			requireRepaired(t, o, &whole.Plan)

			left = 100
			changes := len(o.Connect.Changes)
			again, err := repaired(t.Context(), o.Options())
			require.NoError(t, err)
			assert.Nil(t, again.Hole)
			assert.Equal(t, []string{"PUT /connectors/shop/resume"}, o.Connect.Changes[changes:])
			requireRepaired(t, o, &whole.Plan)
		})
	}
}

func TestAnArchiveThatEndsTooEarlyIsRepairedOnWithTheRest(t *testing.T) {
	o := testrun.NewOutage(t, "shop-3.7/plain")
	movesOn(o, nil)
	whole, err := exporter.PlanRepair(t.Context(), o.Options())
	require.NoError(t, err)
	whole.Close()
	o.Connect.Trace = "io.debezium.DebeziumException: row 'secret' ... but this is no longer available on the server"
	_, err = repaired(t.Context(), o.Options("source.stop.position", whole.Plan.DDL[len(whole.Plan.DDL)-1].String()))
	testrun.RequireKind(t, exporter.Input, err, "doesn't reach the server's oldest binlog", "resume the connector")
	assert.NotContains(t, err.Error(), "secret")

	o.Connect.Trace = ""
	rest, err := repaired(t.Context(), o.Options())
	require.NoError(t, err)
	assert.Len(t, rest.DDL, 1)
	requireRepaired(t, o, &whole.Plan)
}

func TestAConnectorThatIsStartedDuringTheReplayIsNotMoved(t *testing.T) {
	o := testrun.NewOutage(t, "shop-3.7/flat")
	o.Connect.Before = func(request string) int {
		if strings.HasSuffix(request, "/stop") && len(o.Connect.Changes) == 1 {
			o.Connect.Offsets = []byte(strings.Replace(string(o.Connect.Offsets), "3094", "4000", 1))
		}
		return 0
	}
	_, err := repaired(t.Context(), o.Options())
	testrun.RequireKind(t, exporter.Settings, err, "has moved from mysql-bin.000002:3094")
	assert.Empty(t, addedHistory(o))
	assert.NotContains(t, o.Connect.Changes, "PATCH /connectors/shop/offsets")
}

func TestARepairThroughTheOffsetsTopic(t *testing.T) {
	o := testrun.NewOutage(t, "shop-1.9/plain")
	o.Connect.Version = "3.5.2"
	_, err := repaired(t.Context(), o.Options())
	testrun.RequireKind(t, exporter.Settings, err, "older than 3.6", "--offsets-topic")

	var stored struct {
		Offsets []struct{ Offset json.RawMessage }
	}
	require.NoError(t, json.Unmarshal(binlogtest.Read(t, o.Offset), &stored))
	key := `["shop",{"server":"` + o.Prefix + `"}]`
	o.Send([]conformance.Record{
		{Topic: "connect-offsets", Partition: 4, Key: key, Value: `{"file":"mysql-bin.000001","pos":4}`},
		{Topic: "connect-offsets", Partition: 4, Key: key, Value: string(stored.Offsets[0].Offset)},
		{Topic: "connect-offsets", Partition: 1, Key: `["other",{"server":"other"}]`, Value: `{"file":"mysql-bin.000001","pos":4}`},
	})
	_, err = repaired(t.Context(), o.Options("connector.config", o.File, "connector.offsets_topic", "mistyped"))
	testrun.RequireKind(t, exporter.Settings, err, `no topic "mistyped"`)

	options := o.Options("connector.config", o.File, "connector.offsets_topic", "connect-offsets") // the topics say which version it is
	plan, err := repaired(t.Context(), options)
	require.NoError(t, err)
	again, err := repaired(t.Context(), options)
	require.NoError(t, err)
	assert.Nil(t, again.Hole)
	requireRepaired(t, o, plan)
	offsets := o.Cluster.Under("connect-offsets")
	require.Len(t, offsets, 4)
	offsets = slices.DeleteFunc(offsets, func(r conformance.Record) bool { return r.Partition != 4 || r.Key != key })
	require.Len(t, offsets, 3)
	file, position, _ := strings.Cut(plan.NewOffset, ":")
	assert.Contains(t, offsets[2].Value, fmt.Sprintf(`{"file":%q,"pos":%s`, file, position))
	assert.Empty(t, o.Connect.Changes)
}

func TestWhatARepairCannotDoIsRefusedBeforeAnyChange(t *testing.T) {
	for mention, spoil := range map[string]func(*testrun.Outage) []string{
		`has no connector "shoq", but only ["shop"]`: func(o *testrun.Outage) []string {
			return []string{"connector.config", strings.TrimSuffix(o.Connect.URL, "p") + "q"}
		},
		"Put a user and a password": func(o *testrun.Outage) []string {
			o.Connect.Before = func(string) int { return http.StatusUnauthorized }
			return []string{"connector.config", strings.Replace(o.Connect.URL, "//", "//me:secret@", 1)}
		},
		"has no stored offset": func(o *testrun.Outage) []string {
			o.Connect.Offsets = []byte(`{"offsets":[]}`)
			return []string{"output.debezium.topic_check", "off"}
		},
		`topic "elsewhere", the schema history`: func(*testrun.Outage) []string {
			return []string{"connector.overrides", "schema.history.internal.kafka.topic=elsewhere"}
		},
		"a file can't say where": func(o *testrun.Outage) []string {
			return []string{"connector.config", o.File, "output.debezium.version", "3.7"}
		},
		"decimal_handling_mode": func(*testrun.Outage) []string { return []string{"output.debezium.decimal_handling_mode", "string"} },
		"so it is not created unasked": func(o *testrun.Outage) []string {
			o.Cluster.CreateTopic(testrun.CheckpointTopic, 1, map[string]string{"cleanup.policy": "compact"})
			return []string{"kafka.create.enabled", "false"}
		},
	} {
		t.Run(mention, func(t *testing.T) {
			o := testrun.NewOutage(t, "shop-3.7/plain")
			plan, err := repaired(t.Context(), o.Options(spoil(o)...))
			testrun.RequireKind(t, exporter.Settings, err, mention)
			assert.NotContains(t, err.Error()+o.Cluster.Log.String(), "secret")
			assert.Nil(t, plan)
			assert.Empty(t, o.Connect.Changes)
			assert.Len(t, o.Written(), len(o.Before))
		})
	}
}

func offsetAt(o *testrun.Outage, place string) []byte {
	return fmt.Appendf(nil, `{"offsets":[{"partition":{"server":%q},"offset":{%s}}]}`, o.Prefix, place)
}

func TestARepairPlansAgainIfTheConnectorMovesWhileItAsks(t *testing.T) {
	for name, place := range map[string]func(*exporter.Plan) string{
		"into the hole": func(p *exporter.Plan) string {
			return fmt.Sprintf(`"file":%q,"pos":%d`, p.DDL[0].File, p.DDL[0].Offset)
		},
		"past the archive's end": func(*exporter.Plan) string { return `"file":"mysql-bin.000008","pos":700` },
	} {
		t.Run(name, func(t *testing.T) {
			o := testrun.NewOutage(t, "shop-3.7/flat")
			o.Connect.State = "RUNNING"
			r, err := exporter.PlanRepair(t.Context(), o.Options())
			require.NoError(t, err)
			defer r.Close()
			sent := o.Expected
			if strings.HasPrefix(name, "into") {
				sent = testrun.Records(t, testrun.PipelineSettings(t, o.Pipeline, o.File, "source.stop.position", r.Plan.DDL[0].String()))
			}
			o.Send(sent)
			o.Connect.Offsets = offsetAt(o, place(&r.Plan))
			movesOn(o, nil)
			o.Connect.State = "PAUSED" // so that it moves no further until it is resumed
			result, err := r.Run(t.Context(), nil)
			require.NoError(t, err)
			assert.EqualValues(t, len(o.Expected)-len(sent), result.Records)
			o.Same(t, slices.Concat(o.Before, o.Expected), o.Written())
			assert.Equal(t, "RUNNING", o.Connect.State)
			assert.Equal(t, len(sent) < len(o.Expected), slices.Contains(o.Connect.Changes, "PATCH /connectors/shop/offsets"))
		})
	}
}

func TestAConnectorThatHasFailedPastTheArchiveNeedsLaterFiles(t *testing.T) {
	o := testrun.NewOutage(t, "shop-3.7/flat")
	o.Connect.Offsets = offsetAt(o, `"file":"mysql-bin.000008","pos":700`)
	o.Connect.Trace = "Could not find first log file"
	_, err := repaired(t.Context(), o.Options())
	testrun.RequireKind(t, exporter.Input, err, "before Debezium's offset")
}

func TestAStatusAfterAHandBackSaysThatItIsDone(t *testing.T) {
	requireDone := func(t *testing.T, options exporter.Options) {
		t.Helper()
		shown, err := exporter.ReadCheckpoint(t.Context(), options)
		require.NoError(t, err)
		assert.Equal(t, &exporter.HandBack{History: []json.RawMessage{}, Cautions: []string{}, Finished: true, Done: true}, shown.HandBack)
	}
	t.Run("by a repair, though a topic is deleted since", func(t *testing.T) {
		o := testrun.NewOutage(t, "shop-3.7/flat")
		movesOn(o, nil)
		_, err := repaired(t.Context(), o.Options())
		require.NoError(t, err)
		requireDone(t, o.Options("connector.config", "", "kafka.topic", o.Prefix))
		_, err = o.Cluster.Admin.DeleteTopic(t.Context(), "flat.shop.order_03")
		require.NoError(t, err)
		_, err = repaired(t.Context(), o.Options())
		require.NoError(t, err)
	})
	t.Run("by hand", func(t *testing.T) {
		o := testrun.NewOutage(t, "shop-3.7/flat")
		o.Connect.Offsets = o.Cluster.RunWith(testrun.PipelineSettings(t, o.Pipeline, o.File)).HandBack.Offsets
		requireDone(t, o.Options())
	})
}

func TestTheOffsetIsMovedInTheTopicThatConnectReads(t *testing.T) {
	for moved, hasOwn := range map[string]bool{"own-offsets": true, "connect-offsets": false} {
		t.Run(moved, func(t *testing.T) {
			o := testrun.NewOutage(t, "shop-3.7/flat")
			stored := jsontext.Read[struct {
				Offsets []struct{ Offset json.RawMessage }
			}](binlogtest.Read(t, o.Offset))
			entry := conformance.Record{Topic: "connect-offsets", Key: `["flat",{"server":"flat"}]`, Value: string(stored.Offsets[0].Offset)}
			o.Send([]conformance.Record{entry})
			if entry.Topic = "own-offsets"; hasOwn {
				o.Send([]conformance.Record{entry})
			}
			_, err := repaired(t.Context(), o.Options("connector.config", o.File, "output.debezium.version", "3.7",
				"connector.offsets_topic", "connect-offsets", "connector.overrides", "offsets.storage.topic=own-offsets"))
			require.NoError(t, err)
			entries := o.Cluster.Under(moved)
			require.Len(t, entries, 2)
			assert.Contains(t, entries[1].Value, "mysql-bin.000003")
		})
	}
}

func TestANewTopicIsCreatedAsItsGroupSays(t *testing.T) {
	o := testrun.NewOutage(t, "shop-3.7/flat")
	movesOn(o, nil)
	options := o.Options()
	options.Config = o.Cluster.Settings(o.Binlogs, "connector.config", o.Connect.URL, "kafka.topic", o.Prefix)
	options.Config.Connector.Overrides = map[string]string{
		"topic.creation.default.partitions": "6", "topic.creation.default.replication.factor": "-1", "topic.creation.default.retention.ms": "1000",
		"topic.creation.groups": "kept", "topic.creation.kept.include": `flat\.shop\.order_.*`, "topic.creation.kept.cleanup.policy": "compact",
	}
	_, err := repaired(t.Context(), options)
	require.NoError(t, err)
	assert.Contains(t, o.Cluster.Log.String(), `topic=flat.shop.order_03 with="partitions=6 cleanup.policy=compact"`)
	o.Same(t, slices.Concat(o.Before, o.Expected), o.Written())
}
