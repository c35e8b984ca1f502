package compare

import (
	"hash/maphash"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/spill"
)

// An entry is what is sorted of a record of either side.
type entry struct {
	group          uint64 // its topic, partition and key; or with no key its topic and what it is matched by
	order          int64  // its number in the log, or its offset
	place, content uint64
	micros         int64 // when it was committed, or when it says that it was
	offset         int64 // in the log
	file, stream   int32
	flags          flags
	class          Class  // of a record, as far as its position tells
	part           uint16 // which of its record's rows it is
}

type flags uint32

const (
	keyless flags = 1 << iota
	tombstone
	deletes
	positioned
	afterDump

	// These are a change's.
	claimed
	beforeRange
	beforeMending
	ofXA
	ofEvent     // no later record takes its place
	sharesPlace // with others of its transaction, as in a compressed one
	overwritten
	weak // its record seems to have been written before it was committed
	bySnapshot
	mayBeGone

	// These are a record's.
	cannotMatch
	ofSnapshot
	transactional
	ofDump  // whose table has been dumped
	follows // another of its key
)

func (e *entry) is(f flags) bool { return e.flags&f != 0 }

func (e *entry) set(f flags, holds bool) {
	if holds {
		e.flags |= f
	}
}

// token is the same for all entries of a key, or with isEvent for all that are equal.
func (e *entry) token(isEvent bool) uint64 {
	if isEvent {
		return e.group ^ e.content ^ 1
	}
	return e.group
}

func (e *entry) time() time.Time { return time.UnixMicro(e.micros) }

func (e *entry) byGroup() spill.Key { return spill.Key{First: e.group, Second: e.order} }

// A change is an entry of the log's, or of a dump's.
type change struct {
	entry
	transaction, number int64 // of its RecordID
	// These say where its record is, once that is found.
	foundAt int64
	foundIn int32
}

func (c *change) isFound() bool { return c.class == Present || c.class == Differs }

// A record is an entry of Kafka's.
type record struct {
	entry
	written int64 // in microseconds
	row     row   // if there is a dump to hold that against
	// run changes when its writer is restarted, and producer when another one writes.
	run, producer uint32
}

func (s *stream) entryOf(d *digester) entry {
	e := entry{place: d.place, content: d.content, stream: s.number, part: d.part}
	e.set(tombstone, d.isTombstone)
	e.set(deletes, d.source.IsDelete)
	e.set(positioned, d.hasPosition)
	group := [2]uint64{uint64(s.number), d.key}
	if e.set(keyless, !d.hasKey); !d.hasKey {
		group = [2]uint64{uint64(s.topic.streams[0].number), d.content}
	}
	if !d.hasKey && d.hasPosition && !d.options.ByGTID {
		group[1] = d.place
	}
	e.group = maphash.Comparable(seed, group)
	return e
}
