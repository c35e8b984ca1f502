package exporter_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

func offsetFile(t testing.TB, prefix, fields string) string {
	t.Helper()
	text := fmt.Appendf(nil, `{"offsets":[{"partition":{"server":%q},"offset":{%s}}]}`, prefix, fields)
	return filepath.Join(binlogtest.Files{"offset.json": text}.Write(t), "offset.json")
}

// sentBy returns the records of a case that a condition accepts. A tombstone goes with its delete.
func sentBy(t testing.TB, name conformance.DebeziumCase, sent func(*conformance.Record, *debezium.Source) bool) (some []conformance.Record) {
	t.Helper()
	var source debezium.Source
	for _, record := range name.Expected(t) {
		if record.Value != "" {
			var err error
			source, err = debezium.ReadSource([]byte(record.Value))
			require.NoError(t, err)
		}
		if sent(&record, &source) {
			some = append(some, record)
		}
	}
	return some
}

func TestWhatTheOffsetLagsByIsNotSentAgain(t *testing.T) {
	for seed, name := range []conformance.DebeziumCase{"keys", "keys-schemas", "modes-text", "modes-double", "corners", "corners-null"} {
		t.Run(string(name), func(t *testing.T) {
			c, random := newCluster(t), rand.New(rand.NewPCG(uint64(seed), 7))
			// Each partition has got as far as it has. Records with no key have none of their own, so their topics stop at one place.
			cut, stops := map[string]bool{}, map[string]int64{}
			sentBy(t, name, func(r *conformance.Record, s *debezium.Source) bool {
				if r.Key == "" && (stops[r.Topic] == 0 || random.IntN(2) == 0) {
					stops[r.Topic] = s.Pos
				}
				return false
			})
			sent := sentBy(t, name, func(r *conformance.Record, s *debezium.Source) bool {
				if stop, has := stops[r.Topic]; has {
					return s.File == second && s.Pos <= stop
				}
				at := r.Topic + strconv.Itoa(int(r.Partition))
				cut[at] = cut[at] || random.IntN(5) == 0
				return !cut[at]
			})
			testserver.Produce(t, c.ListenAddrs(), sent)
			result := c.runWith(caseSettings(t, name, "source.start.debezium_offset", offsetFile(t, string(name), `"file":"`+second+`","pos":4`)))
			conformance.SameRecords(t, name.Expected(t), c.under(string(name)+"."))
			assert.Equal(t, int64(len(sent)), result.PresentRecords)
			assert.InDelta(t, len(sent), c.metric("present_records_total"), 0)
			assert.Positive(t, result.Records)
		})
	}
}

// beginOf returns where the transaction of a rows event opens, and how many events come before that one.
func beginOf(t testing.TB, log []byte, rowsAt int64) (begin int64, events int) {
	t.Helper()
	reader, err := parser.NewBytesReader(log, parser.Options{})
	require.NoError(t, err)
	for ; reader.Position() < rowsAt; events++ {
		event, err := reader.Next()
		require.NoError(t, err)
		if event.Type == parser.EventQuery {
			begin, events = event.Offset, 0
		}
	}
	return begin, events
}

func TestAKeyChangeThatWasCutIsCompleted(t *testing.T) {
	const name conformance.DebeziumCase = "keys"
	var changeAt int64
	sentBy(t, name, func(r *conformance.Record, s *debezium.Source) bool {
		if r.Headers["__debezium.newkey"] == `{"id":102}` {
			changeAt = s.Pos
		}
		return false
	})
	begin, events := beginOf(t, binlogtest.Read(t, filepath.Join(name.Path("binlogs"), second)), changeAt)
	for _, withTombstone := range []bool{false, true} {
		t.Run(strconv.FormatBool(withTombstone), func(t *testing.T) {
			c := newCluster(t)
			testserver.Produce(t, c.ListenAddrs(), sentBy(t, name, func(r *conformance.Record, s *debezium.Source) bool {
				return s.Pos < changeAt || s.Pos == changeAt && s.Row == 0 && s.Op == 'd' && (r.Value != "" || withTombstone)
			}))
			offset := offsetFile(t, string(name), fmt.Sprintf(`"file":%q,"pos":%d,"event":%d,"row":1`, second, begin, events))
			c.runWith(caseSettings(t, name, "source.start.debezium_offset", offset))
			conformance.SameRecords(t, name.Expected(t), c.under("keys."))
		})
	}
}

// Every event of a compressed transaction has the same position, so the same change twice looks the same.
func TestARepeatedChangeInAPayloadIsNotTakenForSent(t *testing.T) {
	const name conformance.DebeziumCase = "resume-packed"
	c := newCluster(t)
	all := records(t, caseSettings(t, name, "source.start.debezium_offset", ""))
	firstUpdate := slices.IndexFunc(all, func(r conformance.Record) bool { return strings.Contains(r.Value, `"op":"u"`) })
	testserver.Produce(t, c.ListenAddrs(), all[:firstUpdate+1])
	source, err := debezium.ReadSource([]byte(all[firstUpdate].Value))
	require.NoError(t, err)
	offset := offsetFile(t, string(name), fmt.Sprintf(`"file":%q,"pos":%d,"event":3,"row":1`, second, source.Pos))
	c.runWith(caseSettings(t, name, "source.start.debezium_offset", offset))
	conformance.SameRecords(t, all, c.under(string(name)+"."))
}

func TestAConnectorThatWasRestartedPastTheHole(t *testing.T) {
	const name conformance.DebeziumCase = "keys"
	const holeFrom, holeTo = 500, 3000
	c := newCluster(t)
	sent := sentBy(t, name, func(_ *conformance.Record, s *debezium.Source) bool { return s.Pos < holeFrom || s.Pos > holeTo })
	testserver.Produce(t, c.ListenAddrs(), sent)

	_, err := c.tryWith(caseSettings(t, name))
	requireKind(t, exporter.Settings, err, `topic "keys.shop.`, "has a newer one", "allow_older")
	conformance.SameRecords(t, sent, c.under("keys."))

	// After the first run its own older rows hide the connector's newer ones, and only the checkpoint knows of those.
	transactions := conformance.Transactions(t, dump(t, name.Path("binlogs")).lines)
	for _, stop := range []string{config.Position{File: second, Offset: transactions[4].Offset}.String(), ""} {
		result := c.runWith(caseSettings(t, name, "output.debezium.topic_check", "allow_older", "source.stop.position", stop))
		assert.Contains(t, strings.Join(result.HandBack.Cautions, ""), "leave it as it is")
	}
	byContent := func(all []conformance.Record) []conformance.Record {
		return slices.SortedStableFunc(slices.Values(all), func(a, b conformance.Record) int {
			return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Value, b.Value), cmp.Compare(a.Headers["__debezium.newkey"], b.Headers["__debezium.newkey"]))
		})
	}
	conformance.SameRecords(t, byContent(name.Expected(t)), byContent(c.under("keys.")))
}

func TestARunAfterTheHandBackRepeatsNothing(t *testing.T) {
	const name conformance.DebeziumCase = "resume-after"
	c := newCluster(t)
	c.runWith(caseSettings(t, name, "source.stop.position", third))
	testserver.Produce(t, c.ListenAddrs(), sentBy(t, name, func(_ *conformance.Record, s *debezium.Source) bool { return s.File == third }))
	assert.Zero(t, c.runWith(caseSettings(t, name)).Records)
	conformance.SameRecords(t, name.Expected(t), c.under(string(name)+"."))
}

func TestAFollowingRunStopsWhereTheTopicsAreAheadOfItsCheck(t *testing.T) {
	const name conformance.DebeziumCase = "resume-after"
	c, folder := newCluster(t), t.TempDir()
	arrive := func(file string) {
		binlogtest.Files{file: binlogtest.Read(t, filepath.Join(name.Path("binlogs"), file))}.WriteTo(t, folder)
	}
	testserver.Produce(t, c.ListenAddrs(), name.Expected(t))
	arrive(second)
	s, ended := caseSettings(t, name, "source.follow", "true", "source.poll_interval", "5ms"), make(chan error)
	s.Source.Paths = []string{folder}
	go func() {
		_, err := c.tryWith(s)
		ended <- err
	}()
	require.Eventually(t, func() bool { return c.metric("source_waiting") > 0 }, time.Minute, time.Millisecond)
	arrive(third)
	requireKind(t, exporter.Settings, <-ended, "Run again")
	assert.Zero(t, c.runWith(caseSettings(t, name)).Records)
	conformance.SameRecords(t, name.Expected(t), c.under(string(name)+"."))
}

func TestASnapshotAtTheOffsetIsNotReadBack(t *testing.T) {
	c, log := newCluster(t), newLog()
	start := log.Len()
	snapshot := make([]conformance.Record, 5000)
	for i := range snapshot {
		value := fmt.Sprintf(`{"source":{"db":"d","table":"t","file":%q,"pos":%d},"op":"r"}`, first, start)
		snapshot[i] = conformance.Record{Topic: topic + ".d.t", Key: strconv.Itoa(i), Value: value}
	}
	testserver.Produce(t, c.ListenAddrs(), snapshot, kgo.ProducerBatchMaxBytes(2000), kgo.ProducerBatchCompression(kgo.NoCompression()))
	var fetches atomic.Int64
	c.on(kmsg.Fetch, func(_ int64, request kmsg.Request) (kmsg.Response, error) {
		if fetch, ok := request.(*kmsg.FetchRequest); ok && fetch.Topics[0].Topic != checkpointTopic {
			fetches.Add(1)
		}
		return nil, nil
	})
	assert.Equal(t, int64(1), c.run(folderOf(t, log.Transaction(0, 1, "")), "output.format", "debezium", "output.debezium.schemas", "false").Records)
	assert.Equal(t, int64(1), fetches.Load())
}

func TestATopicThatMayNotBeReadIsNamed(t *testing.T) {
	const name conformance.DebeziumCase = "resume-after"
	c := newCluster(t)
	testserver.Produce(t, c.ListenAddrs(), name.Expected(t))
	c.on(kmsg.Fetch, func(_ int64, request kmsg.Request) (kmsg.Response, error) {
		fetch, ok := request.(*kmsg.FetchRequest)
		if !ok || fetch.Topics[0].Topic == checkpointTopic {
			return nil, nil
		}
		refused := []kmsg.FetchResponseTopicPartition{{ErrorCode: kerr.TopicAuthorizationFailed.Code}}
		return &kmsg.FetchResponse{Version: fetch.Version, Topics: []kmsg.FetchResponseTopic{{Topic: fetch.Topics[0].Topic, Partitions: refused}}}, nil
	})
	_, err := c.tryWith(caseSettings(t, name))
	requireKind(t, exporter.Settings, err, `"resume-after.depot.parcel"`, "Allow Read")
}

func TestAbortedRecordsDoNotCountAsSent(t *testing.T) {
	const name conformance.DebeziumCase = "resume-after"
	c := newCluster(t)
	connector := testserver.Produce(t, c.ListenAddrs(), name.Expected(t), kgo.TransactionalID("connect"))
	require.NoError(t, connector.EndTransaction(t.Context(), kgo.TryAbort))
	c.runWith(caseSettings(t, name))
	conformance.SameRecords(t, name.Expected(t), c.under(string(name)+"."))
}

func TestTopicsThatOurRecordsWouldNotFitAreRefused(t *testing.T) {
	const name conformance.DebeziumCase = "resume-after"
	for mention, spoil := range map[string]func(*conformance.Record){
		"Avro":                             func(r *conformance.Record) { r.Value = "\x00\x00\x00\x00\x01secret" },
		"applies no transforms":            func(r *conformance.Record) { r.Value = `{"id":2,"state":"secret"}` },
		"output.debezium.schemas to true":  func(r *conformance.Record) { r.Value = `{"schema":{},"payload":` + r.Value + "}" },
		"key_schemas to true":              func(r *conformance.Record) { r.Key = `{"schema":{},"payload":` + r.Key + "}" },
		"under another key than this run ": func(r *conformance.Record) { r.Key = `{"state":"secret"}` },
	} {
		t.Run(mention, func(t *testing.T) {
			c := newCluster(t)
			sent := sentBy(t, name, func(r *conformance.Record, _ *debezium.Source) bool { return r.Key == `{"id":5}` })
			spoil(&sent[0])
			testserver.Produce(t, c.ListenAddrs(), sent)
			_, err := c.tryWith(caseSettings(t, name))
			requireKind(t, exporter.Settings, err, mention, "resume-after.depot.parcel")
			assert.NotContains(t, err.Error(), "secret")
			assert.Len(t, c.under(string(name)+"."), 1)
			assert.Len(t, name.Expected(t), int(c.runWith(caseSettings(t, name, "output.debezium.topic_check", "off")).Records))
		})
	}
}

func TestOffsetsThatAreNotOfThisLog(t *testing.T) {
	const name conformance.DebeziumCase = "resume-inside"
	const gtids = `,"gtids":"197a1f68-0039-11f2-999f-02fc00000001:`
	for fields, want := range map[string]struct {
		kind    exporter.Kind
		mention string
	}{
		`"file":"mysql-bin.000003","pos":586`:                            {exporter.Settings, "not where a transaction"},
		`"file":"mysql-bin.000003","pos":4,"event":2`:                    {exporter.Settings, "not where a transaction"},
		`"file":"mysql-bin.000003","pos":585,"event":99`:                 {exporter.Settings, "more events"},
		`"file":"mysql-bin.000003","pos":585,"event":6` + gtids + `1-7"`: {exporter.Settings, `"gtids"`},
		`"file":"mysql-bin.000003","pos":585,"event":6` + gtids + `1-4"`: {exporter.Settings, `"gtids"`},
		`"file":"other-bin.000003","pos":585`:                            {exporter.Settings, "other-bin.000003"},
		`"file":"mysql-bin.000001","pos":585`:                            {exporter.Input, "the archive begins here"},
		`"file":"mysql-bin.000001","pos":585` + gtids + `1"`:             {exporter.Input, "the archive begins here"},
		`"file":"mysql-bin.000009","pos":585`:                            {exporter.Input, "the archive ends here"},
		`"file":"mysql-bin.000003","pos":585,"snapshot":"INITIAL"`:       {exporter.Settings, "inside its snapshot"},
		`"lsn":24023128`: {exporter.Settings, "not that of Debezium's MySQL connector"},
		`"file":"mysql-bin.000003","pos":585,"event":6,"gtids":"no-gtid"`: {exporter.Settings, "can't be read"},
	} {
		found, o := tryRecords(t, caseSettings(t, name, "source.start.debezium_offset", offsetFile(t, string(name), fields)))
		requireKind(t, want.kind, o.err, want.mention)
		assert.Empty(t, found)
	}
	_, o := tryRecords(t, caseSettings(t, name, "kafka.topic", "other"))
	requireKind(t, exporter.Settings, o.err, `topic.prefix "resume-inside"`)

	// GTIDs prove that nothing lies between an earlier file and the archive.
	whole := records(t, caseSettings(t, name, "source.start.debezium_offset", offsetFile(t, string(name), `"file":"mysql-bin.000001","pos":585`+gtids+`1-3"`)))
	conformance.SameRecords(t, records(t, caseSettings(t, name, "source.start.debezium_offset", "")), whole)
}

func TestAnOffsetInsideMariaDBsTransactionGoesByTheTopics(t *testing.T) {
	const name conformance.DebeziumCase = "keys-mariadb"
	c, first := newCluster(t), conformance.Transactions(t, dump(t, name.Path("binlogs")).lines)[0]
	testserver.Produce(t, c.ListenAddrs(), sentBy(t, name, func(_ *conformance.Record, s *debezium.Source) bool {
		return s.Table != "" && s.Pos < first.EndOffset && s.Row < 3
	}))
	offset := offsetFile(t, string(name), fmt.Sprintf(`"file":%q,"pos":%d,"event":3,"row":2`, first.File, first.Offset))
	assert.Equal(t, int64(3), c.runWith(caseSettings(t, name, "source.start.debezium_offset", offset)).PresentRecords)
	conformance.SameRecords(t, name.Expected(t), c.under(string(name)+"."))
}

func TestHandBack(t *testing.T) {
	const name conformance.DebeziumCase = "resume-inside"
	const position = `{"file":"mysql-bin.000005","pos":4,"gtids":"197a1f68-0039-11f2-999f-02fc00000001:1-10"}`
	c := newCluster(t)
	c.runWith(caseSettings(t, name, "source.stop.position", "mysql-bin.000004"))
	back := c.runWith(caseSettings(t, name)).HandBack
	assert.JSONEq(t, `{"offsets":[{"partition":{"server":"resume-inside"},"offset":`+position+`}]}`, string(back.Offsets))
	require.Len(t, back.History, 1, "the ALTER before the offset is in the history already")
	assert.JSONEq(t, `{"source":{"server":"resume-inside"},"position":`+position+`,"databaseName":"depot","ddl":"ALTER TABLE scan DROP parcel"}`, string(back.History[0]))

	options := exporter.Options{Config: caseSettings(t, name)}
	options.Config.Kafka.Brokers = c.ListenAddrs()
	checkpoint, err := exporter.ReadCheckpoint(t.Context(), options)
	require.NoError(t, err)
	assert.Equal(t, back, checkpoint.HandBack)
}

// A server that was restored from a backup has executed GTIDs that no binlog lists.
func TestHandBackKeepsTheOffsetsOwnGTIDs(t *testing.T) {
	const name conformance.DebeziumCase = "resume-inside"
	const restored, own = "00000000-0000-0000-0000-000000000001:1-9,", "197a1f68-0039-11f2-999f-02fc00000001:1-"
	offset := offsetFile(t, string(name), `"file":"mysql-bin.000003","pos":585,"event":6,"gtids":"`+restored+own+`6"`)
	back := newCluster(t).runWith(caseSettings(t, name, "source.start.debezium_offset", offset)).HandBack
	assert.Contains(t, string(back.Offsets), `"`+restored+own+`10"`)
}

func TestHandBackLeavesOutWhatTheHistoryHas(t *testing.T) {
	const name conformance.DebeziumCase = "resume-packed" // whose history was saved after the ALTER that follows its offset
	back := newCluster(t).runWith(caseSettings(t, name, "source.schema", name.Path("history.jsonl"))).HandBack
	assert.Empty(t, back.History)
	assert.Empty(t, back.Cautions)
}

func TestHandBackKeepsMuchDDLAndNoCredential(t *testing.T) {
	c, log := newCluster(t), newLog().Query("CREATE USER u IDENTIFIED BY 'secret'").Query("CREATE TABLE d.far (a INT) ENGINE=FEDERATED CONNECTION='mysql://u:secret@h/d/t'")
	var want, got []string
	for i := range 150 {
		want = append(want, fmt.Sprintf("CREATE TABLE d.t%d (a INT)", i))
		if log.Query(want[i]).Query("ANALYZE TABLE d.t0"); i%50 == 13 {
			c.run(folderOf(t, log), "output.format", "debezium")
		}
	}
	c.run(folderOf(t, log.Begin().Insert(1).Prepare("x")), "output.format", "debezium")
	back := c.checkpoint().HandBack
	for _, text := range back.History {
		var record takeover.HistoryRecord
		require.NoError(t, json.Unmarshal(text, &record))
		got = append(got, record.SQL)
	}
	assert.Equal(t, want, got)
	cautions := strings.Join(back.Cautions, "\n")
	assert.Regexp(t, "(?s)holds a credential.*XA transaction prepared at", cautions)
	assert.NotContains(t, cautions, "secret")
}
