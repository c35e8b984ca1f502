package exporter_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
)

func Example() {
	settings := config.Default()
	settings.Source.Paths = []string{"../testdata/cases/named-images-minimal-84/binlogs"}

	// Without Output, Run publishes to settings.Kafka.
	result, err := exporter.Run(context.Background(), exporter.Options{Config: settings, Output: io.Discard})
	fmt.Printf("%+v %v\n", result.Tables, err)
	// Output: map[thin.page:{Inserts:2 Updates:3 Deletes:1}] <nil>
}

func TestMessagesAreWhatTheServerSaid(t *testing.T) {
	for _, name := range binlogtest.Cases(t, "*") {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, partSize := range []string{"900KiB", "300"} {
				conformance.Check(t, name, dump(t, binlogtest.Folder(name), "source.schema", binlogtest.Schema(name), "output.part_size", partSize).lines)
			}
		})
	}
}

// The check above compares JSON columns by value. This one is about their text.
func TestJSONIsPrintedAsSelectPrintsIt(t *testing.T) {
	truth := binlogtest.Read(t, binlogtest.Path("cases", "named-corners-84", "expected.json"))
	const printed = `[1.0, -0.0, 0.0000001, 0.000000000000001, 1e-16, 100000000000000.0, 1e15, 1.2345678901234568e17, 65535, 4294967295]`
	require.Contains(t, string(truth), printed)
	assert.Contains(t, string(dump(t, binlogtest.Folder("named-corners-84")).lines), strings.ReplaceAll(printed, " ", ""))
}

func TestKeyNamesAreInTheKeysOrder(t *testing.T) {
	assert.Contains(t, string(dump(t, binlogtest.Folder("named-corners-84")).lines), `"table":"prefixed","key":["n","b"],`)
}

func TestColumnsWithoutNamesAreNumberedAndWarnedOfOnce(t *testing.T) {
	log := binlogtest.Binlog(t, "tracked-evolution-57", "000002")
	o := dump(t, binlogtest.Files{second: log}.Write(t))
	assert.Contains(t, string(o.lines), `"table":"person","after":{"@1":-2,"@2":{"base64":"Wm/r"},"@3":2,"@4":3,`)
	assert.Equal(t, 1, strings.Count(o.log, "table=app.person"))
}

func TestWideNumbersCanBeStrings(t *testing.T) {
	lines := string(dump(t, binlogtest.Folder("named-types-80"), "output.int64_as_strings", "true").lines)
	assert.Contains(t, lines, `"ui":4294967295,"b":"9223372036854775807","ub":"18446744073709551615"`)
	assert.Contains(t, lines, `"b9":256,"b64":"18446744073709551615"`)
	assert.Regexp(t, `"xid":"\d+"`, lines)
}

// greedyParts cuts a whole message by the rule alone, as the reference.
func greedyParts(t *testing.T, whole []byte, size int) (lines []byte) {
	t.Helper()
	var message struct{ Changes []json.RawMessage }
	require.NoError(t, json.Unmarshal(whole, &message))
	head, _, _ := bytes.Cut(whole, []byte(`"part":`))
	for part, left := 0, message.Changes; len(left) > 0; part++ {
		opening := func(n int) string {
			return fmt.Sprintf(`%s"part":%d,"last":%t,"changes":[`, head, part, n == len(left))
		}
		n, body := 1, bytes.Clone(left[0])
		for ; n < len(left) && len(opening(n+1))+len(body)+1+len(left[n])+2 <= size; n++ {
			body = append(append(body, ','), left[n]...)
		}
		lines, left = fmt.Appendf(lines, "%s%s]}\n", opening(n), body), left[n:]
	}
	return lines
}

func TestPartsAreCutTheSameHoweverTheWorkIsShared(t *testing.T) {
	for _, checksums := range []bool{true, false} {
		random := rand.New(rand.NewPCG(1, 2))
		log, rows := binlogtest.New(binlogtest.Format{NoChecksums: !checksums}), 0
		// In one chunk; in one unit and several chunks; in several units; spilled; one huge row.
		for _, shape := range [][2]int{{3, 10}, {30_000, 0}, {9, 90}, {4000, 200}, {1, 2 << 20}, {7000, random.IntN(300)}, {2, 1}} {
			log.Transaction(rows, shape[0], strings.Repeat("é\n", shape[1]/3))
			rows += shape[0]
		}
		folder := folderOf(t, log)
		whole := dump(t, folder, "output.part_size", "1GiB")
		require.Equal(t, sequence(rows), ids(t, whole.lines))
		exact := bytes.IndexByte(whole.lines, '\n')
		for _, size := range []int{exact, exact - 1, 5000 + random.IntN(5000), 900 << 10} {
			var want []byte
			for line := range bytes.Lines(whole.lines) {
				want = append(want, greedyParts(t, line, size)...)
			}
			got := dump(t, folder, "output.part_size", strconv.Itoa(size), "memory.budget", "1MiB")
			require.True(t, bytes.Equal(want, got.lines), "part size %d", size)
			assert.Equal(t, int64(bytes.Count(want, []byte("\n"))), got.Records)
			assert.Equal(t, map[string]exporter.TableCounts{"d.t": {Inserts: int64(rows)}}, got.Tables)
		}
	}
}

func TestRecordsHaveUniqueKeysAndPartsShareAPartition(t *testing.T) {
	log := newLog()
	for i := range 100 {
		log.Transaction(3*i, 3, "text")
	}
	var lines bytes.Buffer
	c := settings(t, folderOf(t, log), "output.part_size", "1", "kafka.partitioner", "hash", "kafka.create.partitions", "4")
	_, err := exporter.Run(t.Context(), exporter.Options{Config: c, Output: &lines, Records: true})
	require.NoError(t, err)

	partitions, used := map[int64]int{}, map[int]bool{}
	for line := range bytes.Lines(lines.Bytes()) {
		var record struct {
			Topic, Key, Value string
			Partition         int
			Headers           map[string]string
		}
		var m conformance.Message
		require.NoError(t, errors.Join(json.Unmarshal(line, &record), json.Unmarshal([]byte(record.Value), &m)))
		assert.Equal(t, fmt.Sprintf("%s:%d%s", first, m.Offset, []string{"", "/1", "/2"}[m.Part]), record.Key)
		assert.Equal(t, "binlog", record.Topic)
		assert.Equal(t, map[string]string{"content-type": "application/json", "binlog2kafka-format": "transaction/1"}, record.Headers)
		if m.Part == 0 {
			partitions[m.Offset], used[record.Partition] = record.Partition, true
		}
		assert.Equal(t, partitions[m.Offset], record.Partition)
	}
	assert.Len(t, partitions, 100)
	assert.Len(t, used, 4)
}

func TestWhatIsPassedOverIsCountedAndLogged(t *testing.T) {
	log := newLog().
		Begin().TableMap("mysql", "rds_heartbeat2").Rows(9, 1, "").Commit().
		Begin().Query("INSERT INTO mysql.rds_heartbeat2(id, value) values (1,2) ON DUPLICATE KEY UPDATE value = 2").Commit().
		Begin().Event(100, 0x80, []byte("padding")).Insert(0).Commit().
		Begin().Insert(9).Query("ROLLBACK").
		XA("START", "x").Insert(9).Prepare("x")
	o := dump(t, folderOf(t, log))
	assert.Equal(t, []int{0}, ids(t, o.lines))
	assert.Equal(t, map[string]int64{"rds_housekeeping": 2, "unknown_event": 1}, o.Skipped)
	assert.Equal(t, []int64{1, 2, 1, 1}, []int64{o.Published, o.Empty, o.RolledBack, o.Prepared})
	assert.Len(t, o.Undecided, 1)
	for _, words := range []string{"housekeeping", "unknown type", "rolled back", "undecided"} {
		assert.Contains(t, o.log, words)
	}
}

func TestPossibleLossStopsUnlessASettingAllowsIt(t *testing.T) {
	for setting, add := range map[string]func(*binlogtest.Log){
		"source.allow_rolled_back_statements": func(l *binlogtest.Log) { l.Begin().Query("DELETE FROM myisam").Query("ROLLBACK") },
		"source.allow_unprepared_commits":     func(l *binlogtest.Log) { l.XA("COMMIT", "earlier") },
	} {
		log := newLog().Transaction(0, 1, "")
		add(log)
		folder := folderOf(t, log.Transaction(1, 1, ""))
		stopped := tryDump(t, folder)
		requireKind(t, exporter.Input, stopped.err, setting, first+":")
		assert.Equal(t, []int{0}, ids(t, stopped.lines))

		allowed := dump(t, folder, setting, "true")
		assert.Equal(t, []int{0, 1}, ids(t, allowed.lines))
		assert.Len(t, allowed.Skipped, 1)
	}
}

func TestSpillFaultsNameTheirSetting(t *testing.T) {
	folder := folderOf(t, newLog().Transaction(0, 1, "").Transaction(1, 1000, strings.Repeat("x", 1000)))
	o := tryDump(t, folder, "memory.budget", "1MiB", "spill.max_size", "500KiB")
	requireKind(t, exporter.Settings, o.err, "spill.max_size", first+":")
	assert.Equal(t, []int{0}, ids(t, o.lines))
	requireKind(t, exporter.Other, tryDump(t, folder, "memory.budget", "1MiB", "spill.dir", folder+"/missing").err, "spill.dir")
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, os.ErrClosed }

func TestOutputThatCannotBeWrittenIsNotCounted(t *testing.T) {
	result, err := exporter.Run(t.Context(), exporter.Options{Config: settings(t, binlogtest.Folder("named-types-80")), Output: fullDisk{}})
	requireKind(t, exporter.Other, err, "writing the output")
	assert.Zero(t, result.Records)
}

func TestATransactionWhoseSavepointIsUnclearCanBeLeftBehind(t *testing.T) {
	log := binlogtest.New(binlogtest.Format{Version: "5.7.21"}).Transaction(0, 1, "").
		Begin().Query("SAVEPOINT `a````b`").Insert(7).Query("SAVEPOINT `a``b`").Insert(8).Query("ROLLBACK TO `a``b`").Commit()
	next := fmt.Sprintf("%s:%d", first, log.Len())
	c, folder := newCluster(t), folderOf(t, log.Transaction(1, 1, ""))
	c.requireFailure(exporter.Input, "either of two savepoints", folder)
	require.NoError(t, exporter.Reset(t.Context(), c.options(folder), exporter.ResetOptions{To: next}))
	c.run(folder)
	assert.Equal(t, sequence(2), ids(t, c.lines()))
	assert.Equal(t, []int{1}, ids(t, dump(t, folder, "source.start.position", next).lines))
}

func TestTheEarlierFilesMendAnXACommitWithNoPrepare(t *testing.T) {
	earlier, later := newLog().XA("START", "x").Insert(0).Prepare("x").Rotate(second), newLog().XA("COMMIT", "x")
	c, folder := newCluster(t), binlogtest.Files{second: later.Bytes}.Write(t)
	c.requireFailure(exporter.Input, "binlog2kafka reset", folder)
	binlogtest.Files{first: earlier.Bytes}.WriteTo(t, folder)
	require.NoError(t, exporter.Reset(t.Context(), c.options(""), exporter.ResetOptions{}))
	c.run(folder)
	assert.Equal(t, []int{0}, ids(t, c.lines()))
}
