// Package source says what a pipeline reads from. Each of its folders is one [Source].
package source

import (
	"context"
	"errors"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A Source yields transactions in order, with the mark after each.
type Source interface {
	// Read hands over all up to the stop, the end, or an error.
	Read(context.Context, Handler) error
}

// A Handler gets what a source reads. What it is given is valid during the call.
type Handler interface {
	// Publish takes a transaction that is wanted.
	Publish(*txn.Transaction, *checkpoint.Mark) error
	// Skip takes one that isn't, or with a zero header another event.
	Skip(*txn.Header, *checkpoint.Mark) error
	// Idle says that the source is about to wait.
	Idle() error
}

// A RunHandler can take ordinary transactions many at once, in place of Publish or Skip for each.
type RunHandler interface {
	// Admits reports whether a scanner's transaction can join the run that begins at a mark. It lies before the start if that mark says so.
	Admits(*txn.Scanner, *checkpoint.Mark) bool
	// TakeRun takes those that it has admitted, with the mark after the last.
	TakeRun(txn.Run, *checkpoint.Mark) error
}

// A Forgetter is a handler that keeps something for each table map.
type Forgetter interface {
	// Forget says that the source will make the map anew when it needs it again.
	Forget(*parser.TableMap)
}

// ErrStop ends reading before the end, with nothing wrong.
var ErrStop = errors.New("the stop is reached")

// IsBadInput reports whether an error is about damaged, incomplete or unsupported input.
func IsBadInput(err error) bool {
	_, isFault := errors.AsType[*parser.Fault](err)
	_, isSetting := errors.AsType[*config.Error](err)
	return isFault && !isSetting && !errors.Is(err, txn.ErrSpillLimit)
}

// PositionOf returns where in the input an error is, or zero.
func PositionOf(err error) config.Position {
	if located, ok := errors.AsType[*parser.Error](err); ok {
		return config.Position{File: located.File, Offset: located.Offset}
	}
	return config.Position{}
}
