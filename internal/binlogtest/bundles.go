package binlogtest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// Tar has the files in the order that is given, or else backwards, since tar takes them as a folder happens to list them.
func (f Files) Tar(t testing.TB, order ...string) []byte {
	t.Helper()
	if order == nil {
		order = slices.Sorted(maps.Keys(f))
		slices.Reverse(order)
	}
	var tarred bytes.Buffer
	w := tar.NewWriter(&tarred)
	for _, name := range order {
		require.NoError(t, w.WriteHeader(&tar.Header{Name: name, Size: int64(len(f[name])), Mode: 0o600}))
		_, err := w.Write(f[name])
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return tarred.Bytes()
}

// Zip deflates the files.
func (f Files) Zip(t testing.TB) []byte {
	t.Helper()
	var zipped bytes.Buffer
	w := zip.NewWriter(&zipped)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		member, err := w.Create(name)
		require.NoError(t, err)
		_, err = member.Write(f[name])
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return zipped.Bytes()
}

// Renamed returns the files under other names.
func (f Files) Renamed(rename func(name string) string) Files {
	renamed := Files{}
	for name, data := range f {
		renamed[rename(name)] = data
	}
	return renamed
}
