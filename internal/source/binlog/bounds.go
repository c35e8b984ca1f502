package binlog

import (
	"cmp"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A point is a start or a stop. What isn't given is zero.
type point struct {
	position config.Position
	time     time.Time
	gtids    *parser.GTIDSet
}

// Bounds are the stretch of an archive that is wanted. The zero value is all of it.
type Bounds struct{ start, stop point }

// From returns the stretch after a position.
func From(start config.Position) Bounds { return Bounds{start: point{position: start}} }

// UpTo returns the stretch before a position.
func UpTo(stop config.Position) Bounds { return Bounds{stop: point{position: stop}} }

// Bounds returns those of the settings.
func (l *Log) Bounds() (Bounds, error) {
	from, to := &l.Settings.Start, &l.Settings.Stop
	start, startErr := l.readPoint("start", from.Position, from.Time, from.AfterGTIDs)
	stop, stopErr := l.readPoint("stop", to.Position, to.Time, to.GTIDs)
	err := cmp.Or(startErr, stopErr)
	if err == nil && start.position.File != "" && stop.position.File != "" && l.Reaches(start.position, stop.position) {
		err = config.Errorf("the stop position %s is not after the start position %s", stop.position, start.position)
	}
	return Bounds{start, stop}, err
}

// readPoint takes settings that have been validated.
func (l *Log) readPoint(which, position, moment, gtids string) (p point, err error) {
	p.time, _ = config.ParseTime(moment)
	if set, _ := parser.ParseGTIDSet(gtids); !set.IsEmpty() {
		p.gtids = &set
	}
	if position != "" {
		p.position, err = l.Resolve("the "+which+" position", position)
	}
	return p, err
}

func (p point) String() string {
	switch {
	case p.position.File != "":
		return p.position.String()
	case p.gtids != nil:
		return p.gtids.String()
	}
	return p.time.Format(time.RFC3339)
}

func (p *point) describe() (details []any) {
	if p.position.File != "" {
		details = append(details, "position", p.position.String())
	}
	if !p.time.IsZero() {
		details = append(details, "utc", p.time.Format(time.RFC3339Nano))
	}
	if p.gtids != nil {
		details = append(details, "gtids", p.gtids.String())
	}
	return details
}

// starts reports whether a transaction meets the start settings. Times go backwards now and then, so the first that does decides.
func (r *Reader) starts(t *txn.Header) bool {
	s := &r.start
	switch {
	case s.position.File != "" && !r.log.Reaches(config.Position(t.Position), s.position), t.CommitTime().Before(s.time):
		return false
	case s.gtids != nil && t.GTID.IsZero():
		return r.history.All.ReachesAll(s.gtids)
	}
	return !r.excludes(t)
}

func (r *Reader) excludes(t *txn.Header) bool {
	return r.options.stateOnly || r.start.gtids != nil && r.start.gtids.Reaches(t.GTID)
}

func (r *Reader) stopsBefore(t *txn.Header) bool {
	return !r.stop.time.IsZero() && t.Outcome != txn.Repeated && !t.CommitTime().Before(r.stop.time) ||
		r.options.StopsBefore != nil && r.options.StopsBefore(t)
}

func (r *Reader) isAtStop() bool {
	return r.stop.position.File != "" && r.log.Reaches(r.position(), r.stop.position) ||
		r.stop.gtids != nil && r.history.All.ReachesAll(r.stop.gtids)
}

// checkStep refuses a position that lies between two places where reading can start or stop.
func (r *Reader) checkStep(from, to *archive.Bookmark) error {
	for _, p := range [...]*config.Position{&r.start.position, &r.stop.position} {
		lower := from.Offset
		if p.File == "" {
			continue
		} else if from.File != to.File {
			lower = int64(len(parser.Magic))
		}
		switch {
		case p.File == to.File && lower < p.Offset && p.Offset < to.Offset:
			return config.Errorf("the position %s is inside an event or a transaction: the nearest good ones are %s:%d and %[2]s:%[4]d",
				p, p.File, lower, to.Offset)
		case p.File == from.File && from.File != to.File && p.Offset > from.Offset:
			return config.Errorf("the position %s is past the end of its file: the nearest good ones are %s and %s:4",
				p, checkpoint.PositionAfter(from), to.File)
		}
	}
	return nil
}

// beginsLate returns a gap if the archive's first file begins after the start.
func (r *Reader) beginsLate(name string, head *archive.Head) error {
	gap := func(why string, args ...any) error { return FaultAt(StartOf(name), archive.ErrGap.With(why, args...)) }
	switch s, opened := &r.start, time.Unix(int64(head.Time), 0).UTC(); {
	case s.position.File != "" && r.log.Files.Compare(name, s.position.File) > 0:
		return gap("the start is in %s, and the archive begins here", s.position.File)
	case !s.time.IsZero() && opened.After(s.time):
		return gap("the start is at %s, and the archive begins at %s", s.time.Format(time.RFC3339), opened.Format(time.RFC3339))
	case s.gtids != nil && head.Previous != nil && !s.gtids.ReachesAll(head.Previous):
		return gap("%s came after the start, and before the archive begins", new(s.gtids.Unreached(head.Previous)))
	case r.options.Quiet:
	case r.stop.position.File != "" && r.log.Files.Compare(name, r.stop.position.File) > 0, !r.stop.time.IsZero() && opened.After(r.stop.time):
		return gap("the stop is at %s, and the archive begins later, at %s", r.stop, opened.Format(time.RFC3339))
	}
	return nil
}

var errStartPastEnd = &parser.Fault{
	Problem: "the archive ends before the start, so nothing is published",
	Remedy: "Correct the start, under a new --name if the pipeline has a checkpoint; or add the later files, or wait for them with --follow. " +
		"To take this for success, set source.allow_gaps",
}

// startsLater returns a fault if the archive has ended before the start. One that ends right there has nothing to publish, and is whole.
func (r *Reader) startsLater() error {
	s, last := &r.start, time.Unix(int64(r.lastTime), 0).UTC()
	isNext := s.position == StartOf(r.mark.After.NextFile)
	switch {
	case r.mark.Started:
	case s.position.File != "" && !isNext && !r.log.Reaches(r.position(), s.position), s.gtids != nil && !r.history.All.ReachesAll(s.gtids):
		return FaultAt(r.position(), errStartPastEnd.With("the start is at %s", s))
	case s.time.After(last):
		return FaultAt(r.position(), errStartPastEnd.With("the start is at %s, and the last event at %s", s.time.Format(time.RFC3339), last.Format(time.RFC3339)))
	}
	return nil
}

// endsEarly returns a gap if the archive has ended before the stop.
func (r *Reader) endsEarly() error {
	switch s := &r.stop; {
	case s.position.File != "":
		return FaultAt(r.position(), archive.ErrGap.With("the archive ends here, before the stop at %s", s.position))
	case s.gtids != nil:
		return FaultAt(r.position(), archive.ErrGap.With("the archive ends here, without %s of the stop's GTIDs", new(r.history.All.Unreached(s.gtids))))
	}
	return nil
}
