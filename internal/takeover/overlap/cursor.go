package overlap

import (
	"cmp"
	"path"
	"strings"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A Cursor is how far a replay has got.
type Cursor struct {
	Transaction *txn.Header
	// Passed has the GTIDs of the transactions before it.
	Passed *parser.GTIDSet
	// Undecided is where the oldest XA transaction that was waiting before it was prepared, or zero. Debezium sent its rows then.
	Undecided txn.Position
	// ByGTID is true if the files and offsets of the replay may not be the connector's.
	ByGTID bool
}

// ClockSlack is more than clocks differ by, and than a statement runs before it is logged.
const ClockSlack = time.Hour

// compare orders a connector's record against a place in the cursor's transaction.
func (m *Cursor) compare(sent *debezium.Source, offset int64) int {
	t := m.Transaction
	byPlace, inSeries := comparePlace(sent, txn.Position{File: t.File, Offset: offset})
	later := sent.Time.Sub(t.CommitTime())
	switch {
	case sent.GTID.IsEmpty() || t.GTID.IsZero():
	case sent.GTID.Contains(t.GTID) && !m.ByGTID && sent.File == debezium.FileName(t.File):
		return byPlace
	case sent.GTID.Contains(t.GTID):
		return 0
	case new(m.Passed.Unreached(&sent.GTID)).IsEmpty():
		return -1
	case m.ByGTID && later < -ClockSlack && sourceOf(sent.GTID.String()) != sourceOf(t.GTID.String()):
		return -1
	case !m.ByGTID && later < -ClockSlack && sent.File != "" && (byPlace < 0 || !inSeries): // of a server that this log has forgotten
		return -1
	default:
		return 1
	}
	// Another server's positions say nothing, though its files may have the same names.
	if !inSeries || sent.ServerID != 0 && sent.ServerID != t.ServerID && later.Abs() > ClockSlack {
		return cmp.Compare(later, 0)
	}
	return byPlace
}

// sourceOf returns a GTID less its number.
func sourceOf(gtid string) string { return strings.TrimRight(gtid, "0123456789") }

func comparePlace(sent *debezium.Source, at txn.Position) (order int, inSeries bool) {
	series := func(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }
	file := debezium.FileName(at.File)
	return cmp.Or(cmp.Compare(archive.Number(sent.File), archive.Number(file)),
		cmp.Compare(sent.Pos, at.Offset)), series(sent.File) == series(file)
}

// hasPassed reports whether no record from here on can be the same as a connector's.
func (m *Cursor) hasPassed(sent *debezium.Source) bool {
	if order, inSeries := comparePlace(sent, m.Undecided); m.Undecided.File != "" && (inSeries && order >= 0 || sent.File == "" || m.ByGTID) {
		return false
	}
	return m.compare(sent, m.Transaction.Offset) < 0
}

// sharesPlace reports whether other changes of a record's transaction can't be told from it by position, as in a compressed one.
func (m *Cursor) sharesPlace(r *format.Record) bool {
	return m.ByGTID || r.Origin.Change != nil && r.Origin.Change.Position == r.Transaction.Logged().Opening.Position
}
