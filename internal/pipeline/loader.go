package pipeline

import (
	"runtime"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/memory"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

const (
	// unitSize is large enough to make handing a unit over cheap, and small enough to stay in the processor's cache.
	unitSize = 128 << 10
	// splitAbove is the size from which a transaction is spread over units, and so over cores.
	splitAbove = 512 << 10
	// catalogCost is for the copy of some definitions that a mark after DDL keeps alive.
	catalogCost = 8 << 10
	// planBytesPerByte allows for what a new plan grows by when it is first used.
	planBytesPerByte = 2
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
	guide    format.Guide // nil if the format has none
	piece    format.Piece
	run      pendingRun
	mark     *checkpoint.Mark // the source's, of the transaction
	// executed follows the marks if the format asks for GTIDs.
	executed *checkpoint.Tracker
}

func newLoader(o *Options, dispatch func(*task) (*task, error)) *loader {
	l := &loader{options: o, traits: o.Format.Traits(), selector: newSelector(o), planner: newPlanner(o), dispatch: dispatch, task: new(task)}
	if l.traits.NewGuide != nil {
		l.guide = l.traits.NewGuide()
	}
	if l.traits.NeedsExecuted {
		l.executed = checkpoint.NewTracker(o.From)
	}
	return l
}

// flush keeps failing once it has: work that was not handed over is lost, so none may follow it.
func (l *loader) flush() error {
	if l.err == nil && (l.task.unit.Size() > 0 || l.task.thenIdle) {
		if l.guide != nil {
			l.guide.End(&l.task.unit)
		}
		l.task, l.err = l.dispatch(l.task)
	}
	return l.err
}

func (l *loader) Idle() error {
	l.task.thenIdle = true
	return l.flush()
}

// Forget makes the loader a [source.Forgetter].
func (l *loader) Forget(table *parser.TableMap) { l.planner.plans.Delete(table) }

func (l *loader) begin(m *checkpoint.Mark) {
	piece := &l.piece
	l.chargeFor(m)
	if piece.HasDDL && !piece.Continued { // the source makes its table maps anew
		l.planner.plans.Clear()
	}
	if l.guide != nil && !piece.Passed {
		piece.Own = l.guide.Begin(&l.task.unit, piece, m.Definitions)
	}
	l.task.unit.Begin(piece)
	l.task.marks = append(l.task.marks, *m)
}

func (l *loader) chargeFor(m *checkpoint.Mark) {
	if len(l.task.marks) > 0 && l.ownMark().Catalog != m.Catalog {
		l.task.unit.Charge(catalogCost)
	}
}

// chargePlans is for new ones. A unit keeps its plans alive, though there may be no room for them among the others.
func (l *loader) chargePlans() {
	l.task.unit.Charge(l.planner.made / planBytesPerByte)
	l.planner.made = 0
}

// ownMark returns the current piece's, which also has what is left out here.
func (l *loader) ownMark() *checkpoint.Mark { return &l.task.marks[len(l.task.marks)-1] }

func (l *loader) end() error {
	l.task.unit.End()
	if l.task.unit.Size() >= unitSize {
		return l.flush()
	}
	return l.err
}

func (l *loader) Skip(t *txn.Header, m *checkpoint.Mark) error {
	if l.executed != nil {
		l.executed.Pass(t, m)
	}
	l.piece = format.Piece{Header: *t, Passed: true}
	l.begin(m)
	return l.end()
}

// Publish walks a transaction once. Only a large one is checked first, since its first records go out before its last rows are read.
func (l *loader) Publish(t *txn.Transaction, m *checkpoint.Mark) (err error) {
	if l.mark = m; l.executed != nil {
		l.executed.Pass(&t.Header, m)
	}
	switch {
	case t.Size() <= splitAbove:
	case t.Unchecked:
		err = l.copy(t, true)
	case l.traits.NeedsRows || t.HasDML || l.mayNotFit(t):
		err = l.check(t)
	}
	if err != nil {
		return err
	}
	return l.copy(t, false)
}

// check plans each change, for its errors.
func (l *loader) check(t *txn.Transaction) error {
	largest := 0
	err := t.Each(func(change *txn.Change) error {
		largest = max(largest, len(change.Rows.Data))
		_, _, err := l.plan(t, change, true)
		return err
	})
	if largest > hugeAbove {
		runtime.GC()
	}
	return err
}

// plan also measures a change. It returns nil for one that is left out, and unless quiet says why.
func (l *loader) plan(t *txn.Transaction, change *txn.Change, quiet bool) (table *format.Table, row memory.Row, err error) {
	keep, why, err := l.selector.keeps(change, l.mark.Catalog)
	if keep && err == nil {
		table, err = l.planner.plan(change, l.guide, l.mark.Definitions)
	}
	switch {
	case err != nil:
		return nil, row, change.Wrap(err)
	case why != nil && !quiet:
		l.options.Notices.Tell(*why, l.ownMark(), config.Position(change.Position))
	}
	if table == nil || change.Statement == nil && !l.wants(table) {
		return nil, row, nil
	}
	row, err = l.measure(t, change, table)
	return table, row, err
}

func (l *loader) copy(t *txn.Transaction, validateOnly bool) error {
	piece, split := &l.piece, t.Size() > splitAbove
	*piece = format.Piece{Header: t.Header, ValidateOnly: validateOnly}
	if l.executed != nil {
		piece.Executed = l.executed.State().All.String()
	}
	l.begin(l.mark)
	err := t.Each(func(change *txn.Change) error {
		table, row, err := l.plan(t, change, validateOnly)
		if table == nil || err != nil {
			return err
		}
		if split && l.task.unit.Size() >= unitSize {
			soFar := *l.ownMark()
			err, piece.Continued = l.flush(), true
			l.begin(&soFar)
		}
		l.chargePlans()
		if l.task.unit.Add(change, table); row.Text > 0 {
			l.task.unit.Reserve(row)
		}
		return err
	})
	if err != nil {
		l.task.unit.Abort()
		return err
	}
	return l.end()
}

func (l *loader) wants(table *format.Table) bool {
	return l.options.WantsTopic == nil || table.FinalTopic == "" || l.options.WantsTopic(table.FinalTopic)
}
