package binlog

import (
	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// takeRuns hands over the ordinary transactions that are at hand, as far as they change nothing in the mark but its place.
// Any other, and every fault, is left to the assembler.
func (r *Reader) takeRuns(to source.RunHandler) error {
	s, m := r.scanner, &r.mark
	for r.partial == nil && m.Added == nil {
		run := txn.Run{File: r.stream.Name(), Span: r.stream.AtHand()}
		s.Rest = run
		last, isAtStop := &r.lastScanned, false
		for last.Size = 0; !isAtStop && s.Scan() && r.isOrdinary(&s.Header) && to.Admits(s, m); {
			r.history.Add(s.Header.GTID)
			*last, r.lastTime = s.Last, max(r.lastTime, s.LatestTime)
			isAtStop = r.stop.gtids != nil && r.isAtStop()
		}
		if last.Size == 0 {
			break
		}
		r.stream.Pass(last)
		r.assembler.Passed(last)
		r.moveMark()
		run.Data = run.Data[:last.End()-run.Offset]
		if err := to.TakeRun(run, m); err != nil {
			return err
		} else if isAtStop {
			return source.ErrStop
		}
	}
	return nil
}

// isOrdinary is false for a transaction that the reading may start or stop at.
func (r *Reader) isOrdinary(t *txn.Header) bool {
	m := &r.mark
	return !reaches(t, &r.start.position) && !reaches(t, &r.stop.position) &&
		(m.Started || !r.starts(t)) && m.BeforeStart == (!m.Started || r.excludes(t)) && !r.stopsBefore(t)
}

// reaches reports whether a position is inside a transaction, or at its end.
func reaches(t *txn.Header, p *config.Position) bool {
	return t.Offset < p.Offset && p.Offset <= t.EndOffset && p.File == t.File
}
