package bundle_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/bundle"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

const first, second, evolution = "mysql-bin.000001", "mysql-bin.000002", "tracked-evolution-80"

func TestABundleGivesWhatItsFolderDoes(t *testing.T) {
	files, b := testrun.Series(4, 40, testrun.Noise(200)), testserver.StartS3(t)
	want := testrun.Dump(t, files.Write(t)).Lines
	inFolder := files.Renamed(func(name string) string { return "var/lib/mysql/" + name })
	inFolder["__MACOSX/._"+first], inFolder["README"] = []byte("x"), []byte("text")
	packed := maps.Clone(files)
	packed[second+".gz"] = binlogtest.Gzip(t, files[second])
	delete(packed, second)
	for name, data := range map[string][]byte{
		"a.tar": inFolder.Tar(t), "a.TGZ": binlogtest.Gzip(t, inFolder.Tar(t)), "a.zip": inFolder.Zip(t), "packed.zip": packed.Zip(t),
		"sorted.tar.zst": zstd.EncodeTo(nil, packed.Tar(t, slices.Sorted(maps.Keys(packed))...)),
	} {
		t.Run(name, func(t *testing.T) {
			folder, c := binlogtest.Files{name: data}.Write(t), testrun.NewCluster(t)
			for _, path := range []string{folder, filepath.Join(folder, name), testrun.Upload(t, b, name+"-folder", binlogtest.Files{name: data})} {
				assert.Equal(t, string(want), string(testrun.Dump(t, path).Lines), path)
			}
			for i, m := range conformance.Transactions(t, want) {
				if i%5 == 0 {
					c.Run(folder, "source.stop.position", config.Position{File: m.File, Offset: m.EndOffset}.String())
				}
			}
			c.Run(folder)
			assert.Equal(t, string(want), string(c.Lines()))
		})
	}
}

// A counted is a store that counts how often it is opened.
type counted struct {
	storage.Store
	opened int
}

func (c *counted) Open(ctx context.Context, path string) (io.ReadSeekCloser, error) {
	c.opened++
	return c.Store.Open(ctx, path)
}

func TestAnUnsortedTarFileIsReadOnceForEachFillingOfTheSpill(t *testing.T) {
	const count, size = 60, 3000
	files, random := binlogtest.Files{}, rand.New(rand.NewPCG(29, 1))
	for i := range count {
		files[fmt.Sprintf("%02d", i)] = bytes.Repeat([]byte{byte(i)}, size)
	}
	names := slices.Sorted(maps.Keys(files))
	order := slices.Clone(names)
	random.Shuffle(count, func(i, j int) { order[i], order[j] = order[j], order[i] })
	path := filepath.Join(binlogtest.Files{"a.tgz": binlogtest.Gzip(t, files.Tar(t, order...))}.Write(t), "a.tgz")
	for o, mostPasses := range map[bundle.Options]int{
		{SpillSize: count * size}: 1, {SpillSize: count * size / 4}: 4, {SpillSize: count * size, SpillDir: "/none"}: count, {}: count,
	} {
		outer := &counted{Store: storage.Local{}}
		sequence := bundle.New(outer, o).InOrder()
		for _, name := range names {
			file, err := sequence.Open(t.Context(), bundle.Inside(path)+"/"+name)
			require.NoError(t, err)
			got, err := io.ReadAll(file)
			require.NoError(t, errors.Join(err, file.Close()))
			require.Equal(t, files[name], got, name)
		}
		sequence.Close()
		assert.LessOrEqual(t, outer.opened, 1+mostPasses, "with the listing")
	}
}

func TestASchemaCanBeInABundle(t *testing.T) {
	dump := binlogtest.Files{"dump/schema.sql": binlogtest.Read(t, binlogtest.Schema(evolution))}
	path := filepath.Join(binlogtest.Files{"dump.tar": dump.Tar(t)}.Write(t), "dump.tar")
	conformance.Check(t, evolution, testrun.Dump(t, binlogtest.Folder(evolution), "source.schema", path).Lines)
}

func TestABundleThatIsCutOrDamagedIsNeverTakenForWhole(t *testing.T) {
	files := testrun.Series(2, 10, testrun.Noise(200))
	tarred, zipped, only := files.Tar(t), files.Zip(t), binlogtest.Files{first: files[first]}.Tar(t)
	for name, whole := range map[string][]byte{"a.tar": tarred[:len(tarred)-512], "a.zip": zipped, "a.tar.gz": binlogtest.Gzip(t, tarred), first + ".tar": only[:len(only)-512]} {
		for cut := 0; cut < len(whole); cut += 256 {
			err := testrun.TryDump(t, binlogtest.Files{name: whole[:cut]}.Write(t)).Err
			require.Error(t, err, "%s, cut at %d", name, cut)
			testrun.RequireKind(t, exporter.Input, err, name[:5], "Copy it again")
		}
	}
	unchecked := binlogtest.Files{first: binlogtest.WithoutChecksums(files[first])}.Zip(t)
	unchecked[bytes.LastIndex(unchecked, []byte("PK\x01\x02"))+16] ^= 1 // its checksum
	testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, binlogtest.Files{"a.zip": unchecked}.Write(t)).Err, "checksum")
	testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, binlogtest.Files{second + ".tar": tarred}.Write(t)).Err, "holds more")
}

func TestABundleThatSaysItIsHugeIsRefusedUnread(t *testing.T) {
	const huge = 1 << 40
	var tarred, zipped bytes.Buffer
	require.NoError(t, tar.NewWriter(&tarred).WriteHeader(&tar.Header{Name: first, Size: huge}))
	zipper := zip.NewWriter(&zipped)
	_, err := zipper.CreateRaw(&zip.FileHeader{Name: first, Method: zip.Deflate, UncompressedSize64: huge})
	require.NoError(t, err)
	require.NoError(t, zipper.Close())
	zeros := zstd.EncodeTo(nil, make([]byte, 1<<20))
	small := zstd.EncodeTo(nil, testrun.Series(1, 1, "").Tar(t))
	for name, data := range map[string][]byte{
		"a.tar.zst": zstd.EncodeTo(nil, tarred.Bytes()), "a.zip": zipped.Bytes(), first + ".zip": zipped.Bytes(),
		"padded.tar.zst": append(small, bytes.Repeat(zeros, 200)...),
	} {
		testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, binlogtest.Files{name: data}.Write(t)).Err, "storage.max_inflation")
	}
	padded := binlogtest.Files{"a.tar.zst": append(small, bytes.Repeat(zeros, 70)...)}.Write(t)
	assert.Equal(t, []int{0}, testrun.IDs(t, testrun.Dump(t, padded, "storage.max_inflation", "100000").Lines))
}

func TestNoNameInABundleIsAPathOnDisk(t *testing.T) {
	root, files := t.TempDir(), testrun.Series(2, 1, "")
	t.Chdir(root)
	binlogtest.Files{"outside/" + second: testrun.Series(2, 5, "")[second]}.WriteTo(t, root)
	escaping := binlogtest.Files{"../../" + first: files[first], root + "/outside/" + second: files[second]}
	for name, data := range map[string][]byte{"a.tar": escaping.Tar(t), "a.zip": escaping.Zip(t)} {
		assert.Equal(t, []int{0, 1}, testrun.IDs(t, testrun.Dump(t, binlogtest.Files{name: data}.Write(t), "spill.dir", root).Lines))
	}
	entries, err := os.ReadDir(root)
	require.NoError(t, err)
	assert.Len(t, entries, 1)

	var linked bytes.Buffer
	w := tar.NewWriter(&linked)
	require.NoError(t, w.WriteHeader(&tar.Header{Name: second, Typeflag: tar.TypeSymlink, Linkname: root + "/outside/" + second}))
	require.NoError(t, w.Close())
	testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, binlogtest.Files{"a.tar": linked.Bytes()}.Write(t)).Err, "it is a link")
}
