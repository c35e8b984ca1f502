package audit

import (
	"cmp"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/compare"
)

// mostSamples is for each class.
const mostSamples = 100

// A tally sums up what a check's comparison shows.
type tally struct {
	check          *check
	firstUnclaimed compare.Place

	topics      map[string]*Counts
	causes      Causes
	holes       holes
	samples     []Sample
	sampled     map[string]int
	listed      *listing // nil unless records are to be printed or mended
	signals     signals
	isOvertaken bool // by records from after the archive

	first, firstUnsent Point
	// These may show that the check has taken something for granted that is wrong.
	hasOlder    bool // than the connector's history
	hasSentMore bool // than is claimed
	passedOver  config.Position
	hasPlaced   bool  // that is present
	misplaced   int64 // records with a position that no change has
}

func newTally(c *check) tally {
	t := tally{check: c, topics: map[string]*Counts{}, sampled: map[string]int{}}
	if c.Records != nil || c.Mends {
		t.listed = newListing(c.Config.Spill.Dir)
	}
	return t
}

func (t *tally) close() { t.listed.close() }

func (t *tally) err() error { return t.listed.err() }

func (t *tally) of(topic string) *Counts {
	if t.topics[topic] == nil {
		t.topics[topic] = new(Counts)
	}
	return t.topics[topic]
}

func (t *tally) hasOnlyOtherPositions() bool { return t.misplaced > 0 && !t.hasPlaced }

func pointOf(v *compare.Verdict) Point {
	return Point{config.Position(v.ID.Position), v.Place.Time.UTC()}
}

func (t *tally) sample(s Sample) {
	if t.sampled[s.Class]++; t.sampled[s.Class] <= mostSamples {
		t.samples = append(t.samples, s)
	}
}

func (t *tally) takeStray(s *compare.Stray) {
	counts, class := t.of(s.Topic), ""
	switch s.Class {
	case compare.Earlier, compare.Snapshot:
		t.hasOlder = t.hasOlder || t.isOlder(s)
	case compare.Later:
		t.isOvertaken = true
	case compare.Repeated:
		if !s.IsUnclaimed {
			counts.Repeated++
		}
	case compare.Ghost:
		counts.Ghost, class = counts.Ghost+1, Ghost
	case compare.Unexpected:
		if s.IsPlaced {
			t.misplaced++
		}
		if !t.isPastRange(s) {
			counts.Unexpected, class = counts.Unexpected+1, Unexpected
		}
	}
	if class == "" {
		return
	}
	found := Sample{Class: class, Topic: s.Topic, Partition: s.Index, Offset: new(s.Offset)}
	if s.IsPlaced {
		found.At = Point{config.Position{File: s.Place.File, Offset: s.Place.Offset}, s.Place.Time.UTC()}
	}
	t.sample(found)
	if class == Ghost || !t.check.Mends {
		t.listed.addRecord(class, s)
	}
}

// isOlder reports whether a record is from before the snapshot that the history begins with.
func (t *tally) isOlder(s *compare.Stray) bool {
	birth := t.check.start.birth
	switch {
	case birth == nil:
		return false
	case s.IsPlaced && s.Place.File != "":
		return s.Place.Compare(compare.Place{File: birth.File, Offset: birth.Pos - 1}) < 0
	}
	return s.Class == compare.Earlier && (s.IsStreamed || s.HasKey && !s.IsPlaced && t.check.comparison.Writer.TakesNoSnapshot) ||
		s.Written.Add(time.Second).Before(birth.Written)
}

// isPastRange allows for an XA transaction, which a connector sends when it is prepared.
func (t *tally) isPastRange(s *compare.Stray) bool {
	isPast := s.IsPlaced && t.check.hasUnpassed && s.Place.Compare(t.firstUnclaimed) >= 0
	for _, xa := range t.check.end.Undecided.All {
		if !s.IsPlaced || s.Place.File == "" {
			isPast = isPast || !s.Written.Before(time.UnixMicro(xa.PreparedMicros))
		} else if s.Place.Compare(compare.Place{File: xa.File, Offset: xa.Offset}) >= 0 {
			isPast = isPast || s.Place.Compare(compare.Place{File: xa.End.File, Offset: xa.End.Offset}) < 0
		}
	}
	return isPast
}

func (t *tally) take(v *compare.Verdict) {
	counts := t.of(v.Partition.Topic)
	if t.signals.take(v); t.listed != nil {
		t.listed.passed++
	}
	t.hasPlaced = t.hasPlaced || v.Class == compare.Present
	switch {
	case v.Class >= compare.Stale:
		t.takeRow(counts, v)
	case v.Class == compare.Earlier:
		counts.Earlier, t.hasOlder = counts.Earlier+1, t.hasOlder || v.By == compare.Present && t.check.start.birth != nil
	case !v.IsClaimed:
		t.takeUnclaimed(counts, v)
	default:
		if t.first.File == "" {
			t.first = pointOf(v)
		}
		t.takeClaimed(counts, v)
	}
}

func (t *tally) takeUnclaimed(counts *Counts, v *compare.Verdict) {
	switch v.Class {
	case compare.Present, compare.Differs:
		t.hasSentMore = true
	case compare.Missing, compare.Uncertain, compare.Superseded:
		if v.By != compare.Expired {
			counts.Unsent, t.firstUnsent = counts.Unsent+1, cmp.Or(t.firstUnsent, pointOf(v))
		}
	}
	if v.IsPassedOver && !t.check.Mends { // a replay has all from the offset on
		t.passedOver = config.Position(v.ID.Position)
	}
}

func (t *tally) takeClaimed(counts *Counts, v *compare.Verdict) {
	switch v.Class {
	case compare.Present:
		if counts.Present++; v.IsOverwritten {
			counts.Overwritten++
			t.takeFound(Overwritten, v)
		}
		if v.By != compare.Snapshot {
			t.holes.takePresent(v)
		}
	case compare.Differs:
		counts.Differs++
		t.takeFound(Differs, v)
		t.holes.takePresent(v)
	case compare.Expired:
		counts.Expired++
	case compare.Missing:
		counts.Missing++
		t.takeAbsent(Missing, v)
	case compare.Uncertain:
		counts.Uncertain++
		t.takeAbsent(Uncertain, v)
	case compare.Superseded:
		counts.Superseded++
		t.takeSuperseded(v)
	}
}

func (t *tally) takeSuperseded(v *compare.Verdict) {
	switch v.By {
	case compare.Expired:
		t.causes.Compaction++
		t.list(Superseded, v)
		return
	case compare.Snapshot:
		t.causes.Snapshot++
	default:
		t.causes.LaterChange++
	}
	t.takeAbsent(Superseded, v)
}

func (t *tally) list(class string, v *compare.Verdict) {
	if !t.check.Mends || class == Missing || class == Stale || class == Absent && !v.MayBeGone {
		t.listed.addChange(class, v)
	}
}

func (t *tally) takeAbsent(class string, v *compare.Verdict) {
	t.holes.takeAbsent(v)
	t.list(class, v)
}

// takeFound takes a finding that has a record.
func (t *tally) takeFound(class string, v *compare.Verdict) {
	t.sample(Sample{class, v.Record.Topic, v.Record.Index, new(v.Record.Offset), pointOf(v)})
	t.list(class, v)
}

func (t *tally) takeRow(counts *Counts, v *compare.Verdict) {
	switch v.Class {
	case compare.Stale:
		counts.Stale++
		t.takeFound(Stale, v)
	case compare.NotInTopic:
		counts.Absent++
		t.sample(Sample{Class: Absent, Topic: v.Partition.Topic, Partition: v.Partition.Index, At: pointOf(v)})
		t.list(Absent, v)
	default:
		if counts.Absent, counts.Explained = counts.Absent+1, counts.Explained+1; t.check.Mends {
			t.list(Absent, v)
		}
	}
}
