package compare

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/spill"
)

// A Change is one of the log's records.
type Change struct {
	*format.Record
	At *Cursor
	// IsClaimed is true if its writer is said to have sent it. That decides where a record could be of it or of an earlier one.
	IsClaimed bool
	// IsEarlier is true for one from before the range.
	IsEarlier bool
	// IsEvent is true if no later record of its key takes its place.
	IsEvent bool
	// IsBeforeMending is true if ghosts have since been deleted, so that its key may have had a tombstone that the log lacks.
	IsBeforeMending bool
	// Was and Is are its key's state before and after it.
	Was, Is State
}

// A State is a hash of a key's value, or one of these.
type State uint64

// The states that are no hash.
const (
	Unknown State = iota
	Absent
	Exists // with an unknown value
)

// A stream is the records of one partition, or all those of a topic that have no key.
type stream struct {
	kafka.Partition
	number int32
	topic  *comparedTopic
	count  int64     // of the log's
	first  time.Time // when the first of those was committed
	head   head
	isSure bool // of its head
	// boundary is the offset before which a record with no position is older than the range.
	boundary int64
	// thinnedUntil is when the record was written that follows the last one that compaction has taken, among those that were read.
	thinnedUntil time.Time
	// expiredBefore is when the oldest record that retention has left was written, if older ones would have been read.
	expiredBefore time.Time
	// unread has the offsets before those that were read, and needsUnread says that a key's older records would settle something.
	unread      [2]int64
	needsUnread bool
	marks       marks // what the keys have shown of it

	hasPresent, hasAbsent bool // among the verdicts so far
	previous              Class
}

func (s *stream) isThinned() bool { return !s.thinnedUntil.IsZero() }

// isWhole reports whether neither compaction nor retention has taken a record.
func (s *stream) isWhole() bool {
	return !s.isThinned() && (s.Index == AnyPartition || s.topic.Missing || s.topic.partitions[s.Index].first == 0)
}

type comparedTopic struct {
	*topic
	hasher
	streams    []*stream // that with no key, and then one for each partition
	isTimeless bool
	// isOfDump is true if a dump has one of its tables, and hasOthers if the log has one more.
	isOfDump, hasOthers bool
	// keepsTombstones is how long it does so at least, if that is known.
	keepsTombstones *time.Duration
}

// A Comparison is shown the log's records in order, and then finished. Close it.
type Comparison struct {
	// Writer is nil if that is known to have stopped, with all that is claimed sent. Dump may be nil too.
	Writer *Writer
	Dump   *Dump

	all      *Topics
	topics   map[string]*comparedTopic
	streams  []*stream
	start    *Cursor
	end      *Cursor
	count    int64
	digester *digester
	fetched  kafka.Fetched
	latest   change

	snapshots               []snapshot
	changes, rows, verdicts spill.Sorter[change]
	strays                  spill.Sorter[record]

	lock        sync.Mutex // for these, while partitions are read
	records     spill.Sorter[record]
	sightings   sightings
	tables      map[[2]string]bool // that records name
	files       []string
	fileNumbers map[string]int32
}

// Compare begins a comparison.
func (all *Topics) Compare() *Comparison {
	dir, memory := all.options.SpillDir, all.options.Memory/3
	byGroup := spill.Sorter[change]{Dir: dir, Memory: memory, Key: func(c *change) spill.Key { return c.byGroup() }}
	return &Comparison{
		all: all, topics: map[string]*comparedTopic{}, fileNumbers: map[string]int32{}, tables: map[[2]string]bool{},
		digester:  all.options.newDigester(),
		snapshots: make([]snapshot, 1), changes: byGroup, rows: byGroup,
		records:  spill.Sorter[record]{Dir: dir, Memory: memory, Key: func(r *record) spill.Key { return r.byGroup() }},
		verdicts: spill.Sorter[change]{Dir: dir, Memory: memory, Key: func(c *change) spill.Key { return spill.Key{Second: c.order} }},
		strays:   spill.Sorter[record]{Dir: dir, Memory: memory / 8},
	}
}

// Close lets go of what is on disk.
func (c *Comparison) Close() {
	c.changes.Close()
	c.rows.Close()
	c.records.Close()
	c.verdicts.Close()
	c.strays.Close()
}

// Add takes the log's next record, and gives it its partition. A topic that doesn't exist is taken for an empty one.
func (c *Comparison) Add(ctx context.Context, r Change) error {
	t, err := c.topic(ctx, r.Topic)
	if err != nil {
		return err
	}
	if c.start == nil {
		c.start = r.At.Clone()
	}
	if table := r.Origin.Table; c.Dump != nil && table != nil && !t.hasOthers {
		t.hasOthers = !c.Dump.Has(table.Map.Database, table.Map.Table)
	}
	t.isTimeless = t.isTimeless || c.all.isTimeless(r.Record)
	of, origin := r.Transaction, r.Origin.Change
	return c.each(t, r.Record, func(s *stream, own *change, _ []byte) {
		if own.offset = of.EndOffset - 1; origin != nil && !of.XA {
			own.offset = origin.Offset
		}
		own.set(claimed, r.IsClaimed)
		own.set(beforeRange, r.IsEarlier)
		own.set(beforeMending, r.IsBeforeMending)
		own.set(afterDump, c.Dump != nil && c.Dump.At != nil)
		own.set(ofXA, of.XA)
		own.set(ofEvent, r.IsEvent)
		own.set(sharesPlace, r.At.ByGTID || !own.is(positioned) || origin == nil || origin.Position == of.Logged().Opening.Position)
		if s.count == 0 {
			s.first = of.CommitTime()
		}
		if own.place == 0 && !own.is(keyless) {
			s.head.add(&own.entry, r.Was, r.Is)
		}
		s.count++
		c.changes.Add(*own)
	})
}

// each shows the changes that one of our records makes.
func (c *Comparison) each(t *comparedTopic, r *format.Record, show func(*stream, *change, []byte)) error {
	fetched, of := AsFetched(r, &c.fetched), r.Transaction
	if err := c.learn(&t.hasher, r, fetched); err != nil {
		return err
	}
	r.Partition = t.Place(r.Key, kafka.Spread(r.Spread))
	err := c.digester.each(t.trees, fetched, func(value []byte) {
		s := t.streams[0]
		if (c.digester.hasKey || r.Spread.IsPartition) && r.Partition >= 0 && int(r.Partition) < t.Partitions {
			s = t.streams[1+r.Partition]
		}
		own := &c.latest
		*own = change{entry: s.entryOf(c.digester), transaction: of.Offset, number: r.Progress.Changes}
		own.order, own.micros, own.file = c.count, of.CommitMicros, c.numberOf(of.File)
		c.count++
		show(s, own, value)
	})
	return cmp.Or(err, c.changes.Err(), c.rows.Err())
}

// Place gives one of the records that were added its partition again.
func (c *Comparison) Place(r *format.Record) {
	r.Partition = c.topics[r.Topic].Place(r.Key, kafka.Spread(r.Spread))
}

// Include has a topic read, though none of the log's records may go there.
func (c *Comparison) Include(ctx context.Context, name string) (err error) {
	if c.all.byName[name] != nil {
		_, err = c.topic(ctx, name)
	}
	return err
}

func (c *Comparison) topic(ctx context.Context, name string) (t *comparedTopic, err error) {
	if t = c.topics[name]; t != nil {
		return t, nil
	}
	if c.all.byName[name] == nil && c.Writer != nil {
		var described *kafka.Topic
		if described, err = c.all.options.Cluster.Describe(ctx, name); described != nil {
			c.all.byName[name] = &topic{Topic: *described}
		}
	}
	t = &comparedTopic{topic: cmp.Or(c.all.byName[name], &topic{Topic: kafka.Topic{Name: name, Partitions: 1, Missing: true}})}
	t.trees = c.all.plain
	for index := int32(AnyPartition); index < int32(t.Partitions); index++ {
		s := &stream{Partition: kafka.Partition{Topic: name, Index: index}, number: int32(len(c.streams)), topic: t}
		t.streams, c.streams = append(t.streams, s), append(c.streams, s)
	}
	c.topics[name] = t
	return t, err
}

// Topics yields the name of each that is compared, and whether it exists.
func (c *Comparison) Topics(yield func(name string, exists bool) bool) {
	for name, t := range c.topics {
		if !yield(name, !t.Missing) {
			return
		}
	}
}

// HasRecordsOf reports whether any that was read names a table.
func (c *Comparison) HasRecordsOf(database, table string) bool {
	return c.tables[[2]string{database, table}]
}

func (c *Comparison) numberOf(file string) int32 {
	if last := len(c.files) - 1; last >= 0 && c.files[last] == file {
		return int32(last)
	}
	number, isKnown := c.fileNumbers[file]
	if !isKnown {
		number, c.files = int32(len(c.files)), append(c.files, file)
		c.fileNumbers[file] = number
	}
	return number
}

func (c *Comparison) placeOf(e *entry) Place { return Place{c.files[e.file], e.offset, e.time()} }

// Finish reads the topics that the log's records go to. The cursor is at the last transaction that was read.
// It shows every stray, in no order, and then every verdict, in the log's, with those on a dump's rows last. Each lasts for its call.
func (c *Comparison) Finish(ctx context.Context, end *Cursor, stray func(*Stray), verdict func(*Verdict)) error {
	if c.start, c.end = cmp.Or(c.start, end), end; c.Dump != nil && c.Dump.At == nil {
		c.Reach(end)
	}
	m := &matcher{Comparison: c}
	err := c.readDump(ctx)
	if err == nil {
		err = c.readAll(ctx)
	}
	if err == nil {
		err = m.matchAll(ctx)
	}
	if err != nil {
		return err
	}
	for r := range c.strays.All {
		stray(m.describe(r))
	}
	for own := c.verdicts.Peek(); own != nil && ctx.Err() == nil; own = c.verdicts.Peek() {
		verdict(m.settle(own))
		c.verdicts.Next()
	}
	return cmp.Or(context.Cause(ctx), c.strays.Err(), c.verdicts.Err())
}
