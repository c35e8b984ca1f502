package overlap

import (
	"context"
	"slices"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

// noKey stands for the partition of a record that has no key. A connector puts those on any.
const noKey = -1

func isKeyless(r *format.Record) bool { return r.Key == nil && !r.Spread.IsPartition }

// A keylessLane takes a topic's records with no key for sent, up to the first that the ends of its partitions lack.
type keylessLane struct {
	match
	theirs  map[uint64]written
	newest  time.Time
	isEnded bool
	// stray is the last record after that which seems to be there all the same.
	stray RecordID
}

// written counts equal records, and has the time of the last.
type written struct {
	count int
	at    time.Time
}

func (k *keylessLane) take(ctx context.Context, t *contentTopic, at *Cursor, r *format.Record) error {
	committed := r.Transaction.CommitTime()
	if k.isEnded && !isWrittenAfter(k.newest, committed) {
		return nil
	}
	own, err := t.prints.ofOwn(r)
	if k.theirs == nil && err == nil {
		k.theirs, k.in, k.first = map[uint64]written{}, kafka.Partition{Topic: t.Name, Index: noKey}, idOf(r)
		for i := 0; i < len(t.lanes) && err == nil; i++ {
			err = k.read(ctx, t.lanes[i], at, r)
		}
	}
	switch theirs := k.theirs[own]; {
	case k.isEnded && theirs.count > 0 && isWrittenAfter(theirs.at, committed):
		k.stray = idOf(r)
	case k.isEnded:
	case theirs.count > 0:
		k.theirs[own] = written{theirs.count - 1, theirs.at}
		k.count, k.last = k.count+1, idOf(r)
	default:
		k.isEnded = true
		for _, l := range t.lanes {
			if err == nil && l.last != nil && l.last.Key == nil && orderOf(at, l.source, r) == noEarlier {
				err = errFurther(l.Partition, idOf(r))
			}
		}
	}
	return unreadable(t.Name, err)
}

// read takes the records of one partition that could be of a change or later.
func (k *keylessLane) read(ctx context.Context, l *lane, at *Cursor, first *format.Record) error {
	if l.last == nil || isWrittenBefore(l.last, first) {
		return nil
	}
	k.isCertain = k.isCertain || l.source != nil
	var prints []uint64
	var times []time.Time
	isOld := false
	err := readBack(ctx, l.cluster, l.Partition, l.ownEnd, func(n int) bool { return isOld || n >= mostReadBack }, func() { prints, times = prints[:0], times[:0] },
		func(r *kafka.Fetched) error {
			if len(prints) == 0 {
				source, _ := l.prints.sourceOf(r) // its print has the error
				isOld = isOld || isWrittenBefore(r, first) || source != nil && at.hasPassed(source)
			}
			theirs, err := l.prints.of(r)
			prints, times = append(prints, theirs), append(times, r.Time)
			return err
		})
	for i, theirs := range prints {
		k.theirs[theirs] = written{k.theirs[theirs].count + 1, latest(k.theirs[theirs].at, times[i])}
		k.newest = latest(k.newest, times[i])
	}
	return err
}

func latest(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }
