package archive_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

// A memoryStore has one folder, and no disk behind it.
type memoryStore map[string][]byte

type memoryFile struct{ *bytes.Reader }

func (memoryFile) Close() error { return nil }

func (m memoryStore) List(context.Context, string) (all []storage.Object, _ error) {
	for path, data := range m {
		all = append(all, storage.Object{Path: path, Size: int64(len(data))})
	}
	return all, nil
}

func (m memoryStore) Open(_ context.Context, path string) (io.ReadSeekCloser, error) {
	return memoryFile{bytes.NewReader(m[path])}, nil
}

func TestAnyStoreCanStandBehindAnArchive(t *testing.T) {
	store := memoryStore{
		"far/" + third + ".gz": binlogtest.Gzip(t, testrun.NewLog().Bytes), "far/" + second: testrun.NewLog().Rotate(third).Bytes,
	}
	files, err := archive.Open(t.Context(), archive.Options{Paths: []string{"far"}, Store: store, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	for file := range files.Heads(t.Context(), 0) {
		require.NoError(t, errors.Join(file.Err, file.Gap))
	}
	assert.Equal(t, []int{-1, 0, 1}, []int{files.Index(first), files.Index(second), files.Index(third)})
	assert.Equal(t, []int{-1, 1, 1}, []int{files.Compare(first, second), files.Compare(third, second), files.Compare(fourth, third)})
}
