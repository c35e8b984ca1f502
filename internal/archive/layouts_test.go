package archive_test

import (
	"bytes"
	"crypto/md5"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

// Each layout is made as its tool's source makes it.

var realLogs = conformance.DebeziumCase("evolution-schemas").Path("binlogs")

// node returns a real server's transactions, whose GTIDs begin at 3, in files of so many each.
func node(t *testing.T, id uint32, counts ...int) binlogtest.Files {
	t.Helper()
	return binlogtest.Recut(binlogtest.Cut{Series: "mysql-bin", ServerID: id, Counts: counts}, testrun.LogsOf(t, realLogs)...)
}

func only(files binlogtest.Files, numbers ...int) binlogtest.Files {
	some := binlogtest.Files{}
	for _, number := range numbers {
		name := fmt.Sprintf("mysql-bin.%06d", number)
		some[name] = files[name]
	}
	return some
}

func merged(all ...binlogtest.Files) binlogtest.Files {
	files := binlogtest.Files{}
	for _, some := range all {
		maps.Copy(files, some)
	}
	return files
}

func under(prefix string, files binlogtest.Files) binlogtest.Files {
	return files.Renamed(func(name string) string { return prefix + name })
}

func linesOf(t *testing.T, files binlogtest.Files) string {
	t.Helper()
	return string(testrun.Dump(t, files.Write(t)).Lines)
}

var places = regexp.MustCompile(`"file":"[^"]*","offset":\d+,"end_offset":\d+`)

func placeless(lines []byte) string { return string(places.ReplaceAll(lines, nil)) }

// checkLayout reads a folder locally and from a bucket, and resumes after each transaction. Side files must cause no line in the log.
func checkLayout(t *testing.T, files binlogtest.Files) (o testrun.Outcome) {
	t.Helper()
	folder, c := files.Write(t), testrun.NewSerialCluster(t)
	o = testrun.Dump(t, folder)
	assert.Equal(t, string(o.Lines), string(testrun.Dump(t, testrun.Upload(t, testserver.StartS3(t), "p", files)).Lines))
	for _, m := range conformance.Transactions(t, o.Lines) {
		c.Run(folder, "source.stop.position", fmt.Sprintf("%s:%d", m.File, m.EndOffset))
	}
	c.Run(folder)
	assert.Equal(t, string(o.Lines), string(c.Lines()))
	assert.NotRegexp(t, `passing over a file.*(gtid-set|\.json|\.yaml|last-binlog|dump\.tar|basebackups)`, o.Log)
	return o
}

// collected returns what Percona's collector uploads of some files: none that has no transaction.
func collected(files binlogtest.Files, hasNumbers bool) binlogtest.Files {
	objects := binlogtest.Files{"last-binlog-set-uuid": nil, "gtid-binlog-cache.json": []byte("{}"), "db-full/ibdata1.lz4.00000000000000000000": nil}
	for name, log := range files {
		if _, transactions := binlogtest.Transactions(log); len(transactions) > 0 {
			number := map[bool]string{true: filepath.Ext(name)[1:] + "_"}[hasNumbers]
			object := fmt.Sprintf("binlog_%d_%s%x", order.Uint32(transactions[0]), number, md5.Sum(log))
			objects[object], objects[object+"-gtid-set"] = log, []byte("uuid:1-2")
		}
	}
	return objects
}

func TestPerconasOperatorForPXC(t *testing.T) {
	a, b := node(t, 1, 3, 0, 0, 4, 5, 100), node(t, 2, 5, 5, 100)
	for _, hasNumbers := range []bool{true, false} {
		assert.Equal(t, linesOf(t, a), string(checkLayout(t, collected(a, hasNumbers)).Lines))

		o := checkLayout(t, merged(collected(only(a, 1, 4), hasNumbers), collected(only(b, 2, 3), hasNumbers)))
		assert.Equal(t, placeless([]byte(linesOf(t, a))), placeless(o.Lines))
		assert.Contains(t, string(o.Lines), `"file":"server-2/`+second)

		testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, collected(only(a, 1, 5), hasNumbers).Write(t)).Err, ":6-9")
	}
}

func TestAPipelineOutlastsItsServersFilesComingAndGoing(t *testing.T) {
	a, b, c := node(t, 1, 3, 4, 12, 100), node(t, 2, 5, 5, 3, 3, 100), testrun.NewSerialCluster(t)
	for _, files := range []binlogtest.Files{
		collected(only(a, 1), true),
		merged(collected(only(a, 1, 2), true), collected(only(b, 2, 3), true)),
		collected(only(b, 3, 4), true),                                      // the first server's have expired
		merged(collected(only(a, 3), true), collected(only(b, 3, 4), true)), // it began earlier, and goes further
	} {
		c.Run(files.Write(t))
	}
	assert.Equal(t, placeless([]byte(linesOf(t, only(a, 1, 2, 3)))), placeless(c.Lines()))
	keys := map[string]bool{}
	for _, record := range c.Records() {
		keys[string(record.Key)] = true
	}
	assert.Len(t, keys, len(c.Records()))
}

func TestFollowingACollectorThatChangesItsServer(t *testing.T) {
	a, b, folder := node(t, 1, 3, 4, 5, 100), node(t, 2, 5, 5, 100), t.TempDir()
	f := testrun.NewSerialCluster(t).Follow(folder)
	for _, step := range []struct {
		files       binlogtest.Files
		label, name string
	}{{a, "", first}, {a, "", second}, {b, "server-2/", second}, {a, "", third}, {b, "server-2/", third}} {
		for name, data := range collected(binlogtest.Files{step.name: step.files[step.name]}, true) {
			if !strings.Contains(name, "/") {
				f.Deliver(name, data)
			}
		}
		f.Reaches(step.label+step.name, len(step.files[step.name]))
	}
	f.Stop()
	assert.Equal(t, placeless([]byte(linesOf(t, a))), placeless(f.Lines()))
}

func TestOneFolderOfSeveralServers(t *testing.T) {
	for _, name := range []string{"failover-84", "failover-mariadb"} {
		t.Run(name, func(t *testing.T) {
			files := binlogtest.Files{"index.yaml": []byte("apiVersion: v1")}
			for folder, server := range map[string]string{"old": "server-11/", "new": "server-10/"} {
				for _, path := range testrun.FilesOf(t, testrun.Recorded(name, folder)) {
					files[server+filepath.Base(path)+".gz"] = binlogtest.Gzip(t, binlogtest.Read(t, path))
				}
			}
			assert.Equal(t, testrun.Sequence(64), testrun.IDs(t, checkLayout(t, files).Lines))
		})
	}
}

func TestLogsThatAreNotOfOneHistoryAreNotMerged(t *testing.T) {
	one, other := node(t, 1, 3, 100), binlogtest.Recut(binlogtest.Cut{Series: "mysql-bin", ServerID: 2}, binlogtest.Binlog(t, "named-gtids-84", "000001"))
	testrun.RequireKind(t, exporter.Settings, testrun.TryDump(t, merged(under("a/", one), under("b/", other)).Write(t)).Err, "LABEL=PATH")

	// After a reset the server gives the same GTIDs again, in files of lower numbers.
	testrun.RequireKind(t, exporter.Settings, testrun.TryDump(t, merged(
		collected(only(node(t, 1, 0, 0, 0, 2, 100), 4), true), collected(only(node(t, 1, 5, 100), 2), true),
	).Write(t)).Err, "was reset")
}

func TestWALG(t *testing.T) {
	plain, files := node(t, 1, 3, 0, 4, 100), binlogtest.Files{"binlog_sentinel_005.json": []byte("{}"), "basebackups_005/stream_1/stream.lz4": nil}
	for name, log := range only(plain, 1, 3, 4) { // it skips a file that adds no GTID
		var packed bytes.Buffer
		w := lz4.NewWriter(&packed)
		_, err := w.Write(log)
		require.NoError(t, err)
		require.NoError(t, w.Close())
		files["binlog_005/"+name+".lz4"] = packed.Bytes()
	}
	assert.Equal(t, linesOf(t, plain), string(checkLayout(t, files).Lines))

	delete(files, "binlog_005/"+third+".lz4")
	c := testrun.NewSerialCluster(t)
	c.RequireFailure(exporter.Input, "This run has published nothing", files.Write(t))

	for _, suffix := range []string{".lz4", ".br"} {
		encrypted := binlogtest.Files{"binlog_005/" + first + suffix: bytes.Repeat([]byte{0x9b, 0xf1, 0x07}, 300)}
		testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, encrypted.Write(t)).Err, "wal-g binlog-fetch")
	}
}

func TestEachWrappingThatARealToolMade(t *testing.T) {
	old := testrun.Recorded("failover-84", "old")
	want := testrun.Dump(t, old).Lines
	entries, err := os.ReadDir(testrun.Recorded("wrapped"))
	require.NoError(t, err)
	require.Len(t, entries, 8)
	for _, entry := range entries {
		files := binlogtest.Files{first: binlogtest.Read(t, old+"/"+first), entry.Name(): binlogtest.Read(t, testrun.Recorded("wrapped", entry.Name()))}
		folder, c := files.Write(t), testrun.NewSerialCluster(t)
		c.Run(folder, "source.stop.position", fmt.Sprintf("%s:%d", second, conformance.Transactions(t, want)[6].EndOffset))
		c.Run(folder)
		assert.Equal(t, string(want), string(c.Lines()), entry.Name())
	}
}

func TestAMissingFileIsAGapWhereTheServerNoLongerGivesGTIDs(t *testing.T) {
	files := node(t, 1, 3, 0, 100)
	anonymous := binlogtest.WithoutChecksums(files[third])
	anonymous[binlogtest.Boundaries(anonymous)[2]+4] = 34
	testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, binlogtest.Files{first: files[first], third: anonymous}.Write(t)).Err, second+" should follow")
}

func TestMOCO(t *testing.T) {
	plain := node(t, 1, 5, 6, 6)
	open := func(log []byte, transactions int) []byte {
		head, all := binlogtest.Transactions(log)
		return log[:len(head)+len(slices.Concat(all[:transactions]...))]
	}
	backup := func(at string, files binlogtest.Files) binlogtest.Files {
		folder := "moco/shop/db/" + at + "/"
		return binlogtest.Files{folder + "binlog.tar.zst": zstd.EncodeTo(nil, under("binlog/", files).Tar(t)), folder + "dump.tar": []byte("unread")}
	}
	backups := []binlogtest.Files{
		backup("20260101-000000", binlogtest.Files{first: binlogtest.WithoutFirst(plain[first], 2), second: open(plain[second], 3)}),
		backup("20260102-000000", binlogtest.Files{second: binlogtest.WithoutFirst(plain[second], 2), third: open(plain[third], 1)}),
		backup("20260103-000000", binlogtest.Files{second: binlogtest.WithoutFirst(plain[second], 5), third: plain[third], fourth: plain[fourth]}),
	}
	all := conformance.Transactions(t, []byte(linesOf(t, plain)))
	o := checkLayout(t, merged(backups...))
	want := testrun.Dump(t, plain.Write(t), "source.start.position", fmt.Sprintf("%s:%d", first, all[2].Offset)).Lines
	assert.Equal(t, placeless(want), placeless(o.Lines))
	assert.Equal(t, 1, strings.Count(o.Log, "offsets in their records are not the server's"))

	c := testrun.NewSerialCluster(t)
	for i := range backups {
		c.Run(merged(backups[:i+1]...).Write(t))
	}
	assert.Equal(t, placeless(want), placeless(c.Lines()))

	testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, merged(backups[0], backups[2]).Write(t)).Err, ":11-12")
	testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, backups[0].Write(t), "source.start.after_gtids", *all[0].GTID).Err, "came after the start")
}

func TestAlibabasHostsInOneFolder(t *testing.T) {
	primary, standby, files := node(t, 1, 4, 4, 4, 100), node(t, 2, 0, 0, 0, 0, 0, 0, 2, 8, 100), binlogtest.Files{}
	for name, log := range merged(only(primary, 2, 3, 4), only(standby, 7, 8)) {
		files[name+".tar"] = binlogtest.Files{name: log}.Tar(t)
	}
	assert.Equal(t, placeless([]byte(linesOf(t, primary))), placeless(checkLayout(t, files).Lines))
}

func TestAPrefixBeforeTheServersNameIsTakenOff(t *testing.T) {
	plain := testrun.Series(4, 2, "")
	for _, rename := range []func(string) string{
		func(name string) string { return "cdb1234_binlog_" + name },
		func(name string) string { return "2026010" + name[len(name)-1:] + "_" + name },
	} {
		files := plain.Renamed(rename)
		assert.Equal(t, linesOf(t, plain), string(checkLayout(t, files).Lines))
		assert.Len(t, testrun.IDs(t, testrun.Dump(t, files.Write(t), "source.start.position", rename(third)+":4").Lines), 4)

		// An open file doesn't show the server's name, so this pipeline begins under the stored one, and keeps to that.
		c := testrun.NewSerialCluster(t)
		c.Run(binlogtest.Files{rename(first): testrun.WithoutLastEvents(plain[first], 1)}.Write(t))
		c.Run(files.Write(t))
		assert.Equal(t, testrun.Sequence(8), testrun.IDs(t, c.Lines()))
		assert.Equal(t, rename(fourth), c.Checkpoint().Position.File)
	}
}

func TestPerconaBinlogServer(t *testing.T) {
	withNotes := func(files binlogtest.Files) binlogtest.Files {
		notes := binlogtest.Files{"metadata.json": []byte(`{"version":1,"mode":"gtid"}`)}
		for _, name := range slices.Sorted(maps.Keys(files)) {
			notes[name+".json"], notes["binlog.index"] = []byte("{}"), append(notes["binlog.index"], "./"+name+"\n"...)
		}
		return merged(files, notes)
	}
	plain := node(t, 1, 5, 5)
	o := checkLayout(t, withNotes(plain))
	assert.Equal(t, linesOf(t, plain), string(o.Lines))
	assert.NotContains(t, o.Log, "WARN")

	cut := binlogtest.Cut{Series: "binlog", ServerID: 42, Counts: []int{3, 9}, IsOfBinlogServer: true}
	rewritten := withNotes(binlogtest.Recut(cut, testrun.LogsOf(t, realLogs)...))
	o = checkLayout(t, rewritten)
	assert.Equal(t, placeless([]byte(linesOf(t, plain))), placeless(o.Lines))
	assert.Contains(t, o.Log, "cut the log anew")
	begun := conformance.Transactions(t, o.Lines)[5].CommitTime
	assert.NotEmpty(t, testrun.Dump(t, rewritten.Write(t), "source.start.time", begun).Lines, "a file's own time is that of the copy")
}

func TestAFileThatIsEncryptedIsRefusedWithTheCommandForIt(t *testing.T) {
	for command, file := range map[string][2]string{
		"gpg --decrypt": {".gpg", "\x85\x01\x8c\x03\xff"}, "age --decrypt": {".age", "age-encryption.org/v1\n"}, "openssl enc -d": {".enc", "Salted__\xff"},
		"lzop -d": {".lzo", "\x89LZO\x00"},
	} {
		testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, binlogtest.Files{first + file[0]: []byte(file[1])}.Write(t)).Err, command)
	}
}
