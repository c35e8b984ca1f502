package archive_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

type slowStore struct {
	storage.Local
	listings int
}

func (s *slowStore) Relist(ctx context.Context, path, _ string) ([]storage.Object, error) {
	s.listings++
	time.Sleep(100 * time.Millisecond)
	return s.List(ctx, path)
}

func TestAnArchiveThatIsSlowToListIsListedOnlyWhenItsFolderChanges(t *testing.T) {
	log, store := testrun.NewLog(), new(slowStore)
	folder := testrun.FolderOf(t, log)
	require.NoError(t, os.Chtimes(folder, time.Time{}, time.Now().Add(-time.Hour)))
	a, err := archive.Open(t.Context(), archive.Options{Paths: []string{folder}, Store: store, Growing: true, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	stream := a.Stream()
	defer stream.Close()
	require.NoError(t, stream.NextFile(t.Context()))
	refresh := func() bool {
		grew, err := stream.Refresh(t.Context())
		require.NoError(t, err)
		return grew
	}
	for range 5 {
		assert.False(t, refresh())
	}
	require.NoError(t, os.WriteFile(filepath.Join(folder, "mysql-bin.000001"), log.Rotate("mysql-bin.000002").Bytes, 0o600))
	assert.True(t, refresh())
	assert.Equal(t, log.Len(), a.Size())
	assert.Equal(t, 1, store.listings)

	binlogtest.Files{"mysql-bin.000002": testrun.NewLog().Bytes}.WriteTo(t, folder)
	refresh()
	assert.Len(t, a.Files, 2)
}
