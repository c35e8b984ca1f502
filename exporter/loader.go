package exporter

import (
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

const (
	// unitSize is large enough to make handing a unit over cheap, and small enough to stay in the processor's cache.
	unitSize = 128 << 10
	// splitAbove is the size from which a transaction is spread over units, and so over cores.
	splitAbove = 512 << 10

	maxPlannedColumns = 1 << 17
)

// A loader is the taker that fills units of work, and dispatches each when it is full.
type loader struct {
	source   *source
	options  format.Options
	work     *work
	dispatch func(full *work) (empty *work, err error)

	plans          map[*parser.TableMap]*format.Table
	plannedColumns int
}

func (r *replay) formatOptions() format.Options {
	return format.Options{PartSize: int(r.Config.Output.PartSize), Int64AsStrings: r.Config.Output.Int64AsStrings, OmitAbove: r.omitAbove}
}

func (l *loader) flush() (err error) {
	if l.work != nil && (l.work.unit.Size() > 0 || l.work.thenIdle) {
		l.work, err = l.dispatch(l.work)
	}
	return err
}

func (l *loader) idle() error {
	l.work.thenIdle = true
	return l.flush()
}

func (l *loader) begin(piece *format.Piece, m *mark) {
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
	l.begin(&format.Piece{Header: *t}, m)
	return l.end()
}

func (l *loader) load(t *txn.Transaction, m *mark) error {
	if err := l.source.checkStatements(t); err != nil {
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
	l.begin(&piece, m)
	err := t.Each(func(change *txn.Change) error {
		if keep, why := l.source.keeps(change); !keep {
			if why != nil && !rehearsal {
				l.source.tell(*why, Position(change.Position))
			}
			return nil
		}
		table, err := l.plan(change.Table)
		if err != nil {
			return change.Wrap(err)
		}
		if split && l.work.unit.Size() >= unitSize {
			if err := l.flush(); err != nil {
				return err
			}
			piece.Continued = true
			l.begin(&piece, m)
		}
		l.work.unit.Add(change, table)
		return nil
	})
	if err != nil {
		return err
	}
	return l.end()
}

// plan returns nil for a statement, which has no table.
func (l *loader) plan(bound *parser.TableMap) (*format.Table, error) {
	table, planned := l.plans[bound]
	if planned || bound == nil {
		return table, nil
	}
	rules, err := l.source.filter.Columns(bound)
	if err != nil {
		return nil, err
	}
	if l.plans == nil || l.plannedColumns > maxPlannedColumns {
		l.plans, l.plannedColumns = map[*parser.TableMap]*format.Table{}, 0
	}
	l.plans[bound] = format.NewTable(bound, rules, l.options)
	l.plannedColumns += len(bound.Columns)
	return l.plans[bound], nil
}
