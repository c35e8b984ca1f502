package compare

import (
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
	stray      func(*Stray)
	unexpected map[uint64]record // by their places
	reached    int64             // the writer has got past so many of the log's records for certain
	key
}

// A key is how far the records of one have been matched. Its numbers count in own.
type key struct {
	group uint64
	own   []change
	// next is the change that the next record should be, and newest the one after the latest that any record is.
	next, newest int
	hasMoved     bool // the window has
	last         record
	// isInTurn is true if the last record is the change that was next.
	isInTurn bool
	// These are what the records say that are no change's: the latest place, and when the last with no place was written.
	later, hasSnapshot bool
	snapshot           Place
	unexplained        time.Time
}

func (m *matcher) matchKey() {
	own, theirs := m.changes.Peek(), m.records.Peek()
	if own == nil || theirs != nil && theirs.group < own.group {
		m.key = key{group: theirs.group, own: m.own[:0]}
	} else {
		m.key = key{group: own.group, own: m.own[:0]}
	}
	m.load()
	for ; theirs != nil && theirs.group == m.group; theirs = m.records.Peek() {
		m.take(theirs)
		m.records.Next()
	}
	for len(m.own) > 0 {
		m.judgeLast()
		m.move(len(m.own))
	}
}

func (m *matcher) hasMore() bool {
	own := m.changes.Peek()
	return own != nil && own.group == m.group
}

func (m *matcher) load() {
	for ; len(m.own) < window && m.hasMore(); m.changes.Next() {
		m.own = append(m.own, *m.changes.Peek())
	}
}

// move judges the window's first changes, and takes in more.
func (m *matcher) move(n int) {
	for i := range m.own[:n] {
		own := &m.own[i]
		switch {
		case own.class != 0:
		case own.is(keyless):
			own.class = Missing
		case i < m.newest || m.later || m.hasSnapshot && m.snapshot.Compare(m.placeOf(&own.entry)) >= 0:
			own.class = Superseded
		case IsWrittenAfter(m.unexplained, own.time()):
			own.class = Uncertain
		default:
			own.class = Missing
		}
		if own.class == Present && m.isProved(own) {
			m.reached = max(m.reached, own.order+1)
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
	s := m.streams[r.stream]
	if r.place == 0 && !r.is(keyless) && r.order < s.boundary {
		r.class, r.flags = Earlier, r.flags|cannotMatch
	}
	at := m.find(r)
	for m.hasMore() && (at > window*3/4 || at < 0 && !r.is(cannotMatch) && m.isAfter(r, &m.own[len(m.own)-1])) {
		m.newest = max(m.newest, window/2)
		m.move(window / 2)
		at = m.find(r)
	}
	m.isInTurn, m.last = at == m.next, *r
	if at < 0 {
		m.takeStray(r)
		return
	}
	own := &m.own[at]
	if m.next, m.newest, m.last.class = at+1, max(m.newest, at+1), Present; own.class != 0 {
		m.show(r, Repeated)
		return
	}
	if own.class, own.foundIn, own.foundAt = Present, r.stream, r.order; own.content != r.content {
		own.class = Differs
	}
	own.set(weak, r.written < own.micros-own.micros%1000)
}

func (m *matcher) isAfter(r *record, own *change) bool {
	if r.place != 0 {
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
	if m.next < len(m.own) && !isRestarted && m.equals(r, &m.own[m.next]) {
		return m.next
	}
	for i := m.next - 1; i >= 0 && !isRestarted; i-- {
		if m.equals(r, &m.own[i]) {
			return i
		}
	}
	found := -1
	for i := range m.own {
		if own := &m.own[i]; m.equals(r, own) {
			return i
		} else if r.place != 0 && r.place == own.place && (found < 0 || m.own[found].class != 0) {
			found = i
		}
	}
	return found
}

func (m *matcher) equals(r *record, own *change) bool {
	if r.content != own.content || r.place != 0 {
		return r.content == own.content && r.place == own.place
	}
	return r.written >= own.micros-ClockSlack.Microseconds() || m.streams[r.stream].topic.isTimeless
}

func (m *matcher) takeStray(r *record) {
	written, class := time.UnixMicro(r.written), r.class
	switch {
	case class == Earlier:
		m.next = 0
	case class == Snapshot:
		m.snapshot, m.hasSnapshot = m.placeOf(&r.entry), true
	case class == Later, class == 0 && m.IsAhead && IsWrittenAfter(written, m.end.Transaction.CommitTime()):
		class, m.later = Later, true
	case m.hasMoved && !m.isAfter(r, &m.own[0]), m.hasMoved && class == 0: // of a change that has left the window
		class, m.next = Repeated, 0
	case class == 0 && r.is(keyless) && !IsWrittenAfter(written, m.start.Transaction.CommitTime()):
		class = Earlier
	case class == 0:
		class, m.unexplained = Unexpected, written
	case len(m.unexpected) < mostUnexpected:
		m.unexpected[r.place] = *r
	}
	m.last.class = class
	m.show(r, class)
}

func (m *matcher) show(r *record, class Class) {
	m.stray(&Stray{
		Class: class, Address: Address{m.streams[r.stream].Partition, r.order}, Written: time.UnixMicro(r.written), HasKey: !r.is(keyless),
		Place: m.placeOf(&r.entry), IsPlaced: r.place != 0,
	})
}

// judgeLast looks at what the key's last record leaves it with, and at what else that record could be.
func (m *matcher) judgeLast() {
	last, written := &m.last, time.UnixMicro(m.last.written)
	if last.is(keyless) || last.class != Present && last.class != Repeated && last.class != Earlier {
		return
	}
	for i := m.next; i < m.newest && m.own[m.newest-1].content != last.content; i++ {
		m.own[i].set(overwritten, m.own[i].class != 0)
	}
	if last.class != Present || last.place != 0 {
		return
	}
	// A value can come twice. Where nothing has been taken out and nothing skipped, the records are simply the key's first.
	latest := m.newest - 1
	for i := m.newest; i < len(m.own) && (m.streams[last.stream].isThinned || !m.isInTurn); i++ {
		if m.own[i].content == last.content && written.After(m.own[i].time()) {
			latest = i
		}
	}
	if own := &m.own[max(latest, 0)]; latest >= m.newest && latest == len(m.own)-1 && own.is(claimed) {
		own.class, own.foundIn, own.foundAt, m.newest = Present, last.stream, last.order, latest+1
	}
	if m.IsAhead && IsWrittenAfter(written, m.end.Transaction.CommitTime()) {
		latest = len(m.own) - 1
	}
	for i := m.newest; i <= latest; i++ {
		m.own[i].class = Uncertain
	}
}

// settle adds what a change's neighbours in the log say. It is given them in order.
func (m *matcher) settle(own *change) *Verdict {
	s := m.streams[own.stream]
	isProved, isFound := m.isProved(own), own.class == Present || own.class == Differs
	switch other, isElsewhere := m.unexpected[own.place]; {
	case !isFound && isElsewhere && !own.is(sharesPlace):
		own.class, own.foundIn, own.foundAt = Differs, other.stream, other.order
	case !isFound && !s.hasPresent && s.hasExpired(own):
		own.class = Expired
	case !isFound || isProved || own.is(claimed):
	case own.is(keyless) && own.content == 0 && s.previous != 0: // nothing ties a tombstone with no key to its delete
		if s.previous != Present && s.previous != Differs {
			own.class = s.previous
		}
	case own.is(keyless) && s.hasAbsent:
		if own.is(weak) {
			own.class = Missing
		}
	case s.head.isAmbiguous, (own.is(keyless) || s.head.found.length > 0 || !s.hasPresent) && own.order >= m.reached:
		own.class = Uncertain
	}
	isFound = own.class == Present || own.class == Differs
	s.hasPresent, s.hasAbsent, s.previous = s.hasPresent || isFound, s.hasAbsent || own.class == Missing && !own.is(claimed), own.class
	return &Verdict{
		Class: own.class, ID: m.idOf(own), Partition: s.Partition, Place: m.placeOf(&own.entry),
		Record:    Address{m.streams[own.foundIn].Partition, own.foundAt},
		IsClaimed: own.is(claimed), IsXA: own.is(ofXA), IsPlaced: own.place != 0, IsProved: isProved, IsOverwritten: own.is(overwritten),
	}
}

func (m *matcher) idOf(own *change) (id RecordID) {
	id.File, id.Offset, id.Record = m.files[own.file], own.transaction, own.number
	return id
}

func (s *stream) hasExpired(own *change) bool {
	return slices.ContainsFunc(s.topic.streams, func(in *stream) bool {
		return (in == s || s.Index == AnyPartition) && own.time().Before(in.expiredBefore)
	})
}
