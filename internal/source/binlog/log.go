// Package binlog is the source that reads an archive of binlogs: it checks how the files join,
// groups events into transactions, follows DDL, and gives rows the names of their columns.
package binlog

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/metrics"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// Options say what to read, and whom to tell.
type Options struct {
	Settings config.Source
	Spill    config.Spill
	// Memory is for the open transaction, and again for undecided XA. MapMemory is for table maps.
	Memory, MapMemory int
	// RequireNames stops at a table whose columns have no known names, whatever the settings say.
	RequireNames bool
	KeepsQueries bool
	// HasStart says that reading starts somewhere in the archive, though the settings don't.
	HasStart bool
	Reading  schema.Reading

	Filter  *filter.Filter
	Store   storage.Store
	Stdin   io.Reader
	Logger  *slog.Logger
	Metrics *metrics.Metrics
	Notices *source.Notices
}

// A Log is an archive, which can be read many times. It belongs to one goroutine at a time.
type Log struct {
	Options
	Files *archive.Archive

	otherBytes         int64
	prepared, caughtUp bool // so that the logger hears of each once
}

// Open lists the archive.
func Open(ctx context.Context, o Options) (*Log, error) {
	files, err := archive.Open(ctx, archive.Options{
		Paths: o.Settings.Paths, Keyring: o.Settings.Keyring, SpillDir: o.Spill.Dir, Store: o.Store, Stdin: o.Stdin, Logger: o.Logger,
		Growing: o.Settings.Follow, AllowGaps: o.Settings.AllowGaps,
		HasStart: o.HasStart || o.Settings.Start != config.Start{} || o.Settings.Snapshot != "",
	})
	if err != nil {
		return nil, err
	}
	if o.Settings.Follow && files.IsStdin() {
		return nil, config.Errorf("--follow needs files: standard input is read to its end anyway")
	}
	o.Metrics.Found(files.Size())
	return &Log{Options: o, Files: files}, nil
}

// Clone returns a copy that keeps its list of files, for another goroutine to compare positions by.
func (l *Log) Clone() *Log { return &Log{Options: l.Options, Files: l.Files.Clone()} }

// Fork returns a copy that another goroutine may read and follow.
func (l *Log) Fork() *Log { return &Log{Options: l.Options, Files: l.Files.Fork()} }

func (l *Log) foldCase() bool { return l.Settings.LowerCaseTableNames != 0 }

// Resolve returns a position that someone has typed, by the archive's name for its file.
func (l *Log) Resolve(what, text string) (config.Position, error) {
	position, err := config.ParsePosition(text)
	if err != nil {
		return position, config.Errorf("%s: %w", what, err)
	}
	name, ok := l.Files.Resolve(position.File)
	if !ok {
		return position, config.Errorf("%s names %s, and the archive has no one series of such files: its first is %s",
			what, position.File, l.Files.Files[0].Name)
	}
	return config.Position{File: name, Offset: position.Offset}, nil
}

// Reaches reports whether one position is at or after another.
func (l *Log) Reaches(at, target config.Position) bool {
	if at.File == target.File {
		return at.Offset >= target.Offset
	}
	return at.File != "" && l.Files.Compare(at.File, target.File) > 0
}

// StartOf returns the position of a file's first event.
func StartOf(file string) config.Position {
	return config.Position{File: file, Offset: int64(len(parser.Magic))}
}

// FaultAt returns an error at a position.
func FaultAt(at config.Position, cause error) error {
	return &parser.Error{File: at.File, Offset: at.Offset, Err: cause}
}

// OpenedAt returns when the file was opened that a state is in, or with no files the present.
func (l *Log) OpenedAt(ctx context.Context, s *checkpoint.State) time.Time {
	for file := range l.Files.Heads(ctx, max(l.Files.Index(s.After.File), 0)) {
		return time.Unix(int64(file.Time), 0)
	}
	return time.Now()
}

// CountToo adds a dump's bytes to those that the metrics show as found.
func (l *Log) CountToo(bytes int64) {
	l.otherBytes = bytes
	l.count()
}

func (l *Log) count() { l.Metrics.Found(l.Files.Size() + l.otherBytes) }

// IsCutEnd reports whether a fault is only that the last file has not been written or copied to the end of a transaction.
func (l *Log) IsCutEnd(fault error) bool {
	return source.PositionOf(fault).File == l.Files.Files[len(l.Files.Files)-1].Name && (archive.MayBeUnwritten(fault) || errors.Is(fault, txn.ErrUnfinished))
}
