package compare

import (
	"slices"
	"time"
)

// judgeLast looks at what the key's last record leaves it with, and at what else that record could be.
func (m *matcher) judgeLast() {
	last := &m.last
	switch {
	case m.own[0].is(keyless):
		return
	case m.taken == 0:
		m.judgeVanished()
		return
	case last.class == Present && (m.own[0].is(ofEvent) || m.isOfRepair(last)):
	case last.class == Present && !last.is(positioned):
		m.judgeRecurring()
	case last.class != Present && last.class != Repeated && last.class != Earlier && (last.class != Snapshot || !last.is(positioned)):
		return
	}
	if m.isHealed && m.own[0].is(ofEvent) {
		return
	}
	for i := m.next; i < m.newest && m.own[m.newest-1].content != last.content; i++ {
		m.own[i].set(overwritten, m.own[i].class != 0)
	}
	if m.laterByPosition && last.is(positioned) && m.next > 0 && m.Writer != nil {
		m.own[m.next-1].set(overwritten, m.own[m.next-1].isFound())
	}
}

// isOfRepair reports whether a record is in a transaction, where the writer has used none since the log's end. It is then no later change.
func (m *matcher) isOfRepair(r *record) bool {
	return r.is(transactional) && m.isInTurn && IsWrittenAfter(time.UnixMicro(m.sightings.plain), m.end.Transaction.CommitTime())
}

// judgeRecurring allows for a value that can come twice. Where nothing has been taken out or skipped, the records are simply the key's first.
func (m *matcher) judgeRecurring() {
	last, s := &m.last, m.streams[m.last.stream]
	written := time.UnixMicro(last.written).Add(m.leeway())
	// latest is the last change that it can be, and whole the first such that leaves no claimed one after it.
	latest, whole, isOpen := m.newest-1, -1, s.isThinned() || !m.isInTurn
	// A hole can have taken a whole round of a key's values, and left its records in turn.
	mayHaveSkipped := m.Writer != nil && (m.hasJumped || !m.isOfCopy(last))
	for i := m.newest; i < len(m.own) && (isOpen || mayHaveSkipped); i++ {
		if own := &m.own[i]; own.content == last.content && (written.After(own.time()) || m.Writer != nil && written.Equal(own.time().Truncate(time.Millisecond))) {
			if isOpen || own.is(claimed) {
				latest = i
			}
			if isLast := i+1 == len(m.own) && !m.hasMore() || i+1 < len(m.own) && !m.own[i+1].is(claimed); isLast && whole < 0 && m.own[m.newest].is(claimed) {
				whole = i
			}
		}
	}
	if whole >= 0 {
		m.isInDoubt = true
		m.moveLastTo(whole)
	}
	if isRecent := last.place == 0 || last.time().Add(time.Second).After(m.end.Transaction.CommitTime()); isRecent && m.mayBeLater(last) && !m.isOfCopy(last) {
		isAhead := m.Writer.IsAhead || m.known != nil && m.known.hasStrays
		if isAhead && m.next < m.newest {
			m.next, m.last.flags = m.newest, last.flags|afterDump
		}
		if isAhead || m.known == nil || !m.known.hasUnsent {
			latest = len(m.own) - 1
		}
	}
	for i := m.newest; i <= latest; i++ {
		m.own[i].class, m.isInDoubt = Uncertain, true
	}
}

// moveLastTo takes the last record for a later change than it was matched with.
func (m *matcher) moveLastTo(at int) {
	last, own := &m.last, &m.own[at]
	if m.next > 0 && m.own[m.next-1].foundAt == last.order && m.Writer != nil {
		m.own[m.next-1].class = 0
	}
	if m.hasMoved && m.Writer != nil {
		m.found.settled[m.group] = settlement{own.order, Superseded}
	}
	own.class, own.foundIn, own.foundAt, m.next, m.newest = Present, last.stream, last.order, at+1, at+1
}

// judgeVanished finds the last delete of a key with no record that can have left no trace: compaction takes a tombstone in the end,
// and a first snapshot has no row for it.
func (m *matcher) judgeVanished() {
	if m.Writer == nil {
		return
	}
	s := m.streams[m.own[0].stream]
	for i := range m.own {
		switch own := &m.own[i]; {
		case own.is(beforeMending) && m.mayBeCompacted(own) && s.topic.mayHaveDropped(own.time(), 0):
			m.vanished = settlement{own.order + 1, Expired}
		case !own.is(tombstone) && !own.is(deletes):
		case own.is(tombstone) && m.mayBeCompacted(own) && s.topic.mayHaveDropped(own.time(), 0):
			m.vanished = settlement{own.order + 1, Expired}
		case m.mayBeFirstSnapshot(own):
			m.vanished = settlement{own.order + 1, Superseded}
		}
	}
	if m.vanished.class == 0 {
		return
	} else if m.hasMoved {
		m.found.settled[m.group] = m.vanished
	}
	s.needsUnread = s.needsUnread || m.known != nil && s.unread[0] < s.unread[1]
}

func (m *matcher) mayBeCompacted(own *change) bool {
	s := m.streams[own.stream]
	return s.isThinned() && !s.thinnedUntil.Add(m.leeway()).Before(own.time().Truncate(time.Millisecond))
}

// mayHaveDropped reports whether a tombstone of some time can be gone. It takes how long they are kept if the topic doesn't say.
func (t *comparedTopic) mayHaveDropped(written time.Time, usual time.Duration) bool {
	if t.keepsTombstones != nil {
		usual = *t.keepsTombstones
	}
	return time.Since(written) >= usual
}

// classOfAbsent takes a change that no record is, and whether one is a later change of its key.
func (m *matcher) classOfAbsent(own *change, hasNewer bool) Class {
	s, settled := m.streams[own.stream], m.vanished
	if m.known != nil && len(m.known.settled) > 0 && settled.class == 0 {
		settled = m.known.settled[m.group]
	}
	isInSnapshot := own.order < m.snapshotOrder || m.snapshot != Place{} && m.snapshot.Compare(m.placeOf(&own.entry)) >= 0
	own.set(bySnapshot, isInSnapshot || m.vanished.class == Superseded || m.Writer != nil && m.clocksTell(s) && m.mayBeFirstSnapshot(own))
	switch {
	case own.is(keyless), own.is(ofEvent) && !m.mayBeCompacted(own):
		return Missing
	case own.order < settled.before:
		return settled.class
	case hasNewer || m.later || isInSnapshot:
		return Superseded
	case IsWrittenAfter(m.unexplained, own.time()):
		return Uncertain
	case m.taken == 0 && m.mayHaveLostDelete(s):
		return Uncertain
	}
	return Missing
}

// mayHaveLostDelete reports whether one after the log's end can have come and gone.
func (m *matcher) mayHaveLostDelete(s *stream) bool {
	const usualRetention = 24 * time.Hour // of tombstones
	ended := m.end.Transaction.CommitTime()
	return m.Writer != nil && m.Writer.MayBeAhead && (m.Writer.IsAhead || m.known != nil && m.known.hasStrays) &&
		s.thinnedUntil.After(ended) && s.topic.mayHaveDropped(ended, usualRetention)
}

// settle adds what a change's neighbours in the log say. It is given them in order.
func (m *matcher) settle(own *change) *Verdict {
	s := m.streams[own.stream]
	isProved, isFound := m.isProved(own), own.isFound()
	switch other, isElsewhere := m.unexpected[own.place]; {
	case own.class >= Stale:
	case !isFound && m.hasExpired(own) && (!own.is(beforeRange) || !m.Writer.HasBegun):
		own.class = Expired
	case own.is(beforeRange):
		own.class = Earlier
	case !isFound && isElsewhere && !own.is(sharesPlace):
		own.class, own.foundIn, own.foundAt = Differs, other.stream, other.order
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
	s.hasPresent, s.hasAbsent, s.previous = s.hasPresent || own.isFound(), s.hasAbsent || own.class == Missing && !own.is(claimed), own.class
	v := &m.verdict
	*v = Verdict{
		Class: own.class, Partition: s.Partition, Place: m.placeOf(&own.entry), Record: Address{m.streams[own.foundIn].Partition, own.foundAt},
		IsClaimed: own.is(claimed), IsXA: own.is(ofXA), IsPlaced: own.place != 0, IsProved: isProved, IsOverwritten: own.is(overwritten),
		MayBeGone: own.is(mayBeGone), Token: own.token(own.is(ofEvent | keyless)),
	}
	v.ID.File, v.ID.Offset, v.ID.Record = m.files[own.file], own.transaction, own.number
	v.IsPassedOver = own.class == Missing && own.place != 0 && !own.is(ofXA) && (s.marks.hasLater || s.marks.newest.order > own.order)
	switch {
	case own.class == Earlier && isFound:
		v.By = Present
	case own.class == Present && own.is(bySnapshot):
		v.By = Snapshot
	case own.class != Superseded:
	case m.mayBeCompacted(own):
		v.By = Expired
	case own.is(bySnapshot):
		v.By = Snapshot
	default:
		v.By = Later
	}
	return v
}

// hasExpired goes by the oldest record that is left: by its time, and by its change unless it may be a snapshot's row.
func (m *matcher) hasExpired(own *change) bool {
	s := m.streams[own.stream]
	isBeforeOldest := func(in *stream) bool {
		oldest := in.marks.oldest
		switch {
		case in.expiredBefore.IsZero() || !own.time().Before(in.expiredBefore.Add(m.leeway()+time.Millisecond)) && !in.topic.isTimeless:
			return false
		case m.Writer == nil:
			return !s.hasPresent
		}
		isCutLater := m.Writer.IsAhead && IsWrittenAfter(in.expiredBefore, m.end.Transaction.CommitTime()) && own.place == 0 // any record may be a later one
		return !oldest.isSet || own.order < oldest.order || isCutLater || m.clocksTell(in) && slices.ContainsFunc(m.snapshots, func(taken snapshot) bool {
			return own.order < taken.from && taken.began.Before(in.expiredBefore)
		})
	}
	if s.Index == AnyPartition {
		return slices.ContainsFunc(s.topic.streams, isBeforeOldest)
	}
	return isBeforeOldest(s)
}
