package format

import (
	"github.com/binlog2kafka/binlog2kafka/internal/memory"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A Unit is a run of transactions to encode, with its own copy of their rows.
// A large transaction is spread over several units, a piece in each.
type Unit struct {
	pieces  []Piece
	changes []Change
	rows    []byte
	size    int
	runs    []heldRun
	tables  []*Table // of the runs' rows events
}

// A Piece is a transaction's share of one unit.
type Piece struct {
	txn.Header
	// Continued is true if an earlier unit has the transaction's start.
	Continued bool
	// ValidateOnly pieces are decoded for their errors, and yield no records.
	ValidateOnly bool
	// Passed pieces only move the checkpoint.
	Passed bool
	// Executed is the server's GTIDs with this transaction, if [Traits.NeedsExecuted] asks for them.
	Executed string
	// Own is what the format's [Guide] has given it.
	Own any
	// Last is true once [Unit.End] has said that the transaction ends here.
	Last bool

	firstChange int
}

// A Change is one that a unit has, with the plan for its table.
type Change struct {
	txn.Change
	Of *Table
	// textSize and scratchSize are room to make beforehand, since a buffer that grows leaves several times its size behind.
	textSize, scratchSize int
}

// What a piece and a change cost besides their bytes, in memory and in output.
const pieceOverhead, changeOverhead = 128, 32

// Size returns about how much work the unit is, in bytes of the log.
func (u *Unit) Size() int { return u.size }

// Charge adds to the size, for memory that the caller keeps along with the unit.
func (u *Unit) Charge(bytes int) { u.size += bytes }

// Reset empties the unit, and keeps its memory.
func (u *Unit) Reset() {
	clear(u.changes)
	clear(u.tables)
	u.runs, u.tables = u.runs[:0], u.tables[:0]
	u.pieces, u.changes, u.rows, u.size = u.pieces[:0], u.changes[:0], u.rows[:0], 0
}

// Begin starts a piece. Pieces are numbered from zero in each unit.
func (u *Unit) Begin(p *Piece) {
	u.pieces = append(u.pieces, *p)
	u.pieces[len(u.pieces)-1].firstChange = len(u.changes)
	u.size += pieceOverhead + len(p.Executed)
}

// Add copies a change into the current piece.
func (u *Unit) Add(c *txn.Change, table *Table) {
	start := len(u.rows)
	u.rows = append(u.rows, c.Rows.Data...)
	u.changes = append(u.changes, Change{})
	added := &u.changes[len(u.changes)-1]
	added.Change, added.Of = *c, table
	added.Rows.Data = u.rows[start:]
	u.size += changeOverhead + len(c.Rows.Data)
	if n := len(u.changes); c.Query != "" && (n == 1 || u.changes[n-2].Query != c.Query) {
		u.size += len(c.Query)
	}
	if c.Statement != nil {
		u.size += len(c.Statement.SQL) + len(c.Statement.Original)
		if file := c.Statement.Context.File; file != nil {
			u.size += len(file.Content)
		}
	}
}

// Reserve says what the last change takes when it is encoded.
func (u *Unit) Reserve(row memory.Row) {
	last := &u.changes[len(u.changes)-1]
	last.textSize, last.scratchSize = row.Text, row.Scratch
	u.size += max(row.Stored-len(last.Rows.Data), 0)
}

// Changes returns those of all its pieces.
func (u *Unit) Changes() []Change { return u.changes }

// Unfinished returns the changes of the last piece, if its transaction goes on in another unit.
func (u *Unit) Unfinished() []Change {
	if last := len(u.pieces) - 1; last >= 0 && !u.pieces[last].Last {
		return u.changesOf(last)
	}
	return nil
}

// End marks the current piece as its transaction's last.
func (u *Unit) End() { u.pieces[len(u.pieces)-1].Last = true }

// Abort takes back the current piece.
func (u *Unit) Abort() {
	last := len(u.pieces) - 1
	u.pieces, u.changes = u.pieces[:last], u.changes[:u.pieces[last].firstChange]
}

func (u *Unit) changesOf(piece int) []Change {
	if piece+1 < len(u.pieces) {
		return u.changes[u.pieces[piece].firstChange:u.pieces[piece+1].firstChange]
	}
	return u.changes[u.pieces[piece].firstChange:]
}
