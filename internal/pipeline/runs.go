package pipeline

import (
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A pendingRun is the transactions that have been admitted, and not yet taken.
type pendingRun struct {
	format.RunPlan
	size int
	// known has the plans that it has used, by the low bits of their tables' ids and by op.
	known [16][parser.Delete + 1]*format.Table
}

// Admits makes the loader a [source.RunHandler]. It leaves to Publish whatever has an error, a notice or a large row.
func (l *loader) Admits(s *txn.Scanner, m *checkpoint.Mark) bool {
	run := &l.run
	if l.executed != nil || l.task.unit.Size()+run.size+l.planner.made/planBytesPerByte >= unitSize {
		return false
	}
	if run.Passed = m.BeforeStart; !run.Passed && !l.planRun(s.Changes) {
		return false
	}
	run.Transactions++
	run.size += int(s.Header.EndOffset - s.Header.Offset)
	return true
}

func (l *loader) planRun(changes []txn.Change) bool {
	run, before, last := &l.run, len(l.run.Tables), -1
	for i := range changes {
		table, isOrdinary := l.planInRun(&changes[i])
		if !isOrdinary {
			run.Tables = run.Tables[:before]
			return false
		}
		if run.Tables = append(run.Tables, table); table != nil {
			last = i
		}
	}
	if last >= 0 {
		run.Last = changes[last]
	}
	return true
}

// planInRun returns nil for a change that is left out with no notice.
func (l *loader) planInRun(c *txn.Change) (_ *format.Table, isOrdinary bool) {
	if c.Table == nil {
		return nil, true
	}
	known := &l.run.known[c.Rows.TableID%uint64(len(l.run.known))][c.Rows.Op]
	if *known != nil && (*known).Map == c.Table {
		return *known, !l.selector.lacksColumns(c)
	}
	if keep, _, _ := l.selector.keeps(c, nil); !keep {
		return nil, false
	}
	table, err := l.planner.plan(c, nil, nil)
	switch {
	case err != nil || table.HasCompressed:
		return nil, false
	case !l.wants(table):
		return nil, true
	}
	*known = table
	return table, true
}

// TakeRun leaves the run's marks to be made with its pieces, from the last.
func (l *loader) TakeRun(events txn.Run, m *checkpoint.Mark) error {
	run, t := &l.run, l.task
	l.chargeFor(m)
	l.chargePlans()
	t.unit.AddRun(events, &run.RunPlan)
	t.marks = format.Extend(t.marks, run.Transactions)
	*l.ownMark() = *m
	t.runEnds = append(t.runEnds, len(t.marks)-1)
	clear(run.Tables)
	*run = pendingRun{RunPlan: format.RunPlan{Tables: run.Tables[:0]}}
	return l.end()
}

// group makes the pieces and the marks of a task's runs.
func (t *task) group(s *txn.Scanner) {
	ends := t.runEnds
	t.unit.Group(s, func(piece int, last *parser.Event) {
		if piece == ends[0] {
			ends = ends[1:]
			return
		}
		t.marks[piece] = t.marks[ends[0]]
		t.marks[piece].After.MoveAfter(last)
	})
}
