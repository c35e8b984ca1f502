package overlap

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

// Options configure a [Check].
type Options struct {
	Cluster Kafka
	// IsTarget reports whether the replay could write to a topic.
	IsTarget func(name string) bool

	KeySchemas, ValueSchemas bool
	AllowOlder               bool

	Shapes Shapes

	Earlier      *Found // by another run of the pipeline
	CompareFiles func(x, y string) int
}

// Shapes is shown what the check reads, to compare it with the replay's records.
type Shapes interface {
	// Sample takes the last records of each of a topic's partitions, from any goroutine.
	Sample(topic kafka.Topic, partitions [][]kafka.Fetched) error
	// Same takes a record, and the connector's own for the same change, with its partition.
	Same(r *format.Record, partition int32, theirs *kafka.Fetched) error
}

// Standing says what a connector's offset makes of a record.
type Standing uint8

// The standings.
const (
	Due      Standing = iota
	Sent              // by the connector, or by an earlier run
	Doubtful          // it is of the row that the connector stopped at
)

// A Check is shown a replay's records in order, until it is done.
type Check struct {
	options  Options
	earlier  *Skipper
	topics   map[string]*topic // nil until the ends have been read
	pending  []*sent           // last records that the replay has not passed
	blocked  bool              // some topic has a problem
	unplaced time.Time         // the latest of any tail

	found       *Found
	runs        int
	inRun       map[kafka.Partition]bool
	lastPresent bool
	rowBegun    bool // the row that the connector stopped in has a record in the topics

	// Older counts the records that would go after newer ones.
	Older int64
}

// New returns a check that has read nothing yet.
func New(options Options) *Check {
	return &Check{options: options, earlier: NewSkipper(options.Earlier, options.CompareFiles), found: options.Earlier.clone(),
		inRun: map[kafka.Partition]bool{}}
}

// Found returns nil if the topics are as the offset says.
func (c *Check) Found() *Found { return c.found.orNil() }

// Begin reads the ends of the partitions, the first time that it is called.
func (c *Check) Begin(ctx context.Context, from *Cursor) error {
	if c.topics != nil {
		return nil
	}
	listed, err := c.options.Cluster.ListTopics(ctx, c.options.IsTarget)
	if err != nil {
		return err
	}
	c.topics = map[string]*topic{}
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(8)
	for _, described := range listed {
		t := &topic{Topic: described, seed: maphash.MakeSeed()}
		c.topics[described.Name] = t
		readers.Go(func() error { return c.open(ctx, t, from) })
	}
	if err := readers.Wait(); err != nil {
		return err
	}
	for _, t := range c.topics {
		c.blocked = c.blocked || t.problem != nil
		for _, written := range t.unplaced {
			c.unplaced = latest(c.unplaced, written)
		}
		for _, tail := range t.tails {
			c.pending = append(c.pending, tail.last)
		}
	}
	return nil
}

const unchecked = "To add records without looking at those that are there, set output.debezium.topic_check to off"

func (c *Check) open(ctx context.Context, t *topic, from *Cursor) error {
	var newest [][]kafka.Fetched
	for index := range int32(t.Partitions) {
		end := &tail{Partition: kafka.Partition{Topic: t.Name, Index: index}, cluster: c.options.Cluster, seed: t.seed}
		err := end.open(ctx, from, c.hidden(end.Partition))
		newest, end.newest, t.unplaced = append(newest, end.newest), nil, append(t.unplaced, end.unplaced)
		switch last := end.last; {
		case isUnreadable(err):
			t.problem = unreadable(t.Name, err)
		case err != nil:
			return err
		case last == nil:
		case last.HasSchema != c.options.ValueSchemas:
			t.problem = otherSchemas(t.Name, "values", "schemas", last.HasSchema)
		case last.keyIsJSON && last.keyHasSchema != c.options.KeySchemas:
			t.problem = otherSchemas(t.Name, "keys", "key_schemas", last.keyHasSchema)
		case end.next < end.end:
			t.tails = append(t.tails, end)
		}
	}
	return c.options.Shapes.Sample(t.Topic, newest)
}

func (c *Check) hidden(in kafka.Partition) (offsets [2]int64) {
	if c.options.Earlier != nil {
		offsets = c.options.Earlier.Newer[in.Topic][in.Index]
	}
	return offsets
}

func isUnreadable(err error) bool {
	return errors.Is(err, debezium.ErrAvro) || errors.Is(err, debezium.ErrNotEnvelope) || errors.Is(err, kafka.ErrMayNotRead)
}

func unreadable(name string, cause error) error {
	switch {
	case errors.Is(cause, kafka.ErrMayNotRead):
		return config.Errorf("topic %q can't be checked for what Debezium has sent: %w. Allow Read on it. %s", name, cause, unchecked)
	case isUnreadable(cause):
		return config.Errorf("topic %q can't be filled: %w. Pass the connector's own settings as --connector. %s", name,
			cause, unchecked)
	}
	return cause
}

func otherSchemas(name, part, setting string, has bool) error {
	have := map[bool]string{true: "have", false: "have no"}[has]
	return config.Errorf("the %s in topic %q %s schemas, unlike those that would follow them. Set output.debezium.%s to %t. %s", part,
		name, have, setting, has, unchecked)
}

// IsDone reports whether the records from a cursor on are all newer than the topics.
func (c *Check) IsDone(at *Cursor) bool {
	for len(c.pending) > 0 && at.hasPassed(&c.pending[len(c.pending)-1].Source) {
		c.pending = c.pending[:len(c.pending)-1]
	}
	return len(c.pending) == 0 && !c.blocked && !isWrittenAfter(c.unplaced, at.Transaction.CommitTime())
}

// Compare takes the next record, and fails if that must not be published.
func (c *Check) Compare(ctx context.Context, at *Cursor, r *format.Record, standing Standing) error {
	t := c.topics[r.Topic]
	if t == nil { // it doesn't exist yet
		return nil
	}
	t.isMet = true
	r.Partition = t.Place(r.Key, kafka.Spread(r.Spread))
	if t.problem != nil {
		return t.problem
	}
	if err := t.advance(ctx, at, offsetOf(r)); err != nil {
		return unreadable(r.Topic, err)
	}
	theirs, present, underOtherKey := t.take(at, r)
	if theirs.value != nil && !at.sharesPlace(r) {
		if err := c.options.Shapes.Same(r, theirs.partition, &kafka.Fetched{Key: r.Key, Value: theirs.value}); err != nil {
			return err
		}
	}
	if r.Tombstone && r.Key == nil { // nothing ties it to its delete
		present = c.lastPresent
	}
	c.lastPresent = present
	to := kafka.Partition{Topic: r.Topic, Index: r.Partition}
	switch {
	case underOtherKey:
		return errOtherKey(r)
	case standing == Doubtful && present:
		c.rowBegun = true
		return nil
	case standing == Doubtful && c.rowBegun:
		c.owe(r)
	case standing != Due, c.earlier.Has(r):
		return nil
	case present:
		return c.extend(to, r)
	}
	c.inRun[to] = false
	return c.checkOrder(t, r)
}

func errOtherKey(r *format.Record) error {
	return config.Errorf("topic %q has the change at %s under another key than this run would give it, "+
		"so rows would land on the wrong partitions. "+
		"Compare output.debezium with the connector's settings, and give its history topic as --schema", r.Topic, placeOf(r))
}

func placeOf(r *format.Record) config.Position {
	if r.Origin.Change != nil {
		return config.Position(r.Origin.Change.Position)
	}
	return config.Position(r.Transaction.Position)
}

func (c *Check) owe(r *format.Record) {
	if !slices.Contains(c.found.Owed, idOf(r)) {
		c.found.Owed = append(c.found.Owed, idOf(r))
		c.reach(r)
	}
}

func (c *Check) reach(r *format.Record) {
	if c.found.Last == (RecordID{}) || c.earlier.compare(idOf(r), c.found.Last) > 0 {
		c.found.Last = idOf(r)
	}
}

// mostRuns keeps what is found within a checkpoint's record.
const mostRuns = 10_000

func (c *Check) extend(to kafka.Partition, r *format.Record) error {
	c.reach(r)
	if c.found.Present[to.Topic] == nil {
		c.found.Present[to.Topic] = map[int32][][2]RecordID{}
	}
	runs := c.found.Present[to.Topic][to.Index]
	if c.inRun[to] {
		runs[len(runs)-1][1] = idOf(r)
		return nil
	}
	c.found.Present[to.Topic][to.Index], c.inRun[to] = append(runs, [2]RecordID{idOf(r), idOf(r)}), true
	c.runs++
	if c.runs > mostRuns {
		return config.Errorf("the topics have the archive's records in more than %d separate runs, as after compaction. "+
			"Replay a shorter stretch with --stop-position, or fewer tables with --include. %s", mostRuns, unchecked)
	}
	return nil
}

func (c *Check) checkOrder(t *topic, r *format.Record) error {
	found := "ends with records that have no position, and were written after it"
	if newer := t.newer(r); newer != nil {
		found = "has a newer one, from " + describe(newer)
	} else if r.Key == nil || !isWrittenAfter(t.unplaced[r.Partition], r.Transaction.CommitTime()) {
		return nil
	}
	t.getsOlder = true
	c.Older++
	if c.options.AllowOlder {
		return nil
	}
	return config.Errorf("partition %d of topic %q lacks the change at %s, and %s. "+
		"Was the connector restarted past the hole? "+
		"Nothing is published, since consumers would take the old rows for the latest. Publish under another --topic; "+
		"or if they compare source.file and source.pos, "+
		"set output.debezium.topic_check to allow_older", r.Partition, r.Topic, placeOf(r), found)
}

func describe(s *sent) string {
	if s.File == "" {
		return s.GTID.String()
	}
	return fmt.Sprintf("%q", fmt.Sprintf("%s:%d", s.File, s.Pos))
}

// End takes the archive's last transaction, if that comes before the check is
// done. It reports whether a topic that the replay writes to has later records.
func (c *Check) End(last *Cursor) (overtaken bool) {
	if c.topics == nil && c.options.Earlier != nil { // it has met nothing, so it knows no better
		c.found.Newer = c.options.Earlier.Newer
	}
	for name, t := range c.topics {
		for _, end := range t.tails {
			isAhead := last.compare(&end.last.Source, last.Transaction.EndOffset-1) > 0
			overtaken = overtaken || isAhead && t.isMet
			if isAhead && (t.getsOlder || c.hidden(end.Partition)[1] > 0) {
				if c.found.Newer[name] == nil {
					c.found.Newer[name] = map[int32][2]int64{}
				}
				c.found.Newer[name][end.Index] = [2]int64{end.start, end.end}
			}
		}
	}
	return overtaken
}

// CheckUnseen returns an error for a record that the check didn't see, and that its topic may have or be ahead of.
func (c *Check) CheckUnseen(at *Cursor, r *format.Record) error {
	t := c.topics[r.Topic]
	switch {
	case t == nil:
	case t.problem != nil:
		return t.problem
	case slices.ContainsFunc(t.tails, func(end *tail) bool { return !at.hasPassed(&end.last.Source) }):
		return config.Errorf("topic %q has records from %s or later, which was not in the archive when this run checked it. Run again",
			r.Topic, placeOf(r))
	}
	return nil
}
