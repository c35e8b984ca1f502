package exporter

import (
	"errors"
	"fmt"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// errStop ends reading at a stop point.
var errStop = errors.New("the stop is reached")

// A point is a start or a stop. What isn't given is zero.
type point struct {
	position Position
	time     time.Time
	gtids    *parser.GTIDSet
}

// bounds are the stretch of an archive that is wanted.
type bounds struct {
	files       *archive.Archive
	start, stop point
	nothing     bool // is wanted: the archive is read for its state alone
}

func (r *replay) readBounds() (b bounds, err error) {
	start, stop := &r.Config.Source.Start, &r.Config.Source.Stop
	b.files = r.archive
	if b.start, err = r.readPoint("start", start.Position, start.Time, start.AfterGTIDs); err != nil {
		return b, err
	}
	if b.stop, err = r.readPoint("stop", stop.Position, stop.Time, stop.GTIDs); err != nil {
		return b, err
	}
	if b.start.position.File != "" && b.stop.position.File != "" && b.reaches(b.start.position, b.stop.position) {
		return b, config.Errorf("the stop position %s is not after the start position %s", b.stop.position, b.start.position)
	}
	return b, nil
}

// readPoint takes settings that have been validated.
func (r *replay) readPoint(which, position, moment, gtids string) (p point, err error) {
	p.time, _ = config.ParseTime(moment)
	if set, _ := parser.ParseGTIDSet(gtids); !set.IsEmpty() {
		p.gtids = &set
	}
	if position != "" {
		p.position, err = r.resolve("the "+which+" position", position)
	}
	return p, err
}

func (r *replay) resolve(what, text string) (Position, error) {
	position, err := config.ParsePosition(text)
	if err != nil {
		return position, config.Errorf("%s: %w", what, err)
	}
	name, ok := r.archive.Resolve(position.File)
	if !ok {
		return position, config.Errorf("%s names %s, and the archive has no one series of such files: its first is %s", what, position.File, r.archive.Files[0].Name)
	}
	return Position{File: name, Offset: position.Offset}, nil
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

// reaches reports whether one position is at or after another.
func (b *bounds) reaches(at, target Position) bool {
	if at.File == target.File {
		return at.Offset >= target.Offset
	}
	return at.File != "" && b.files.Compare(at.File, target.File) > 0
}

func reachesAll(read, wanted *parser.GTIDSet) bool {
	unreached := read.Unreached(wanted)
	return unreached.IsEmpty()
}

// starts reports whether a transaction meets the start settings. Times go backwards now and then, so the first that does decides.
func (b *bounds) starts(t *txn.Header, read *parser.GTIDSet) bool {
	s := &b.start
	switch {
	case b.nothing, s.position.File != "" && !b.reaches(Position(t.Position), s.position), t.CommitTime().Before(s.time):
		return false
	case s.gtids != nil && t.GTID.IsZero():
		return reachesAll(read, s.gtids)
	}
	return !b.excludes(t)
}

func (b *bounds) excludes(t *txn.Header) bool {
	return b.nothing || b.start.gtids != nil && b.start.gtids.Reaches(t.GTID)
}

func (b *bounds) stopsBefore(t *txn.Header) bool {
	return !b.stop.time.IsZero() && t.Outcome != txn.Repeated && !t.CommitTime().Before(b.stop.time)
}

func (b *bounds) stopsAt(at Position, read *parser.GTIDSet) bool {
	return b.stop.position.File != "" && b.reaches(at, b.stop.position) || b.stop.gtids != nil && reachesAll(read, b.stop.gtids)
}

// checkStep refuses a position that lies between two places where reading can start or stop.
func (b *bounds) checkStep(from, to *archive.Bookmark) error {
	for _, p := range [...]*Position{&b.start.position, &b.stop.position} {
		lower := from.Offset
		if p.File == "" {
			continue
		} else if from.File != to.File {
			lower = int64(len(parser.Magic))
		}
		switch {
		case p.File == to.File && lower < p.Offset && p.Offset < to.Offset:
			return config.Errorf("the position %s is inside an event or a transaction: the nearest good ones are %s:%d and %[2]s:%[4]d", p, p.File, lower, to.Offset)
		case p.File == from.File && from.File != to.File && p.Offset > from.Offset:
			return config.Errorf("the position %s is past the end of its file: the nearest good ones are %s and %s:4", p, positionAfter(from), to.File)
		}
	}
	return nil
}

// beginsLate returns a gap if the archive's first file begins after the start.
func (b *bounds) beginsLate(name string, head *archive.Head) error {
	var why string
	switch s, opened := &b.start, time.Unix(int64(head.Time), 0).UTC(); {
	case s.position.File != "" && b.files.Compare(name, s.position.File) > 0:
		why = fmt.Sprintf("the start is in %s, and the archive begins here", s.position.File)
	case !s.time.IsZero() && opened.After(s.time):
		why = fmt.Sprintf("the start is at %s, and the archive begins at %s", s.time.Format(time.RFC3339), opened.Format(time.RFC3339))
	case s.gtids != nil && head.Previous != nil && !reachesAll(s.gtids, head.Previous):
		missing := s.gtids.Unreached(head.Previous)
		why = fmt.Sprintf("%s came after the start, and before the archive begins", missing.String())
	default:
		return nil
	}
	return &parser.Error{File: name, Offset: int64(len(parser.Magic)), Err: archive.ErrGap.With("%s", why)}
}

// endsEarly returns a gap if the archive has ended before the stop.
func (b *bounds) endsEarly(end Position, read *parser.GTIDSet) error {
	var why string
	switch s := &b.stop; {
	case s.position.File != "":
		why = fmt.Sprintf("the archive ends here, before the stop at %s", s.position)
	case s.gtids != nil:
		missing := read.Unreached(s.gtids)
		why = fmt.Sprintf("the archive ends here, without %s of the stop's GTIDs", missing.String())
	default:
		return nil
	}
	return &parser.Error{File: end.File, Offset: end.Offset, Err: archive.ErrGap.With("%s", why)}
}
