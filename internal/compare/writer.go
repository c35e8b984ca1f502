package compare

import (
	"math"
	"slices"
	"time"
)

// A Writer is what is known of whatever writes the topics, where that may have begun late, have left holes or still be running.
type Writer struct {
	// HasBegun is true if the range begins with the first change. Otherwise it does where the topics are first seen to follow the log.
	HasBegun bool
	// IsSeenBefore spares the look at each partition's oldest record.
	IsSeenBefore bool
	// MayBeAhead is true unless it has stopped within the log, and IsAhead if it is known to be past the log's end.
	MayBeAhead, IsAhead bool
	// TakesNoSnapshot is by its present settings, which may not be its first.
	TakesNoSnapshot bool
	// Skew is by how much its clock has been seen to be behind the server's. A comparison may raise it.
	Skew time.Duration
	// OnRead, if set, is told how many more records have been read, from any goroutine.
	OnRead func(records int)
	// Restarted is when it was started anew after the log's end, if that is known.
	Restarted time.Time
}

// A snapshot is a stretch of the log during which rows were sent that needn't say so. The first stands for all before the range.
type snapshot struct {
	from, to int64 // the orders of the changes that follow its beginning and its end
	began    time.Time
}

// AddSnapshot says that the writer has sent tables' rows here, from some time on. An incremental one goes on with one of the last hour.
func (c *Comparison) AddSnapshot(began time.Time, isIncremental bool) {
	if last := &c.snapshots[len(c.snapshots)-1]; isIncremental && len(c.snapshots) > 1 && began.Sub(last.began) < time.Hour {
		last.to = c.count
		return
	}
	c.snapshots = append(c.snapshots, snapshot{c.count, c.count, began})
}

// sightings are what the records say of when the writer has begun.
type sightings struct {
	// written is when the oldest record was, and unplaced when the oldest with no position.
	written, unplaced int64
	plain             int64 // when the newest was that is in no transaction
	snapshot          Place // the oldest with a position
	hasEarlier        bool  // with a position
	hasRows           bool  // of a snapshot
}

func least(a, b int64) int64 {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}

func (s *sightings) see(r *record, t *comparedTopic, file string) {
	one := sightings{hasEarlier: r.is(positioned) && r.class == Earlier, hasRows: r.is(ofSnapshot) && t.isOfDump}
	if !t.isTimeless {
		if one.written = r.written; !r.is(positioned) {
			one.unplaced = r.written
		}
	}
	if !r.is(transactional) {
		one.plain = one.written
	}
	if r.class == Snapshot {
		one.snapshot = Place{file, r.offset, r.time()}
	}
	s.add(&one)
}

func (s *sightings) add(more *sightings) {
	s.written, s.unplaced = least(s.written, more.written), least(s.unplaced, more.unplaced)
	s.plain = max(s.plain, more.plain)
	s.hasEarlier, s.hasRows = s.hasEarlier || more.hasEarlier, s.hasRows || more.hasRows
	if more.snapshot != (Place{}) && (s.snapshot == Place{} || more.snapshot.Compare(s.snapshot) < 0) {
		s.snapshot = more.snapshot
	}
}

// A mark is a change and its record.
type mark struct {
	order, offset, written int64
	producer               uint32
	stream                 int32
	isSet                  bool
}

// marks are what the matched records of one partition show.
type marks struct {
	oldest mark   // in the partition
	newest mark   // in the log
	after  []mark // the first change after each snapshot
	// hasLater is true if a position shows a record to be from after the log's end.
	hasLater bool
}

// A survey is what one matching of all keys has shown. The next goes by it.
type survey struct {
	// first is the order of the range's first change. firstOfMany is the same by records that fit several changes.
	first, firstOfMany int64
	clocks             skewSurvey
	// hasStrays is true if a record that was written after the log's end fits no change, and hasUnsent if an unclaimed change is missing.
	hasStrays, hasUnsent bool
	// firstStray is when the first of those records was written, and inTurn counts those that are their key's next change.
	firstStray, inTurn int64
	strayProducer      uint32
	// settled has, for a key with more changes than are held at once, the order before which none is missing, and what they are then.
	settled  map[uint64]settlement
	marks    []marks // by stream
	progress progress
	newest   mark // of all partitions
}

type settlement struct {
	before int64
	class  Class
}

func (c *Comparison) newSurvey() *survey {
	return &survey{
		first: math.MaxInt64, firstOfMany: math.MaxInt64, firstStray: math.MaxInt64, settled: map[uint64]settlement{}, marks: make([]marks, len(c.streams)),
		progress: newProgress(c.count),
	}
}

// noteBegun lowers the range's beginning to a change that the writer must have met.
func (m *matcher) noteBegun(own *change) {
	seen, found := &m.sightings, m.found
	if own.order < found.first && (m.Writer.HasBegun || seen.hasEarlier || m.isAfterOldest(own) ||
		len(m.snapshots) > 1 && own.order >= m.snapshots[1].from ||
		seen.snapshot != Place{} && m.placeOf(&own.entry).Compare(seen.snapshot) > 0) {
		found.first = own.order
	}
}

// isAfterOldest reports whether a change was committed after the oldest record with no position was written.
func (m *matcher) isAfterOldest(own *change) bool {
	return m.sightings.unplaced != 0 && IsWrittenAfter(own.time(), time.UnixMicro(m.sightings.unplaced).Add(m.Writer.Skew))
}

// noteMatch takes a change and the first record that is it.
func (m *matcher) noteMatch(own *change, r *record) {
	found, here := m.found, mark{own.order, r.order, r.written, r.producer, r.stream, true}
	if own.order < found.first && (own.place != 0 || !m.canRecur(own)) {
		found.first = own.order
	}
	if found.firstOfMany = min(found.firstOfMany, own.order); m.isInTurn {
		found.inTurn++
	}
	isSure := own.place != 0 || m.isInTurn && len(m.own) <= mostSearched && !m.canRecur(own)
	if isSure && !m.streams[r.stream].topic.isTimeless {
		found.clocks.add(time.Duration(own.micros-own.micros%1000-r.written) * time.Microsecond)
	}
	m.noteProgress(own, r)
	marks := &found.marks[r.stream]
	if !marks.oldest.isSet || here.offset < marks.oldest.offset {
		marks.oldest = here
	}
	if own.is(ofXA) || own.place == 0 && own.is(tombstone) { // the one is sent early, and the other like any of its key
		return
	}
	if !marks.newest.isSet || here.order > marks.newest.order {
		marks.newest = here
	}
	if !found.newest.isSet || here.order > found.newest.order {
		found.newest = here
	}
	if marks.after == nil {
		marks.after = make([]mark, len(m.snapshots))
	}
	for i := range m.snapshots {
		first := &marks.after[i]
		if own.order >= m.snapshots[i].to && (!first.isSet || here.order < first.order) && (i > 0 || !m.mayBeFirstSnapshot(own)) {
			*first = here
		}
	}
}

// mostSearched is how many changes a key may have for each of them to be looked for among the others.
const mostSearched = 64

func (m *matcher) canRecur(own *change) bool {
	return own.is(tombstone) || slices.ContainsFunc(m.own, func(other change) bool { return other.content == own.content && other.order != own.order })
}

// mayBeFirstSnapshot reports whether a change may be older than the writer, which has then sent only what it left.
func (m *matcher) mayBeFirstSnapshot(own *change) bool {
	w := m.Writer
	return own.place == 0 && !w.HasBegun && (!w.TakesNoSnapshot || m.clocksTell(m.streams[own.stream])) && !m.sightings.hasEarlier && !m.isAfterOldest(own) &&
		(len(m.snapshots) == 1 || own.order < m.snapshots[1].from)
}

// conclude makes what a matching has found what the next one knows.
func (m *matcher) conclude() {
	known := m.found
	if known.progress.finish(); known.first == math.MaxInt64 {
		known.first = known.firstOfMany
	}
	if known.first == math.MaxInt64 {
		known.first = 0
	}
	for i, s := range m.streams {
		s.marks = known.marks[i]
	}
	m.known, m.Writer.Skew = known, max(m.Writer.Skew, min(known.clocks.skew(), ClockSlack))
}
