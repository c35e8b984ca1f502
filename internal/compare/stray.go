package compare

import (
	"slices"
	"time"
)

// takeStray takes a record that is no change's, and the one of its key before it.
func (m *matcher) takeStray(r, before *record) {
	written := time.UnixMicro(r.written)
	if r.class == 0 {
		r.class, m.isInDoubt = m.classOfUnplaced(r, before), true
	}
	if r.class == Unexpected && m.hasMoved && (!r.is(positioned) || !m.isAfter(r, &m.own[0])) { // of a change that has left the window
		r.class, r.flags, m.next = Repeated, r.flags|claimed, 0
	}
	switch r.class {
	case Earlier:
		m.next = 0
	case Snapshot:
		m.takeSnapshot(r)
	case Later:
		m.newestProducer = r.producer
		if m.later, m.laterByPosition = true, m.laterByPosition || r.is(positioned); m.Writer != nil {
			marks := &m.found.marks[r.stream]
			if r.written < m.found.firstStray {
				m.found.firstStray, m.found.strayProducer = r.written, r.producer
			}
			m.found.hasStrays, marks.hasLater = true, marks.hasLater || r.is(positioned) && !r.is(ofSnapshot)
		}
	case Unexpected:
		if !r.is(positioned) {
			m.unexplained = written
			break
		} else if len(m.unexpected) < mostUnexpected {
			m.unexpected[r.place] = *r
		}
		if m.Writer != nil && !r.is(keyless) { // it may be of a later change than some
			m.unexplained = latest(m.unexplained, r.time().Add(time.Second+1))
		}
	}
	m.show(r, r.class)
}

// takeSnapshot moves back to where the row is from, if that is before the key's last change.
func (m *matcher) takeSnapshot(r *record) {
	if r.place == 0 {
		return
	}
	m.snapshot = m.placeOf(&r.entry)
	if !r.is(positioned) { // its time is in whole seconds
		m.unexplained = r.time().Add(time.Second)
		return
	}
	for m.next > 0 && m.snapshot.Compare(m.placeOf(&m.own[m.next-1].entry)) < 0 {
		m.next--
	}
}

// classOfUnplaced goes by the clocks, and by where a record lies among those that are matched.
func (m *matcher) classOfUnplaced(r, before *record) Class {
	written, began, ended := time.UnixMicro(r.written), m.start.Transaction.CommitTime(), m.end.Transaction.CommitTime()
	isDated := r.place != 0
	switch {
	case m.Writer == nil && r.is(keyless) && !IsWrittenAfter(written, began), isDated && !r.time().Add(time.Second).After(began):
		return Earlier
	case isDated && r.time().After(ended):
		return Later
	case m.Writer == nil:
		return Unexpected
	case isDated && r.is(ofSnapshot):
		return Snapshot
	}
	s := m.streams[r.stream]
	snapshot, isAmongRows := m.snapshotOf(r)
	switch {
	case !m.mayBeLater(r):
	case m.clocksTell(s) || s.marks.oldest.isSet && r.order > s.marks.oldest.offset || m.known == nil:
		return Later
	default:
		m.unexplained = written
		return Earlier
	}
	switch {
	case isAmongRows && snapshot == 0:
		return Earlier
	case isAmongRows && (m.clocksTell(s) || r.is(ofSnapshot)):
		m.snapshotOrder = m.snapshots[snapshot].from
		r.set(afterDump, m.Dump != nil && m.snapshots[snapshot].to > m.Dump.order)
		return Snapshot
	case m.taken > 1 && r.content == before.content && !r.is(keyless): // a snapshot's row, which has left the key as it was
		r.flags |= claimed
		return Repeated
	case isAmongRows || r.is(ofSnapshot):
		m.unexplained, r.flags = written, r.flags|afterDump
		return Snapshot
	case m.known != nil && m.taken == 1:
		s.needsUnread = s.needsUnread || s.unread[0] < s.unread[1]
	}
	return Unexpected
}

// clocksTell is false if all records were written after the log's end, as those of a copy may be.
func (m *matcher) clocksTell(s *stream) bool {
	return !s.topic.isTimeless && !IsWrittenAfter(time.UnixMicro(m.sightings.written), m.end.Transaction.CommitTime())
}

// isKnownLater reports whether a record with no position was written when its writer was known to be past all of its key's changes.
func (m *matcher) isKnownLater(r *record) bool {
	w, known := m.Writer, m.known
	isEvent := len(m.own) > 0 && m.own[0].is(ofEvent) // a snapshot sends the same again
	if known == nil || r.place != 0 || isEvent || !w.IsAhead || !m.clocksTell(m.streams[r.stream]) || !m.mayBeLater(r) {
		return false
	}
	isPassed := len(m.own) > 0 && !m.hasMore() && r.producer == known.newest.producer && known.progress.before(r.written) > m.own[len(m.own)-1].order
	isRestarted := !w.Restarted.IsZero() && r.written > w.Restarted.UnixMicro()
	return isPassed || known.hasStrays && r.producer == known.strayProducer && (r.written > known.firstStray || isRestarted)
}

// isOfCopy reports whether a record is among the first of topics that were written after the log's end, and begin with its changes.
func (m *matcher) isOfCopy(r *record) bool {
	const enough = 4 // records in turn, to be no chance
	s := m.streams[r.stream]
	return m.known != nil && m.known.inTurn >= enough && r.written < m.known.firstStray && !m.clocksTell(s) && !s.topic.isTimeless && s.isWhole()
}

// mayBeLater reports whether a record with no position may be of a change after the log's end.
//
// A record that a producer has followed with the newest change is not. But a later one can pass for that change,
// if that was never sent or compaction has taken it.
func (m *matcher) mayBeLater(r *record) bool {
	w, s, ended := m.Writer, m.streams[r.stream], m.end.Transaction.CommitTime()
	if w == nil || !w.MayBeAhead || !s.topic.isTimeless && !IsWrittenAfter(time.UnixMicro(r.written).Add(m.leeway()), ended) {
		return false
	}
	isTrusted := func(newest *mark) bool {
		in := m.streams[newest.stream]
		mayBeLater := (m.clocksTell(in) || !in.isWhole()) && (w.IsAhead || m.known != nil && m.known.hasStrays || in.thinnedUntil.After(ended))
		return newest.isSet && r.producer == newest.producer && (r.place != 0 || !mayBeLater)
	}
	isFollowed := isTrusted(&s.marks.newest) && r.order < s.marks.newest.offset
	return !isFollowed && (m.known == nil || s.topic.isTimeless || !isTrusted(&m.known.newest) || r.written >= m.known.newest.written)
}

// isSentBySnapshot reports whether a record that equals a change was written after a later snapshot had begun, and so is likely a row of that.
func (m *matcher) isSentBySnapshot(own *change, r *record) bool {
	return len(m.snapshots) > 1 && m.clocksTell(m.streams[r.stream]) && slices.ContainsFunc(m.snapshots, func(s snapshot) bool {
		return own.order < s.from && r.written > s.began.UnixMicro()
	})
}

// snapshotOf returns the snapshot whose rows a record lies among: the last that had begun, or where the clocks don't tell, the first.
func (m *matcher) snapshotOf(r *record) (found int, isThere bool) {
	s, written := m.streams[r.stream], time.UnixMicro(r.written)
	for i, snapshot := range m.snapshots {
		isBeforeEnd := s.marks.after == nil || !s.marks.after[i].isSet || r.order < s.marks.after[i].offset
		hasBegun := !written.Before(snapshot.began) || !isThere && written.Add(time.Second).After(snapshot.began)
		if isBeforeEnd && (!isThere || m.clocksTell(s)) && (s.topic.isTimeless || hasBegun) {
			found, isThere = i, true
		}
	}
	return found, isThere
}

func (m *matcher) show(r *record, class Class) {
	shown := *r
	shown.class = class
	shown.set(follows, m.taken > 1)
	m.strays.Add(shown)
}

func (m *matcher) describe(r *record) *Stray {
	m.stray = Stray{
		Class: r.class, Address: Address{m.streams[r.stream].Partition, r.order}, Written: time.UnixMicro(r.written), HasKey: !r.is(keyless),
		Place: m.placeOf(&r.entry), IsPlaced: r.is(positioned), IsUnclaimed: r.class == Repeated && !r.is(claimed),
		IsStreamed: !r.is(ofSnapshot) && (r.place != 0 || r.is(tombstone) || r.is(follows) && !r.is(keyless)),
		Part:       int(r.part), Token: r.token(false),
	}
	return &m.stray
}
