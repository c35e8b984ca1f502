package compare

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

// Kafka is what is needed of a cluster. It is used from several goroutines.
type Kafka interface {
	ListTopics(ctx context.Context, wanted func(name string) bool) ([]kafka.Topic, error)
	Extent(context.Context, kafka.Partition) (first, end int64, err error)
	Read(ctx context.Context, from kafka.Partition, offset int64) (records []kafka.Fetched, next int64, err error)
}

// Options say how to read records.
type Options struct {
	Cluster Kafka
	Traits  format.Traits
	// Decode returns a value as JSON with no schema, or else as it is. Any goroutine may call it.
	Decode func(*kafka.Fetched) ([]byte, error)
	// Clock is the time of writing in all the log's records, which shows where they have that.
	Clock  time.Time
	ByGTID bool // as in a [Cursor]
	// From, if set, returns the offset that a partition counts from, and whether newer records may lie before its last.
	From func(kafka.Partition) (offset int64, isUnordered bool)
	// Sample, if set, is shown the last records of each partition of a topic, from any goroutine.
	Sample func(kafka.Topic, [][]kafka.Fetched) error

	SpillDir string
	Memory   int // in bytes
}

// sideBySide is how many partitions are read at once.
const sideBySide = 8

// Topics are the ends of a cluster's topics, as they were when each was first asked for.
type Topics struct {
	options Options
	byName  map[string]*topic
	// pending has the partitions that a reading has not passed. It is nil while any topic may yet be met.
	pending []*partition
}

type topic struct {
	kafka.Topic
	partitions []*partition // nil until they are read
	pending    []*partition
}

// A partition is the end of one.
type partition struct {
	kafka.Partition
	first, from, end int64 // of what it has, and of what counts
	last             digest
	written          time.Time // its last record; zero if none counts
	isUnordered      bool
}

// ReadEnds lists the topics that the log's records can go to, and reads their ends. If isTarget is nil, each is read when it is met.
func ReadEnds(ctx context.Context, o Options, isTarget func(name string) bool) (*Topics, error) {
	listed, err := o.Cluster.ListTopics(ctx, func(name string) bool { return isTarget == nil || isTarget(name) })
	all := &Topics{options: o, byName: map[string]*topic{}}
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(sideBySide)
	for _, described := range listed {
		t := &topic{Topic: described}
		if all.byName[t.Name] = t; isTarget != nil {
			readers.Go(func() error { return all.open(ctx, t) })
		}
	}
	err = cmp.Or(readers.Wait(), err)
	if isTarget != nil {
		all.pending = []*partition{}
		all.Rewind()
	}
	return all, err
}

// Rewind begins another reading of the log.
func (all *Topics) Rewind() {
	all.pending = all.pending[:0]
	for _, t := range all.byName {
		if t.pending = t.partitions; all.pending != nil {
			all.pending = append(all.pending, t.partitions...)
		}
	}
}

// topic returns nil for one that doesn't exist.
func (all *Topics) topic(ctx context.Context, name string) (*topic, error) {
	t := all.byName[name]
	if t != nil && t.partitions == nil {
		return t, all.open(ctx, t)
	}
	return t, nil
}

func (all *Topics) open(ctx context.Context, t *topic) (err error) {
	o, newest := &all.options, make([][]kafka.Fetched, t.Partitions)
	for index := range int32(t.Partitions) {
		p := &partition{Partition: kafka.Partition{Topic: t.Name, Index: index}}
		if o.From != nil {
			p.from, p.isUnordered = o.From(p.Partition)
		}
		newest[index], err = p.readEnd(ctx, o.Cluster)
		for _, r := range newest[index][max(len(newest[index])-2, 0):] {
			if r.Offset >= p.from && err == nil && o.Decode != nil {
				p.written = r.Time
				p.last, err = (&hasher{options: o}).digest(&r, &p.last)
			}
		}
		if err != nil {
			return err
		}
		t.partitions = append(t.partitions, p)
	}
	if t.pending = t.partitions; o.Sample == nil {
		return nil
	}
	return o.Sample(t.Topic, newest)
}

// readEnd returns its last few records.
func (p *partition) readEnd(ctx context.Context, cluster Kafka) (last []kafka.Fetched, err error) {
	const kept = 8
	p.first, p.end, err = cluster.Extent(ctx, p.Partition)
	for width, start := int64(2*kept), p.end; err == nil && start > p.first && len(last) < kept; width *= 4 {
		start, last = max(p.first, p.end-width), nil
		err = p.read(ctx, cluster, start, func(records []kafka.Fetched) (bool, error) {
			last = append(last, records...)
			last = slices.Delete(last, 0, max(len(last)-kept, 0))
			return true, nil
		})
	}
	return last, err
}

// read shows the records from an offset on, some at a time, until visit returns false.
func (p *partition) read(ctx context.Context, cluster Kafka, from int64, visit func([]kafka.Fetched) (bool, error)) error {
	for wantsMore := true; wantsMore && from < p.end; {
		records, next, err := cluster.Read(ctx, p.Partition, from)
		if err != nil {
			return fmt.Errorf("topic %q: %w", p.Topic, err)
		}
		records, from = slices.DeleteFunc(records, func(r kafka.Fetched) bool { return r.Offset >= p.end }), next
		if len(records) > 0 {
			if wantsMore, err = visit(records); err != nil {
				return err
			}
		}
	}
	return nil
}

// isPassed reports whether it can have none of the log's records from a cursor on.
func (p *partition) isPassed(at *Cursor) bool {
	switch {
	case p.written.IsZero():
		return true
	case p.isUnordered:
		return false
	case p.last.place != 0:
		return at.hasPassed(&p.last.source)
	}
	return at.Transaction.CommitTime().After(p.written.Add(ClockSlack))
}

// dropPassed takes partitions from the end of a list, since one that is left is enough to know.
func dropPassed(pending *[]*partition, at *Cursor) (isEmpty bool) {
	for n := len(*pending); n > 0 && (*pending)[n-1].isPassed(at); n-- {
		*pending = (*pending)[:n-1]
	}
	return len(*pending) == 0
}

// ArePassed reports whether no topic can have any of the log's records from a cursor on.
func (all *Topics) ArePassed(at *Cursor) bool {
	return all.pending != nil && dropPassed(&all.pending, at)
}

// MayHave reports whether a record's topic may have it, or a later one.
func (all *Topics) MayHave(ctx context.Context, at *Cursor, r *format.Record) (bool, error) {
	t, err := all.topic(ctx, r.Topic)
	if t == nil || err != nil {
		return false, err
	}
	if all.isTimeless(r) {
		return slices.ContainsFunc(t.partitions, func(p *partition) bool { return !p.written.IsZero() }), nil
	}
	return !dropPassed(&t.pending, at), nil
}

// HasLater reports whether a topic's last records are from a cursor on, as far as their positions or the clocks say.
func (all *Topics) HasLater(ctx context.Context, at *Cursor, name string) (bool, error) {
	t, err := all.topic(ctx, name)
	return t != nil && !dropPassed(&t.pending, at) && slices.ContainsFunc(t.partitions, func(p *partition) bool {
		return !p.isPassed(at) && (p.last.place != 0 || IsWrittenAfter(p.written, at.Transaction.CommitTime()))
	}), err
}

// isTimeless reports whether a record's timestamp is a column's value, as an outbox's can be.
func (all *Topics) isTimeless(r *format.Record) bool {
	return r.Millis != 0 && r.Millis != all.options.Clock.UnixMilli()
}
