package compare

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// window is how many of a key's changes are held at once. Only a row that is changed all the time has more.
const window = 1 << 14

// mostUnexpected is enough to show that a table's keys or partitions are not the log's.
const mostUnexpected = 1 << 12

// A matcher walks both sides one key at a time.
type matcher struct {
	*Comparison
	unexpected map[uint64]record // by their places
	reached    int64             // the writer has got past so many of the log's records for certain
	// found is what this matching shows, and known what the one before has. They are nil with no [Writer].
	found, known *survey
	// isInDoubt is true if knowing that could change a class.
	isInDoubt bool
	key

	verdict Verdict
	stray   Stray
}

// A key is how far the records of one have been matched. Its numbers count in own.
type key struct {
	group uint64
	own   []change
	// has holds the contents and places of many changes, once a record has been looked for among them.
	has map[uint64]bool
	// next is the change that the next record should be, and newest the one after the latest that any record is.
	next, newest int
	hasMoved     bool // the window has
	taken        int  // records
	last         record
	// isInTurn is true if the last record is the change that was next, and hasJumped if any was another.
	isInTurn, hasJumped bool
	// isHealed is true if the last record was sent late, by another producer than that of the newest change.
	isHealed       bool
	newestProducer uint32
	// These are what the records say that are no change's: that one is later than the log, or has a row as of some place or order.
	later, laterByPosition bool
	snapshot               Place
	snapshotOrder          int64
	// unexplained is when the last was written that could be of any time before.
	unexplained time.Time
	// vanished is the order up to which compaction may have taken all records, and isAfterDump says that the key is left to the log.
	vanished    settlement
	isAfterDump bool
}

// matchAll matches once more where the first time has left a doubt, and again if older records can settle one.
func (m *matcher) matchAll(ctx context.Context) error {
	err := m.readOtherShapes(ctx)
	if err == nil {
		err = m.matchOnce(ctx)
	}
	if err != nil || m.Writer == nil {
		return err
	} else if m.conclude(); !m.isInDoubt {
		return nil
	}
	if err := m.matchOnce(ctx); err != nil || !slices.ContainsFunc(m.streams, func(s *stream) bool { return s.needsUnread }) {
		return err
	}
	m.records.Rewind()
	if err := m.eachPartition(ctx, (*reader).readUnread); err != nil {
		return err
	}
	return m.matchOnce(ctx)
}

func (m *matcher) matchOnce(ctx context.Context) error {
	m.changes.Rewind()
	m.records.Rewind()
	m.rows.Rewind()
	m.verdicts.Clear()
	m.strays.Clear()
	if m.unexpected, m.reached = map[uint64]record{}, 0; m.Writer != nil {
		m.found = m.newSurvey()
	}
	for keys := 0; m.nextKey(); keys++ {
		if m.matchKey(); keys%4096 == 0 && ctx.Err() != nil {
			break
		}
	}
	return cmp.Or(context.Cause(ctx), m.changes.Err(), m.records.Err(), m.rows.Err(), m.verdicts.Err(), m.strays.Err())
}

func (m *matcher) nextKey() (isThere bool) {
	var group uint64
	take := func(e *entry) {
		if !isThere || e.group < group {
			group, isThere = e.group, true
		}
	}
	if own := m.changes.Peek(); own != nil {
		take(&own.entry)
	}
	if theirs := m.records.Peek(); theirs != nil {
		take(&theirs.entry)
	}
	if dumped := m.rows.Peek(); dumped != nil {
		take(&dumped.entry)
	}
	m.key = key{group: group, own: m.own[:0]}
	return isThere
}

func (m *matcher) matchKey() {
	m.load()
	for theirs := m.records.Peek(); theirs != nil && theirs.group == m.group; theirs = m.records.Peek() {
		m.take(theirs)
		m.records.Next()
	}
	for len(m.own) > 0 {
		m.judgeLast()
		m.move(len(m.own))
	}
	if m.Dump != nil {
		m.judgeRow()
	}
}

func (m *matcher) hasMore() bool {
	own := m.changes.Peek()
	return own != nil && own.group == m.group
}

// load keeps changes from before the range away from records with no position, which could be taken for them.
func (m *matcher) load() {
	for m.has = nil; len(m.own) < window && m.hasMore(); m.changes.Next() {
		own := *m.changes.Peek()
		if m.isAfterDump = m.isAfterDump || own.is(afterDump); m.Writer != nil {
			m.noteBegun(&own)
		}
		if own.set(beforeRange, m.known != nil && own.order < m.known.first); own.is(beforeRange) && own.place == 0 {
			own.class = Earlier
			m.verdicts.Add(own)
		} else {
			m.own = append(m.own, own)
		}
	}
}

// move judges the window's first changes, and takes in more.
func (m *matcher) move(n int) {
	for i := range m.own[:n] {
		own := &m.own[i]
		if own.class == 0 {
			own.class, m.isInDoubt = m.classOfAbsent(own, i < m.newest), true
		}
		if own.class == Present && m.isProved(own) {
			m.reached = max(m.reached, own.order+1)
		}
		if own.class == Missing && m.Writer != nil {
			m.found.hasUnsent, m.isAfterDump = m.found.hasUnsent || !own.is(claimed), true
		}
		m.verdicts.Add(*own)
	}
	m.own, m.next, m.newest, m.hasMoved = slices.Delete(m.own, 0, n), max(m.next-n, 0), max(m.newest-n, 0), true
	m.load()
}

func (m *matcher) isProved(own *change) bool {
	return own.place != 0 || !own.is(keyless) && m.streams[own.stream].isSure
}

func (m *matcher) take(r *record) {
	if r.place == 0 && !r.is(keyless) && m.isBeforeBoundary(r) {
		r = new(*r) // the next matching may know the clocks better
		r.class, r.flags = Earlier, r.flags|cannotMatch
	} else if m.isKnownLater(r) {
		r = new(*r)
		r.class, r.flags = Later, r.flags|cannotMatch
	}
	at := m.find(r)
	for m.hasMore() && (at > window*3/4 || at < 0 && !r.is(cannotMatch) && m.isAfter(r, &m.own[len(m.own)-1])) {
		m.newest = max(m.newest, window/2)
		m.move(window / 2)
		at = m.find(r)
	}
	before := m.last
	m.isInTurn, m.isHealed, m.last = at == m.next, false, *r
	if m.taken++; at < 0 {
		m.takeStray(&m.last, &before)
		return
	}
	own := &m.own[at]
	m.hasJumped, m.isInDoubt = m.hasJumped || !m.isInTurn, m.isInDoubt || !m.isInTurn
	if at >= m.newest && !m.later {
		m.newestProducer = r.producer
	}
	m.next, m.newest, m.last.class = at+1, max(m.newest, at+1), Present
	if own.class != 0 {
		m.last.set(claimed, own.is(claimed))
		m.show(&m.last, Repeated)
	} else if m.isHealed = r.producer != m.newestProducer; m.Writer != nil {
		m.noteMatch(own, r)
	}
	if own.class == 0 || own.class == Differs || own.content != r.content {
		if own.class, own.foundIn, own.foundAt = Present, r.stream, r.order; own.content != r.content {
			own.class = Differs
		}
		own.set(bySnapshot, own.place == 0 && m.isSentBySnapshot(own, r))
		own.set(weak, r.written < own.micros-own.micros%1000)
	}
}

func (m *matcher) isBeforeBoundary(r *record) bool {
	s := m.streams[r.stream]
	// Where a few values go round, older records look like the range's first.
	if knowsClocks := m.known != nil && m.known.clocks.records >= enoughForSkew; r.order >= s.boundary && !knowsClocks || m.Writer == nil {
		return r.order < s.boundary
	}
	return !s.topic.isTimeless && time.UnixMicro(r.written).Add(m.leeway()).Before(s.first.Truncate(time.Millisecond))
}

// leeway is how long before its commit a record may seem to have been written.
func (m *matcher) leeway() time.Duration {
	if m.Writer == nil || m.Writer.Skew == 0 {
		return 0
	}
	return 2*m.Writer.Skew + time.Second
}

func (m *matcher) isAfter(r *record, own *change) bool {
	if r.is(positioned) {
		return m.placeOf(&r.entry).Compare(m.placeOf(&own.entry)) > 0
	}
	return r.written > own.micros
}

// find returns the change that a record is, or -1. Rather than skip any, it takes a record for one that has come again.
func (m *matcher) find(r *record) int {
	if r.is(cannotMatch) {
		return -1
	}
	// Equal records with one place add up only within one run of their writer.
	isRestarted := r.place != 0 && r.run != m.last.run
	slack := ClockSlack
	if m.known != nil {
		slack = m.leeway() + 50*time.Millisecond // less than that may not have shown
	}
	if at := m.findByProgress(r, m.leeway()+time.Millisecond); at >= 0 {
		return at
	} else if m.next < len(m.own) && !isRestarted && m.equals(r, &m.own[m.next], ClockSlack) {
		return m.next
	} else if m.lacks(r) {
		return -1
	}
	for i := m.next - 1; i >= 0 && !isRestarted; i-- {
		if m.equals(r, &m.own[i], slack) {
			return i
		}
	}
	found := -1
	for i := range m.own {
		if own := &m.own[i]; m.equals(r, own, slack) {
			return i
		} else if r.place != 0 && r.place == own.place && (found < 0 || m.own[found].class != 0) {
			found = i
		}
	}
	return found
}

// lacks spares a search among many changes for each of many records that are none of them.
func (m *matcher) lacks(r *record) bool {
	const many = 64
	if len(m.own) < many {
		return false
	} else if m.has == nil {
		m.has = make(map[uint64]bool, 2*len(m.own))
		for i := range m.own {
			m.has[m.own[i].content], m.has[m.own[i].place|1] = true, true
		}
	}
	return !m.has[cmp.Or(r.place, r.content)]
}

func (m *matcher) equals(r *record, own *change, slack time.Duration) bool {
	if r.content != own.content || r.place != 0 {
		return r.content == own.content && r.place == own.place
	}
	return r.written >= own.micros-slack.Microseconds() || m.streams[r.stream].topic.isTimeless
}
