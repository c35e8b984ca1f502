package compare

import (
	"cmp"
	"path"
	"strings"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// ClockSlack is more than clocks differ by, and than a statement runs before it is logged.
const ClockSlack = time.Hour

// IsWrittenAfter reports whether a record could be of a later change than one that was committed at some time.
func IsWrittenAfter(written, committed time.Time) bool {
	if committed.Nanosecond() == 0 { // the server logs whole seconds
		committed = committed.Add(time.Second)
	}
	return written.After(committed)
}

// A Place is where something is in a server's log, and when. Its file or its time may be unknown.
type Place struct {
	File   string
	Offset int64
	Time   time.Time
}

// Compare goes by time for two servers' files, and returns zero if it can't tell.
func (p Place) Compare(other Place) int {
	if order, inSeries := p.byPosition(other); inSeries {
		return order
	} else if p.Time.IsZero() || other.Time.IsZero() {
		return 0
	}
	return p.Time.Compare(other.Time)
}

func (p Place) byPosition(other Place) (order int, inSeries bool) {
	if p.File == other.File {
		return cmp.Compare(p.Offset, other.Offset), p.File != ""
	}
	own, others := path.Base(p.File), path.Base(other.File)
	return cmp.Or(cmp.Compare(archive.Number(own), archive.Number(others)), cmp.Compare(p.Offset, other.Offset)),
		p.File != "" && archive.Series(own) == archive.Series(others)
}

// A Cursor is how far a reading of the log has got.
type Cursor struct {
	Transaction *txn.Header
	// Passed has the GTIDs of the transactions before it.
	Passed *parser.GTIDSet
	// Undecided is where the oldest XA transaction that was waiting before it was prepared, or zero. Its rows may have been sent then.
	Undecided txn.Position
	// ByGTID is true if the files and offsets of the log may not be those that records name.
	ByGTID bool
}

// Clone returns a copy that the reading doesn't change.
func (m *Cursor) Clone() *Cursor {
	return &Cursor{new(*m.Transaction), new(m.Passed.Clone()), m.Undecided, m.ByGTID}
}

// compare orders a record, which has some GTID or the zero one, against an offset in the cursor's transaction.
func (m *Cursor) compare(s *format.Source, gtid *parser.GTID, offset int64) int {
	t := m.Transaction
	hasGTIDs := !gtid.IsZero() && !t.GTID.IsZero()
	if hasGTIDs && *gtid != t.GTID && m.Passed.Reaches(*gtid) {
		return -1
	}
	later := s.Time.Sub(t.CommitTime())
	if hasGTIDs && *gtid != t.GTID && later >= -ClockSlack {
		return 1
	}
	byPosition, inSeries := Place{File: s.File, Offset: s.Pos}.byPosition(Place{File: t.File, Offset: offset})
	switch {
	case !hasGTIDs:
	case *gtid == t.GTID && !m.ByGTID && s.File == path.Base(t.File):
		return byPosition
	case *gtid == t.GTID:
		return 0
	case m.ByGTID && serverOf(s.GTID) != serverOf(t.GTID.String()):
		return -1
	case !m.ByGTID && s.File != "" && (byPosition < 0 || !inSeries): // of a server that this log has forgotten
		return -1
	default:
		return 1
	}
	// Another server's positions say nothing, though its files may have the same names.
	if !inSeries || s.ServerID != 0 && s.ServerID != t.ServerID && later.Abs() > ClockSlack {
		return cmp.Compare(later, 0)
	}
	return byPosition
}

// serverOf returns a GTID less its number.
func serverOf(gtid string) string { return strings.TrimRight(gtid, "0123456789") }

// hasPassed reports whether none of the log's records from here on can be the same as one.
func (m *Cursor) hasPassed(s *format.Source) bool {
	if xa := m.Undecided; xa.File != "" {
		order, inSeries := Place{File: s.File, Offset: s.Pos}.byPosition(Place{File: xa.File, Offset: xa.Offset})
		if inSeries && order >= 0 || s.File == "" || m.ByGTID {
			return false
		}
	}
	return m.compare(s, new(parser.ParseGTID(s.GTID)), m.Transaction.Offset) < 0
}
