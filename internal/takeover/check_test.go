package takeover_test

import (
	"cmp"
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
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

const (
	second          = "mysql-bin.000002"
	third           = "mysql-bin.000003"
	checkpointTopic = testrun.CheckpointTopic
)

func TestWhatTheOffsetLagsByIsNotSentAgain(t *testing.T) {
	for seed, name := range []conformance.DebeziumCase{"keys", "keys-schemas", "modes-text", "modes-double", "corners", "corners-null"} {
		t.Run(string(name), func(t *testing.T) {
			c, random := testrun.NewCluster(t), rand.New(rand.NewPCG(uint64(seed), 7))
			// Each partition has got as far as it has. Records with no key have none of their own, so their topics stop at one place.
			cut, stops := map[string]bool{}, map[string]int64{}
			testrun.SentBy(t, name, func(r *conformance.Record, s *format.Source) bool {
				if r.Key == "" && (stops[r.Topic] == 0 || random.IntN(2) == 0) {
					stops[r.Topic] = s.Pos
				}
				return false
			})
			sent := testrun.SentBy(t, name, func(r *conformance.Record, s *format.Source) bool {
				if stop, has := stops[r.Topic]; has {
					return s.File == second && s.Pos <= stop
				}
				at := r.Topic + strconv.Itoa(int(r.Partition))
				cut[at] = cut[at] || random.IntN(5) == 0
				return !cut[at]
			})
			testserver.Produce(t, c.ListenAddrs(), sent)
			result := c.RunWith(testrun.CaseSettings(t, name, "source.start.debezium_offset", testrun.OffsetFile(t, string(name), `"file":"`+second+`","pos":4`)))
			conformance.SameRecords(t, name.Expected(t), c.Under(string(name)+"."))
			assert.Equal(t, int64(len(sent)), result.PresentRecords)
			assert.InDelta(t, len(sent), c.Metric("present_records_total"), 0)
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
	testrun.SentBy(t, name, func(r *conformance.Record, s *format.Source) bool {
		if r.Headers["__debezium.newkey"] == `{"id":102}` {
			changeAt = s.Pos
		}
		return false
	})
	begin, events := beginOf(t, binlogtest.Read(t, filepath.Join(name.Path("binlogs"), second)), changeAt)
	for _, withTombstone := range []bool{false, true} {
		t.Run(strconv.FormatBool(withTombstone), func(t *testing.T) {
			c := testrun.NewCluster(t)
			testserver.Produce(t, c.ListenAddrs(), testrun.SentBy(t, name, func(r *conformance.Record, s *format.Source) bool {
				return s.Pos < changeAt || s.Pos == changeAt && s.Row == 0 && s.Op == 'd' && (r.Value != "" || withTombstone)
			}))
			offset := testrun.OffsetFile(t, string(name), fmt.Sprintf(`"file":%q,"pos":%d,"event":%d,"row":1`, second, begin, events))
			c.RunWith(testrun.CaseSettings(t, name, "source.start.debezium_offset", offset))
			conformance.SameRecords(t, name.Expected(t), c.Under("keys."))
		})
	}
}

// Every event of a compressed transaction has the same position, so the same change twice looks the same.
func TestARepeatedChangeInAPayloadIsNotTakenForSent(t *testing.T) {
	const name conformance.DebeziumCase = "resume-packed"
	c := testrun.NewCluster(t)
	all := testrun.Records(t, testrun.CaseSettings(t, name, "source.start.debezium_offset", ""))
	firstUpdate := slices.IndexFunc(all, func(r conformance.Record) bool { return strings.Contains(r.Value, `"op":"u"`) })
	testserver.Produce(t, c.ListenAddrs(), all[:firstUpdate+1])
	source := testrun.SourceOf(t, all[firstUpdate].Value)
	offset := testrun.OffsetFile(t, string(name), fmt.Sprintf(`"file":%q,"pos":%d,"event":3,"row":1`, second, source.Pos))
	c.RunWith(testrun.CaseSettings(t, name, "source.start.debezium_offset", offset))
	conformance.SameRecords(t, all, c.Under(string(name)+"."))
}

func TestAConnectorThatWasRestartedPastTheHole(t *testing.T) {
	const name conformance.DebeziumCase = "keys"
	const holeFrom, holeTo = 500, 3000
	c := testrun.NewCluster(t)
	sent := testrun.SentBy(t, name, func(_ *conformance.Record, s *format.Source) bool { return s.Pos < holeFrom || s.Pos > holeTo })
	testserver.Produce(t, c.ListenAddrs(), sent)

	_, err := c.TryWith(testrun.CaseSettings(t, name))
	testrun.RequireKind(t, exporter.Settings, err, `topic "keys.shop.`, "has a newer one", "allow_older")
	conformance.SameRecords(t, sent, c.Under("keys."))

	// After the first run its own older rows hide the connector's newer ones, and only the checkpoint knows of those.
	transactions := conformance.Transactions(t, testrun.Dump(t, name.Path("binlogs")).Lines)
	for _, stop := range []string{config.Position{File: second, Offset: transactions[4].Offset}.String(), ""} {
		result := c.RunWith(testrun.CaseSettings(t, name, "output.debezium.topic_check", "allow_older", "source.stop.position", stop))
		assert.Contains(t, strings.Join(result.HandBack.Cautions, ""), "leave it as it is")
	}
	byContent := func(all []conformance.Record) []conformance.Record {
		return slices.SortedStableFunc(slices.Values(all), func(a, b conformance.Record) int {
			return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Value, b.Value), cmp.Compare(a.Headers["__debezium.newkey"], b.Headers["__debezium.newkey"]))
		})
	}
	conformance.SameRecords(t, byContent(name.Expected(t)), byContent(c.Under("keys.")))
}

func TestARunAfterTheHandBackRepeatsNothing(t *testing.T) {
	const name conformance.DebeziumCase = "resume-after"
	c := testrun.NewCluster(t)
	c.RunWith(testrun.CaseSettings(t, name, "source.stop.position", third))
	testserver.Produce(t, c.ListenAddrs(), testrun.SentBy(t, name, func(_ *conformance.Record, s *format.Source) bool { return s.File == third }))
	assert.Zero(t, c.RunWith(testrun.CaseSettings(t, name)).Records)
	conformance.SameRecords(t, name.Expected(t), c.Under(string(name)+"."))
}

func TestAFollowingRunStopsWhereTheTopicsAreAheadOfItsCheck(t *testing.T) {
	const name conformance.DebeziumCase = "resume-after"
	c, folder := testrun.NewCluster(t), t.TempDir()
	arrive := func(file string) {
		binlogtest.Files{file: binlogtest.Read(t, filepath.Join(name.Path("binlogs"), file))}.WriteTo(t, folder)
	}
	testserver.Produce(t, c.ListenAddrs(), name.Expected(t))
	arrive(second)
	s, ended := testrun.CaseSettings(t, name, "source.follow", "true", "source.poll_interval", "5ms"), make(chan error)
	s.Source.Paths = []string{folder}
	go func() {
		_, err := c.TryWith(s)
		ended <- err
	}()
	require.Eventually(t, func() bool { return c.Metric("source_waiting") > 0 }, time.Minute, time.Millisecond)
	arrive(third)
	testrun.RequireKind(t, exporter.Settings, <-ended, "Run again")
	assert.Zero(t, c.RunWith(testrun.CaseSettings(t, name)).Records)
	conformance.SameRecords(t, name.Expected(t), c.Under(string(name)+"."))
}

func TestASnapshotAtTheOffsetIsNotReadBack(t *testing.T) {
	c, log := testrun.NewCluster(t), testrun.NewLog()
	start := log.Len()
	snapshot := make([]conformance.Record, 5000)
	for i := range snapshot {
		value := fmt.Sprintf(`{"source":{"db":"d","table":"t","file":%q,"pos":%d},"op":"r"}`, first, start)
		snapshot[i] = conformance.Record{Topic: topic + ".d.t", Key: strconv.Itoa(i), Value: value}
	}
	testserver.Produce(t, c.ListenAddrs(), snapshot, kgo.ProducerBatchMaxBytes(2000), kgo.ProducerBatchCompression(kgo.NoCompression()))
	var fetches atomic.Int64
	c.On(kmsg.Fetch, func(_ int64, request kmsg.Request) (kmsg.Response, error) {
		if fetch, ok := request.(*kmsg.FetchRequest); ok && fetch.Topics[0].Topic != checkpointTopic {
			fetches.Add(1)
		}
		return nil, nil
	})
	assert.Equal(t, int64(1), c.Run(testrun.FolderOf(t, log.Transaction(0, 1, "")), "output.format", "debezium", "output.debezium.schemas", "false").Records)
	assert.Equal(t, int64(1), fetches.Load())
}

func TestATopicThatMayNotBeReadIsNamed(t *testing.T) {
	const name conformance.DebeziumCase = "resume-after"
	c := testrun.NewCluster(t)
	testserver.Produce(t, c.ListenAddrs(), name.Expected(t))
	c.On(kmsg.Fetch, func(_ int64, request kmsg.Request) (kmsg.Response, error) {
		fetch, ok := request.(*kmsg.FetchRequest)
		if !ok || fetch.Topics[0].Topic == checkpointTopic {
			return nil, nil
		}
		refused := []kmsg.FetchResponseTopicPartition{{ErrorCode: kerr.TopicAuthorizationFailed.Code}}
		return &kmsg.FetchResponse{Version: fetch.Version, Topics: []kmsg.FetchResponseTopic{{Topic: fetch.Topics[0].Topic, Partitions: refused}}}, nil
	})
	_, err := c.TryWith(testrun.CaseSettings(t, name))
	testrun.RequireKind(t, exporter.Settings, err, `"resume-after.depot.parcel"`, "Allow Read")
}

func TestAbortedRecordsDoNotCountAsSent(t *testing.T) {
	const name conformance.DebeziumCase = "resume-after"
	c := testrun.NewCluster(t)
	connector := testserver.Produce(t, c.ListenAddrs(), name.Expected(t), kgo.TransactionalID("connect"))
	require.NoError(t, connector.EndTransaction(t.Context(), kgo.TryAbort))
	c.RunWith(testrun.CaseSettings(t, name))
	conformance.SameRecords(t, name.Expected(t), c.Under(string(name)+"."))
}

func TestTopicsThatOurRecordsWouldNotFitAreRefused(t *testing.T) {
	const name conformance.DebeziumCase = "resume-after"
	for mention, spoil := range map[string]func(*conformance.Record){
		"Avro":                             func(r *conformance.Record) { r.Value = "\x00\x00\x00\x00\x01secret" },
		"values are flattened":             func(r *conformance.Record) { r.Value = `{"id":2,"state":"secret"}` },
		"output.debezium.schemas to true":  func(r *conformance.Record) { r.Value = `{"schema":{},"payload":` + r.Value + "}" },
		"key_schemas to true":              func(r *conformance.Record) { r.Key = `{"schema":{},"payload":` + r.Key + "}" },
		"under another key than this run ": func(r *conformance.Record) { r.Key = `{"state":"secret"}` },
	} {
		t.Run(mention, func(t *testing.T) {
			c := testrun.NewCluster(t)
			sent := testrun.SentBy(t, name, func(r *conformance.Record, _ *format.Source) bool { return r.Key == `{"id":5}` })
			spoil(&sent[0])
			testserver.Produce(t, c.ListenAddrs(), sent)
			_, err := c.TryWith(testrun.CaseSettings(t, name))
			testrun.RequireKind(t, exporter.Settings, err, mention, "resume-after.depot.parcel")
			assert.NotContains(t, err.Error(), "secret")
			assert.Len(t, c.Under(string(name)+"."), 1)
			assert.Len(t, name.Expected(t), int(c.RunWith(testrun.CaseSettings(t, name, "output.debezium.topic_check", "off")).Records))
		})
	}
}
