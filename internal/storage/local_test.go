package storage_test

import (
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
)

func TestListing(t *testing.T) {
	t.Chdir(binlogtest.Files{"a/one": []byte("1"), "a/deep/two": []byte("22"), "a/.snapshot/old": nil, "a/.partial": nil, "b[1]": nil}.Write(t))
	require.NoError(t, os.Symlink("gone", "a/link"))
	require.NoError(t, os.Mkdir("empty", 0o700))
	for path, want := range map[string][]string{
		"a": {"a/.partial", "a/deep/two", "a/link", "a/one"}, "a/*e*": {"a/deep/two", "a/one"}, "b[1]": {"b[1]"}, "a/.snapshot": {"a/.snapshot/old"}, "empty": nil,
	} {
		listed, err := storage.Local{}.List(t.Context(), path)
		require.NoError(t, err, path)
		var paths []string
		for _, object := range listed {
			paths = append(paths, object.Path)
			assert.Equal(t, object.Path == "a/link", object.Err != nil, object.Path)
		}
		assert.Equal(t, want, paths)
		assert.Equal(t, path == "b[1]", storage.IsFile(listed, path), path)
	}
	for _, missing := range []string{"c", "c*", "[", "a/link/x"} {
		_, err := storage.Local{}.List(t.Context(), missing)
		require.ErrorIs(t, err, fs.ErrNotExist, missing)
	}
	text, err := storage.ReadFile(t.Context(), storage.Local{}, "a/deep/two")
	require.NoError(t, err)
	assert.Equal(t, "22", string(text))
}
