package archive_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

const (
	first        = "mysql-bin.000001"
	second       = "mysql-bin.000002"
	third        = "mysql-bin.000003"
	fourth       = "mysql-bin.000004"
	transactions = "named-transactions-80"
	evolution    = "tracked-evolution-80"
)

var order = binary.LittleEndian

func dumpPaths(t *testing.T, paths []string, keysAndValues ...string) testrun.Outcome {
	t.Helper()
	c := testrun.Settings(t, "", keysAndValues...)
	c.Source.Paths = paths
	return testrun.DumpWith(t, c)
}

func TestAnArchiveAsItReallyIs(t *testing.T) {
	one, two, three, four := testrun.FourFiles(t, transactions)
	folder := binlogtest.Files{
		"2026/12/9/" + first + ".gz": binlogtest.Gzip(t, one), "2026/12/10/" + first: one[:500], // being unpacked
		"2026/12/10/" + second: zstd.EncodeTo(nil, two), // the name doesn't say so
		"2026/12/10/" + third:  three, "2026/12/11/" + third + ".zst": zstd.EncodeTo(nil, three),
		"2026/12/11/" + fourth: four, "2026/12/11/" + fourth + ".gz": binlogtest.Gzip(t, four)[:100], // being packed
		"mysql-bin.index": []byte("/var/lib/mysql/" + first + "\n"), "SHA256SUMS": []byte("abc"), second + ".md5": []byte("abc"), "error.log.20261225": []byte("text"),
		"mysql-bin.000005.part": one[:300], ".mysql-bin.000005.Xy12ab": one[:300], "mysql-bin.000005.6eF1aB2c": one[:300], ".snapshot/" + first: two,
	}.Write(t)
	o := testrun.Dump(t, folder)
	conformance.Check(t, transactions, o.Lines)
	assert.Equal(t, 10, strings.Count(o.Log, "passing over a file"), o.Log)
	conformance.Check(t, transactions, testrun.Dump(t, filepath.Join(folder, "2026/*/*/mysql-bin.*")).Lines)
}

func TestABinlogUnderAnotherNameIsPassedOverOnlyIfItIsACopy(t *testing.T) {
	one, two, _, _ := testrun.FourFiles(t, transactions)
	testrun.Dump(t, binlogtest.Files{first: one, first + ".bak": one, first + " (1)": one[:1000]}.Write(t))
	for _, files := range []binlogtest.Files{{first: one, second + ".bak": two}, {first: testrun.WithoutLastEvents(one, 1), "copy of " + first + ".old": one}} {
		o := testrun.TryDump(t, files.Write(t))
		testrun.RequireKind(t, exporter.Settings, o.Err, "has events that the others lack", "Give it its name")
		assert.Empty(t, o.Lines)
	}
}

func TestInnoDBsBinlogsAreRefusedByNameAndByContent(t *testing.T) {
	one, _, _, _ := testrun.FourFiles(t, transactions)
	inner := binlogtest.Read(t, binlogtest.Path("faults", "mariadb-innodb-binlog", "binlogs", "binlog-000000.ibb"))
	for _, files := range []binlogtest.Files{{first: one, "binlog-000000.ibb": inner}, {"binlog-000000.IBB": inner}, {first: inner}} {
		testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, files.Write(t)).Err, "MariaDB keeps inside InnoDB", "log_slave_updates")
	}
}

func TestFilesCanBeNamedListedOrPiped(t *testing.T) {
	folder := binlogtest.Folder(transactions)
	conformance.Check(t, transactions, testrun.Dump(t, filepath.Join(folder, "mysql-bin.index")).Lines)
	fromShell, err := filepath.Glob(filepath.Join(folder, "*"))
	require.NoError(t, err)
	slices.Reverse(fromShell)
	conformance.Check(t, transactions, dumpPaths(t, fromShell).Lines)

	index := binlogtest.Files{"b.index": []byte("C:\\data\\" + first + "\r\n" + second + "\r\n"), first: binlogtest.Binlog(t, transactions, "000001")}.Write(t)
	testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, filepath.Join(index, "b.index")).Err, "the index lists", second)

	var lines bytes.Buffer
	log := binlogtest.Binlog(t, "named-types-80", "000001")
	_, err = exporter.Run(t.Context(), exporter.Options{Config: testrun.Settings(t, "-"), Stdin: bytes.NewReader(binlogtest.Gzip(t, log)), Output: &lines})
	require.NoError(t, err)
	conformance.Check(t, "named-types-80", bytes.ReplaceAll(lines.Bytes(), []byte(`"file":"stdin"`), []byte(`"file":"`+first+`"`)))
}

func TestNumbersOutgrowSixDigits(t *testing.T) {
	folder := binlogtest.Files{
		"b.999999": testrun.NewLog().Transaction(0, 1, "").Rotate("b.1000000").Bytes, "b.1000000": testrun.NewLog().Transaction(1, 1, "").Bytes,
	}.Write(t)
	assert.Equal(t, testrun.Sequence(2), testrun.IDs(t, testrun.Dump(t, folder).Lines))
}

func TestWhatIsNoBinlogIsCalledByItsName(t *testing.T) {
	log := binlogtest.Binlog(t, transactions, "000001")
	var tarred, zipped bytes.Buffer
	require.NoError(t, tar.NewWriter(&tarred).WriteHeader(&tar.Header{Name: first}))
	zipper := zip.NewWriter(&zipped)
	require.NoError(t, zipper.Close())
	for want, files := range map[string]binlogtest.Files{
		"a tar file":          {"backup.gz": binlogtest.Gzip(t, tarred.Bytes())},
		"a zip file":          {"backup": zipped.Bytes()},
		"it is empty":         {first: nil},
		"the folder is empty": {},
		"--schema":            {"dump.sql": binlogtest.Read(t, binlogtest.Schema(evolution))},
		"compressed twice":    {first: log, second + ".gz": binlogtest.Gzip(t, binlogtest.Gzip(t, log))},
		"damaged or cut":      {first + ".gz": binlogtest.Gzip(t, log)[:900]},
	} {
		testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, files.Write(t)).Err, want)
	}
}

func TestContinuityIsProved(t *testing.T) {
	one, two, three, four := testrun.FourFiles(t, transactions)
	mariaOne, mariaTwo, mariaThree, mariaFour := testrun.FourFiles(t, "named-transactions-mariadb")
	for want, files := range map[string]binlogtest.Files{
		second + " should follow":                   {first: one, third: three},
		"3 files are missing":                       {first: one, "mysql-bin.000005": three},
		third + " should follow":                    {second: two, fourth: four},
		"the next file is mysql-bin.000005":         {third: three, "mysql-bin.000005": four},
		"this copy was cut short":                   {first: testrun.WithoutLastEvents(one, 1), second: two},
		"did not crash":                             {first: one[:len(one)-60], second: two},
		"the missing GTIDs are 0-1-":                {first: mariaOne, third: mariaThree},
		"and no file holds that":                    {third: testrun.WithoutLastEvents(mariaThree, 5), fourth: mariaFour},
		"does not know of 0-1-":                     {first: mariaOne, second: mariaOne},
		"the server had logged 0-1-17 before mysql": {first: slices.Concat(testrun.WithoutLastEvents(mariaOne, 6), mariaOne[len(testrun.WithoutLastEvents(mariaOne, 1)):]), second: mariaTwo},
	} {
		folder := files.Write(t)
		allow := []string{"source.allow_unprepared_commits", "true"}
		testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, folder, allow...).Err, want, "source.allow_gaps")
		if !strings.HasPrefix(want, "does not know") { // that one repeats an XA name too
			assert.Equal(t, int64(1), testrun.Dump(t, folder, append(allow, "source.allow_gaps", "true")...).Skipped["gap"], want)
		}
	}
}

func TestOnlyACrashExcusesATransactionThatIsCutOff(t *testing.T) {
	one, two, three, four := testrun.FourFiles(t, transactions)
	events := binlogtest.Boundaries(three)
	lastTransaction := three[events[len(events)-6]:]
	for _, tail := range [][]byte{lastTransaction[:10], lastTransaction[:30], testrun.WithoutLastEvents(three, 1)[events[len(events)-6]:]} {
		crashed := slices.Concat(three, tail)
		if len(tail) == 30 { // as the server would have numbered it
			order.PutUint32(crashed[len(three)+13:], uint32(len(three))+order.Uint32(tail[9:]))
		}
		o := testrun.Dump(t, binlogtest.Files{first: one, second: two, third: crashed, fourth: four}.Write(t))
		conformance.Check(t, transactions, o.Lines)
		assert.Contains(t, o.Log, "cut off when its server went down")
		testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, binlogtest.Files{first: one, second: two, third: crashed}.Write(t)).Err, third)
	}
	// A damaged size looks like a cut, and would drop the rest of the file.
	damaged := slices.Clone(three)
	damaged[events[3]+11] ^= 1
	testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, binlogtest.Files{third: damaged, fourth: four}.Write(t)).Err, "impossible event size")
}

func TestServersAreJoinedByGTID(t *testing.T) {
	for _, name := range []string{"failover-84", "failover-mariadb"} {
		t.Run(name, func(t *testing.T) {
			c, older, newer := testrun.NewCluster(t), testrun.Recorded(name, "old"), testrun.Recorded(name, "new")
			testrun.RequireKind(t, exporter.Settings, dumpPaths(t, []string{older, newer}).Err, "LABEL=PATH")
			both := []string{"a=" + older, "b=" + newer}
			o := dumpPaths(t, both)
			require.NoError(t, o.Err)
			assert.Equal(t, testrun.Sequence(64), testrun.IDs(t, o.Lines))
			assert.Equal(t, int64(3), o.DDL)

			// Resuming at each transaction of the second server must not forget the first.
			for _, end := range binlogtest.Boundaries(binlogtest.Read(t, filepath.Join(newer, first))) {
				options := c.Options("", "source.stop.position", "b/"+first+":"+strconv.Itoa(end))
				options.Config.Source.Paths = both
				if _, err := exporter.Run(t.Context(), options); err != nil {
					testrun.RequireKind(t, exporter.Settings, err, "nearest good ones")
				}
			}
			options := c.Options("")
			options.Config.Source.Paths = both
			_, err := exporter.Run(t.Context(), options)
			require.NoError(t, err)
			assert.Equal(t, string(o.Lines), string(c.Lines()))
			assert.True(t, strings.HasPrefix(string(c.Records()[0].Key), "a/"+first+":"))

			testrun.RequireKind(t, exporter.Input, dumpPaths(t, []string{"a=" + filepath.Join(older, first), "b=" + filepath.Join(newer, second)}).Err, "no earlier file holds")
		})
	}
}

func TestALogThatStartsOverIsNotTakenForAFailover(t *testing.T) {
	folder := binlogtest.Folder("named-gtids-84")
	twice := []string{"a=" + filepath.Join(folder, first), "b=" + filepath.Join(folder, first)}
	testrun.RequireKind(t, exporter.Input, dumpPaths(t, twice).Err, "log was reset")
	assert.Zero(t, dumpPaths(t, twice, "source.allow_gaps", "true").Repeated)
}

func TestRelayLogs(t *testing.T) {
	for _, name := range []string{"failover-84", "failover-mariadb"} {
		t.Run(name, func(t *testing.T) {
			c, growing := testrun.NewCluster(t), t.TempDir()
			files, err := os.ReadDir(testrun.Recorded(name, "relay"))
			require.NoError(t, err)
			for _, file := range files {
				binlogtest.Files{file.Name(): binlogtest.Read(t, testrun.Recorded(name, "relay", file.Name()))}.WriteTo(t, growing)
				if _, err := c.TryRun(t.Context(), growing); err != nil {
					testrun.RequireKind(t, exporter.Input, err, "never ends")
				}
			}
			assert.Equal(t, testrun.Sequence(60), testrun.IDs(t, c.Lines()))
		})
	}
}

func TestEncryptedBinlogs(t *testing.T) {
	for _, name := range []string{"encrypted-80", "encrypted-84"} {
		t.Run(name, func(t *testing.T) {
			c, folder, keyring := testrun.NewCluster(t), testrun.Recorded(name, "binlogs"), testrun.Recorded(name, "keyring")
			whole := testrun.Dump(t, folder, "source.keyring", keyring)
			assert.Equal(t, testrun.Sequence(10), testrun.IDs(t, whole.Lines))
			for _, m := range conformance.Transactions(t, whole.Lines) {
				c.Run(folder, "source.keyring", keyring, "source.stop.position", config.Position{File: m.File, Offset: m.EndOffset}.String())
			}
			assert.Equal(t, string(whole.Lines), string(c.Lines()))

			packed := binlogtest.Files{first + ".gz": binlogtest.Gzip(t, binlogtest.Read(t, filepath.Join(folder, first)))}.Write(t)
			assert.Equal(t, testrun.Sequence(5), testrun.IDs(t, testrun.Dump(t, packed, "source.keyring", keyring).Lines))
			testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, folder).Err, "source.keyring", "MySQLReplicationKey_")
			testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, folder, "source.keyring", keyring+"-before").Err, "_2")
			testrun.RequireKind(t, exporter.Settings, testrun.TryDump(t, folder, "source.keyring", filepath.Join(folder, first)).Err, "is not the data file")
		})
	}
	testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, testrun.Recorded("encrypted-mariadb", "binlogs")).Err, "MariaDB's encryption", "--raw")
}

func TestOffsetsPassFourGiB(t *testing.T) {
	t.Parallel()
	const paddings = 4100
	start, padded := testrun.NewLog().Bytes, testrun.NewLog().Event(28, 0x80, make([]byte, 1<<20))
	padding := padded.Bytes[len(start):]
	parts := []io.Reader{bytes.NewReader(start)}
	for range paddings {
		parts = append(parts, bytes.NewReader(padding))
	}
	parts = append(parts, bytes.NewReader(testrun.NewLog().Transaction(0, 1, "").Bytes[len(start):]))
	var lines bytes.Buffer
	_, err := exporter.Run(t.Context(), exporter.Options{Config: testrun.Settings(t, "-"), Stdin: io.MultiReader(parts...), Output: &lines})
	require.NoError(t, err)
	assert.Equal(t, int64(len(start)+paddings*len(padding)), conformance.Transactions(t, lines.Bytes())[0].Offset)
}

func TestACompressedTransactionTooLargeForMemoryIsCheckedLikeAnyOther(t *testing.T) {
	inner := binlogtest.New(binlogtest.Format{NoChecksums: true})
	start := inner.Len()
	inner.Transaction(0, 300, testrun.Noise(60_000))
	body := append(order.AppendUint64([]byte{2, 3, 252, 255, 0, 1, 9, 254}, uint64(inner.Len()-start)), 0)
	log := testrun.NewLog().Event(40, 0, append(body, inner.Bytes[start:]...)).Transaction(300, 1, "")
	assert.Equal(t, testrun.Sequence(301), testrun.IDs(t, testrun.Dump(t, testrun.FolderOf(t, log)).Lines))
	testrun.RequireKind(t, exporter.Other, testrun.TryDump(t, testrun.FolderOf(t, log), "spill.dir", "/missing").Err, "spill.dir")

	testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, binlogtest.Files{first: log.Bytes[:17<<20]}.Write(t)).Err, "ends inside an event")
	log.Bytes[17<<20] ^= 1
	o := testrun.TryDump(t, testrun.FolderOf(t, log))
	testrun.RequireKind(t, exporter.Input, o.Err, "checksum")
	assert.Empty(t, o.Lines)
}

// A hook is an output that does something before it takes its first bytes.
type hook struct {
	bytes.Buffer
	first func()
}

func (h *hook) Write(p []byte) (int, error) {
	if h.Len() == 0 {
		h.first()
	}
	return h.Buffer.Write(p)
}

func TestAFileCanBeCompressedAfterItWasListed(t *testing.T) {
	const rows = 200_000 // far more than the budget lets the reader run ahead
	log, next := testrun.NewLog(), testrun.NewLog().Transaction(rows, 1, "")
	for i := 0; i < rows; i += 1000 {
		log.Transaction(i, 1000, "text")
	}
	folder := testrun.FolderOf(t, log.Rotate(second), next)
	output := &hook{first: func() {
		binlogtest.Files{second + ".gz": binlogtest.Gzip(t, next.Bytes)}.WriteTo(t, folder)
		require.NoError(t, os.Remove(filepath.Join(folder, second)))
	}}
	result, err := exporter.Run(t.Context(), exporter.Options{Config: testrun.Settings(t, folder, "memory.budget", "1MiB"), Output: output})
	require.NoError(t, err)
	assert.Equal(t, int64(rows+1), result.Inserts)
}

func TestAPathWithAnEqualsSignIsNoLabelIfItExists(t *testing.T) {
	one, two := testrun.NewLog().Transaction(0, 1, "").Rotate(second).Bytes, testrun.NewLog().Transaction(1, 1, "").Bytes
	t.Chdir(binlogtest.Files{"dt=2026-01/" + first: one, "dt=2026-02/" + second: two, "2026-01/" + first: two}.Write(t))
	for path, want := range map[string]string{
		"dt=2026-*": first, "dt=2026-*/mysql-bin.*": first, "old=dt=2026-*": "old/" + first,
	} {
		lines := testrun.Dump(t, path).Lines
		assert.Equal(t, want, conformance.Transactions(t, lines)[0].File, path)
		assert.Equal(t, []int{0, 1}, testrun.IDs(t, lines), path)
	}
	assert.Equal(t, []int{0}, testrun.IDs(t, testrun.Dump(t, "dt=2026-01").Lines))
	testrun.RequireKind(t, exporter.Settings, testrun.TryDump(t, "dt=2027-*").Err, "dt=2027-*")
}

func TestTheRemediesForAnArchiveWork(t *testing.T) {
	one, two, three := testrun.NewLog().Transaction(0, 1, "").Rotate(second), testrun.NewLog().Transaction(1, 1, "").Rotate(third), testrun.NewLog().Transaction(2, 1, "")
	index := filepath.Join(binlogtest.Files{
		"b.index": []byte(first + "\n" + second + "\n" + third), first: one.Bytes, third: three.Bytes,
	}.Write(t), "b.index")
	testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, index).Err, "source.allow_gaps")
	assert.Equal(t, []int{0, 2}, testrun.IDs(t, testrun.Dump(t, index, "source.allow_gaps", "true").Lines))

	// Each run goes on from where the one before it stopped.
	c, folder := testrun.NewCluster(t), binlogtest.Files{first: one.Bytes[:len(one.Bytes)-60]}.Write(t)
	for _, step := range []struct {
		remedy string
		files  binlogtest.Files
	}{
		{"Copy the file again", binlogtest.Files{first: one.Bytes, second + ".gz": binlogtest.Gzip(t, two.Bytes)[:150]}},
		{"Copy it again from the backup", binlogtest.Files{second + ".gz": binlogtest.Gzip(t, two.Bytes), third: []byte("text")}},
		{"restore it from another copy", binlogtest.Files{third: three.Bytes}},
	} {
		c.RequireFailure(exporter.Input, step.remedy, folder)
		step.files.WriteTo(t, folder)
	}
	c.Run(folder)
	require.NoError(t, os.Remove(filepath.Join(folder, third)))
	c.RequireFailure(exporter.Input, "Put it back", folder)
	binlogtest.Files{third: three.Transaction(3, 1, "").Bytes}.WriteTo(t, folder)
	c.Run(folder)
	assert.Equal(t, testrun.Sequence(4), testrun.IDs(t, c.Lines()))

	other := testrun.FolderOf(t, testrun.NewLog().Transaction(4, 1, ""))
	c.RequireFailure(exporter.Input, "choose another --name", other)
	c.Run(other, "name", "another")
	assert.Equal(t, testrun.Sequence(5), testrun.IDs(t, c.Lines()))
}

func TestNamesAreComparedByTheirPlace(t *testing.T) {
	folder := binlogtest.Files{third + ".gz": binlogtest.Gzip(t, testrun.NewLog().Bytes), second: testrun.NewLog().Rotate(third).Bytes}.Write(t)
	files, err := archive.Open(t.Context(), archive.Options{Paths: []string{folder}, Store: storage.Local{}, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	for file := range files.Heads(t.Context(), 0) {
		require.NoError(t, errors.Join(file.Err, file.Gap))
	}
	assert.Equal(t, []int{-1, 0, 1}, []int{files.Index(first), files.Index(second), files.Index(third)})
	assert.Equal(t, []int{-1, 1, 1}, []int{files.Compare(first, second), files.Compare(third, second), files.Compare(fourth, third)})
}
