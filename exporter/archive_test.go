package exporter_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"encoding/binary"
	"io"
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
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
)

const fourth = "mysql-bin.000004"

var order = binary.LittleEndian

// fourFiles returns a transactions case: a rotation, a restart, a crash, and a stop.
func fourFiles(t *testing.T, name string) (one, two, three, four []byte) {
	t.Helper()
	return binlogtest.Binlog(t, name, "000001"), binlogtest.Binlog(t, name, "000002"), binlogtest.Binlog(t, name, "000003"), binlogtest.Binlog(t, name, "000004")
}

func dumpPaths(t *testing.T, paths []string, keysAndValues ...string) outcome {
	t.Helper()
	c := settings(t, "", keysAndValues...)
	c.Source.Paths = paths
	return dumpWith(t, c)
}

func TestAnArchiveAsItReallyIs(t *testing.T) {
	one, two, three, four := fourFiles(t, transactions)
	folder := binlogtest.Files{
		"2026/12/9/" + first + ".gz": binlogtest.Gzip(t, one), "2026/12/10/" + first: one[:500], // being unpacked
		"2026/12/10/" + second: zstd.EncodeTo(nil, two), // the name doesn't say so
		"2026/12/10/" + third:  three, "2026/12/11/" + third + ".zst": zstd.EncodeTo(nil, three),
		"2026/12/11/" + fourth: four, "2026/12/11/" + fourth + ".gz": binlogtest.Gzip(t, four)[:100], // being packed
		"mysql-bin.index": []byte("/var/lib/mysql/" + first + "\n"), "SHA256SUMS": []byte("abc"), second + ".md5": []byte("abc"), "error.log.20261225": []byte("text"),
		"mysql-bin.000005.part": one[:300], ".mysql-bin.000005.Xy12ab": one[:300], "mysql-bin.000005.6eF1aB2c": one[:300], ".snapshot/" + first: two,
	}.Write(t)
	o := dump(t, folder)
	conformance.Check(t, transactions, o.lines)
	assert.Equal(t, 10, strings.Count(o.log, "passing over a file"), o.log)
	conformance.Check(t, transactions, dump(t, filepath.Join(folder, "2026/*/*/mysql-bin.*")).lines)
}

func TestFilesCanBeNamedListedOrPiped(t *testing.T) {
	folder := binlogtest.Folder(transactions)
	conformance.Check(t, transactions, dump(t, filepath.Join(folder, "mysql-bin.index")).lines)
	fromShell, err := filepath.Glob(filepath.Join(folder, "*"))
	require.NoError(t, err)
	slices.Reverse(fromShell)
	conformance.Check(t, transactions, dumpPaths(t, fromShell).lines)

	index := binlogtest.Files{"b.index": []byte("C:\\data\\" + first + "\r\n" + second + "\r\n"), first: binlogtest.Binlog(t, transactions, "000001")}.Write(t)
	requireKind(t, exporter.Input, tryDump(t, filepath.Join(index, "b.index")).err, "the index lists", second)

	var lines bytes.Buffer
	log := binlogtest.Binlog(t, "named-types-80", "000001")
	_, err = exporter.Run(t.Context(), exporter.Options{Config: settings(t, "-"), Stdin: bytes.NewReader(binlogtest.Gzip(t, log)), Output: &lines})
	require.NoError(t, err)
	conformance.Check(t, "named-types-80", bytes.ReplaceAll(lines.Bytes(), []byte(`"file":"stdin"`), []byte(`"file":"`+first+`"`)))
}

func TestNumbersOutgrowSixDigits(t *testing.T) {
	folder := binlogtest.Files{
		"b.999999": newLog().Transaction(0, 1, "").Rotate("b.1000000").Bytes, "b.1000000": newLog().Transaction(1, 1, "").Bytes,
	}.Write(t)
	assert.Equal(t, sequence(2), ids(t, dump(t, folder).lines))
}

func TestWhatIsNoBinlogIsCalledByItsName(t *testing.T) {
	log := binlogtest.Binlog(t, transactions, "000001")
	var tarred, zipped bytes.Buffer
	require.NoError(t, tar.NewWriter(&tarred).WriteHeader(&tar.Header{Name: first}))
	zipper := zip.NewWriter(&zipped)
	require.NoError(t, zipper.Close())
	for want, files := range map[string]binlogtest.Files{
		"a tar file":          {"backup.tar.gz": binlogtest.Gzip(t, tarred.Bytes())},
		"a zip file":          {"backup.zip": zipped.Bytes()},
		"it is empty":         {first: nil},
		"the folder is empty": {},
		"--schema":            {"dump.sql": binlogtest.Read(t, binlogtest.Schema(evolution))},
		"with xz":             {first: log, second + ".xz": []byte("\xfd7zXZ\x00")},
		"damaged or cut":      {first + ".gz": binlogtest.Gzip(t, log)[:900]},
	} {
		requireKind(t, exporter.Input, tryDump(t, files.Write(t)).err, want)
	}
}

// withoutLastEvents cuts a log on an event's boundary.
func withoutLastEvents(log []byte, n int) []byte {
	events := binlogtest.Boundaries(log)
	return log[:events[len(events)-1-n]]
}

func TestContinuityIsProved(t *testing.T) {
	one, two, three, four := fourFiles(t, transactions)
	mariaOne, mariaTwo, mariaThree, mariaFour := fourFiles(t, "named-transactions-mariadb")
	for want, files := range map[string]binlogtest.Files{
		second + " should follow":                   {first: one, third: three},
		"3 files are missing":                       {first: one, "mysql-bin.000005": three},
		third + " should follow":                    {second: two, fourth: four},
		"the next file is mysql-bin.000005":         {third: three, "mysql-bin.000005": four},
		"this copy was cut short":                   {first: withoutLastEvents(one, 1), second: two},
		"did not crash":                             {first: one[:len(one)-60], second: two},
		"the missing GTIDs are 0-1-":                {first: mariaOne, third: mariaThree},
		"and no file holds that":                    {third: withoutLastEvents(mariaThree, 5), fourth: mariaFour},
		"does not know of 0-1-":                     {first: mariaOne, second: mariaOne},
		"the server had logged 0-1-17 before mysql": {first: slices.Concat(withoutLastEvents(mariaOne, 6), mariaOne[len(withoutLastEvents(mariaOne, 1)):]), second: mariaTwo},
	} {
		folder := files.Write(t)
		allow := []string{"source.allow_unprepared_commits", "true"}
		requireKind(t, exporter.Input, tryDump(t, folder, allow...).err, want, "source.allow_gaps")
		if !strings.HasPrefix(want, "does not know") { // that one repeats an XA name too
			assert.Equal(t, int64(1), dump(t, folder, append(allow, "source.allow_gaps", "true")...).Skipped["gap"], want)
		}
	}
}

func TestOnlyACrashExcusesATransactionThatIsCutOff(t *testing.T) {
	one, two, three, four := fourFiles(t, transactions)
	events := binlogtest.Boundaries(three)
	lastTransaction := three[events[len(events)-6]:]
	for _, tail := range [][]byte{lastTransaction[:10], lastTransaction[:30], withoutLastEvents(three, 1)[events[len(events)-6]:]} {
		crashed := slices.Concat(three, tail)
		if len(tail) == 30 { // as the server would have numbered it
			order.PutUint32(crashed[len(three)+13:], uint32(len(three))+order.Uint32(tail[9:]))
		}
		o := dump(t, binlogtest.Files{first: one, second: two, third: crashed, fourth: four}.Write(t))
		conformance.Check(t, transactions, o.lines)
		assert.Contains(t, o.log, "cut off when its server went down")
		requireKind(t, exporter.Input, tryDump(t, binlogtest.Files{first: one, second: two, third: crashed}.Write(t)).err, third)
	}
	// A damaged size looks like a cut, and would drop the rest of the file.
	damaged := slices.Clone(three)
	damaged[events[3]+11] ^= 1
	requireKind(t, exporter.Input, tryDump(t, binlogtest.Files{third: damaged, fourth: four}.Write(t)).err, "impossible event size")
}

func TestRunLooksAtEveryHeadBeforeItPublishes(t *testing.T) {
	c := newCluster(t)
	one, two, _, four := fourFiles(t, transactions)
	folder := binlogtest.Files{first: one, second: two, fourth: four}.Write(t)
	c.requireFailure(exporter.Input, third+" should follow", folder)
	c.requireFailure(exporter.Input, "it is text", binlogtest.Files{first: one, second: []byte("404 Not Found")}.Write(t))
	assert.Empty(t, c.records())
	assert.Positive(t, c.run(folder, "source.stop.position", second+":4").Records)
	assert.Equal(t, int64(1), c.run(folder, "source.allow_gaps", "true").Skipped["gap"])
	assert.Zero(t, c.run(folder).Records, "a gap behind the checkpoint is settled")
}

func recorded(elements ...string) string {
	return binlogtest.Path(append([]string{"archives"}, elements...)...)
}

func TestServersAreJoinedByGTID(t *testing.T) {
	for _, name := range []string{"failover-84", "failover-mariadb"} {
		t.Run(name, func(t *testing.T) {
			c, older, newer := newCluster(t), recorded(name, "old"), recorded(name, "new")
			requireKind(t, exporter.Settings, dumpPaths(t, []string{older, newer}).err, "LABEL=PATH")
			both := []string{"a=" + older, "b=" + newer}
			o := dumpPaths(t, both)
			require.NoError(t, o.err)
			assert.Equal(t, sequence(64), ids(t, o.lines))
			assert.Equal(t, int64(3), o.DDL)

			// Resuming at each transaction of the second server must not forget the first.
			for _, end := range binlogtest.Boundaries(binlogtest.Read(t, filepath.Join(newer, first))) {
				options := c.options("", "source.stop.position", "b/"+first+":"+strconv.Itoa(end))
				options.Config.Source.Paths = both
				if _, err := exporter.Run(t.Context(), options); err != nil {
					requireKind(t, exporter.Settings, err, "nearest good ones")
				}
			}
			options := c.options("")
			options.Config.Source.Paths = both
			_, err := exporter.Run(t.Context(), options)
			require.NoError(t, err)
			assert.Equal(t, string(o.lines), string(c.lines()))
			assert.True(t, strings.HasPrefix(string(c.records()[0].Key), "a/"+first+":"))

			requireKind(t, exporter.Input, dumpPaths(t, []string{"a=" + filepath.Join(older, first), "b=" + filepath.Join(newer, second)}).err, "no earlier file holds")
		})
	}
}

func TestALogThatStartsOverIsNotTakenForAFailover(t *testing.T) {
	folder := binlogtest.Folder("named-gtids-84")
	twice := []string{"a=" + filepath.Join(folder, first), "b=" + filepath.Join(folder, first)}
	requireKind(t, exporter.Input, dumpPaths(t, twice).err, "log was reset")
	assert.Zero(t, dumpPaths(t, twice, "source.allow_gaps", "true").Repeated)
}

func TestRelayLogs(t *testing.T) {
	for _, name := range []string{"failover-84", "failover-mariadb"} {
		t.Run(name, func(t *testing.T) {
			c, growing := newCluster(t), t.TempDir()
			files, err := os.ReadDir(recorded(name, "relay"))
			require.NoError(t, err)
			for _, file := range files {
				binlogtest.Files{file.Name(): binlogtest.Read(t, recorded(name, "relay", file.Name()))}.WriteTo(t, growing)
				if _, err := c.tryRun(t.Context(), growing); err != nil {
					requireKind(t, exporter.Input, err, "never ends")
				}
			}
			assert.Equal(t, sequence(60), ids(t, c.lines()))
		})
	}
}

func TestEncryptedBinlogs(t *testing.T) {
	for _, name := range []string{"encrypted-80", "encrypted-84"} {
		t.Run(name, func(t *testing.T) {
			c, folder, keyring := newCluster(t), recorded(name, "binlogs"), recorded(name, "keyring")
			whole := dump(t, folder, "source.keyring", keyring)
			assert.Equal(t, sequence(10), ids(t, whole.lines))
			for _, m := range conformance.Transactions(t, whole.lines) {
				c.run(folder, "source.keyring", keyring, "source.stop.position", config.Position{File: m.File, Offset: m.EndOffset}.String())
			}
			assert.Equal(t, string(whole.lines), string(c.lines()))

			packed := binlogtest.Files{first + ".gz": binlogtest.Gzip(t, binlogtest.Read(t, filepath.Join(folder, first)))}.Write(t)
			assert.Equal(t, sequence(5), ids(t, dump(t, packed, "source.keyring", keyring).lines))
			requireKind(t, exporter.Input, tryDump(t, folder).err, "source.keyring", "MySQLReplicationKey_")
			requireKind(t, exporter.Input, tryDump(t, folder, "source.keyring", keyring+"-before").err, "_2")
			requireKind(t, exporter.Settings, tryDump(t, folder, "source.keyring", filepath.Join(folder, first)).err, "is not the data file")
		})
	}
	requireKind(t, exporter.Input, tryDump(t, recorded("encrypted-mariadb", "binlogs")).err, "MariaDB's encryption", "--raw")
}

func TestOffsetsPassFourGiB(t *testing.T) {
	t.Parallel()
	const paddings = 4100
	start, padded := newLog().Bytes, newLog().Event(28, 0x80, make([]byte, 1<<20))
	padding := padded.Bytes[len(start):]
	parts := []io.Reader{bytes.NewReader(start)}
	for range paddings {
		parts = append(parts, bytes.NewReader(padding))
	}
	parts = append(parts, bytes.NewReader(newLog().Transaction(0, 1, "").Bytes[len(start):]))
	var lines bytes.Buffer
	_, err := exporter.Run(t.Context(), exporter.Options{Config: settings(t, "-"), Stdin: io.MultiReader(parts...), Output: &lines})
	require.NoError(t, err)
	assert.Equal(t, int64(len(start)+paddings*len(padding)), conformance.Transactions(t, lines.Bytes())[0].Offset)
}

func TestACompressedTransactionTooLargeForMemoryIsCheckedLikeAnyOther(t *testing.T) {
	inner := binlogtest.New(binlogtest.Format{NoChecksums: true})
	start := inner.Len()
	inner.Transaction(0, 300, noise(60_000))
	body := append(order.AppendUint64([]byte{2, 3, 252, 255, 0, 1, 9, 254}, uint64(inner.Len()-start)), 0)
	log := newLog().Event(40, 0, append(body, inner.Bytes[start:]...)).Transaction(300, 1, "")
	assert.Equal(t, sequence(301), ids(t, dump(t, folderOf(t, log)).lines))
	requireKind(t, exporter.Other, tryDump(t, folderOf(t, log), "spill.dir", "/missing").err, "spill.dir")

	requireKind(t, exporter.Input, tryDump(t, binlogtest.Files{first: log.Bytes[:17<<20]}.Write(t)).err, "ends inside an event")
	log.Bytes[17<<20] ^= 1
	o := tryDump(t, folderOf(t, log))
	requireKind(t, exporter.Input, o.err, "checksum")
	assert.Empty(t, o.lines)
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
	log, next := newLog(), newLog().Transaction(rows, 1, "")
	for i := 0; i < rows; i += 1000 {
		log.Transaction(i, 1000, "text")
	}
	folder := folderOf(t, log.Rotate(second), next)
	output := &hook{first: func() {
		binlogtest.Files{second + ".gz": binlogtest.Gzip(t, next.Bytes)}.WriteTo(t, folder)
		require.NoError(t, os.Remove(filepath.Join(folder, second)))
	}}
	result, err := exporter.Run(t.Context(), exporter.Options{Config: settings(t, folder, "memory.budget", "1MiB"), Output: output})
	require.NoError(t, err)
	assert.Equal(t, int64(rows+1), result.Inserts)
}

func TestAPathWithAnEqualsSignIsNoLabelIfItExists(t *testing.T) {
	one, two := newLog().Transaction(0, 1, "").Rotate(second).Bytes, newLog().Transaction(1, 1, "").Bytes
	t.Chdir(binlogtest.Files{"dt=2026-01/" + first: one, "dt=2026-02/" + second: two, "2026-01/" + first: two}.Write(t))
	for path, want := range map[string]string{
		"dt=2026-*": first, "dt=2026-*/mysql-bin.*": first, "old=dt=2026-*": "old/" + first,
	} {
		lines := dump(t, path).lines
		assert.Equal(t, want, conformance.Transactions(t, lines)[0].File, path)
		assert.Equal(t, []int{0, 1}, ids(t, lines), path)
	}
	assert.Equal(t, []int{0}, ids(t, dump(t, "dt=2026-01").lines))
	requireKind(t, exporter.Settings, tryDump(t, "dt=2027-*").err, "dt=2027-*")
}

func TestTheRemediesForAnArchiveWork(t *testing.T) {
	one, two, three := newLog().Transaction(0, 1, "").Rotate(second), newLog().Transaction(1, 1, "").Rotate(third), newLog().Transaction(2, 1, "")
	index := filepath.Join(binlogtest.Files{
		"b.index": []byte(first + "\n" + second + "\n" + third), first: one.Bytes, third: three.Bytes,
	}.Write(t), "b.index")
	requireKind(t, exporter.Input, tryDump(t, index).err, "source.allow_gaps")
	assert.Equal(t, []int{0, 2}, ids(t, dump(t, index, "source.allow_gaps", "true").lines))

	// Each run goes on from where the one before it stopped.
	c, folder := newCluster(t), binlogtest.Files{first: one.Bytes[:len(one.Bytes)-60]}.Write(t)
	for _, step := range []struct {
		remedy string
		files  binlogtest.Files
	}{
		{"Copy the file again", binlogtest.Files{first: one.Bytes, second + ".gz": binlogtest.Gzip(t, two.Bytes)[:150]}},
		{"Copy it again from the backup", binlogtest.Files{second + ".gz": binlogtest.Gzip(t, two.Bytes), third: []byte("text")}},
		{"restore it from another copy", binlogtest.Files{third: three.Bytes}},
	} {
		c.requireFailure(exporter.Input, step.remedy, folder)
		step.files.WriteTo(t, folder)
	}
	c.run(folder)
	require.NoError(t, os.Remove(filepath.Join(folder, third)))
	c.requireFailure(exporter.Input, "Put it back", folder)
	binlogtest.Files{third: three.Transaction(3, 1, "").Bytes}.WriteTo(t, folder)
	c.run(folder)
	assert.Equal(t, sequence(4), ids(t, c.lines()))

	other := folderOf(t, newLog().Transaction(4, 1, ""))
	c.requireFailure(exporter.Input, "choose another --name", other)
	c.run(other, "name", "another")
	assert.Equal(t, sequence(5), ids(t, c.lines()))
}
