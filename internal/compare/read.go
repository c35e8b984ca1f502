package compare

import (
	"cmp"
	"context"
	"hash/maphash"
	"math"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

func (c *Comparison) readAll(ctx context.Context) error {
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(sideBySide)
	for _, t := range c.topics {
		for _, p := range t.partitions {
			r := &reader{Comparison: c, partition: p, stream: t.streams[1+p.Index]}
			readers.Go(func() error { return r.readRange(ctx) })
		}
	}
	return readers.Wait()
}

// A reader takes the records of one partition that can be of the range.
type reader struct {
	*Comparison
	partition *partition
	stream    *stream

	previous digest
	// isInside is true once a position has shown that the range has begun.
	isInside bool
}

func (r *reader) readRange(ctx context.Context) error {
	p, s := r.partition, r.stream
	s.boundary = math.MaxInt64
	if p.first > 0 && p.first == p.end {
		s.expiredBefore = time.Now()
	}
	if p.isPassed(r.start) && !s.topic.isTimeless {
		return nil
	}
	start, err := r.findStart(ctx)
	if err != nil {
		return err
	}
	isCut, entries, files := start == p.first && start > 0, []record{}, []string{}
	err = p.read(ctx, r.all.options.Cluster, start, func(records []kafka.Fetched) (bool, error) {
		entries, files = entries[:0], files[:0]
		for i := range records {
			e, err := r.take(&records[i])
			if err != nil {
				return false, err
			}
			if isCut && e.class != Earlier {
				s.expiredBefore = records[i].Time
			}
			isCut, entries, files = false, append(entries, e), append(files, r.previous.source.File)
		}
		r.lock.Lock()
		defer r.lock.Unlock()
		for i, e := range entries {
			e.file = r.numberOf(files[i])
			r.records.Add(e)
		}
		return true, r.records.Err()
	})
	if s.head.end(); s.head.found.length > 0 {
		s.boundary, s.isSure = s.head.found.offset, s.head.isSure()
	}
	return err
}

// findStart looks back ever further, for a record that is older than the range.
func (r *reader) findStart(ctx context.Context) (start int64, err error) {
	p, t, began := r.partition, r.stream.topic, r.start.Transaction.CommitTime()
	// Whatever the clocks say, the log's records can't reach back further than their number. A marker may follow each.
	floor, most := max(p.first, p.from), 2*(r.stream.count+t.streams[0].count)
	for width, isOlder := int64(16), false; err == nil && !isOlder; width *= 4 {
		if start = p.end - width; start <= floor || p.isUnordered {
			return floor, nil
		}
		err = p.read(ctx, r.all.options.Cluster, start, func(records []kafka.Fetched) (bool, error) {
			d, err := t.hasher.digest(&records[0], new(digest))
			if written := records[0].Time; d.place != 0 {
				isOlder = r.start.hasPassed(&d.source)
			} else {
				isOlder = width > most && !IsWrittenAfter(written, began) || !t.isTimeless && began.After(written.Add(ClockSlack))
			}
			return false, err
		})
	}
	return start, err
}

func (r *reader) take(fetched *kafka.Fetched) (e record, err error) {
	s, d := r.stream, &r.previous
	if *d, err = s.topic.hasher.digest(fetched, d); err != nil {
		return e, err
	}
	e = record{entry: s.entryOf(d, fetched.Key != nil), written: fetched.Time.UnixMicro()}
	e.order, e.offset, e.micros = fetched.Offset, d.source.Pos, d.source.Time.UnixMicro()
	s.isThinned = s.isThinned || fetched.FollowsGap
	e.run = maphash.Bytes(seed, fetched.Header(r.all.options.Traits.RunHeader))
	if d.place != 0 {
		r.place(&e)
	} else if IsWrittenAfter(fetched.Time, cmp.Or(s.first, r.start.Transaction.CommitTime())) {
		s.boundary = min(s.boundary, e.order)
	}
	if fetched.Key != nil {
		s.head.see(&e, s.first)
	}
	return e, nil
}

// place classes a record by its position, for the case that no change is its own.
func (r *reader) place(e *record) {
	s, source := r.stream, &r.previous.source
	switch {
	case r.start.compare(source, r.start.Transaction.Offset) < 0:
		e.class = Earlier
		e.set(cannotMatch, r.start.hasPassed(source))
	case r.end.compare(source, r.end.Transaction.EndOffset-1) > 0:
		e.class = Later
		e.set(cannotMatch, true)
	case source.IsSnapshot:
		e.class = Snapshot
	default:
		e.class = Unexpected
	}
	if r.isInside = r.isInside || e.class != Earlier; r.isInside {
		s.boundary = min(s.boundary, e.order)
	} else {
		s.boundary = math.MaxInt64
	}
	if r.start.ByGTID {
		source.File = "" // which says nothing of this log
	}
}
