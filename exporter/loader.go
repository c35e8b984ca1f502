package exporter

import (
	"strings"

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

// A loader fills units of work, and dispatches each when it is full.
type loader struct {
	source   *source
	options  format.Options
	work     *work
	dispatch func(full *work) (empty *work, err error)

	plans          map[*parser.TableMap]*format.Table // nil for a table that is dropped
	plannedColumns int
}

func (r *replay) formatOptions() format.Options {
	return format.Options{PartSize: int(r.Config.Output.PartSize), Int64AsStrings: r.Config.Output.Int64AsStrings}
}

func (l *loader) flush() (err error) {
	if l.work != nil && l.work.unit.Size() > 0 {
		l.work, err = l.dispatch(l.work)
	}
	return err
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

// pass moves the checkpoint with no transaction.
func (l *loader) pass(m *mark) error {
	l.begin(&format.Piece{}, m)
	return l.end()
}

func (l *loader) load(t *txn.Transaction, m *mark) error {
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
		table, keep := l.plan(change)
		if !keep {
			if !rehearsal {
				l.source.tell(noticeRDS, Position(change.Position))
			}
			return nil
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

func (l *loader) plan(change *txn.Change) (table *format.Table, keep bool) {
	if change.Statement != nil {
		database, name, _ := change.Statement.Target()
		return nil, !isHousekeeping(database, name)
	}
	table, planned := l.plans[change.Table]
	if planned {
		return table, table != nil
	}
	if l.plans == nil || l.plannedColumns > maxPlannedColumns {
		l.plans, l.plannedColumns = map[*parser.TableMap]*format.Table{}, 0
	}
	if !isHousekeeping(change.Table.Database, change.Table.Table) {
		table = format.NewTable(change.Table, l.options)
		if !change.Table.HasNames {
			l.source.notices.warnOfTable(table.Name, "the log does not name this table's columns, so they are @1, @2, ..., and signs, character sets and labels may be unknown; "+
				"servers log them with binlog_row_metadata=FULL")
		}
	}
	l.plans[change.Table] = table
	l.plannedColumns += len(change.Table.Columns)
	return table, table != nil
}

// isHousekeeping knows the tables that Amazon RDS writes its heartbeats to.
func isHousekeeping(database, table string) bool {
	return database == "mysql" && strings.HasPrefix(table, "rds_")
}
