package exporter_test

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
)

func TestStoppingAndStartingAtAnyTransactionSplitsTheOutput(t *testing.T) {
	for _, name := range []string{"named-gtids-84", "named-transactions-84-compressed", "named-transactions-mariadb"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			folder := binlogtest.Folder(name)
			whole := dump(t, folder).lines
			lines, messages := slices.Collect(bytes.Lines(whole)), conformance.Transactions(t, whole)
			requireSplit := func(at int, stopKey, startKey, value string) {
				require.Equal(t, string(bytes.Join(lines[:at], nil)), string(dump(t, folder, stopKey, value).lines), "%s %s", stopKey, value)
				require.Equal(t, string(bytes.Join(lines[at:], nil)), string(dump(t, folder, startKey, value).lines), "%s %s", startKey, value)
			}
			var gtids []string
			for _, g := range conformance.Load(t, name).Groups {
				at := slices.IndexFunc(messages, func(m conformance.Message) bool { return m.File > g.File || m.File == g.File && m.Offset >= g.Offset })
				requireSplit(at, "source.stop.position", "source.start.position", position(&g))
				if len(gtids) > 0 {
					requireSplit(at, "source.stop.gtids", "source.start.after_gtids", strings.Join(gtids, ",\n"))
				}
				if g.GTID != nil {
					gtids = append(gtids, *g.GTID)
				}
				if moment := messages[at].CommitTime; strings.Contains(moment, ".") {
					requireSplit(at, "source.stop.time", "source.start.time", moment)
				}
			}
		})
	}
}

func TestATimeIsEchoedBackInUTC(t *testing.T) {
	moment := time.Now().AddDate(50, 0, 0).Format(time.DateOnly)
	o := dump(t, binlogtest.Folder(transactions), "source.start.time", moment+" 12:00+02:00")
	assert.Contains(t, o.log, "utc="+moment+"T10:00:00Z")
	assert.Contains(t, o.log, "ends before the start")
}

func TestAPositionInsideAnEventIsRefusedWithItsNeighbours(t *testing.T) {
	g := conformance.Load(t, transactions).Groups[5]
	for _, key := range []string{"source.start.position", "source.stop.position"} {
		o := tryDump(t, binlogtest.Folder(transactions), key, fmt.Sprintf("/var/lib/mysql/%s:%d", g.File, g.Offset+1))
		requireKind(t, exporter.Settings, o.err, fmt.Sprintf("%s:%d and %[1]s:%[3]d", g.File, g.Offset, g.EndOffset))
		assert.Empty(t, o.lines)
		requireKind(t, exporter.Settings, tryDump(t, binlogtest.Folder(transactions), key, first+":999999").err, "past the end", second+":4")
		requireKind(t, exporter.Settings, tryDump(t, binlogtest.Folder(transactions), key, "binlog.000001:4").err, "its first is "+first)
	}
}

func TestAnArchiveThatDoesNotCoverWhatIsAskedIsAGap(t *testing.T) {
	const name = "named-transactions-mariadb"
	_, _, three, four := fourFiles(t, name)
	folder := binlogtest.Files{third: three, fourth: four}.Write(t)
	for _, c := range [][3]string{
		{"source.start.position", second + ":4", "the archive begins here"},
		{"source.start.time", "2020-01-01", "the archive begins at"},
		{"source.start.after_gtids", "0-1-3", "before the archive begins"},
		{"source.stop.position", "mysql-bin.000009:500", "before the stop"},
		{"source.stop.position", fourth + ":999999", "before the stop"},
		{"source.stop.gtids", "0-1-999", "without 0-1-999"},
	} {
		requireKind(t, exporter.Input, tryDump(t, folder, c[0], c[1]).err, "gap", c[2])
		assert.Equal(t, string(dump(t, folder).lines), string(dump(t, folder, c[0], c[1], "source.allow_gaps", "true").lines))
	}
	requireKind(t, exporter.Settings, tryDump(t, binlogtest.Folder(transactions), "source.start.after_gtids", "0-1-3").err, "has no GTIDs")
}

func TestResetMovesPastAnIncidentAndBack(t *testing.T) {
	c, folder := newCluster(t), recorded("incident")
	_, err := c.tryRun(t.Context(), folder)
	requireKind(t, exporter.Input, err, "changes are missing", "reset --to")
	past := regexp.MustCompile(`goes on at (\S+\d)`).FindStringSubmatch(err.Error())[1]
	assert.Equal(t, []int{1}, ids(t, dump(t, folder, "source.start.position", past).lines))

	before := c.checkpoint()
	requireKind(t, exporter.Settings, exporter.Reset(t.Context(), c.options(folder), exporter.ResetOptions{To: first + ":200"}), "nearest good ones")
	assert.Equal(t, before, c.checkpoint(), "a mistake fences nobody")

	require.NoError(t, exporter.Reset(t.Context(), c.options(folder), exporter.ResetOptions{To: past}))
	assert.Equal(t, past, c.checkpoint().Position.String())
	c.run(folder)
	assert.Equal(t, sequence(2), ids(t, c.lines()))

	require.NoError(t, exporter.Reset(t.Context(), c.options(folder), exporter.ResetOptions{To: past}))
	c.run(folder)
	assert.Equal(t, []int{0, 1, 1}, ids(t, c.lines()))
}

func TestResetRebuildsDefinitionsAndUndecidedXAEvenPastDamage(t *testing.T) {
	c := newCluster(t)
	log := func(number string) []byte {
		return binlogtest.Read(t, recorded("failover-84", "old", "mysql-bin."+number))
	}
	folder := binlogtest.Files{first: log("000001")[:len(log("000001"))-9], second: log("000002")}.Write(t)
	require.NoError(t, exporter.Reset(t.Context(), c.options(folder), exporter.ResetOptions{To: second}))
	assert.Len(t, c.checkpoint().Undecided, 1)
	c.run(folder)
	assert.Equal(t, sequence(61)[3:], ids(t, c.lines()))
}
