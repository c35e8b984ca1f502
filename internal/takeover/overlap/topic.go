package overlap

import (
	"context"
	"hash/maphash"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

// A topic has the connector's records that the check has reached, and not yet
// matched. Records with no key can be in any of its partitions.
type topic struct {
	kafka.Topic
	tails            []*tail // of the partitions that reach into the replay
	isMet, getsOlder bool
	unplaced         []time.Time // of each partition's tail
	problem          error       // that keeps records from being added

	seed    maphash.Seed
	reached [2]int64 // the transaction and offset that the tails were last read up to
	file    string
	waiting map[fingerprint]copies
	rows    map[uint64]bool
	held    int // bytes of values in waiting
}

// A fingerprint is the same for two records of the same change.
type fingerprint struct{ row, key uint64 }

// copies counts the records with one fingerprint. A compressed transaction can have
// several, since all its events have one position; those that a restarted connector sent again don't add up.
type copies struct {
	run         uint64
	inRun, most int32

	partition int32
	value     []byte // of the last, unless too many are waiting
}

type rowID struct {
	file, table string
	pos         int64
	row         int
	op          byte
}

// mostWaiting bounds the memory for records that nothing matches, such as rolled-back ones.
const mostWaiting, mostHeldBytes = 1 << 20, 4 << 20

func (t *topic) fingerprintOfSent(at *Cursor, s *sent) fingerprint {
	id := rowID{op: s.Op}
	if s.Table != "" && at.ByGTID && !s.GTID.IsEmpty() {
		id = rowID{s.GTID.String(), s.Table, 0, s.Row, s.Op}
	} else if s.Table != "" {
		id = rowID{s.File, s.Table, s.Pos, s.Row, s.Op}
	}
	return fingerprint{maphash.Comparable(t.seed, id), s.key}
}

func (t *topic) fingerprintOf(at *Cursor, r *format.Record) fingerprint {
	id := rowID{op: r.Origin.Op}
	if c := r.Origin.Change; c != nil && at.ByGTID {
		id = rowID{r.Transaction.Logged().GTID.String(), r.Origin.Table.Name, 0, r.Origin.Row, r.Origin.Op}
	} else if c != nil {
		id = rowID{debezium.FileName(c.File), r.Origin.Table.Name, c.Offset, r.Origin.Row, r.Origin.Op}
	}
	return fingerprint{maphash.Comparable(t.seed, id), maphash.Bytes(t.seed, r.Key)}
}

// advance reads each partition up to an offset in the cursor's transaction.
func (t *topic) advance(ctx context.Context, to *Cursor, offset int64) error {
	reached := [2]int64{to.Transaction.Offset, offset}
	if t.reached == reached && t.file == to.Transaction.File {
		return nil
	}
	t.reached, t.file = reached, to.Transaction.File
	if t.waiting == nil || len(t.waiting) > mostWaiting {
		t.waiting, t.rows, t.held = map[fingerprint]copies{}, map[uint64]bool{}, 0
	}
	for _, tail := range t.tails {
		for {
			next, err := tail.peek(ctx)
			if err != nil {
				return err
			}
			if next == nil || to.compare(&next.Source, offset) > 0 {
				break
			}
			tail.ahead = tail.ahead[1:]
			if next.Op != debezium.OpSnapshot && !to.hasPassed(&next.Source) {
				t.add(to, next, tail.Index)
			}
		}
	}
	return nil
}

func (t *topic) add(at *Cursor, s *sent, partition int32) {
	m := t.fingerprintOfSent(at, s)
	c := t.waiting[m]
	if c.run != s.run {
		c.run, c.inRun = s.run, 0
	}
	c.inRun++
	c.most = max(c.most, c.inRun)
	if t.held < mostHeldBytes {
		t.held += len(s.value) - len(c.value)
		c.partition, c.value = partition, s.value
	}
	t.waiting[m] = c
	if s.Table != "" {
		t.rows[m.row] = true
	}
}

// take reports whether the topic has a record, or else whether it has the same change under another key.
func (t *topic) take(at *Cursor, r *format.Record) (theirs copies, present, underOtherKey bool) {
	m := t.fingerprintOf(at, r)
	theirs, present = t.waiting[m]
	theirs.most--
	switch {
	case !present:
		return theirs, false, t.rows[m.row] && !at.sharesPlace(r)
	case theirs.most > 0:
		t.waiting[m] = theirs
	default:
		t.held -= len(theirs.value)
		delete(t.waiting, m)
		delete(t.rows, m.row)
	}
	return theirs, true, false
}

// newer returns a record that one which is missing would come after, or nil.
func (t *topic) newer(r *format.Record) *sent {
	for _, tail := range t.tails {
		if len(tail.ahead) > 0 && (r.Key == nil || tail.Index == r.Partition) {
			return &tail.ahead[0]
		}
	}
	return nil
}
