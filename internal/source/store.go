package source

import (
	"cmp"
	"log/slog"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/bundle"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/internal/storage/bucket"
)

// readAheadTwelfths is the part of memory.budget that a reader of a bucket takes.
const readAheadTwelfths = 5

// NewBuckets returns the store of this machine's files and of buckets.
func NewBuckets(c *config.Config, logger *slog.Logger) *bucket.Store {
	return bucket.New(bucket.Options{
		ReadAhead: int64(c.Memory.Budget) / 12 * readAheadTwelfths,
		RetryFor:  c.Storage.RetryFor, ListInterval: c.Storage.ListInterval, Logger: logger,
	})
}

// NewStore returns the store of every kind of path.
func NewStore(c *config.Config, logger *slog.Logger) storage.Store {
	const withNoLimit = 4 << 30
	return bundle.New(NewBuckets(c, logger), bundle.Options{
		MaxInflation: c.Storage.MaxInflation, SpillDir: c.Spill.Dir, SpillSize: cmp.Or(int64(c.Spill.MaxSize)/2, withNoLimit),
	})
}
