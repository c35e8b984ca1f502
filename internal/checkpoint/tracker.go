package checkpoint

import (
	"cmp"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A Mark is a source's state after a transaction, or after an event between transactions.
// What it points to is shared, and never changed.
type Mark struct {
	After           archive.Bookmark
	File            int // its number in the archive
	DoneBytes       int64
	Undecided       XAList
	Previous        *parser.GTIDSet // if the event lists what came before its file
	Catalog         *schema.Catalog
	Definitions     *schema.View // the same, for a transaction that has statements
	Started, Joined bool
	BeforeStart     bool // the transaction is
	Unmatched       []string
	Ended           Ending
	Snapshot        *Snapshot
	Added           *Additions // nil for none
}

// Add returns additions that the mark shares with no copy of it.
func (m *Mark) Add() *Additions {
	m.Added = new(*cmp.Or(m.Added, new(Additions)))
	return m.Added
}

// Additions are what a state gains since the mark before.
type Additions struct {
	Omitted Omissions
	DDL     []DDL
}

func (s *State) moveTo(m *Mark) {
	s.After, s.DoneBytes, s.Undecided, s.Catalog = m.After, m.DoneBytes, m.Undecided, m.Catalog
	s.Started, s.Joined, s.Unmatched, s.Ended, s.Snapshot = m.Started, m.Joined, m.Unmatched, m.Ended, m.Snapshot
	if m.Added != nil {
		s.DDL = append(s.DDL, m.Added.DDL...)
		s.Omitted.add(&m.Added.Omitted)
	}
}

// A Tracker follows records in order, and knows the state after the last.
type Tracker struct {
	state   State
	partial Partial // that the state points to inside a transaction
}

// NewTracker starts from a state.
func NewTracker(from State) *Tracker {
	from.History, from.DDL = from.Clone(), slices.Clip(from.DDL)
	return &Tracker{state: from}
}

// State returns the tracker's own, which changes with the next record.
func (t *Tracker) State() *State { return &t.state }

// Clone returns a copy that later records don't reach.
func (t *Tracker) Clone() State {
	s := t.state
	s.History = s.Clone()
	if s.Partial != nil {
		s.Partial = new(*s.Partial)
		s.Partial.Tables = slices.Clone(s.Partial.Tables)
	}
	return s
}

// Pass moves past a transaction, or with a zero header past another event.
func (t *Tracker) Pass(h *txn.Header, m *Mark) {
	s := &t.state
	s.moveTo(m)
	if m.Previous != nil {
		s.Begin(m.Previous)
	}
	if h.Outcome == 0 {
		return
	}
	if h.Snapshot == nil {
		s.Add(h.GTID)
	}
	if h.Outcome != txn.Repeated {
		s.CommitMicros = h.CommitMicros
	}
	s.Partial, s.WorthKeeping = nil, true
}

// PassRecord moves past a record that is not the last of its transaction, which ends at a mark.
func (t *Tracker) PassRecord(r *format.Record, m *Mark) {
	if s := &t.state; s.Partial != &t.partial {
		t.partial.restart(s.Partial)
		s.Partial, s.Ended, s.WorthKeeping = &t.partial, "", true
	}
	t.partial.note(r, &m.After)
}
