package format

import (
	"slices"

	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A RunPlan is what the ordered stage has found of a run of ordinary transactions.
type RunPlan struct {
	Transactions int
	Passed       bool // as [Piece.Passed]
	// Tables has the plan for each rows event, or nil for one that is left out.
	Tables []*Table
	// Last is the last of the changes that have a plan.
	Last txn.Change
}

// A heldRun has its places in a unit's lists, which stay empty until [Unit.Group].
type heldRun struct {
	txn.Run
	passed                              bool
	firstPiece, firstChange, firstTable int
}

// AddRun copies a run, and leaves it to another goroutine to make pieces of it. Until then only its last change can be read.
func (u *Unit) AddRun(run txn.Run, plan *RunPlan) {
	start := len(u.rows)
	u.rows = append(u.rows, run.Data...)
	run.Data = u.rows[start:]
	u.runs = append(u.runs, heldRun{run, plan.Passed, len(u.pieces), len(u.changes), len(u.tables)})
	u.tables = append(u.tables, plan.Tables...)
	u.pieces = Extend(u.pieces, plan.Transactions)
	u.End()
	changes, last := 0, (*Table)(nil)
	for _, table := range plan.Tables {
		if table != nil {
			changes, last = changes+1, table
		}
	}
	if changes > 0 {
		u.changes = Extend(u.changes, changes-1)
		u.Add(&plan.Last, last)
	}
	u.size += len(run.Data)
}

// Extend lengthens a list by items that may hold anything.
func Extend[T any](list []T, n int) []T { return slices.Grow(list, n)[:len(list)+n] }

// Group makes the pieces of the unit's runs, and shows a function the last event of each.
func (u *Unit) Group(s *txn.Scanner, ends func(piece int, last *parser.Event)) {
	for _, run := range u.runs {
		change, tables := run.firstChange, u.tables[run.firstTable:]
		s.Rest, s.SkipsRows = run.Run, run.passed
		for piece := run.firstPiece; s.Scan(); piece++ {
			p := &u.pieces[piece]
			p.Header, p.Passed, p.Last, p.firstChange = s.Header, run.passed, true, change
			p.Continued, p.ValidateOnly, p.Executed, p.Own = false, false, "", nil
			for i, table := range tables[:len(s.Changes)] {
				if table != nil {
					c := &u.changes[change]
					c.Change, c.Of, c.textSize, c.scratchSize = s.Changes[i], table, 0, 0
					c.Table, change = table.Map, change+1
				}
			}
			tables = tables[len(s.Changes):]
			ends(piece, &s.Last)
		}
	}
}
