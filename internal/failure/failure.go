// Package failure sorts errors by what they ask of the operator.
package failure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	Other Kind = iota + 1
	Settings
	Input
	Fenced
)

func (k Kind) String() string {
	return cmp.Or(map[Kind]string{Settings: "settings", Input: "input", Fenced: "fenced"}[k], "other")
}

// KindOf classifies an error.
func KindOf(err error) Kind {
	switch {
	case errors.Is(err, kafka.ErrFenced):
		return Fenced
	case is[*config.Error](err), is[*storage.SetupError](err),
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

// IsStop reports whether an error says only that the context has ended.
func IsStop(ctx context.Context, err error) bool {
	return ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx)))
}

// ErrUnreachable says that no broker has answered.
var ErrUnreachable = errors.New("the brokers don't answer")

// Unreachable says so if an error comes from a cluster that has never answered.
func Unreachable(client *kafka.Client, err error) error {
	if err != nil && KindOf(err) == Other && !client.HasAnswered() && !errors.Is(err, context.Canceled) {
		return fmt.Errorf("%w: %w. Check kafka.brokers, and that the cluster is up", ErrUnreachable, err)
	}
	return err
}
