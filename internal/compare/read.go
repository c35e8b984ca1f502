package compare

import (
	"cmp"
	"context"
	"hash/maphash"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

func (c *Comparison) readAll(ctx context.Context) error {
	err := c.eachTopic(ctx, func(ctx context.Context, t *comparedTopic) error {
		if t.partitions == nil && !t.Missing {
			return c.all.open(ctx, t.topic)
		}
		return nil
	})
	if err == nil {
		err = c.eachPartition(ctx, (*reader).readRange)
	}
	if err != nil || c.Writer == nil {
		return err
	}
	return c.eachTopic(ctx, c.askForTombstones)
}

func (c *Comparison) eachTopic(ctx context.Context, do func(context.Context, *comparedTopic) error) error {
	all, ctx := errgroup.WithContext(ctx)
	all.SetLimit(sideBySide)
	for _, t := range c.topics {
		all.Go(func() error { return do(ctx, t) })
	}
	return all.Wait()
}

func (c *Comparison) eachPartition(ctx context.Context, read func(*reader, context.Context) error) error {
	all, ctx := errgroup.WithContext(ctx)
	all.SetLimit(sideBySide)
	for _, t := range c.topics {
		for _, p := range t.partitions {
			all.Go(func() error {
				return read(&reader{Comparison: c, partition: p, stream: t.streams[1+p.Index], digester: c.all.options.newDigester()}, ctx)
			})
		}
	}
	return all.Wait()
}

func (c *Comparison) askForTombstones(ctx context.Context, t *comparedTopic) error {
	if !slices.ContainsFunc(t.streams, (*stream).isThinned) {
		return nil
	}
	described, err := c.all.options.Cluster.Describe(ctx, t.Name)
	if described != nil {
		if millis, err := strconv.ParseInt(described.Configs["delete.retention.ms"], 10, 64); err == nil {
			t.keepsTombstones = new(time.Duration(min(millis, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond)
		}
	}
	return err
}

// A reader takes the records of one partition that can be of the range.
type reader struct {
	*Comparison
	partition *partition
	stream    *stream
	digester  *digester
	rows      rowHasher
	gtid      parser.GTID // the last that a record had
	gtidText  string

	// held are waiting to be added together, each with the file that it names.
	held      []record
	heldFiles []string
	seen      sightings
	// isInside is true once a position has shown that the range has begun, and isCut until retention's oldest record is taken.
	isInside, isCut, isOlder bool
}

func (r *reader) readRange(ctx context.Context) (err error) {
	p, s := r.partition, r.stream
	s.boundary = math.MaxInt64
	if p.first > 0 && p.first == p.end {
		s.expiredBefore = time.Now()
	}
	start := p.end
	switch {
	case r.Dump != nil:
		start = p.first
	case !p.isPassed(r.start) || s.topic.isTimeless || r.mayBeLate(p.written):
		if start, err = r.findStart(ctx); err != nil {
			return err
		}
	}
	s.unread, r.isCut = [2]int64{p.first, start}, start == p.first && start > 0
	if err := r.read(ctx, start, p.end, r.take); err != nil {
		return err
	}
	if s.head.end(); s.head.found.length > 0 && (r.Writer == nil || s.head.found.offset <= s.boundary) {
		s.boundary, s.isSure = s.head.found.offset, s.head.isSure()
	}
	if r.Writer == nil || r.Writer.IsSeenBefore {
		return nil
	}
	// The oldest record shows since when the partition has been written.
	r.isOlder = true
	return r.read(ctx, p.first, start, func(first *kafka.Fetched) error {
		s.unread[0] = first.Offset + 1
		return cmp.Or(r.take(first), io.EOF)
	})
}

func (r *reader) readUnread(ctx context.Context) error {
	s := r.stream
	if !s.needsUnread {
		return nil
	}
	unread := s.unread
	r.isOlder, s.unread = true, [2]int64{}
	return r.read(ctx, unread[0], unread[1], r.take)
}

func (r *reader) read(ctx context.Context, from, end int64, take func(*kafka.Fetched) error) error {
	endsInGap, err := r.partition.read(ctx, r.all.options.Cluster, from, end, take)
	if endsInGap && !r.isOlder {
		r.stream.thinnedUntil = time.Now()
	}
	r.lock.Lock()
	maps.Copy(r.tables, r.digester.tables)
	r.lock.Unlock()
	return cmp.Or(err, r.flush())
}

// mayBeLate reports whether a record that was written at some time can lie after the range's, though it is older, as one of a repair does.
func (r *reader) mayBeLate(written time.Time) bool {
	return r.Writer != nil && IsWrittenAfter(written, r.start.Transaction.CommitTime())
}

// findStart looks back ever further, for a record that is older than the range.
func (r *reader) findStart(ctx context.Context) (start int64, err error) {
	p, t, began := r.partition, r.stream.topic, r.start.Transaction.CommitTime()
	// Whatever the clocks say, the log's records can't reach back further than their number. A marker may follow each.
	floor, most := max(p.first, p.from), 2*(r.stream.count+t.streams[0].count)
	width := int64(16)
	if r.Writer != nil { // it is likely to have sent them
		width = max(width, r.stream.count+width)
	}
	for isOlder := false; err == nil && !isOlder; width *= 4 {
		if start = p.end - width; start <= floor || p.isUnordered {
			return floor, nil
		}
		_, err = p.read(ctx, r.all.options.Cluster, start, p.end, func(first *kafka.Fetched) error {
			d := r.all.options.newDigester()
			if err := d.each(t.trees, first, func([]byte) {}); err != nil {
				return p.blame(first, err)
			} else if d.hasPosition {
				isOlder = r.start.hasPassed(&d.source) && !r.mayBeLate(first.Time)
			} else {
				isOlder = width > most && !IsWrittenAfter(first.Time, began) || !t.isTimeless && began.After(first.Time.Add(ClockSlack))
			}
			return io.EOF
		})
	}
	return start, err
}

func (r *reader) take(fetched *kafka.Fetched) error {
	const atOnce = 512
	s := r.stream
	if fetched.FollowsGap && !r.isOlder {
		if s.thinnedUntil = latest(s.thinnedUntil, fetched.Time); s.topic.isTimeless {
			s.thinnedUntil = time.Now()
		}
	}
	err := r.digester.each(s.topic.trees, fetched, func(value []byte) {
		r.held, r.heldFiles = append(r.held, r.recordOf(fetched, value)), append(r.heldFiles, r.fileOf())
	})
	switch {
	case err != nil:
		return r.partition.blame(fetched, err)
	case r.isCut && (len(r.held) == 0 || r.held[0].class != Earlier):
		s.expiredBefore = fetched.Time
	}
	if r.isCut = false; len(r.held) >= atOnce {
		return r.flush()
	}
	return nil
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (r *reader) fileOf() string {
	if r.start.ByGTID {
		return "" // it says nothing of this log
	}
	return r.digester.source.File
}

func (r *reader) flush() error {
	r.lock.Lock()
	defer r.lock.Unlock()
	for i, e := range r.held {
		e.file = r.numberOf(r.heldFiles[i])
		r.records.Add(e)
	}
	if r.sightings.add(&r.seen); r.Writer != nil && r.Writer.OnRead != nil {
		r.Writer.OnRead(len(r.held))
	}
	r.held, r.heldFiles = r.held[:0], r.heldFiles[:0]
	return r.records.Err()
}

func (r *reader) recordOf(fetched *kafka.Fetched, value []byte) record {
	s, d := r.stream, r.digester
	e := record{entry: s.entryOf(d), written: fetched.Time.UnixMicro(), producer: uint32(fetched.Producer)}
	e.order, e.offset, e.micros = fetched.Offset, d.source.Pos, d.source.Time.UnixMicro()
	e.run = uint32(maphash.Bytes(seed, fetched.Header(r.all.options.ReadBack.RunHeader)))
	e.set(ofSnapshot, d.source.IsSnapshot)
	e.set(transactional, fetched.IsTransactional)
	switch {
	case e.is(positioned):
		r.place(&e)
	case r.isOlder:
		e.class, e.flags = Earlier, e.flags|cannotMatch
	case IsWrittenAfter(fetched.Time, cmp.Or(s.first, r.start.Transaction.CommitTime())):
		s.boundary = min(s.boundary, e.order)
	}
	if d.hasKey && !r.isOlder {
		s.head.see(&e, s.first)
	}
	if r.seen.see(&e, s.topic, r.fileOf()); r.Dump != nil {
		r.takeRow(&e, value)
	}
	return e
}

// place classes a record by its position, for the case that no change is its own.
func (r *reader) place(e *record) {
	s, source := r.stream, &r.digester.source
	if source.GTID != r.gtidText {
		r.gtidText, r.gtid = source.GTID, parser.ParseGTID(source.GTID)
	}
	gtid := r.gtid
	switch {
	case r.start.compare(source, &gtid, r.start.Transaction.Offset) < 0:
		e.class = Earlier
		e.set(cannotMatch, r.start.hasPassed(source))
	case r.end.compare(source, &gtid, r.end.Transaction.EndOffset-1) > 0:
		e.class = Later
		e.set(cannotMatch, true)
	case source.IsSnapshot:
		e.class = Snapshot
	default:
		e.class = Unexpected
	}
	if r.Dump != nil {
		e.set(afterDump, r.Dump.At.compare(source, &gtid, r.Dump.At.Transaction.EndOffset-1) > 0)
	}
	if r.isInside = r.isInside || e.class != Earlier; r.isOlder {
		return
	} else if r.isInside {
		s.boundary = min(s.boundary, e.order)
	} else {
		s.boundary = math.MaxInt64
	}
}
