package binlog

import (
	"context"

	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// An EventHandler takes a log's events as they are stored. Each lasts for its call.
type EventHandler interface {
	// Event may be of a transaction that never ends, as where a server has crashed.
	Event(file string, e *parser.Event) error
	// End says that those since the last call, or since a format description, are whole. The header is zero for one that is in no transaction.
	End(t *txn.Header) error
	// Idle comes before a wait, and says whether the archive has been read to its end.
	Idle(isAtEnd bool) error
}

// ReadEvents begins with the file at a place. It checks how files join and how events form transactions, and decodes no row.
func (l *Log) ReadEvents(ctx context.Context, firstFile int, follows bool, to EventHandler) error {
	r, err := l.NewReader(ctx, new(checkpoint.State), ReadOptions{
		FirstFile: firstFile, Follow: follows, Quiet: true, Catalog: OnDDL(func(*txn.Header, *txn.Statement) {}), stateOnly: true, OnEvent: to.Event,
	})
	if err != nil {
		return err
	}
	defer r.Close()
	return r.Read(ctx, eventEnds{to})
}

type eventEnds struct{ to EventHandler }

func (e eventEnds) Idle() error                                          { return e.to.Idle(false) }
func (e eventEnds) Publish(t *txn.Transaction, _ *checkpoint.Mark) error { return e.to.End(&t.Header) }

func (e eventEnds) Skip(t *txn.Header, m *checkpoint.Mark) error {
	if m.Ended != "" {
		return e.to.Idle(true)
	}
	return e.to.End(t)
}
