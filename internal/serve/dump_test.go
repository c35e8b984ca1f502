package serve_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// whole returns a recorded case's files.
func whole(t *testing.T, name string) (names []string, logs [][]byte) {
	t.Helper()
	for _, path := range testrun.FilesOf(t, binlogtest.Folder(name)) {
		names, logs = append(names, filepath.Base(path)), append(logs, binlogtest.Read(t, path))
	}
	return names, logs
}

func bodies(logs [][]byte) (all []byte) {
	for _, log := range logs {
		all = append(all, body(log)...)
	}
	return all
}

func TestEventsGoOutAsTheyAreStored(t *testing.T) {
	for _, name := range binlogtest.Cases(t, "*") {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, logs := whole(t, name)
			start(t, binlogtest.Folder(name)).logIn().from("", 4, ending|annotated).requireRest(bodies(logs))
		})
	}
}

func TestADumpBeginsAtAnyTransaction(t *testing.T) {
	for _, name := range []string{"named-transactions-84-compressed", "named-transactions-84-no-checksum", "named-transactions-mariadb", "tracked-transactions-57"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t, binlogtest.Folder(name))
			names, logs := whole(t, name)
			for _, group := range conformance.Load(t, name).Groups {
				at := slices.Index(names, group.File)
				for _, offset := range []int64{group.Offset, group.EndOffset} {
					s.logIn().from(group.File, int(offset), ending|annotated).requireRest(logs[at][offset:], bodies(logs[at+1:]))
				}
			}
		})
	}
}

// Debezium asks for the place of a BEGIN, or of a table map.
func TestADumpBeginsAtAnyEvent(t *testing.T) {
	log := testrun.NewLog().Transaction(0, 150, "a").Transaction(150, 1, "b").Bytes
	s := start(t, binlogtest.Files{first: log}.Write(t))
	for _, offset := range binlogtest.Boundaries(log)[1:] {
		c := s.logIn().from(first, offset, ending)
		rotation, _ := c.next()
		assert.Equal(t, string(binary.LittleEndian.AppendUint64(nil, uint64(offset)))+first, string(rotation[parser.HeaderSize:len(rotation)-4]))
		description, _ := c.next()
		assert.Zero(t, description.end(), "it must not move the client")
		for _, e := range []event{rotation, description} {
			assert.Equal(t, crc32.ChecksumIEEE(e[:len(e)-4]), binary.LittleEndian.Uint32(e[len(e)-4:]))
		}
		c.requireRest(log[offset:])
	}
}

func TestPlacesThatTheArchiveLacksAreRefused(t *testing.T) {
	files := testrun.Series(3, 1, "a")
	delete(files, first)
	s, size := start(t, files.Write(t)), len(files[second])
	for cause, c := range map[string]*client{
		`and not "mysql-bin.000001"`: s.logIn().from(first, 4, ending),
		`and not "other.000002"`:     s.logIn().from("other.000002", 4, ending),
		"and not that file":          s.logIn().from("../"+password, 4, ending),
		"before a file's first":      s.logIn().from(second, 3, ending),
		"inside the event":           s.logIn().from(second, size-1, ending),
		"past the end":               s.logIn().from(second, size+1, ending),
		"lists no GTIDs":             s.logIn().after(""),
		"hasn't said that it knows":  s.logIn("@master_binlog_checksum = NULL").from(second, 4, ending),
	} {
		assert.Empty(t, c.requireFailure(cause))
	}
}

// lacked returns a log's transactions from one on, with the events that are in none.
func lacked(log []byte, from int) []byte {
	head, transactions := binlogtest.Transactions(log)
	stored := slices.Concat(body(head), slices.Concat(transactions[from:]...))
	return append(stored, log[len(head)+len(slices.Concat(transactions...)):]...)
}

func gtidOf(transaction []byte) (server string, number int) {
	const uuidAt = parser.HeaderSize + 1
	return uuid.UUID(transaction[uuidAt:]).String(), int(binary.LittleEndian.Uint64(transaction[uuidAt+16:]))
}

func upTo(transaction []byte) string {
	server, number := gtidOf(transaction)
	return fmt.Sprint(server, ":1-", number)
}

func TestADumpByGTIDHasWhatItsClientLacks(t *testing.T) {
	folder := testrun.Recorded("failover-84", "old")
	s, logs := start(t, folder), testrun.LogsOf(t, folder)
	s.logIn().after("").requireRest(bodies(logs))
	_, earlier := binlogtest.Transactions(logs[0])
	_, later := binlogtest.Transactions(logs[1])
	for i, had := range earlier[:len(earlier)-1] {
		s.logIn().after(upTo(had)).requireRest(lacked(logs[0], i+1), body(logs[1]))
	}
	s.logIn().after(upTo(earlier[len(earlier)-1])).requireRest(body(logs[1]))
	for i, had := range later {
		s.logIn().after(upTo(had) + ",3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5").requireRest(lacked(logs[1], i+1))
	}

	server, last := gtidOf(later[len(later)-1])
	s.logIn().after(fmt.Sprint(server, ":1-", last+1)).requireFailure("past the archive's last transaction")
	_, next := gtidOf(later[0])
	purged := start(t, binlogtest.Files{second: logs[1]}.Write(t))
	assert.Empty(t, purged.logIn().after(upTo(earlier[1])).requireFailure(fmt.Sprint("It lacks ", server, ":3-", next-1)))
}

func TestADumpByMariaDBsGTID(t *testing.T) {
	const name = "named-transactions-mariadb"
	s, groups := start(t, binlogtest.Folder(name)), conformance.Load(t, name).Groups
	names, logs := whole(t, name)
	for i, had := range groups {
		got, err := s.logIn("@slave_connect_state = '"+*had.GTID+"'").from("", 4, ending|annotated).rest()
		require.NoError(t, err)
		for j, group := range groups {
			require.Equal(t, j > i, bytes.Contains(got, logs[slices.Index(names, group.File)][group.Offset:group.EndOffset]), "%s after %s", *group.GTID, *had.GTID)
		}
	}
	s.logIn("@slave_connect_state = '0-99-3'").from("", 4, ending).requireFailure("another history")
	s.logIn("@mariadb_slave_capability = 2").from("", 4, ending).requireFailure("Use a newer one")
	plain, err := s.logIn().from("", 4, ending).rest()
	require.NoError(t, err)
	assert.Less(t, len(plain), len(bodies(logs)), "annotations are sent only if asked for")
}

func TestADumpCrossesAFailover(t *testing.T) {
	files := binlogtest.Files{}
	var want []int
	for folder, server := range map[string]string{"old": "server-11/", "new": "server-10/"} {
		for _, path := range testrun.FilesOf(t, testrun.Recorded("failover-84", folder)) {
			files[server+filepath.Base(path)] = binlogtest.Read(t, path)
		}
	}
	s, seen := start(t, files.Write(t)), map[string][]int{}
	c := s.logIn().after("")
	for e, err := c.next(); e != nil || err != nil; e, err = c.next() {
		if require.NoError(t, err); e.kind() == parser.EventGTID {
			server, number := gtidOf(e)
			seen[server] = append(seen[server], number)
		}
	}
	require.Len(t, seen, 2)
	for server, numbers := range seen {
		want = want[:0]
		for _, log := range files {
			_, transactions := binlogtest.Transactions(log)
			for _, transaction := range transactions {
				if own, number := gtidOf(transaction); own == server {
					want = append(want, number)
				}
			}
		}
		assert.Equal(t, slices.Compact(slices.Sorted(slices.Values(want))), numbers)
	}
	s.logIn().from(first, 4, ending).requireFailure("start by GTID")
}

func TestEncryptedFilesGoOutInTheClear(t *testing.T) {
	folder, keyring := testrun.Recorded("encrypted-84", "binlogs"), testrun.Recorded("encrypted-84", "keyring")
	c, copied, file := start(t, folder, "source.keyring", keyring).logIn().from(first, 4, ending), binlogtest.Files{}, ""
	for e, err := c.next(); e != nil || err != nil; e, err = c.next() {
		if require.NoError(t, err); e.isMadeUp() {
			file = string(e[parser.HeaderSize+8 : len(e)-4])
			copied[file] = []byte("\xfebin")
		} else {
			copied[file] = append(copied[file], e...)
		}
	}
	assert.Equal(t, testrun.Sequence(10), testrun.IDs(t, testrun.Dump(t, copied.Write(t)).Lines))
}

func TestLargeTransactionsAndEvents(t *testing.T) {
	small := len(testrun.NewLog().Rows(0, 1, "").Bytes) - len(testrun.NewLog().Bytes)
	log := testrun.NewLog().Transaction(0, 3000, testrun.Noise(1000)).Begin().TableMap("d", "t")
	for _, size := range []int{1<<24 - 3, 1<<24 - 2, 1<<24 - 1} { // with its first byte, the second fills a packet
		log.Rows(0, 1, strings.Repeat("x", size-small))
	}
	later := testrun.NewLog().Transaction(0, 1, "a").Bytes
	folder := binlogtest.Files{first: log.Commit().Rotate(second).Bytes, second: later}.Write(t)
	start(t, folder).logIn().from(first, 4, ending).requireRest(body(log.Bytes), body(later))
	assert.Empty(t, start(t, folder, "spill.max_size", "2MiB").logIn().from(first, 4, ending).requireFailure("spill.max_size"))
}

func TestAFaultEndsADumpAfterWholeTransactions(t *testing.T) {
	log := testrun.NewLog().Transaction(0, 1, "a")
	end := log.Len()
	log.Transaction(1, 3000, strings.Repeat("secret", 200)).Rotate(second)
	damaged := slices.Clone(log.Bytes)
	damaged[len(damaged)-200] ^= 1
	later := testrun.NewLog().Transaction(2, 1, "b").Bytes
	for cause, c := range map[string]struct {
		files binlogtest.Files
		want  []byte
	}{
		"checksum":     {binlogtest.Files{first: damaged, second: later}, log.Bytes[:end]},
		first:          {binlogtest.Files{first: log.Bytes[:len(log.Bytes)-200], second: later}, log.Bytes[:end]},
		"Add what is ": {binlogtest.Files{first: log.Bytes, "mysql-bin.000003": later}, log.Bytes},
	} {
		s := start(t, c.files.Write(t))
		assert.True(t, bytes.Equal(body(c.want), s.logIn().from(first, 4, ending).requireFailure(cause)), cause)
		assert.NotContains(t, s.log.String(), "secret")
	}
}

func TestWhatACrashHasCutOffIsNotSent(t *testing.T) {
	const name = "named-transactions-80"
	_, _, crashed, next := testrun.FourFiles(t, name)
	groups := slices.DeleteFunc(conformance.Load(t, name).Groups, func(g conformance.Group) bool { return g.File != "mysql-bin.000003" })
	s := start(t, binlogtest.Files{"mysql-bin.000003": testrun.WithoutLastEvents(crashed, 1), "mysql-bin.000004": next}.Write(t))
	s.logIn().from("", 4, ending).requireRest(body(crashed[:groups[len(groups)-1].Offset]), body(next))
}

// awaitHeartbeat returns the stored events before one for a place.
func (c *client) awaitHeartbeat(file string, offset int) (stored []byte) {
	for {
		e, err := c.next()
		require.NoError(c.t, err)
		if e.kind() == parser.EventHeartbeat && e.end() == offset && string(e[parser.HeaderSize:len(e)-4]) == file {
			return stored
		} else if !e.isMadeUp() && e.kind() != parser.EventFormatDescription {
			stored = append(stored, e...)
		}
	}
}

const beats = "@master_heartbeat_period = 1000000"

func TestAClientWaitsAtTheEnd(t *testing.T) {
	log := testrun.NewLog().Transaction(0, 1, "a").Rotate(second).Bytes
	s := start(t, binlogtest.Files{first: log}.Write(t))
	c := s.logIn(beats).from(first, 4, waiting)
	assert.Equal(t, body(log), c.awaitHeartbeat(second, 4))
	s.awaitLog("has been sent all of the archive")
	own := s.gauges.Clients()[0]
	assert.Equal(t, "7 mysql-bin.000002 4 true", fmt.Sprint(own.ServerID, " ", own.File, " ", own.Offset, own.IsCaughtUp))

	assert.Empty(t, s.logIn(beats).from(second, 4, waiting).awaitHeartbeat(second, 4), "one that comes back has it all")
	require.NoError(t, c.Close())
	require.Eventually(t, func() bool { return len(s.gauges.Clients()) == 1 }, time.Minute, time.Millisecond)
}

func TestAnArchiveThatGrows(t *testing.T) {
	log := testrun.NewLog().Transaction(0, 1, "a")
	end := int(log.Len())
	log.Transaction(1, 200, "b").Rotate(second)
	folder := binlogtest.Files{first: log.Bytes[:end+200]}.Write(t)
	s := start(t, folder, "source.follow", "true", "source.poll_interval", "10ms")
	c := s.logIn(beats).from(first, 4, waiting)
	assert.Equal(t, body(log.Bytes[:end]), c.awaitHeartbeat(first, end))

	later := testrun.NewLog().Transaction(201, 1, "c").Bytes
	binlogtest.Files{first: log.Bytes}.WriteTo(t, folder)
	binlogtest.Files{second + ".gz": binlogtest.Gzip(t, later)}.WriteTo(t, folder)
	assert.Equal(t, slices.Concat(log.Bytes[end:], body(later)), c.awaitHeartbeat(second, len(later)))
	require.Eventually(t, func() bool {
		var file, offset, rest string
		err := s.logIn().session.QueryRowContext(t.Context(), "SHOW MASTER STATUS").Scan(&file, &offset, &rest, &rest, &rest)
		return err == nil && file == second && offset == fmt.Sprint(len(later))
	}, time.Minute, 20*time.Millisecond)
}

// The list of the second file ends at 9, and the first file goes on to 15.
func TestGTIDsThatAFilesListOmitsAreSentAndAreNoGap(t *testing.T) {
	folder := testrun.Recorded("omitted-gtids")
	s, logs := start(t, folder), testrun.LogsOf(t, folder)
	_, transactions := binlogtest.Transactions(logs[0])
	s.logIn().after(upTo(transactions[8])).requireRest(lacked(logs[0], 9), bodies(logs[1:]))
	s.logIn().from("mysql-bin.000015", 4, ending).requireRest(bodies(logs[1:]))
}
