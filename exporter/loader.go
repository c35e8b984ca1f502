package exporter

import (
	"cmp"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

const (
	// unitSize is large enough to make handing a unit over cheap, and small enough to stay in the processor's cache.
	unitSize = 128 << 10
	// splitAbove is the size from which a transaction is spread over units, and so over cores.
	splitAbove = 512 << 10
	// catalogCost is for the copy of some definitions that a mark after DDL keeps alive.
	catalogCost = 8 << 10
)

// A loader is the taker that fills units of work, and dispatches each when it is full.
type loader struct {
	planner
	work     *work
	dispatch func(full *work) (empty *work, err error)
	err      error
}

// flush keeps failing once it has: work that was not handed over is lost, so none may follow it.
func (l *loader) flush() error {
	if l.err == nil && (l.work.unit.Size() > 0 || l.work.thenIdle) {
		l.work, l.err = l.dispatch(l.work)
	}
	if l.err != nil {
		l.work = new(work)
	}
	return l.err
}

func (l *loader) idle() error {
	l.work.thenIdle = true
	return l.flush()
}

func (l *loader) begin(piece *format.Piece, m *mark) {
	if n := len(l.work.marks); n > 0 && l.work.marks[n-1].catalog != m.catalog {
		l.work.unit.Charge(catalogCost)
	}
	l.work.unit.Begin(piece)
	l.work.marks = append(l.work.marks, *m)
}

func (l *loader) end() error {
	if l.work.unit.End(); l.work.unit.Size() >= unitSize {
		return l.flush()
	}
	return nil
}

func (l *loader) pass(t *txn.Header, m *mark) error {
	l.begin(&format.Piece{Header: *t, Passed: true}, m)
	return l.end()
}

func (l *loader) load(t *txn.Transaction, m *mark) error {
	if err := cmp.Or(l.source.checkStatements(t), l.checkRows(t)); err != nil {
		return err
	}
	// The first parts of a large transaction go out before its last rows are decoded.
	if t.Unchecked && t.Size() > splitAbove {
		if err := l.copy(t, m, true); err != nil {
			return err
		}
	}
	return l.copy(t, m, false)
}

func (l *loader) copy(t *txn.Transaction, m *mark, rehearsal bool) error {
	piece, split := format.Piece{Header: t.Header, Rehearsal: rehearsal}, t.Size() > splitAbove
	piece.BeginSent, piece.EndSent = l.source.framesSent(&t.Header)
	if l.source.format.Executed {
		piece.Executed = l.source.history.All.String()
	}
	l.begin(&piece, m)
	err := t.Each(func(change *txn.Change) error {
		if keep, why := l.source.keeps(change); !keep {
			if why != nil && !rehearsal {
				l.source.tell(*why, Position(change.Position))
			}
			return nil
		}
		table, err := l.plan(change)
		if err != nil {
			return change.Wrap(err)
		}
		if wants := l.source.wantsTopic; wants != nil && !wants(table.Topic) {
			return nil
		}
		if split && l.work.unit.Size() >= unitSize {
			if err := l.flush(); err != nil {
				return err
			}
			piece.Continued = true
			l.begin(&piece, m)
		}
		l.work.unit.Add(change, table, l.source.rowsSent(&t.Header, change))
		return nil
	})
	if err != nil {
		return err
	}
	l.work.marks[len(l.work.marks)-1].omitted = m.omitted // with what this transaction has added
	return l.end()
}
