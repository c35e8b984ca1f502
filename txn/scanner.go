package txn

import "github.com/binlog2kafka/binlog2kafka/parser"

// A Run is events of a file that begin between two transactions.
type Run struct {
	File string
	parser.Span
}

// A Scanner groups ordinary transactions where they lie, and so is several times as quick as an [Assembler].
// An ordinary one has only its GTID, BEGIN, table maps and rows, and an XID. It needs nothing from those
// before it but its tables, so any goroutine can scan it again. The zero value gives changes with no tables.
type Scanner struct {
	// SkipsRows leaves it to their checksums to vouch for table maps and rows, and gives no changes.
	SkipsRows bool

	// Rest is what comes after the last transaction.
	Rest Run
	// Header and Changes are that transaction's. Its rows are views of the run.
	Header  Header
	Changes []Change
	// Last is its last event, and LatestTime the latest that one of its events has.
	Last       parser.Event
	LatestTime uint32

	assembler *Assembler // nil for none
	start     parser.GroupStart
}

// Scanner returns one that knows the assembler's tables, and belongs to its goroutine. It is for the time between transactions.
// A table that the assembler has not met is no ordinary one, and one that its catalogue drops is nil in a change.
func (a *Assembler) Scanner() *Scanner { return &Scanner{assembler: a} }

// Passed tells the assembler of the last of the events that a scanner has taken in its place.
func (a *Assembler) Passed(last *parser.Event) { a.previousTime = last.Timestamp }

// Scan takes the next transaction, if that is whole, ordinary and sound. If not, the scanner's fields mean nothing,
// and it is for an assembler to say what the events are.
func (s *Scanner) Scan() bool {
	if !s.scanOpening() {
		return false
	}
	e, h := &s.Last, &s.Header
	for h.ClosingTime = e.Timestamp; s.Rest.Next(e); h.ClosingTime = e.Timestamp {
		h.Opening.LastEvent++
		s.LatestTime = max(s.LatestTime, e.Timestamp)
		switch {
		case e.Type == parser.EventTableMap && (s.SkipsRows || s.scanMap(e)):
		case e.Type.IsRows() && (s.SkipsRows || s.scanRows(e)):
		case e.Type == parser.EventXID:
			xid, err := e.XID()
			if h.XID, h.EndOffset = xid, e.End(); !h.PreciseTime {
				h.CommitMicros = int64(e.Timestamp) * 1e6
			}
			return err == nil
		case e.Type != parser.EventRowsQuery && e.Type != parser.EventAnnotateRows, s.assembler != nil && s.assembler.options.KeepsQueries:
			return false
		}
	}
	return false
}

func (s *Scanner) scanOpening() bool {
	e, h, start := &s.Last, &s.Header, &s.start
	if !s.Rest.Next(e) {
		return false
	}
	isAnnounced := e.Type.IsGroupStart()
	if !isAnnounced {
		*start = parser.GroupStart{}
	} else if e.GroupStartInto(start) != nil || start.Standalone || start.Alter != 0 {
		return false
	}
	if a := s.assembler; a != nil {
		if a.tables.endStatement(); a.failure != nil || a.state != idle || isAnnounced && a.repeats(&start.GTID) {
			return false
		}
	}
	// The fields that are not set here are the same in every ordinary transaction.
	h.File, h.Offset, h.ServerID, h.Outcome, h.HasXID = s.Rest.File, e.Offset, e.ServerID, Committed, true
	h.takeStart(start)
	o, begins := &h.Opening, start.GTID.MariaDB
	o.Time, o.Thread, o.LastEvent, s.Changes = e.Timestamp, 0, 0, s.Changes[:0]
	if !begins && (!isAnnounced || s.Rest.Next(e)) {
		o.Thread, begins = e.Begins()
	}
	o.File, o.Offset, o.OwnTime, s.LatestTime = h.File, e.Offset, e.Timestamp, max(o.Time, e.Timestamp)
	return begins
}

func (s *Scanner) scanMap(e *parser.Event) bool {
	if s.assembler == nil {
		return true
	}
	id, description, err := e.TableID()
	return err == nil && s.assembler.tables.addKnown(id, description)
}

func (s *Scanner) scanRows(e *parser.Event) bool {
	if n := len(s.Changes); n < cap(s.Changes) { // it has only fields that are set again
		s.Changes = s.Changes[:n+1]
	} else {
		s.Changes = append(s.Changes, Change{})
	}
	c := &s.Changes[len(s.Changes)-1]
	c.File, c.Offset, c.Type, c.Time, c.Event = s.Rest.File, e.Offset, e.Type, e.Timestamp, s.Header.Opening.LastEvent
	if err := e.RowsInto(&c.Rows); err != nil || s.assembler == nil {
		return err == nil
	}
	tables := &s.assembler.tables
	bound := tables.find(c.Rows.TableID)
	if bound == nil {
		return false
	}
	if c.Table = bound.table; c.Rows.EndsStatement {
		tables.endStatement()
	}
	return true
}
