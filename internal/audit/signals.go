package audit

import (
	"strings"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/compare"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A Signal is a row of a connector's signal table. One with no type stands for whatever had begun a snapshot before the first.
type Signal struct {
	Type, Data string
	// IsLacking is true if the connector has not acted on it, or will have forgotten. IsCutOff is true if it never finished a snapshot that ran then.
	IsLacking, IsCutOff bool

	id, lastWindow compare.RecordID
	lastTime       time.Time
	isQueued       bool // behind the one before it
}

// signals tells which of them a hole has taken. A connector marks each chunk of a snapshot with rows of its own, and reads on only once it has met them.
type signals struct {
	all  []Signal
	next int // whose verdicts are yet to come
}

func (s *signals) add(r *format.Record) {
	const queueing = 10 * time.Second
	change := r.Origin.Change
	if change == nil || change.Rows.Op != parser.Insert || change.Table.Width() < 3 {
		return
	}
	var rows parser.RowReader
	rows.Reset(&change.Rows, change.Table)
	for range r.Origin.Row + 1 {
		rows.Next()
	}
	kind, at, last := string(rows.After[1].Data), r.Transaction.CommitTime(), len(s.all)-1
	if !strings.HasPrefix(kind, "snapshot-window-") {
		s.all = append(s.all, Signal{Type: kind, Data: string(rows.After[2].Data), id: compare.IDOf(r), isQueued: last >= 0 && at.Sub(s.all[last].lastTime) < queueing})
		return
	} else if last < 0 {
		s.all, last = append(s.all, Signal{}), 0
	}
	s.all[last].lastWindow, s.all[last].lastTime = compare.IDOf(r), at
}

// take is given the verdicts in the log's order.
func (s *signals) take(v *compare.Verdict) {
	if s.next == len(s.all) {
		return
	}
	own := &s.all[s.next]
	isAbsent := v.Class == compare.Missing || v.Class == compare.Superseded && v.By != compare.Expired
	switch v.ID {
	case own.id:
		own.IsLacking = isAbsent || !v.IsClaimed && v.Class != compare.Earlier
		if own.lastWindow != (compare.RecordID{}) {
			return
		}
	case own.lastWindow:
		for i := s.next; isAbsent && v.IsClaimed && (i == s.next || i >= 0 && s.all[i+1].isQueued); i-- {
			s.all[i].IsCutOff = true
		}
	default:
		return
	}
	s.next++
}
