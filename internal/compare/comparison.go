package compare

import (
	"cmp"
	"context"
	"hash/maphash"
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

// An entry is what is sorted of a record of either side.
type entry struct {
	group          uint64 // its topic, partition and key; or with no key its topic and what it is matched by
	order          int64  // its number in the log, or its offset
	place, content uint64
	micros         int64 // when it was committed, or when it says that it was
	offset         int64 // in the log
	file, stream   int32
	flags          flags
	class          Class // of a record, as far as its position tells
}

type flags uint8

const (
	claimed flags = 1 << iota
	ofXA
	keyless
	sharesPlace // with others of its transaction, as in a compressed one
	overwritten
	weak // its record seems to have been written before it was committed
	cannotMatch
)

func (e *entry) is(f flags) bool { return e.flags&f != 0 }

func (e *entry) set(f flags, holds bool) {
	if holds {
		e.flags |= f
	}
}

func (e *entry) time() time.Time { return time.UnixMicro(e.micros) }

// A change is an entry of the log's.
type change struct {
	entry
	transaction, number int64 // of its RecordID
	// These say where its record is, once that is found.
	foundIn int32
	foundAt int64
}

// A record is an entry of Kafka's.
type record struct {
	entry
	written int64  // in microseconds
	run     uint64 // which changes when its writer is restarted
}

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
	// isThinned is true if records have been taken from among those that were read.
	isThinned bool
	// expiredBefore is when the oldest record that retention has left was written, if older ones would have been read.
	expiredBefore time.Time

	hasPresent, hasAbsent bool // among the verdicts so far
	previous              Class
}

type comparedTopic struct {
	*topic
	hasher     hasher
	previous   digest
	streams    []*stream // that with no key, and then one for each partition
	isTimeless bool
}

// A Comparison is shown the log's records in order, and then finished. Close it.
type Comparison struct {
	// IsAhead says that the writer may have gone on past the log's end.
	IsAhead bool

	all      *Topics
	topics   map[string]*comparedTopic
	streams  []*stream
	start    *Cursor
	end      *Cursor
	count    int64
	changes  spill.Sorter[change]
	verdicts spill.Sorter[change]

	lock        sync.Mutex // for these, while partitions are read
	records     spill.Sorter[record]
	files       []string
	fileNumbers map[string]int32
}

// Compare begins a comparison.
func (all *Topics) Compare() *Comparison {
	dir, memory := all.options.SpillDir, all.options.Memory/3
	return &Comparison{
		all: all, topics: map[string]*comparedTopic{}, fileNumbers: map[string]int32{},
		changes:  spill.Sorter[change]{Dir: dir, Memory: memory, Compare: func(a, b change) int { return byGroup(&a.entry, &b.entry) }},
		records:  spill.Sorter[record]{Dir: dir, Memory: memory, Compare: func(a, b record) int { return byGroup(&a.entry, &b.entry) }},
		verdicts: spill.Sorter[change]{Dir: dir, Memory: memory, Compare: func(a, b change) int { return cmp.Compare(a.order, b.order) }},
	}
}

func byGroup(a, b *entry) int {
	if a.group != b.group {
		return cmp.Compare(a.group, b.group)
	}
	return cmp.Compare(a.order, b.order)
}

// Close lets go of what is on disk.
func (c *Comparison) Close() {
	c.changes.Close()
	c.records.Close()
	c.verdicts.Close()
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
	fetched := AsFetched(r.Record)
	if err := t.hasher.learn(r.Record, fetched); err != nil {
		return err
	}
	if t.previous, err = t.hasher.digest(fetched, &t.previous); err != nil {
		return err
	}
	r.Partition, t.isTimeless = t.Place(r.Key, kafka.Spread(r.Spread)), t.isTimeless || c.all.isTimeless(r.Record)
	of, origin, s := r.Transaction, r.Origin.Change, t.streams[0]
	if (r.Key != nil || r.Spread.IsPartition) && r.Partition >= 0 && int(r.Partition) < t.Partitions {
		s = t.streams[1+r.Partition]
	}
	own := change{entry: s.entryOf(&t.previous, r.Key != nil), transaction: of.Offset, number: r.Progress.Changes}
	own.order, own.micros, own.file, own.offset = c.count, of.CommitMicros, c.numberOf(of.File), of.EndOffset-1
	if origin != nil && !of.XA {
		own.offset = origin.Offset
	}
	own.set(claimed, r.IsClaimed)
	own.set(ofXA, of.XA)
	own.set(sharesPlace, r.At.ByGTID || origin == nil || origin.Position == of.Logged().Opening.Position)
	if s.count == 0 {
		s.first = of.CommitTime()
	}
	if own.place == 0 && r.Key != nil {
		s.head.add(&own.entry, r.Was, r.Is)
	}
	s.count, c.count = s.count+1, c.count+1
	c.changes.Add(own)
	return c.changes.Err()
}

func (s *stream) entryOf(d *digest, hasKey bool) entry {
	e := entry{place: d.place, content: d.content, stream: s.number}
	if e.group = maphash.Comparable(seed, [2]uint64{uint64(s.number), d.key}); !hasKey {
		e.group, e.flags = maphash.Comparable(seed, [2]uint64{uint64(s.topic.streams[0].number), cmp.Or(d.place, d.content)}), keyless
	}
	return e
}

func (c *Comparison) topic(ctx context.Context, name string) (*comparedTopic, error) {
	if t := c.topics[name]; t != nil {
		return t, nil
	}
	ends, err := c.all.topic(ctx, name)
	if ends == nil {
		ends = &topic{Topic: kafka.Topic{Name: name, Partitions: 1}}
	}
	t := &comparedTopic{topic: ends, hasher: hasher{options: &c.all.options, value: fields{}, headers: fields{}, learned: map[kind]bool{}}}
	for index := int32(AnyPartition); index < int32(t.Partitions); index++ {
		s := &stream{Partition: kafka.Partition{Topic: name, Index: index}, number: int32(len(c.streams)), topic: t}
		t.streams, c.streams = append(t.streams, s), append(c.streams, s)
	}
	c.topics[name] = t
	return t, err
}

func (c *Comparison) numberOf(file string) int32 {
	number, isKnown := c.fileNumbers[file]
	if !isKnown {
		number, c.files = int32(len(c.files)), append(c.files, file)
		c.fileNumbers[file] = number
	}
	return number
}

func (c *Comparison) placeOf(e *entry) Place { return Place{c.files[e.file], e.offset, e.time()} }

// Finish reads the topics that the log's records go to. The cursor is at the last transaction that was read.
// It shows every stray, in no order, and then every verdict, in the log's.
func (c *Comparison) Finish(ctx context.Context, end *Cursor, stray func(*Stray), verdict func(*Verdict)) error {
	c.end = end
	if err := c.readAll(ctx); err != nil {
		return err
	}
	m := matcher{Comparison: c, stray: stray, unexpected: map[uint64]record{}}
	for ctx.Err() == nil && (c.changes.Peek() != nil || c.records.Peek() != nil) {
		m.matchKey()
	}
	for own := c.verdicts.Peek(); own != nil && ctx.Err() == nil; own = c.verdicts.Peek() {
		verdict(m.settle(own))
		c.verdicts.Next()
	}
	return cmp.Or(context.Cause(ctx), c.changes.Err(), c.records.Err(), c.verdicts.Err())
}
