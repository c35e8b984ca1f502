package source

import (
	"log/slog"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/bundle"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/internal/storage/bucket"
)

// readAheadShare is the part of memory.budget that a reader of a bucket takes.
const readAheadShare = 3

// ReadAhead returns the bytes of memory.budget that are not for the later stages.
func ReadAhead(c *config.Config) int64 {
	if !c.Source.HasBuckets() {
		return 0
	}
	return int64(c.Memory.Budget) / readAheadShare
}

// NewBuckets returns the store of this machine's files and of buckets.
func NewBuckets(c *config.Config, logger *slog.Logger) *bucket.Store {
	return bucket.New(bucket.Options{
		ReadAhead: int64(c.Memory.Budget) / readAheadShare, RetryFor: c.Storage.RetryFor, ListInterval: c.Storage.ListInterval, Logger: logger,
	})
}

// NewStore returns the store of every kind of path.
func NewStore(c *config.Config, logger *slog.Logger) storage.Store {
	return bundle.New(NewBuckets(c, logger), c.Storage.MaxInflation)
}
