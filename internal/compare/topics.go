package compare

import (
	"cmp"
	"context"
	"errors"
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
	Read(ctx context.Context, p kafka.Partition, from, end int64, visit func(*kafka.Fetched) error) (endsInGap bool, err error)
	Describe(ctx context.Context, name string) (*kafka.Topic, error)
}

// Options say how to read records.
type Options struct {
	Cluster  Kafka
	ReadBack format.ReadBack
	// NewDecoder is nil if no record is to be compared.
	NewDecoder func() Decoder
	// NewSkimmer may be set, unless the topics are held against a dump.
	NewSkimmer func() Skimmer
	// Selects, if set, says which tables' records count. Any goroutine may call it.
	Selects func(database, table string) bool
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

// A Decoder returns a value as JSON with no schema, or else as it is. That lasts until its next call.
type Decoder func(*kafka.Fetched) ([]byte, error)

// A Skimmer hashes a value without turning it into JSON, and picks its source fields. If it can't, the decoder is asked.
type Skimmer func(r *kafka.Fetched, fields format.Fields, picked [][]byte, sum *format.Sum) (isDone bool)

// sideBySide is how many partitions are read at once.
const sideBySide = 8

// Topics are the ends of a cluster's topics, as they were when each was first asked for.
type Topics struct {
	options Options
	byName  map[string]*topic
	trees   map[string]*trees // by their rules
	plain   *trees            // with none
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
	all := &Topics{options: o, byName: map[string]*topic{}, trees: map[string]*trees{}}
	all.plain = all.treesFor(nil)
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
		if err == nil && o.NewDecoder != nil {
			err = p.takeEnd(o.newDigester(), all.plain, newest[index])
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
		_, err = p.read(ctx, cluster, start, p.end, func(r *kafka.Fetched) error {
			last = append(last[max(len(last)-kept+1, 0):], r.Clone())
			return nil
		})
	}
	return last, err
}

func (p *partition) takeEnd(d *digester, t *trees, last []kafka.Fetched) error {
	for _, r := range last[max(len(last)-2, 0):] {
		if r.Offset < p.from {
			continue
		} else if err := d.each(t, &r, func([]byte) {}); err != nil {
			return p.blame(&r, err)
		}
		p.written, p.last = r.Time, d.digest
	}
	return nil
}

func (p *partition) read(ctx context.Context, cluster Kafka, from, end int64, visit func(*kafka.Fetched) error) (endsInGap bool, err error) {
	if endsInGap, err = cluster.Read(ctx, p.Partition, from, end, visit); errors.Is(err, kafka.ErrMayNotRead) {
		err = fmt.Errorf("topic %q: %w", p.Topic, err)
	}
	return endsInGap, err
}

func (p *partition) blame(r *kafka.Fetched, err error) error {
	return fmt.Errorf("the record at offset %d of partition %d of topic %q: %w", r.Offset, p.Index, p.Topic, err)
}

// Fetch returns up to so many records from an address on.
func (all *Topics) Fetch(ctx context.Context, from Address, most int64) (records []kafka.Fetched, err error) {
	p := all.byName[from.Topic].partitions[from.Index]
	_, err = p.read(ctx, all.options.Cluster, from.Offset, min(from.Offset+most, p.end), func(r *kafka.Fetched) error {
		records = append(records, r.Clone())
		return nil
	})
	return records, err
}

// isPassed reports whether it can have none of the log's records from a cursor on.
func (p *partition) isPassed(at *Cursor) bool {
	switch {
	case p.written.IsZero():
		return true
	case p.isUnordered:
		return false
	case p.last.hasPosition:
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
		return !p.isPassed(at) && (p.last.hasPosition || IsWrittenAfter(p.written, at.Transaction.CommitTime()))
	}), err
}

// isTimeless reports whether a record's timestamp is a column's value, as an outbox's can be.
func (all *Topics) isTimeless(r *format.Record) bool {
	return r.Millis != 0 && r.Millis != all.options.Clock.UnixMilli()
}
