package takeover_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

const customers = "flat.shop.customer"

func edited(r conformance.Record, oldAndNew ...string) conformance.Record {
	r.Value = strings.NewReplacer(oldAndNew...).Replace(r.Value)
	return r
}

// requireAsked has a run stop by default, with nothing written.
func requireAsked(t *testing.T, o *testrun.Outage, mention string) (had []conformance.Record) {
	t.Helper()
	had = o.Written()
	_, err := o.Cluster.TryWith(settingsOf(o))
	testrun.RequireKind(t, exporter.Settings, err, mention, "output.debezium.ambiguous")
	require.Len(t, o.Written(), len(had))
	return had
}

func TestFlattenedRecordsInDoubtAreRepeatedOrSkippedOnlyOnRequest(t *testing.T) {
	const unexplained = "that the log before it doesn't explain"
	for name, c := range map[string]struct {
		sent    func(*testrun.Outage) []conformance.Record
		mention string
		skipped int
	}{
		"a restart from now": {func(o *testrun.Outage) []conformance.Record {
			return []conformance.Record{edited(o.Missed(customers, 4)[0], "bo@", "newest@")}
		}, unexplained, 1},
		"a restart, and then a delete": {func(o *testrun.Outage) []conformance.Record {
			tombstone := o.Missed(customers, 4)[0]
			tombstone.Value = ""
			return []conformance.Record{tombstone}
		}, unexplained, 1},
		"a new snapshot that ends with an unchanged row": {func(o *testrun.Outage) []conformance.Record {
			newer := edited(o.Missed("flat.shop.outbox", 5)[2], "OrderPaid", "OrderSent")
			return []conformance.Record{newer, o.Before[slices.IndexFunc(o.Before, func(r conformance.Record) bool { return r.Topic == newer.Topic })]}
		}, unexplained, 3},
		"an overlap that compaction has thinned": {func(o *testrun.Outage) []conformance.Record {
			return o.Missed("flat.shop.order_02", 4)[1:]
		}, unexplained, 2},
		"a live record after the overlap": {func(o *testrun.Outage) []conformance.Record {
			sent := o.Missed(customers, 4)
			return append(sent, edited(sent[0], "bo@", "newest@"))
		}, unexplained, 1},
		"a record with no key, after one that is missing": {func(o *testrun.Outage) []conformance.Record {
			return o.Missed("flat.shop.visit", 0)[1:2]
		}, "lacks earlier ones", 2},
	} {
		for ambiguous, leftOut := range map[string]int{"repeat": 0, "skip": c.skipped} {
			t.Run(name+"/"+ambiguous, func(t *testing.T) {
				o := testrun.NewOutage(t, "shop-3.7/flat")
				o.Send(c.sent(o))
				had := requireAsked(t, o, c.mention)
				o.Cluster.RunWith(settingsOf(o, "output.debezium.ambiguous", ambiguous))
				assert.Len(t, o.Written(), len(had)+len(o.Expected)-leftOut)
				assert.Contains(t, o.Cluster.Log.String(), c.mention)
			})
		}
	}
}

// Its records could be those of an earlier time when it did so.
func TestARowThatCameAndWentIsInDoubtUnlessEarlierRecordsPlaceIt(t *testing.T) {
	const outbox = "flat.shop.outbox"
	for ambiguous, leftOut := range map[string]int{"repeat": 0, "skip": 2} {
		t.Run(ambiguous, func(t *testing.T) {
			o := testrun.NewOutage(t, "shop-3.7/flat")
			o.Cluster.DeleteRecords(outbox, 5)
			o.Send(o.Missed(outbox, 5)[:2])
			had := requireAsked(t, o, "nothing shows whether")
			o.Cluster.RunWith(settingsOf(o, "output.debezium.ambiguous", ambiguous))
			assert.Len(t, o.Written(), len(had)+len(o.Expected)-leftOut)
		})
	}
	o := testrun.NewOutage(t, "shop-3.7/flat")
	o.Send(o.Missed(outbox, 5)[:2])
	o.Cluster.RunWith(settingsOf(o))
	o.Same(t, slices.Concat(o.Before, o.Expected), o.Written())
}

// A connector that is killed sends again from its offset. If it is killed while it does, keys are left with old values.
func TestAConnectorThatWasSendingRecordsAgain(t *testing.T) {
	const topic = "plain.shop.customer"
	for name, left := range map[string]int{"all": 0, "all but the last": 1} {
		t.Run(name, func(t *testing.T) {
			o := testrun.NewOutage(t, "shop-3.7/plain")
			own := slices.DeleteFunc(o.Missed(topic, 4), func(r conformance.Record) bool { return !strings.HasSuffix(r.Key, `{"id":1}}`) })
			o.Send(slices.Concat(o.Expected, own[:len(own)-left]))
			published := o.Cluster.RunWith(settingsOf(o)).Records
			assert.Equal(t, left > 0, published > 0)
			written := slices.DeleteFunc(o.Written(), func(r conformance.Record) bool { return r.Topic != topic || r.Key != own[0].Key })
			conformance.SameRecords(t, own[len(own)-1:], written[len(written)-1:])
		})
	}
}

func TestARecordThatWasWrittenBeforeTheHoleNeedsNoExplanation(t *testing.T) {
	o := testrun.NewOutage(t, "shop-3.7/flat")
	offsetTime := time.Unix(1798371126, 0)
	o.SendAt(offsetTime, []conformance.Record{edited(o.Missed(customers, 3)[0], "zoe@", "from-a-snapshot@")})
	assert.EqualValues(t, len(o.Expected), o.Cluster.RunWith(settingsOf(o)).Records)
}

// newerEnds returns ways for a partition to end after a customer's last change in the archive.
func newerEnds(update conformance.Record) map[string][]conformance.Record {
	as := func(op, place string) conformance.Record {
		r := edited(update, `"op":"u"`, `"op":"`+op+`"`)
		r.Value = regexp.MustCompile(`"gtid":"[^"]*","file":"[^"]*","pos":\d+`).ReplaceAllString(r.Value, `"gtid":null,`+place)
		return r
	}
	const later = `"file":"mysql-bin.000007","pos":900`
	tombstone := update
	tombstone.Value = ""
	return map[string][]conformance.Record{
		"a tombstone": {as("d", later), tombstone}, "a tombstone alone": {tombstone},
		"a snapshot": {as("r", later)}, "an incremental snapshot": {as("r", `"file":"","pos":0`)},
	}
}

func TestAPartitionThatEndsWithANewerTombstoneOrSnapshotGetsNoOldRow(t *testing.T) {
	const name, topic = "shop-3.7/plain", "plain.shop.customer"
	recorded := testrun.ReadPipeline(t, name).Expected
	update := recorded[slices.IndexFunc(recorded, func(r conformance.Record) bool { return r.Topic == topic && strings.Contains(r.Value, "bo@") })]
	for end, sent := range newerEnds(update) {
		for how, settings := range map[string][]string{"by content": nil, "by position": {"connector.config", "", "output.format", "debezium", "kafka.topic", "plain"}} {
			t.Run(end+"/"+how, func(t *testing.T) {
				o := testrun.NewOutage(t, name)
				o.Send(sent)
				_, err := o.Cluster.TryWith(settingsOf(o, settings...))
				testrun.RequireKind(t, exporter.Settings, err, topic, "restarted past the hole")
				assert.Len(t, o.Written(), len(o.Before)+len(sent))
			})
		}
	}
}

// The connector's records are spelled out here: a row of d.t, flattened, under its id.
func TestAnOverlapOfManyRecordsInOnePartition(t *testing.T) {
	const rows, earlier, sent, topic = 300, 100, 250, "p.d.t"
	connector := testrun.FileWith(t, "connector.class=MySqlConnector\ntopic.prefix=p\ninclude.schema.changes=false\nmessage.key.columns=d.t:id\n"+
		"key.converter=org.apache.kafka.connect.storage.StringConverter\nvalue.converter=org.apache.kafka.connect.json.JsonConverter\n"+
		"value.converter.schemas.enable=false\ntransforms=u\ntransforms.u.type=io.debezium.transforms.ExtractNewRecordState")
	var all []conformance.Record
	for id := range rows {
		all = append(all, conformance.Record{Topic: topic, Key: fmt.Sprintf("Struct{id=%d}", id), Value: fmt.Sprintf(`{"id":%d,"text":"a"}`, id)})
	}
	// The files before the offset's have the rows that a lagging connector wrote late.
	folder := testrun.FolderOf(t, testrun.NewLog().Transaction(0, earlier/2, "a").Rotate("mysql-bin.000002"),
		testrun.NewLog().Transaction(earlier/2, earlier/2, "a").Rotate("mysql-bin.000003"), testrun.NewLog().Transaction(earlier, rows-earlier, "a"))
	for name, c := range map[string]struct {
		has     []conformance.Record
		mention string
	}{
		"none":                                 {has: all[:earlier]},
		"whole":                                {has: all[:sent]},
		"less one early in it":                 {slices.Concat(all[:earlier+3], all[earlier+4:sent]), "has a newer one"},
		"less one late in it":                  {slices.Concat(all[:sent-9], all[sent-8:sent]), "has a newer one"},
		"a snapshot that ends as the log does": {slices.Concat(all[:3], []conformance.Record{edited(all[3], `"a"`, `"b"`)}, all[4:earlier]), "doesn't explain"},
		"with a stranger before it":            {slices.Concat(all[:earlier-40], []conformance.Record{edited(all[1], `"a"`, `"b"`)}, all[earlier-40:earlier]), "doesn't explain"},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := testrun.NewCluster(t)
			cluster.CreateTopic(topic, 1, nil)
			testserver.Produce(t, cluster.ListenAddrs(), c.has)
			_, err := cluster.TryWith(testrun.Settings(t, folder, "connector.config", connector, "output.debezium.version", "3.1",
				"source.start.debezium_offset", testrun.OffsetFile(t, "p", `"file":"mysql-bin.000003","pos":4`)))
			if c.mention != "" {
				testrun.RequireKind(t, exporter.Settings, err, c.mention)
				assert.Len(t, cluster.Under("p."), len(c.has))
				return
			}
			require.NoError(t, err)
			conformance.SameRecords(t, all, cluster.Under("p."))
		})
	}
}

func TestALaterVersionThanIsKnownIsDecidedByTheTopics(t *testing.T) {
	later := []string{"output.debezium.version", "3.12"}
	o := testrun.NewOutage(t, "shop-3.8/plain")
	_, err := o.Cluster.TryWith(settingsOf(o, append(later, "output.debezium.topic_check", "off")...))
	testrun.RequireKind(t, exporter.Settings, err, "the records of Debezium 3.12 are unknown")
	o.Cluster.RunWith(settingsOf(o, later...))
	o.Same(t, slices.Concat(o.Before, o.Expected), o.Written())
}

func TestALaterVersionWithAnotherEnvelopeIsRefused(t *testing.T) {
	o := testrun.NewOutage(t, "shop-3.8/plain")
	o.Send([]conformance.Record{edited(o.Before[slices.IndexFunc(o.Before, func(r conformance.Record) bool { return r.Topic == "plain.shop.line" })],
		`"op":"c","ts_ms":1`, `"novelty":1,"op":"c","ts_ms":2`)})
	_, err := o.Cluster.TryWith(settingsOf(o, "output.debezium.version", "4.0"))
	testrun.RequireKind(t, exporter.Settings, err, "plain.shop.line", "differ")
}
