package txn

import (
	"cmp"
	"errors"
	"io"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// DefaultMemory is the default of [Options.Memory].
const DefaultMemory = 8 << 20

// DefaultMapMemory is the default of [Options.MapMemory].
const DefaultMapMemory = 16 << 20

// Options configure an [Assembler]. The zero value works.
type Options struct {
	// Memory bounds the bytes kept in memory for the open transaction, and again
	// for all undecided XA transactions together. The rest is spilled.
	Memory int
	// SpillDir is where; empty means the system's temporary folder.
	SpillDir string
	// MaxSpill bounds the spilled bytes; zero means no limit.
	MaxSpill int64
	// MapMemory bounds the bytes of the table maps that are kept, so that each is decoded once.
	MapMemory int
	// Forget, if set, is shown each map that is dropped for want of room.
	Forget func(*parser.TableMap)

	Catalog Catalog      // optional
	Notify  func(Notice) // optional
	// Repeats, if set, says whether a group was read before, in another server's log.
	Repeats func(parser.GTID) bool
	// KeepsQueries asks for [Change.Query].
	KeepsQueries bool
}

// A Catalog knows what table maps leave out. It is called in log order.
type Catalog interface {
	// Apply is told of DDL when it is read, before the rows that follow it in its
	// group. The header has what the group's first event says.
	Apply(group *Header, ddl *Statement)
	// Bind returns the map to read a table's rows by, or nil to drop them. It may
	// change the one that it is given. Its answer is kept until the next DDL.
	Bind(table *parser.TableMap) (*parser.TableMap, error)
}

type groupState uint8

const (
	idle      groupState = iota
	announced            // the group has begun, and one statement ends it unless that is BEGIN
	open                 // it goes on until a commit or a rollback
)

// An Assembler turns events into transactions. Close it to release its files.
type Assembler struct {
	options Options
	store   store
	tables  tableMaps
	xa      xaTable
	payload parser.PayloadReader
	inner   parser.Event // of the payload

	state      groupState
	current    Transaction
	alter      parser.AlterPhase
	savepoints []savepoint
	objection  error // against publishing the group, found before its end
	failure    error
	repeated   bool
	loaded     int64 // bytes of the last LOAD DATA's file

	// A relay log's groups run on past format descriptions, and start over after a reconnection.
	relayLog, interrupted bool

	file         string
	event        *parser.Event
	previousTime uint32 // of the event before it
	number       int32  // of the event in its group
}

// NewAssembler returns an assembler that is between transactions.
func NewAssembler(options Options) *Assembler {
	a := &Assembler{options: options}
	a.store = store{memory: cmp.Or(options.Memory, DefaultMemory), dir: options.SpillDir, maxSpill: options.MaxSpill}
	a.tables.configure(&options)
	a.xa.byID = map[parser.XAID]prepared{}
	a.current.changes = &journal{store: &a.store}
	return a
}

// Add takes the next event, from the named file, and keeps no view of it. It
// returns a transaction if the event ends one.
//
// An error with no transaction is final. An error with a transaction says that
// the group is whole but rows are missing or can't be read. A caller that
// doesn't need them may go on.
func (a *Assembler) Add(file string, event *parser.Event) (*Transaction, error) {
	if a.failure != nil {
		return nil, a.failure
	}
	a.file, a.event = file, event
	ended, err := a.add(event)
	if a.previousTime = event.Timestamp; err != nil {
		a.failure = a.locate(err)
		return nil, a.failure
	}
	if !ended {
		return nil, nil
	}
	a.current.EndOffset = event.End()
	return &a.current, a.objection
}

// InTransaction reports whether a group has begun and not ended.
func (a *Assembler) InTransaction() bool { return a.state != idle }

// Finish reports a transaction that is still open, as [ErrUnfinished], and
// throws it away. Call it where the input ends; the assembler can go on after it.
func (a *Assembler) Finish() error {
	if a.failure != nil || a.state == idle {
		return a.failure
	}
	a.state = idle
	return a.unfinished("the log ends first")
}

// Discard throws away the open transaction and any final error, for a caller that goes on past damage knowingly.
func (a *Assembler) Discard() { a.state, a.failure = idle, nil }

// Rebind makes the assembler ask the catalog anew, after that has changed by other means than Apply.
func (a *Assembler) Rebind() { a.tables.forgetAll() }

// Close releases the spill files.
func (a *Assembler) Close() {
	a.current.changes.reset()
	for id, p := range a.xa.byID {
		a.xa.take(id)
		p.changes.reset()
	}
}

func (a *Assembler) unfinished(why string, args ...any) error {
	return &parser.Error{File: a.current.File, Offset: a.current.Offset, Err: ErrUnfinished.With(why, args...)}
}

// locate gives an error the place of the current event, if it has none.
func (a *Assembler) locate(err error) error {
	if _, located := errors.AsType[*parser.Error](err); !located {
		err = a.event.Wrap(err)
	}
	return parser.InFile(a.file, err)
}

func (a *Assembler) object(err error) {
	if a.objection == nil {
		a.objection = a.locate(err)
	}
}

func (a *Assembler) notify(kind NoticeKind, e *parser.Event) {
	if a.options.Notify != nil {
		a.options.Notify(Notice{Position{a.file, e.Offset}, kind, e.Type})
	}
}

// add reports whether the event ends a group.
func (a *Assembler) add(e *parser.Event) (ended bool, err error) {
	if a.number++; e.Type.IsRows() {
		return false, a.rows(e)
	}
	switch e.Type {
	case parser.EventTableMap:
		if err := a.requireOpen(); err != nil || a.repeated {
			return false, err
		}
		return false, a.tables.add(a.file, e)
	case parser.EventGTID, parser.EventAnonymousGTID, parser.EventTaggedGTID, parser.EventMariaDBGTID:
		return false, a.groupStart(e)
	case parser.EventQuery, parser.EventQueryCompressed, parser.EventExecuteLoadQuery:
		return a.query(e)
	case parser.EventXID:
		return true, a.xid(e)
	case parser.EventXAPrepare:
		return true, a.xaPrepare(e)
	case parser.EventTransactionPayload:
		return a.unpack(e)
	case parser.EventIntVar, parser.EventRand, parser.EventUserVar:
		return false, a.context(e)
	case parser.EventIncident:
		return true, a.incident(e)
	case parser.EventFormatDescription: // this and the rest carry no change
		if a.relayLog = a.relayLog || e.Flags&parser.FlagRelayLog != 0; !a.relayLog {
			a.tables.endStatement()
		}
		a.tables.begin(e.Format)
		a.interrupted = a.relayLog
	case parser.EventBeginLoadQuery, parser.EventAppendBlock:
		return false, a.loadBlock(e)
	case parser.EventDeleteFile: // in place of a LOAD DATA that failed
		if a.state == announced {
			a.end(e, RolledBack)
			return true, nil
		}
	case parser.EventLoad, parser.EventNewLoad, parser.EventCreateFile, parser.EventExecLoad, parser.EventStartV3:
		return false, parser.ErrUnsupported.With("events of this type come from servers before MySQL 5.0.3")
	case parser.EventRowsQuery, parser.EventAnnotateRows:
		if a.options.KeepsQueries && a.state == open {
			return false, a.keep(e, nil)
		}
	case parser.EventRotate, parser.EventStop, parser.EventPreviousGTIDs, parser.EventGTIDList, parser.EventBinlogCheckpoint,
		parser.EventHeartbeat, parser.EventHeartbeatV2,
		parser.EventViewChange, parser.EventTransactionContext, parser.EventIgnorable:
	default:
		if a.state != idle && e.Flags&parser.FlagIgnorable == 0 {
			return false, ErrUnknownEvent
		}
		a.notify(UnknownEvent, e)
	}
	return false, nil
}

func (a *Assembler) beginIfIdle(e *parser.Event) {
	if a.state != idle {
		return
	}
	a.current.changes.reset()
	a.current.Header = Header{Position: Position{a.file, e.Offset}, ServerID: e.ServerID}
	a.state, a.alter, a.savepoints, a.objection = announced, 0, a.savepoints[:0], nil
	a.repeated, a.interrupted = false, false
	a.tables.endStatement()
}

func (a *Assembler) noteOpening(thread uint32, standalone bool) {
	a.number = 0
	a.current.Opening = Opening{Position: Position{a.file, a.event.Offset}, Thread: thread, Time: a.previousTime, Standalone: standalone}
	a.current.Opening.OwnTime = a.event.Timestamp
	if a.current.Opening.Position == a.current.Position { // what came before may not have been read
		a.current.Opening.Time = a.event.Timestamp
	}
}

func (a *Assembler) end(last *parser.Event, outcome Outcome) {
	a.current.Opening.LastEvent, a.current.ClosingTime = a.number, a.previousTime
	if a.repeated {
		outcome, a.objection = Repeated, nil
	}
	a.state, a.current.Outcome = idle, outcome
	if !a.current.PreciseTime {
		a.current.CommitMicros = int64(last.Timestamp) * 1e6
	}
	if outcome != Committed {
		a.current.changes.reset()
	}
	a.current.Unchecked, a.current.HasDML = a.current.changes.unchecked, a.current.changes.statements > 0
	a.objection = cmp.Or(a.objection, a.current.changes.unreadable)
}

func (a *Assembler) requireOpen() error {
	if a.state != open {
		return ErrOutOfPlace.With("no transaction is open")
	}
	return nil
}

func (a *Assembler) groupStart(e *parser.Event) error {
	start, err := e.GroupStart()
	if err != nil {
		return err
	}
	if a.state != idle {
		if !a.interrupted || start.GTID.IsZero() || start.GTID != a.current.GTID {
			return a.unfinished("another begins at %s:%d", a.file, e.Offset)
		}
		a.state = idle // the source sends it again, whole
	}
	a.beginIfIdle(e)
	a.repeated = a.repeats(&start.GTID)
	a.current.takeStart(&start)
	if a.alter = start.Alter; start.GTID.MariaDB && !start.Standalone {
		a.state = open
		a.noteOpening(0, false)
	}
	return nil
}

func (a *Assembler) repeats(g *parser.GTID) bool {
	return a.options.Repeats != nil && a.options.Repeats(*g)
}

func (a *Assembler) xid(e *parser.Event) (err error) {
	if err := a.requireOpen(); err != nil {
		return err
	}
	if a.current.XID, err = e.XID(); err != nil {
		return err
	}
	a.current.HasXID = true
	a.end(e, Committed)
	return nil
}

func (a *Assembler) rows(e *parser.Event) error {
	if err := a.requireOpen(); err != nil || a.repeated {
		return err
	}
	var rows parser.Rows
	err := e.RowsInto(&rows)
	if err != nil {
		return err
	}
	table := a.tables.find(rows.TableID)
	switch {
	case table == nil && isEmptyEnd(&rows):
	case table == nil:
		return ErrOutOfPlace.With("no table map before it has table id %d", rows.TableID)
	case table.err != nil:
		a.current.changes.indexOf(origin{table: table.table})
		a.current.changes.unreadable = cmp.Or(a.current.changes.unreadable, table.err)
	case table.table != nil:
		err = a.keep(e, table.table)
	}
	if rows.EndsStatement {
		a.tables.endStatement()
	}
	return err
}

// keep adds an event to the open transaction. A payload's checksum covers the events in it.
func (a *Assembler) keep(e *parser.Event, table *parser.TableMap) error {
	if a.repeated {
		return nil
	}
	a.current.changes.unchecked = a.current.changes.unchecked || !a.event.Format.Checksums
	return a.current.changes.add(origin{a.file, e.Format, table}, e, a.number)
}

// isEmptyEnd knows the event with no table by which old servers end a statement.
func isEmptyEnd(rows *parser.Rows) bool {
	const noTable, columnCountAndBitmap = 0xffffff, 2
	return rows.EndsStatement && rows.TableID&noTable == noTable && len(rows.Data) <= columnCountAndBitmap
}

func (a *Assembler) incident(e *parser.Event) error {
	incident, err := e.Incident()
	if err != nil {
		return err
	}
	a.beginIfIdle(e)
	a.object(ErrIncident.With("%q; the log goes on at %s:%d", incident.Message, a.file, a.event.End()))
	a.end(e, RolledBack)
	return nil
}

// unpack adds the events of a compressed payload, which must be the rest of a group.
func (a *Assembler) unpack(e *parser.Event) (ended bool, err error) {
	if e != a.event {
		return false, ErrOutOfPlace.With("a payload holds another")
	}
	if err := a.payload.Reset(e); err != nil {
		return false, err
	}
	for {
		switch err = a.payload.NextInto(&a.inner); {
		case errors.Is(err, io.EOF):
			return ended, nil
		case err != nil:
			return false, err
		case ended:
			return false, ErrOutOfPlace.With("the payload goes on after its transaction has ended")
		}
		if ended, err = a.add(&a.inner); err != nil {
			return false, err
		}
	}
}
