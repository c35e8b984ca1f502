package takeover

import (
	"context"
	"slices"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// How far an offset reaches in a log that may begin before it or end before it.

// AsOffset returns that of a connector which is there.
func (p *Position) AsOffset() Offset {
	executed, _ := parser.ParseGTIDSet(p.GTIDs) // one that can't be read says nothing
	return Offset{Position: *p, Executed: executed}
}

// In returns the offset by a log's own name for its file. Where that has none, or byGTID says so, its GTIDs alone place it.
func (o Offset) In(log *binlog.Log, byGTID bool) *Offset {
	name, inSeries := log.Files.Resolve(o.File)
	if o.at, o.byGTID = (config.Position{}), (byGTID || !inSeries) && !o.Executed.IsEmpty(); inSeries && !o.byGTID {
		o.at = config.Position{File: name, Offset: o.Pos}
	}
	return &o
}

// IsPlaced is false if nothing relates the offset to its log.
func (o *Offset) IsPlaced() bool { return o.byGTID || o.at.File != "" }

// HasPassed reports whether all of a transaction lies before the offset. GTIDs decide if it has its server's from their first on.
func (o *Offset) HasPassed(log *binlog.Log, t *txn.Header) bool {
	end, first := config.Position{File: t.File, Offset: t.EndOffset}, t.GTID
	switch first.Number = 1; {
	case !t.GTID.IsZero() && o.hasFinished(t.GTID), end == o.at: // the set that goes with DDL leaves that out
		return true
	case o.byGTID || !t.GTID.IsZero() && o.Executed.Reaches(first) && end.File != o.at.File:
		return false
	}
	return log.Reaches(o.at, end)
}

// HasSent reports whether a connector at the offset would never send a record again. Those that follow in its last row may count or not, since a replay looks at them.
func (o *Offset) HasSent(log *binlog.Log, r *format.Record, withFollowers bool) bool {
	status := o.statusOf(log, r.Transaction, &r.Origin)
	return o.HasPassed(log, r.Transaction) || status == sent || status == inLastRow && (withFollowers || !followsInRow(r))
}

// IsBeforeStart reports whether a record is one that the offset of the settings leaves out.
func (k *Takeover) IsBeforeStart(r *format.Record) bool {
	return k.Offset != nil && k.Offset.statusOf(k.Log, r.Transaction, &r.Origin) != due
}

// Beginning returns where a reading from a state begins, as a connector would have it.
func Beginning(ctx context.Context, log *binlog.Log, from *checkpoint.State) *Position {
	if from.IsInLog() {
		return new(PositionAfter(from))
	}
	at := new(Position)
	for file := range log.Files.Heads(ctx, 0) {
		if at.File, at.Pos = file.Name, binlog.StartOf(file.Name).Offset; file.Previous != nil {
			at.GTIDs = file.Previous.String()
		}
		break
	}
	return at
}

// A Snapshot is a place where a connector has read the tables' definitions from its server or from us, and perhaps their rows.
type Snapshot struct {
	Offset
	Written time.Time // zero if that is unknown
	// IsFirst is true if its history begins with it.
	IsFirst bool

	history *History
	records int // up to its last
}

// Tables returns the definitions that the connector had then.
func (s *Snapshot) Tables(log *binlog.Log) (*schema.Catalog, error) {
	return s.history.tables(s.history.Records[:s.records], quietOptions(log))
}

// Snapshots returns those of the histories, oldest first, and where the oldest history begins. That is nil if there is none.
func (k *Takeover) Snapshots(ctx context.Context) (all []Snapshot, begins *Position, err error) {
	_, histories, err := k.readSchema(ctx, quietOptions(k.Log))
	for i := range histories {
		h := &histories[i]
		for n, record := range h.Records {
			p, last := record.Position, len(all)-1
			if record.Dump.File != "" {
				p = record.Dump
			}
			if begins == nil || !p.Reaches(begins) {
				begins = &p
			}
			switch {
			case last >= 0 && all[last].history == h && all[last].records == n && all[last].File == p.File && all[last].Pos == p.Pos:
				all[last].records++
			case bool(p.Snapshot), record.Dump.File != "", record.IsOfWhole():
				s := Snapshot{Offset: p.AsOffset(), IsFirst: n == 0, history: h, records: n + 1}
				if record.Millis > 0 {
					s.Written = time.UnixMilli(record.Millis)
				}
				all = append(all, s)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Snapshot) int {
		return map[[2]bool]int{{true, false}: 1, {false, true}: -1}[[2]bool{a.Reaches(&b.Position), b.Reaches(&a.Position)}]
	})
	return all, begins, err
}
