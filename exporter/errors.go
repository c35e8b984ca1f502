package exporter

import (
	"errors"
	"io/fs"
	"syscall"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// Kind says what an error asks of the operator. Its number is the command's exit status.
type Kind int

// The kinds of error.
const (
	Other    Kind = 1 // another try may get past it
	Settings Kind = 2 // wrong settings, topics or permissions
	Input    Kind = 3 // damaged, incomplete or unsupported input
	Fenced   Kind = 4 // another instance took over the pipeline
)

func (k Kind) String() string {
	switch k {
	case Settings:
		return "settings"
	case Input:
		return "input"
	case Fenced:
		return "fenced"
	default:
		return "other"
	}
}

// KindOf classifies an error from this package.
func KindOf(err error) Kind {
	switch {
	case errors.Is(err, kafka.ErrFenced):
		return Fenced
	case is[*config.Error](err), is[*archive.UsageError](err), is[*storage.SetupError](err),
		errors.Is(err, archive.ErrNoSuchPath),
		errors.Is(err, txn.ErrSpillLimit), errors.Is(err, schema.ErrNoDatabase), errors.Is(err, schema.ErrNoTables),
		is[*fs.PathError](err) && (errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)):
		return Settings
	case is[*parser.Fault](err):
		return Input
	}
	return Other
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
