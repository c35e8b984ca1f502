package pipeline

import (
	"runtime"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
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

// A loader is the source's handler. It fills units of work, and dispatches each when it is full.
type loader struct {
	options  *Options
	traits   format.Traits
	selector selector
	planner  *planner
	dispatch func(full *task) (empty *task, err error)
	task     *task
	err      error
	catalog  *schema.Catalog // after the transaction
	// oldPartial is true until the transaction that the first release published in part has been checked.
	oldPartial bool
	// numberer counts the records of a transaction that is spread over units.
	numberer format.Encoder
	lastRow  int // of the units that are handed over
}

func newLoader(o *Options, dispatch func(*task) (*task, error)) *loader {
	return &loader{
		options: o, traits: o.Format.Traits(), selector: newSelector(o), planner: newPlanner(o), dispatch: dispatch, task: new(task),
		oldPartial: o.From.Partial != nil && o.From.Partial.IsOfFirstRelease(),
	}
}

// flush keeps failing once it has: work that was not handed over is lost, so none may follow it.
func (l *loader) flush() error {
	if l.err == nil && (l.task.unit.Size() > 0 || l.task.thenIdle) {
		l.lastRow = l.earlierRow()
		l.task, l.err = l.dispatch(l.task)
	}
	return l.err
}

// earlierRow returns the number that the last row had in its event.
func (l *loader) earlierRow() int {
	if l.traits.NeedsEarlierRow {
		if row, ok := l.task.unit.LastRow(); ok {
			return row
		}
	}
	return l.lastRow
}

func (l *loader) Idle() error {
	l.task.thenIdle = true
	return l.flush()
}

func (l *loader) begin(piece *format.Piece, m *checkpoint.Mark) {
	if n := len(l.task.marks); n > 0 && l.task.marks[n-1].Catalog != m.Catalog {
		l.task.unit.Charge(catalogCost)
	}
	if piece.HasDDL && !piece.Continued { // the source makes its table maps anew
		l.planner.plans.Clear()
	}
	l.task.unit.Begin(piece)
	l.task.marks = append(l.task.marks, *m)
}

func (l *loader) end() error {
	l.task.unit.End()
	if l.task.unit.Size() >= unitSize {
		return l.flush()
	}
	return l.err
}

func (l *loader) Skip(t *txn.Header, m *checkpoint.Mark) error {
	l.begin(&format.Piece{Header: *t, Passed: true}, m)
	return l.end()
}

// Publish walks a transaction once. Only a large one is checked first, since its first records go out before its last rows are read.
func (l *loader) Publish(t *txn.Transaction, m *checkpoint.Mark) (err error) {
	l.catalog = m.Catalog
	if l.oldPartial {
		l.oldPartial = false
		if err := l.checkOldPartial(t, checkpoint.PositionAfter(&m.After)); err != nil {
			return err
		}
	}
	switch {
	case t.Size() <= splitAbove:
	case t.Unchecked:
		err = l.copy(t, m, true)
	case l.traits.NeedsRows || t.HasDML || l.mayNotFit(t):
		err = l.check(t)
	}
	if err != nil {
		return err
	}
	return l.copy(t, m, false)
}

// check plans each change, for its errors.
func (l *loader) check(t *txn.Transaction) error {
	largest := 0
	err := t.Each(func(change *txn.Change) error {
		largest = max(largest, len(change.Rows.Data))
		table, err := l.plan(change, true)
		if table != nil {
			_, err = l.measure(t, change, table)
		}
		return err
	})
	if largest > hugeAbove {
		runtime.GC()
	}
	return err
}

// plan returns nil for a change that is left out, and unless quiet says why.
func (l *loader) plan(change *txn.Change, quiet bool) (table *format.Table, err error) {
	keep, why, err := l.selector.keeps(change, l.catalog)
	if keep && err == nil {
		table, err = l.planner.plan(change)
	}
	switch {
	case err != nil:
		return nil, change.Wrap(err)
	case why != nil && !quiet:
		l.options.Source.Tell(*why, config.Position(change.Position))
	}
	return table, nil
}

func (l *loader) copy(t *txn.Transaction, m *checkpoint.Mark, rehearsal bool) error {
	piece, split := format.Piece{Header: t.Header, Rehearsal: rehearsal}, t.Size() > splitAbove
	if l.traits.NeedsExecuted {
		piece.Executed = l.options.Source.Executed()
	}
	if t.HasDDL {
		piece.EarlierRow = l.earlierRow()
	}
	l.numberer.Orders = format.Orders{}
	l.begin(&piece, m)
	err := t.Each(func(change *txn.Change) error {
		table, err := l.plan(change, rehearsal)
		if table == nil || !l.wants(table) {
			return err
		}
		row, err := l.measure(t, change, table)
		if err != nil {
			return err
		}
		if split && l.task.unit.Size() >= unitSize {
			err, piece.Continued, piece.Orders = l.flush(), true, l.numberer.Orders.Clone()
			l.begin(&piece, m)
		}
		if l.task.unit.Add(change, table); row.Text > 0 {
			l.task.unit.Reserve(row)
		}
		if split && l.traits.NumbersRecords {
			l.numberer.Number(table, change)
		}
		return err
	})
	if err != nil {
		l.task.unit.Abort()
		return err
	}
	l.task.marks[len(l.task.marks)-1].Omitted = m.Omitted // with what this transaction has added
	return l.end()
}

func (l *loader) wants(table *format.Table) bool {
	return l.options.WantsTopic == nil || table.FinalTopic == "" || table.Effects != nil || l.options.WantsTopic(table.FinalTopic)
}

// checkOldPartial refuses to go on in a transaction whose records the first release counted in another way.
func (l *loader) checkOldPartial(t *txn.Transaction, end config.Position) error {
	return t.Each(func(change *txn.Change) error {
		f, table := l.options.Filter, change.Table
		if table == nil {
			return nil
		}
		wentOut := f.Ignores(table.Database, table.Table) != filter.Housekeeping && f.Chooses(table.Database, table.Table) &&
			!slices.Contains(l.traits.FirstLeftOut, table.Database)
		plan, err := l.plan(change, true)
		if wentOut == f.Selects(table.Database, table.Table) && (plan == nil || !plan.CutAnew) {
			return err
		}
		return config.Errorf("an earlier release has published part of the transaction at %s, "+
			"and counted the records of %q in another way. "+
			"Finish it with that release and --stop-position %s, or skip its rest with `binlog2kafka reset --to %[3]s`",
			config.Position(t.Position), table.Database+"."+table.Table, end)
	})
}
