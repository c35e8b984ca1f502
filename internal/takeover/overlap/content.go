package overlap

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// ContentOptions configure a [ContentCheck].
type ContentOptions struct {
	Cluster Kafka
	// IsTarget is nil if a transform chooses the topics. Each is then read when the replay first meets it.
	IsTarget func(name string) bool
	Shapes   Shapes
	// AsJSON returns a key and a value with any Avro decoded.
	AsJSON func(*kafka.Fetched) (key, value []byte, err error)
	// Clock is the time of writing in all the replay's records, which shows where they have that.
	Clock time.Time
	// Ends has the offsets after the pipeline's own records.
	Ends         map[string]map[int32]int64
	CompareFiles func(x, y string) int
	// Ambiguous is what happens to records that may or may not be there: stop, repeat or skip.
	Ambiguous string
	// ByGTID is as in a [Cursor].
	ByGTID  bool
	Earlier Earlier
}

// A ContentCheck finds what a connector has sent by the records' keys and values, so they need no position and can have any converter.
//
// A connector sends each partition's records in order from its offset on. So if it has sent any of the replay's, the partition ends with
// the replay's first so many.
type ContentCheck struct {
	options ContentOptions
	listed  map[string]kafka.Topic
	topics  map[string]*contentTopic
	newest  time.Time // of the connector's records
	passed  atomic.Bool
	first   RecordID // of the replay

	found *Found
	// Doubts say which records may be repeated or left out.
	Doubts []string
}

type contentTopic struct {
	kafka.Topic
	lanes   []*lane
	byRow   map[rowID]*lane // by their last record's position
	keyless *keylessLane
	prints  *printer
}

// NewContentCheck reads the ends of the topics that are known to be the connector's.
func NewContentCheck(ctx context.Context, o ContentOptions) (*ContentCheck, error) {
	c := &ContentCheck{options: o, listed: map[string]kafka.Topic{}, topics: map[string]*contentTopic{}, found: new(Found).clone()}
	listed, err := o.Cluster.ListTopics(ctx, func(name string) bool { return o.IsTarget == nil || o.IsTarget(name) })
	if err != nil {
		return nil, err
	}
	var lock sync.Mutex
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(8)
	for _, described := range listed {
		c.listed[described.Name] = described
		if o.IsTarget == nil {
			continue
		}
		readers.Go(func() error {
			t, err := c.open(ctx, described)
			lock.Lock()
			defer lock.Unlock()
			c.add(t)
			return err
		})
	}
	return c, readers.Wait()
}

func (c *ContentCheck) add(t *contentTopic) {
	c.topics[t.Name] = t
	for _, l := range t.lanes {
		if l.last != nil && l.last.Time.After(c.newest) {
			c.newest = l.last.Time
		}
	}
}

func (c *ContentCheck) open(ctx context.Context, described kafka.Topic) (*contentTopic, error) {
	t := &contentTopic{Topic: described, byRow: map[rowID]*lane{}, prints: newPrinter(&c.options)}
	var newest [][]kafka.Fetched
	for index := range int32(described.Partitions) {
		l := &lane{Partition: kafka.Partition{Topic: t.Name, Index: index}, cluster: c.options.Cluster, prints: t.prints}
		l.ownEnd = c.options.Ends[t.Name][index]
		records, err := l.open(ctx)
		if err != nil {
			return t, unreadable(t.Name, err)
		}
		newest, t.lanes = append(newest, records), append(t.lanes, l)
		if s := l.source; s != nil && s.Table != "" && s.Op != debezium.OpTombstone {
			t.byRow[rowID{s.File, s.Table, s.Pos, s.Row, s.Op}] = l
		}
	}
	return t, c.options.Shapes.Sample(described, newest)
}

// HasPassed reports whether no record from here on can have been sent. Any goroutine may ask.
func (c *ContentCheck) HasPassed() bool { return c.passed.Load() }

// Compare takes the replay's next record.
func (c *ContentCheck) Compare(ctx context.Context, at *Cursor, r *format.Record, standing Standing) error {
	if c.options.IsTarget != nil && r.Transaction.CommitTime().After(c.newest.Add(ClockSlack)) && standing != Doubtful {
		c.passed.Store(true)
	}
	described, exists := c.listed[r.Topic]
	if c.topics[r.Topic] == nil && exists {
		t, err := c.open(ctx, described)
		if err != nil {
			return err
		}
		c.add(t)
	}
	if standing == Doubtful && followsInRow(r) {
		c.found.Owed, c.found.Last, standing = append(c.found.Owed, idOf(r)), idOf(r), Due
	}
	if standing == Due && c.first == (RecordID{}) {
		c.first = idOf(r)
	}
	t := c.topics[r.Topic]
	if t == nil || c.HasPassed() {
		return nil
	}
	r.Partition = t.Place(r.Key, kafka.Spread(r.Spread))
	if err := c.compareSame(at, t, r); err != nil || standing != Due {
		return err
	}
	if !isKeyless(r) {
		return t.lanes[r.Partition].take(at, r)
	}
	if t.keyless == nil {
		t.keyless = new(keylessLane)
	}
	return t.keyless.take(ctx, t, at, r)
}

// followsInRow reports whether a row has a record before this one. A connector's offset is the same for all of a row's.
func followsInRow(r *format.Record) bool {
	return r.Origin.Op == debezium.OpTombstone || r.Origin.Op == 'c' && r.Origin.Change.Rows.Op == parser.Update
}

// compareSame holds a record against the connector's own for the same change, if a partition ends with that.
func (c *ContentCheck) compareSame(at *Cursor, t *contentTopic, r *format.Record) error {
	if r.Origin.Table == nil || at.sharesPlace(r) || len(t.byRow) == 0 {
		return nil
	}
	change := r.Origin.Change
	l := t.byRow[rowID{debezium.FileName(change.File), r.Origin.Table.Name, change.Offset, r.Origin.Row, r.Origin.Op}]
	switch {
	case l == nil:
		return nil
	case string(l.last.Key) != string(r.Key):
		return errOtherKey(r)
	}
	return c.options.Shapes.Same(r, l.Index, l.last)
}

// A match is a run of the replay's records that a topic seems to end with.
type match struct {
	in          kafka.Partition
	first, last RecordID
	count       int64
	// isCertain is false if older changes could have made the same records.
	isCertain bool
}

// End reads back what the partitions end with, and returns what is found.
func (c *ContentCheck) End(ctx context.Context) (*Found, error) {
	matches, suspects, err := c.readEnds(ctx)
	if err == nil {
		suspects, err = c.unexplained(ctx, suspects)
	}
	if err != nil {
		return nil, err
	}
	// The connector had got as far as the latest record that is certain.
	order := NewSkipper(nil, c.options.CompareFiles)
	slices.SortStableFunc(matches, func(a, b match) int { return order.compare(b.last, a.last) })
	isReached := false
	for _, m := range matches {
		if isReached = isReached || m.isCertain; isReached {
			c.found.add(m, order)
			continue
		}
		c.doubt(m, order, fmt.Sprintf("topic %q ends with %d records that equal the replay's from %s to %s, "+
			"and nothing shows whether they are of those changes or of earlier ones", m.in.Topic, m.count,
			config.Position(m.first.Position), config.Position(m.last.Position)))
	}
	for _, s := range suspects {
		c.doubt(s.covered(), order, fmt.Sprintf("partition %d of topic %q ends with records that were written after the change at %s, "+
			"and that the log before it doesn't explain. If the connector was restarted past the hole, old rows would pass for the latest; "+
			"if it only lagged, earlier files may show that", s.Index, s.Topic, config.Position(s.first.Position)))
	}
	for _, name := range slices.Sorted(maps.Keys(c.topics)) {
		if k := c.topics[name].keyless; k != nil && k.stray != (RecordID{}) {
			c.doubt(match{in: k.in, first: k.first, last: k.stray}, order, fmt.Sprintf("topic %q has a record with no key that equals "+
				"the change at %s, and lacks earlier ones", name, config.Position(k.stray.Position)))
		}
	}
	if more := len(c.Doubts) - mostDoubts; more > 1 {
		c.Doubts = append(c.Doubts[:mostDoubts], fmt.Sprintf("%d more partitions are in doubt", more))
	}
	if len(c.Doubts) > 0 && c.options.Ambiguous != "repeat" && c.options.Ambiguous != "skip" {
		return nil, config.Errorf("%s.\nNothing is published. Publish under another --topic; or set output.debezium.ambiguous to repeat, "+
			"to publish these changes, which may repeat them or put them after newer ones; or to skip, which may lose them", strings.Join(c.Doubts, ".\n"))
	}
	return c.found.orNil(), nil
}

// mostDoubts keeps an error readable.
const mostDoubts = 3

func (c *ContentCheck) doubt(m match, order *Skipper, why string) {
	if c.Doubts = append(c.Doubts, why); c.options.Ambiguous == "skip" {
		c.found.add(m, order)
	}
}

func (c *ContentCheck) readEnds(ctx context.Context) (matches []match, suspects []*suspect, _ error) {
	for _, name := range slices.Sorted(maps.Keys(c.topics)) {
		t := c.topics[name]
		for _, l := range t.lanes {
			m, err := l.end(ctx)
			var s *suspect
			if m.count > 0 {
				matches = append(matches, m)
			} else if err == nil {
				s, err = l.suspect(ctx)
			}
			if err != nil {
				return nil, nil, unreadable(name, err)
			} else if s != nil {
				suspects = append(suspects, s)
			}
		}
		if t.keyless != nil && t.keyless.count > 0 {
			matches = append(matches, t.keyless.match)
		}
	}
	return matches, suspects, nil
}

func (f *Found) add(m match, order *Skipper) {
	if f.Present[m.in.Topic] == nil {
		f.Present[m.in.Topic] = map[int32][][2]RecordID{}
	}
	f.Present[m.in.Topic][m.in.Index] = [][2]RecordID{{m.first, m.last}}
	if f.Last == (RecordID{}) || order.compare(m.last, f.Last) > 0 {
		f.Last = m.last
	}
}
