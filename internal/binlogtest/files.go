// Package binlogtest gives tests binlogs: those that real servers wrote, and made-up ones that state a hazard.
package binlogtest

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/binary"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// root is found from the folder that a test starts in, since -trimpath leaves no source paths.
var root = func() string {
	folder, _ := os.Getwd() // without it, each test fails on its first file
	for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, "go.mod")); err == nil {
			break
		}
	}
	return folder
}()

// Path returns a path under the project's testdata.
func Path(elements ...string) string {
	return filepath.Join(append([]string{root, "testdata"}, elements...)...)
}

// CasePath returns a path among the recorded cases. TEST_CASES names a folder of others to take their place.
func CasePath(elements ...string) string {
	return filepath.Join(cmp.Or(os.Getenv("TEST_CASES"), Path("cases")), filepath.Join(elements...))
}

// Cases returns the names of the recorded cases that match a pattern.
func Cases(t testing.TB, pattern string) []string {
	t.Helper()
	names, err := filepath.Glob(CasePath(pattern))
	require.NoError(t, err)
	require.NotEmpty(t, names)
	for i := range names {
		names[i] = filepath.Base(names[i])
	}
	return names
}

// Folder returns the folder of a recorded case's binlogs.
func Folder(name string) string { return CasePath(name, "binlogs") }

// Schema returns the path of a recorded case's dump, or "" if it has none.
func Schema(name string) string {
	path := CasePath(name, "schema.sql")
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}

// Binlog returns one of a recorded case's files, such as "000001".
func Binlog(t testing.TB, name, number string) []byte {
	t.Helper()
	return Read(t, filepath.Join(Folder(name), "mysql-bin."+number))
}

// Read returns a file of testdata, where large ones are kept as path.gz.
func Read(t testing.TB, path string) []byte {
	t.Helper()
	if data, err := os.ReadFile(path); err == nil {
		return data
	}
	packed, err := os.ReadFile(path + ".gz")
	require.NoError(t, err)
	stream, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	data, err := io.ReadAll(stream)
	require.NoError(t, err)
	return data
}

// Files maps paths to contents.
type Files map[string][]byte

// Write puts the files in a new folder, and returns it.
func (f Files) Write(t testing.TB) string {
	t.Helper()
	folder := t.TempDir()
	f.WriteTo(t, folder)
	return folder
}

// WriteTo puts the files in a folder.
func (f Files) WriteTo(t testing.TB, folder string) {
	t.Helper()
	for name, data := range f {
		path := filepath.Join(folder, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, data, 0o600))
	}
}

// Boundaries returns the offset of each event of a whole log, and its length, by the size fields alone.
func Boundaries(log []byte) []int {
	offsets := []int{4}
	for at := 4; at < len(log); {
		at += int(binary.LittleEndian.Uint32(log[at+9:]))
		offsets = append(offsets, at)
	}
	return offsets
}

// Gzip compresses data.
func Gzip(t testing.TB, data []byte) []byte {
	t.Helper()
	var packed bytes.Buffer
	stream := gzip.NewWriter(&packed)
	_, err := stream.Write(data)
	require.NoError(t, err)
	require.NoError(t, stream.Close())
	return packed.Bytes()
}

// WithoutChecksums returns a real log as its server would have written it with checksums off, so that damage reaches the decoders.
func WithoutChecksums(log []byte) []byte {
	offsets := Boundaries(log)
	out := bytes.Clone(log[:offsets[1]])
	const inUseAt, crc32Algorithm = 4 + 17, 1
	if out[len(out)-5] != crc32Algorithm {
		return log
	}
	out[len(out)-5], out[inUseAt] = 0, out[inUseAt]&^1
	order.PutUint32(out[len(out)-4:], crc32.ChecksumIEEE(out[4:len(out)-4]))
	for i := 2; i < len(offsets); i++ {
		start := len(out)
		out = append(out, log[offsets[i-1]:offsets[i]-4]...)
		order.PutUint32(out[start+9:], uint32(len(out)-start))
		order.PutUint32(out[start+13:], uint32(len(out)))
	}
	return out
}
