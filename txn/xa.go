package txn

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// Undecided is a prepared XA transaction that waits for its XA COMMIT or XA ROLLBACK.
type Undecided struct {
	Position     // of its group's first event
	ID           parser.XAID
	CommitMicros int64              // when it was prepared
	Tables       []*parser.TableMap // that it changes
}

type prepared struct {
	Undecided
	header  *Header
	changes *journal
	order   uint64
}

type xaTable struct {
	byID     map[parser.XAID]prepared
	inMemory int
	added    uint64
	last     Undecided
}

// Undecided returns the prepared XA transactions, oldest first. An assembler
// that starts later in the log must be given their groups first.
func (a *Assembler) Undecided() []Undecided {
	var list []Undecided
	for _, p := range slices.SortedFunc(maps.Values(a.xa.byID), func(x, y prepared) int { return cmp.Compare(x.order, y.order) }) {
		list = append(list, p.Undecided)
	}
	return list
}

// LastPrepared returns the XA transaction that was, whether or not it has been decided since.
func (a *Assembler) LastPrepared() Undecided { return a.xa.last }

func (x *xaTable) take(id parser.XAID) (prepared, bool) {
	p, ok := x.byID[id]
	if ok {
		delete(x.byID, id)
		x.inMemory -= len(p.changes.recent)
	}
	return p, ok
}

func (a *Assembler) xaPrepare(e *parser.Event) error {
	prepare, err := e.XAPrepare()
	if err := cmp.Or(a.requireOpen(), err); err != nil {
		return err
	}
	if prepare.OnePhase || a.repeated {
		return a.commit(e)
	}
	if earlier, ok := a.xa.byID[prepare.ID]; ok {
		return ErrOutOfPlace.With("an XA transaction of the same name was prepared at %s:%d, and never decided", earlier.File, earlier.Offset)
	}
	changes := a.current.changes
	if a.xa.inMemory+len(changes.recent) > a.store.memory {
		if err := changes.spill(nil); err != nil {
			return err
		}
	}
	// The next transaction gets the buffer, and this one only what it needs.
	a.current.changes = &journal{store: &a.store, recent: changes.recent[:0]}
	changes.recent = append([]byte(nil), changes.recent...)
	a.end(e, Prepared)

	a.xa.added++
	a.xa.inMemory += len(changes.recent)
	waiting := Undecided{Position: a.current.Position, ID: prepare.ID, CommitMicros: a.current.CommitMicros}
	for _, from := range changes.origins {
		if from.table != nil {
			waiting.Tables = append(waiting.Tables, from.table)
		}
	}
	a.xa.byID[prepare.ID] = prepared{waiting, new(a.current.Header), changes, a.xa.added}
	a.current.XA, a.xa.last = true, waiting
	return nil
}

func (a *Assembler) xaStatement(e *parser.Event, sql *sqltext.Lexer, thread uint32) (ended bool, err error) {
	verb := sql.Next().Keyword()
	id, ok := readXAID(sql)
	switch {
	case !ok:
	case verb == "START" || verb == "BEGIN":
		return false, a.begin(e, thread)
	case verb == "END":
		return false, a.requireOpen()
	case verb == "COMMIT" && sql.Accept("ONE", "PHASE"):
		return true, a.commit(e)
	case verb == "ROLLBACK" && a.state == open:
		a.rollbackAll(e)
		return true, nil
	case verb == "COMMIT" || verb == "ROLLBACK":
		return true, a.decide(e, id, verb == "COMMIT")
	}
	return false, parser.ErrMalformed.With("it is not an XA statement as servers write them")
}

func (a *Assembler) decide(e *parser.Event, id parser.XAID, commit bool) error {
	if a.state != idle && a.current.changes.size() > 0 {
		return a.unfinished("an XA transaction is decided at %s:%d", a.file, e.Offset)
	}
	if a.beginIfIdle(e); a.repeated {
		a.end(e, Repeated)
		return nil
	}
	if a.current.XA = true; a.state != open {
		a.noteOpening(0, true)
	}
	if p, found := a.xa.take(id); found {
		a.current.changes, a.current.Prepared = p.changes, p.header
	} else if commit {
		a.object(ErrUnpreparedCommit)
	}
	if commit {
		a.end(e, Committed)
	} else {
		a.end(e, RolledBack)
	}
	return nil
}

// readXAID reads gtrid[,bqual[,format]].
func readXAID(sql *sqltext.Lexer) (id parser.XAID, ok bool) {
	part := func() (string, bool) {
		token := sql.Next()
		return token.Text, token.Kind == sqltext.Bytes || token.Kind == sqltext.String
	}
	id.Format = 1
	if id.Global, ok = part(); ok && sql.Accept(",") {
		id.Branch, ok = part()
	}
	if ok && sql.Accept(",") {
		// The statement has all 64 bits of the format, and the prepare event the low 32.
		format, err := strconv.ParseUint(sql.Next().Text, 10, 64)
		id.Format, ok = uint32(format), err == nil
	}
	return id, ok
}
