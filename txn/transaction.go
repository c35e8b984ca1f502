// Package txn groups binlog events into transactions, and hands out only what
// was committed.
//
// Give an [Assembler] every event in order, across files. It returns a
// [Transaction] for each group of events that ends, so that a caller can keep
// its place, but only one whose outcome is [Committed] has changes. Those undone
// by ROLLBACK TO are gone, and a prepared XA transaction's come with its XA COMMIT.
//
// Rows stay as the log's bytes, in memory up to a limit and past it in an
// unlinked file. An Assembler belongs to one goroutine.
package txn

import (
	"time"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// Outcome is how a group of events ended.
type Outcome uint8

// The outcomes.
const (
	Committed  Outcome = iota + 1
	RolledBack         // by ROLLBACK or XA ROLLBACK, or a two-phase ALTER that failed
	Prepared           // decided later: XA PREPARE, or the start of a two-phase ALTER
	Repeated           // passed over with no effect, as [Options.Repeats] said
)

// A Position is the start of an event.
type Position struct {
	File   string
	Offset int64
}

// Header is all of a transaction but its changes. A copy stays valid.
type Header struct {
	Position           // of its first event
	EndOffset    int64 // of the event after its last
	GTID         parser.GTID
	XID          uint64
	CommitMicros int64 // Unix time
	ServerID     uint32
	HasXID       bool
	PreciseTime  bool // the server logged microseconds, and not just the commit event's seconds
	Outcome      Outcome
	XA           bool // it prepares or decides an XA transaction, so [Assembler.Undecided] has changed

	HasDML bool // some of its changes are DML logged as text
	HasDDL bool

	// Prepared, for the decision of an XA transaction, is the group that has its changes.
	Prepared *Header

	Opening        Opening
	OriginalMicros int64  // when its first server committed it; zero if that isn't logged
	ClosingTime    uint32 // of the file's event before its last, in Unix seconds

	// Unchecked is true if no checksum vouches for some of its rows, so that
	// damage can first show when they are decoded.
	Unchecked bool

	// Snapshot is set for rows of a dump. It is where the log goes on after that, if this is known.
	Snapshot *Position
}

// An Opening is where a replica's client sees a group begin: at BEGIN or XA
// START, the payload that holds it, MariaDB's GTID event, or a statement that stands alone.
type Opening struct {
	Position
	Thread     uint32 // the session that ran it; MariaDB doesn't say
	Time       uint32 // of the group's event before it, or else its own, in Unix seconds
	OwnTime    uint32
	LastEvent  int32 // the number of the group's last, as [Change.Event] counts
	Standalone bool  // it is a statement with no BEGIN
}

func (h *Header) takeStart(start *parser.GroupStart) {
	h.GTID, h.OriginalMicros = start.GTID, start.OriginalCommitTime
	h.CommitMicros, h.PreciseTime = start.ImmediateCommitTime, start.ImmediateCommitTime != 0
}

// Logged returns the header of the group that the changes were logged in.
func (h *Header) Logged() *Header {
	if h.Prepared != nil {
		return h.Prepared
	}
	return h
}

// CommitTime returns CommitMicros in UTC.
func (h *Header) CommitTime() time.Time { return time.UnixMicro(h.CommitMicros).UTC() }

// A Transaction is a group of events that has ended. It is valid until the next
// call on its [Assembler].
type Transaction struct {
	Header
	changes *journal
	given   *[]Change // a pointer, so that transactions stay comparable
}

// NewTransaction returns one of changes that come from no log.
func NewTransaction(h Header, changes []Change) *Transaction {
	return &Transaction{Header: h, given: &changes}
}

// Size returns about how many bytes its changes take in the log, uncompressed.
func (t *Transaction) Size() (size int64) {
	if t.given == nil {
		return t.changes.size()
	}
	for _, change := range *t.given {
		size += int64(len(change.Rows.Data))
	}
	return size
}

// Each calls visit with each change in log order, and stops at the first error.
// The change and its Rows.Data are valid during the call only; its Table and
// Statement stay valid, and never change.
func (t *Transaction) Each(visit func(*Change) error) (err error) {
	if t.given == nil {
		return t.changes.each(visit)
	}
	for i := 0; i < len(*t.given) && err == nil; i++ {
		err = visit(&(*t.given)[i])
	}
	return err
}

// A Change is a rows event or a statement.
type Change struct {
	Position  // of its event, or of the payload that holds it
	Type      parser.EventType
	Time      uint32           // in its event's header
	Event     int32            // counted from 0 at the group's opening, with those in a payload
	Table     *parser.TableMap // nil for a statement
	Rows      parser.Rows
	Statement *Statement
	// Query is the statement behind rows, if the log has it and [Options.KeepsQueries] is set.
	Query string
	// Read is not zero for inserts that stand for rows of a dump.
	Read ReadFlags
}

// ReadFlags say where in its dump a change is. One that is first or last has a single row.
type ReadFlags uint8

// The flags. Every change of a dump has the first.
const (
	Read ReadFlags = 1 << iota
	FirstOfTable
	LastOfTable
	FirstOfAll
	LastOfAll
)

// Wrap returns err as a [*parser.Error] at the change's event.
func (c *Change) Wrap(err error) error {
	return &parser.Error{File: c.File, Offset: c.Offset, Type: c.Type, Err: err}
}
