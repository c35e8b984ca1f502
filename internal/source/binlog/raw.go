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
	// Rows stands for Event, for some table maps and rows events that follow the last one.
	Rows(events []byte) error
	// End says that those since the last call, or since a format description, are whole. The header is zero for one that is in no transaction.
	End(t *txn.Header) error
	// Idle comes before a wait, and says whether the archive has been read to its end.
	Idle(isAtEnd bool) error
}

// ReadEvents begins with the file at a place. It checks how files join and how events form transactions, and decodes no row.
func (l *Log) ReadEvents(ctx context.Context, firstFile int, follows bool, to EventHandler) error {
	r, err := l.NewReader(ctx, new(checkpoint.State), ReadOptions{
		FirstFile: firstFile, Follow: follows, Quiet: true, Catalog: OnDDL(func(*txn.Header, *txn.Statement) {}), stateOnly: true,
		OnEvent: to.Event, onRows: to.Rows,
	})
	if err != nil {
		return err
	}
	defer r.Close()
	r.stream.IsUnaided = true
	return r.Read(ctx, eventEnds{to})
}

// takeOrPass leaves it to their checksums to vouch for a transaction's rows.
func (r *Reader) takeOrPass(ctx context.Context, e *parser.Event) error {
	if isRows := e.Type == parser.EventTableMap || e.Type.IsRows(); !isRows || !e.Format.Checksums || !r.assembler.InTransaction() {
		if err := r.take(ctx, e); err != nil || !r.assembler.InTransaction() {
			return err
		}
	}
	if passed := r.stream.PassRows(); passed != nil {
		return r.options.onRows(passed)
	}
	return nil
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
