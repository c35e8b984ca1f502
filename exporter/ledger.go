package exporter

import (
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/metrics"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A mark is the reader's state after a transaction, or after an event between transactions.
type mark struct {
	after           archive.Bookmark
	doneBytes       int64
	undecided       []undecided     // shared, and never changed
	previous        *parser.GTIDSet // if the event lists what came before its file
	catalog         *schema.Catalog
	crossed         crossedDDL
	started, joined bool
	unwanted        bool // the transaction is before the start
	unmatched       []string
	omitted         omissions
	ended           ending
}

// A ledger follows the records in order, and knows the state after the last.
type ledger struct {
	state state
	tally tally

	partial partial // that the state points to inside a transaction
	wrote   bool    // a record of this one
}

type tally struct {
	metrics.Counts
	tables map[*format.Table]*TableCounts
}

// A receipt says where a run of records ends, and what it holds.
type receipt struct {
	state state
	tally tally
}

func (l *ledger) note(r *format.Record, m *mark, written bool) {
	switch {
	case written:
		l.tally.Records++
		l.tally.RecordBytes += int64(len(r.Key) + len(r.Value))
		for _, count := range r.Counts {
			l.tally.count(count)
		}
	case r.IsMessage() && r.Standing != format.Resumed:
		l.tally.PresentRecords++
	}
	l.wrote = l.wrote || written || r.Standing == format.Resumed
	if r.Last {
		l.pass(r.Transaction, m, l.wrote)
		l.wrote = false
		return
	}
	if l.state.Partial != &l.partial {
		l.partial.restart(l.state.Partial)
		l.state.Partial, l.state.Ended, l.state.worthKeeping = &l.partial, "", true
	}
	l.partial.note(r, &m.after)
}

// pass moves the state past a transaction, or with a zero header past another event.
func (l *ledger) pass(t *txn.Header, m *mark, published bool) {
	s := &l.state
	s.After, s.doneBytes, s.Undecided, s.catalog, s.Started, s.Joined = m.after, m.doneBytes, m.undecided, m.catalog, m.started, m.joined
	s.crossed, s.Unmatched, s.Omitted, s.Ended = m.crossed, m.unmatched, m.omitted, m.ended
	if m.previous != nil {
		s.Begin(m.previous)
	}
	switch {
	case t.Outcome == 0:
		return
	case t.Outcome == txn.Repeated:
		l.tally.Repeated++
	case m.unwanted:
		l.tally.BeforeStart++
	case t.Outcome == txn.RolledBack:
		l.tally.RolledBack++
	case t.Outcome == txn.Prepared:
		l.tally.Prepared++
	case published:
		l.tally.Published++
	default:
		l.tally.Empty++
	}
	if s.Add(t.GTID); t.Outcome != txn.Repeated {
		s.CommitMicros = t.CommitMicros
	}
	s.Partial, s.worthKeeping = nil, true
}

// take returns the receipt for all records since the last one.
func (l *ledger) take() *receipt {
	r := &receipt{l.state, l.tally}
	r.state.History, l.tally = l.state.Clone(), tally{}
	if l.state.Partial != nil {
		r.state.Partial = l.state.Partial.clone()
	}
	return r
}

func (t *tally) table(table *format.Table) *TableCounts {
	counts := t.tables[table]
	if counts == nil {
		if t.tables == nil {
			t.tables = map[*format.Table]*TableCounts{}
		}
		counts = new(TableCounts)
		t.tables[table] = counts
	}
	return counts
}

func (t *tally) count(c format.Count) {
	n := int64(c.N)
	if c.Omitted {
		t.OmittedRows += n
	}
	if c.Altered {
		t.AlteredRows += n
	}
	switch {
	case c.Op == parser.Insert:
		t.Inserts += n
		t.table(c.Table).Inserts += n
	case c.Op == parser.Update:
		t.Updates += n
		t.table(c.Table).Updates += n
	case c.Op == parser.Delete:
		t.Deletes += n
		t.table(c.Table).Deletes += n
	case c.DML:
		t.Statements += n
	default:
		t.DDL += n
	}
}

func (c TableCounts) plus(other *TableCounts) TableCounts {
	return TableCounts{c.Inserts + other.Inserts, c.Updates + other.Updates, c.Deletes + other.Deletes}
}

// absorb adds an earlier receipt to this one.
func (r *receipt) absorb(earlier *receipt) {
	r.tally.Add(&earlier.tally.Counts)
	for table, counts := range earlier.tally.tables {
		*r.tally.table(table) = r.tally.table(table).plus(counts)
	}
}

// settle counts a receipt's records as published.
func (r *replay) settle(done *receipt) {
	r.Metrics.Published(done.state.forMetrics(), &done.tally.Counts)
	r.result.Add(&done.tally.Counts)
	for table, counts := range done.tally.tables {
		r.result.Tables[table.Name] = r.result.Tables[table.Name].plus(counts)
	}
	r.reach(&done.state)
}

func (r *replay) reach(s *state) {
	r.reached = *s
	r.result.Position, r.result.GTIDs, r.result.Undecided = s.position(), s.All.String(), s.undecidedPositions()
}
