package overlap

import (
	"bytes"
	"context"
	"hash/maphash"
	"slices"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

const (
	// headSize is how many of a run's first records are compared by value, as its last is. The rest are compared by key.
	headSize = 16
	// mostCandidates is for a partition that has one record again and again.
	mostCandidates = 256
	// mostReadBack bounds a search that only the records' times would end.
	mostReadBack = 1 << 20
)

// A lane holds the replay's records for one partition against the end of that.
type lane struct {
	kafka.Partition
	cluster Kafka
	prints  *printer
	ownEnd  int64 // after the pipeline's own records

	last   *kafka.Fetched   // the connector's newest, or nil
	source *debezium.Source // of that, if it says

	first      RecordID
	latest     RecordID // that the connector could have sent
	firstTime  time.Time
	order      order // of the connector's newest against the first
	count      int64
	keys       uint64 // a hash of them all, in order
	head       []uint64
	rows       []rowHistory
	candidates []candidate
}

// A candidate is a record that equals the connector's newest.
type candidate struct {
	match
	keys uint64
}

// A rowHistory has the first and the latest change of one of the lane's first keys.
type rowHistory struct {
	key           uint64
	first, latest format.Origin
}

// couldRecur reports whether the changes leave the row as they found it, so that the same could have come before them.
func (h *rowHistory) couldRecur() bool {
	isGone := h.latest.Op == 'd' || h.latest.Op == debezium.OpTombstone
	switch h.first.Op {
	case 'c':
		return isGone
	case 'u':
		return !isGone && h.first.Earlier == h.latest.Hash
	}
	return !isGone
}

// open returns the partition's last records.
func (l *lane) open(ctx context.Context) (records []kafka.Fetched, err error) {
	records, err = Last(ctx, l.cluster, l.Partition)
	n := len(records)
	if err != nil || n == 0 || records[n-1].Offset < l.ownEnd {
		return records, err
	}
	l.last = &records[n-1]
	if l.last.Value == nil && n > 1 && bytes.Equal(records[n-2].Key, l.last.Key) { // a tombstone says nothing of itself
		l.source, err = l.prints.sourceOf(&records[n-2])
		if l.source != nil && l.source.Op == 'd' {
			l.source.Op = debezium.OpTombstone
		} else {
			l.source = nil
		}
	} else {
		l.source, err = l.prints.sourceOf(l.last)
	}
	return records, err
}

// Last returns a partition's last few records.
func Last(ctx context.Context, cluster Kafka, p kafka.Partition) (records []kafka.Fetched, err error) {
	err = readBack(ctx, cluster, p, 0, func(n int) bool { return n >= newestKept }, func() { records = nil }, func(r *kafka.Fetched) error {
		records = append(records[max(0, len(records)-newestKept+1):], *r)
		return nil
	})
	return records, err
}

// readBack visits a partition's last records, and starts again ever further back until it has enough.
func readBack(ctx context.Context, cluster Kafka, p kafka.Partition, from int64, isEnough func(records int) bool, restart func(),
	visit func(*kafka.Fetched) error,
) error {
	first, end, err := cluster.Extent(ctx, p)
	first = max(first, from)
	for width := int64(2 * newestKept); err == nil; width *= 4 {
		restart()
		start, seen := max(first, end-width), 0
		for next := start; next < end && err == nil; {
			var records []kafka.Fetched
			records, next, err = cluster.Read(ctx, p, next)
			for i := 0; i < len(records) && records[i].Offset < end && err == nil; i++ {
				seen, err = seen+1, visit(&records[i])
			}
		}
		if start == first || isEnough(seen) {
			break
		}
	}
	return err
}

var seed = maphash.MakeSeed()

func keyHash(key, value []byte) uint64 {
	if value == nil {
		return ^maphash.Bytes(seed, key)
	}
	return maphash.Bytes(seed, key)
}

func chain(earlier, next uint64) uint64 { return maphash.Comparable(seed, [2]uint64{earlier, next}) }

// isWrittenBefore reports whether a connector's record is too old to be of a change. The time of an outbox's may be anything.
func isWrittenBefore(theirs *kafka.Fetched, r *format.Record) bool {
	return r.Millis == 0 && r.Transaction.CommitTime().After(theirs.Time.Add(ClockSlack))
}

func offsetOf(r *format.Record) int64 {
	if change := r.Origin.Change; change != nil && !r.Transaction.XA {
		return change.Offset
	}
	return r.Transaction.EndOffset - 1
}

// An order is what the position of a connector's record proves.
type order uint8

const (
	unplaced  order = iota
	earlier         // than a record's change
	noEarlier       // it is of that change, or of a later one
)

func orderOf(at *Cursor, theirs *debezium.Source, r *format.Record) order {
	switch {
	case theirs == nil:
		return unplaced
	case theirs.Op == debezium.OpSnapshot && (theirs.File == "" || at.ByGTID): // an incremental one has no position, and none has a GTID
		return unplaced
	case r.Transaction.XA && at.hasPassed(theirs):
		return earlier
	case r.Transaction.XA:
		return unplaced
	}
	switch place := at.compare(theirs, offsetOf(r)); {
	case place < 0 || place == 0 && theirs.Op == debezium.OpSnapshot:
		return earlier
	case theirs.Table == "" || place == 0 && at.sharesPlace(r):
		return unplaced
	case place > 0 || theirs.Row > r.Origin.Row:
		return noEarlier
	}
	return earlier
}

// isWrittenAfter reports whether a record could be of a later change than one that was committed at some time.
func isWrittenAfter(written, committed time.Time) bool {
	if committed.Nanosecond() == 0 { // the server logs whole seconds
		committed = committed.Add(time.Second)
	}
	return written.After(committed)
}

func (l *lane) take(at *Cursor, r *format.Record) error {
	if l.last == nil {
		return nil
	}
	if l.first == (RecordID{}) {
		l.first, l.firstTime, l.order = idOf(r), r.Transaction.CommitTime(), orderOf(at, l.source, r)
	}
	if isWrittenBefore(l.last, r) || l.count > l.last.Offset {
		l.count = l.last.Offset + 1 // so that no later one counts either
		if !isWrittenBefore(l.last, r) {
			l.latest = idOf(r)
		}
		return nil
	}
	l.count, l.keys, l.latest = l.count+1, chain(l.keys, keyHash(r.Key, r.Value)), idOf(r)
	l.follow(r)
	mayBeLast := keyHash(r.Key, r.Value) == keyHash(l.last.Key, l.last.Value) && len(l.candidates) < mostCandidates
	if l.count > headSize && !mayBeLast {
		return nil
	}
	own, err := l.prints.ofOwn(r)
	if l.count <= headSize {
		l.head = append(l.head, own)
	}
	if err != nil || !mayBeLast {
		return err
	}
	theirs, err := l.prints.of(l.last)
	if own == theirs {
		isCertain := l.source != nil || r.Origin.Table == nil || slices.ContainsFunc(l.rows, func(h rowHistory) bool { return !h.couldRecur() })
		l.candidates = append(l.candidates, candidate{match{l.Partition, l.first, idOf(r), l.count, isCertain}, l.keys})
	}
	return err
}

func (l *lane) follow(r *format.Record) {
	key, origin := maphash.Bytes(seed, r.Key), format.Origin{Op: r.Origin.Op, Hash: r.Origin.Hash, Earlier: r.Origin.Earlier}
	if at := slices.IndexFunc(l.rows, func(h rowHistory) bool { return h.key == key }); at >= 0 {
		l.rows[at].latest = origin
	} else if l.count <= headSize {
		l.rows = append(l.rows, rowHistory{key, origin, origin})
	}
}

// end returns the longest run that the partition ends with. Without one, it fails if the connector has gone further.
func (l *lane) end(ctx context.Context) (match, error) {
	for _, c := range slices.Backward(l.candidates) {
		if isThere, err := l.endsWith(ctx, &c); isThere || err != nil {
			return c.match, err
		}
	}
	isFurther, err := l.order == noEarlier || l.first != RecordID{} && l.ownEnd > 0, error(nil)
	if !isFurther && len(l.head) > 0 && l.source == nil && l.last.Time.After(l.firstTime) {
		isFurther, err = l.hasHead(ctx)
	}
	if isFurther && err == nil {
		err = errFurther(l.Partition, l.first)
	}
	return match{}, err
}

func errFurther(p kafka.Partition, from RecordID) error {
	return config.Errorf("partition %d of topic %q has newer records than the change at %s, and doesn't end with the changes from there on. "+
		"Was the connector restarted past the hole, or is it running? Nothing is published, since consumers would take the old rows "+
		"for the latest. Publish under another --topic. %s", p.Index, p.Topic, config.Position(from.Position), unchecked)
}

func (l *lane) endsWith(ctx context.Context, c *candidate) (bool, error) {
	type seen struct {
		key    uint64
		offset int64
	}
	var all []seen
	err := readBack(ctx, l.cluster, l.Partition, l.ownEnd, func(n int) bool { return int64(n) >= c.count }, func() { all = all[:0] },
		func(r *kafka.Fetched) error {
			all = append(all, seen{keyHash(r.Key, r.Value), r.Offset})
			return nil
		})
	if err != nil || int64(len(all)) < c.count {
		return false, err
	}
	var keys uint64
	all = all[int64(len(all))-c.count:]
	for _, record := range all {
		keys = chain(keys, record.key)
	}
	head := l.head[:min(c.count, headSize)]
	for next := all[0].offset; keys == c.keys && len(head) > 0; {
		var records []kafka.Fetched
		records, next, err = l.cluster.Read(ctx, l.Partition, next)
		for i := 0; i < len(records) && len(head) > 0 && err == nil; i++ {
			theirs, err := l.prints.of(&records[i])
			if theirs != head[0] {
				return false, err
			}
			head = head[1:]
		}
		if err != nil {
			return false, err
		}
	}
	return keys == c.keys, nil
}

// hasHead looks for the replay's first records among those that were written since, if they can't be of earlier changes.
func (l *lane) hasHead(ctx context.Context) (has bool, err error) {
	if !slices.ContainsFunc(l.rows, func(h rowHistory) bool { return h.first.Op == 'c' && !h.couldRecur() }) && len(l.head) < headSize {
		return false, nil
	}
	var recent []uint64
	isOld := false
	err = readBack(ctx, l.cluster, l.Partition, 0, func(n int) bool { return has || isOld || n >= mostReadBack }, func() { recent = nil },
		func(r *kafka.Fetched) error {
			if r.Time.Before(l.firstTime) {
				isOld = true
				return nil
			}
			theirs, err := l.prints.of(r)
			recent = append(recent[max(0, len(recent)-len(l.head)+1):], theirs)
			has = has || slices.Equal(recent, l.head)
			return err
		})
	return has, err
}
