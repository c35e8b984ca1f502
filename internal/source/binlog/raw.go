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
	// Admits reports whether an ordinary transaction can be in a run. Run then stands for Event and End.
	Admits(t *txn.Header) bool
	Run(events parser.Span) error
	// End says that those since the last call, or since a format description, are whole. The header is zero for one that is in no transaction.
	End(t *txn.Header) error
	// Idle comes before a wait, and says whether the archive has been read to its end.
	Idle(isAtEnd bool) error
}

// ReadEvents begins with the file at a place. It checks how files join and how events form transactions, and decodes no row.
func (l *Log) ReadEvents(ctx context.Context, firstFile int, follows bool, to EventHandler) error {
	r, err := l.NewReader(ctx, new(checkpoint.State), ReadOptions{
		FirstFile: firstFile, Follow: follows, Quiet: true, Catalog: OnDDL(func(*txn.Header, *txn.Statement) {}), stateOnly: true,
		OnEvent: to.Event, skipsRows: true,
	})
	if err != nil {
		return err
	}
	defer r.Close()
	r.stream.IsUnaided = true
	return r.Read(ctx, eventEnds{to})
}

// skips reports whether the assembler is spared an event.
func (r *Reader) skips(e *parser.Event) bool {
	return r.options.skipsRows && (e.Type == parser.EventTableMap || e.Type.IsRows()) && e.Format.Checksums && r.assembler.InTransaction()
}

type eventEnds struct{ to EventHandler }

func (e eventEnds) Idle() error                                          { return e.to.Idle(false) }
func (e eventEnds) Publish(t *txn.Transaction, _ *checkpoint.Mark) error { return e.to.End(&t.Header) }

func (e eventEnds) Admits(s *txn.Scanner, _ *checkpoint.Mark) bool { return e.to.Admits(&s.Header) }
func (e eventEnds) TakeRun(run txn.Run, _ *checkpoint.Mark) error  { return e.to.Run(run.Span) }

func (e eventEnds) Skip(t *txn.Header, m *checkpoint.Mark) error {
	if m.Ended != "" {
		return e.to.Idle(true)
	}
	return e.to.End(t)
}
