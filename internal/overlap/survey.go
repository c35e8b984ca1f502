package overlap

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

// Options configure a [Survey].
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

// Shapes is shown what the survey reads, to compare it with the replay's records.
type Shapes interface {
	// Sample takes the last records of each of a topic's partitions, from any goroutine.
	Sample(topic kafka.Topic, partitions [][]kafka.Fetched)
	// Same takes a record, and the partition and the value of the connector's own for the same change.
	Same(r *format.Record, partition int32, value []byte)
}

// A Survey is shown a replay's records in order, until it is done.
type Survey struct {
	Options
	earlier *Sieve
	topics  map[string]*topic // nil until the ends have been read
	pending []*sent           // last records that the replay has not passed
	blocked bool              // some topic has a problem

	found       *Found
	runs        int
	inRun       map[kafka.Partition]bool
	lastPresent bool
	rowBegun    bool // the row that the connector stopped in has a record in the topics

	// Older counts the records that would go after newer ones.
	Older int64
}

// New returns a survey that has read nothing yet.
func New(options Options) *Survey {
	return &Survey{Options: options, earlier: NewSieve(options.Earlier, options.CompareFiles), found: options.Earlier.clone(), inRun: map[kafka.Partition]bool{}}
}

// Found returns nil if the topics are as the offset says.
func (s *Survey) Found() *Found { return s.found.orNil() }

// Begin reads the ends of the partitions, the first time that it is called.
func (s *Survey) Begin(ctx context.Context, from *Moment) error {
	if s.topics != nil {
		return nil
	}
	listed, err := s.Cluster.ListTopics(ctx, s.IsTarget)
	if err != nil {
		return err
	}
	s.topics = map[string]*topic{}
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(8)
	for _, described := range listed {
		t := &topic{Topic: described, seed: maphash.MakeSeed()}
		s.topics[described.Name] = t
		readers.Go(func() error { return s.open(ctx, t, from) })
	}
	if err := readers.Wait(); err != nil {
		return err
	}
	for _, t := range s.topics {
		s.blocked = s.blocked || t.problem != nil
		for _, tail := range t.tails {
			s.pending = append(s.pending, tail.last)
		}
	}
	return nil
}

const unchecked = "To add records without looking at those that are there, set output.debezium.topic_check to off"

func (s *Survey) open(ctx context.Context, t *topic, from *Moment) error {
	var newest [][]kafka.Fetched
	for index := range int32(t.Partitions) {
		end := &tail{Partition: kafka.Partition{Topic: t.Name, Index: index}, cluster: s.Cluster, seed: t.seed}
		err := end.open(ctx, from, s.hidden(end.Partition))
		newest, end.newest = append(newest, end.newest), nil
		switch last := end.last; {
		case isUnreadable(err):
			t.problem = unreadable(t.Name, err)
		case err != nil:
			return err
		case last == nil:
		case last.HasSchema != s.ValueSchemas:
			t.problem = otherSchemas(t.Name, "values", "schemas", last.HasSchema)
		case last.keyIsJSON && last.keyHasSchema != s.KeySchemas:
			t.problem = otherSchemas(t.Name, "keys", "key_schemas", last.keyHasSchema)
		case end.next < end.end:
			t.tails = append(t.tails, end)
		}
	}
	s.Shapes.Sample(t.Topic, newest)
	return nil
}

func (s *Survey) hidden(in kafka.Partition) (offsets [2]int64) {
	if s.Earlier != nil {
		offsets = s.Earlier.Newer[in.Topic][in.Index]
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
		return config.Errorf("topic %q can't be filled: %w. Publish under another --topic, and convert the records from there. %s", name, cause, unchecked)
	}
	return cause
}

func otherSchemas(name, part, setting string, has bool) error {
	have := map[bool]string{true: "have", false: "have no"}[has]
	return config.Errorf("the %s in topic %q %s schemas, unlike those that would follow them. Set output.debezium.%s to %t. %s", part, name, have, setting, has, unchecked)
}

// IsDone reports whether the records from a moment on are all newer than the topics.
func (s *Survey) IsDone(at *Moment) bool {
	for len(s.pending) > 0 && at.hasPassed(&s.pending[len(s.pending)-1].Source) {
		s.pending = s.pending[:len(s.pending)-1]
	}
	return len(s.pending) == 0 && !s.blocked
}

// Meet takes the next record, and fails if that must not be published.
func (s *Survey) Meet(ctx context.Context, at *Moment, r *format.Record) error {
	t, header := s.topics[r.Topic], r.Transaction
	if t == nil { // it doesn't exist yet
		return nil
	}
	t.isMet = true
	if r.Partition = t.Place(r.Key, kafka.Spread(r.Spread)); t.problem != nil {
		return t.problem
	}
	offset := header.EndOffset - 1
	if c := r.Origin.Change; c != nil && !header.XA {
		offset = c.Offset
	}
	if err := t.advance(ctx, at, offset); err != nil {
		return unreadable(r.Topic, err)
	}
	theirs, present, underOtherKey := t.take(r)
	if theirs.value != nil && !isInPayload(r) {
		s.Shapes.Same(r, theirs.partition, theirs.value)
	}
	if r.Tombstone && r.Key == nil { // nothing ties it to its delete
		present = s.lastPresent
	}
	s.lastPresent = present
	to := kafka.Partition{Topic: r.Topic, Index: r.Partition}
	switch {
	case underOtherKey:
		return config.Errorf("topic %q has the change at %s under another key than this run would give it, so rows would land on the wrong partitions. "+
			"Compare output.debezium with the connector's settings, and give its history topic as --schema", r.Topic, placeOf(r))
	case r.Standing == format.Doubtful && present:
		s.rowBegun = true
		return nil
	case r.Standing == format.Doubtful && s.rowBegun:
		s.owe(r)
	case r.Standing != format.Due, s.earlier.Has(r):
		return nil
	case present:
		return s.extend(to, r)
	}
	s.inRun[to] = false
	return s.checkOrder(t, r)
}

func placeOf(r *format.Record) config.Position {
	if r.Origin.Change != nil {
		return config.Position(r.Origin.Change.Position)
	}
	return config.Position(r.Transaction.Position)
}

func (s *Survey) owe(r *format.Record) {
	if !slices.Contains(s.found.Owed, spotOf(r)) {
		s.found.Owed = append(s.found.Owed, spotOf(r))
		s.reach(r)
	}
}

func (s *Survey) reach(r *format.Record) {
	if s.found.Last == (Spot{}) || s.earlier.compare(spotOf(r), s.found.Last) > 0 {
		s.found.Last = spotOf(r)
	}
}

// mostRuns keeps what is found within a checkpoint's record.
const mostRuns = 10_000

func (s *Survey) extend(to kafka.Partition, r *format.Record) error {
	s.reach(r)
	if s.found.Present[to.Topic] == nil {
		s.found.Present[to.Topic] = map[int32][][2]Spot{}
	}
	runs := s.found.Present[to.Topic][to.Index]
	if s.inRun[to] {
		runs[len(runs)-1][1] = spotOf(r)
		return nil
	}
	s.found.Present[to.Topic][to.Index], s.inRun[to] = append(runs, [2]Spot{spotOf(r), spotOf(r)}), true
	if s.runs++; s.runs > mostRuns {
		return config.Errorf("the topics have the archive's records in more than %d separate runs, as after compaction. "+
			"Replay a shorter stretch with --stop-position, or fewer tables with --include. %s", mostRuns, unchecked)
	}
	return nil
}

func (s *Survey) checkOrder(t *topic, r *format.Record) error {
	newer := t.newer(r)
	if newer == nil {
		return nil
	}
	t.getsOlder = true
	if s.Older++; s.AllowOlder {
		return nil
	}
	return config.Errorf("partition %d of topic %q lacks the change at %s, and has a newer one, from %s. Was the connector restarted past the hole? "+
		"Nothing is published, since consumers would take the old rows for the latest. Publish under another --topic; "+
		"or if they compare source.file and source.pos, set output.debezium.topic_check to allow_older", r.Partition, r.Topic, placeOf(r), describe(newer))
}

func describe(s *sent) string {
	if s.File == "" {
		return s.GTID.String()
	}
	return fmt.Sprintf("%q", fmt.Sprintf("%s:%d", s.File, s.Pos))
}

// End takes the archive's last transaction, if that comes before the survey is
// done. It reports whether a topic that the replay writes to has later records.
func (s *Survey) End(last *Moment) (overtaken bool) {
	if s.topics == nil && s.Earlier != nil { // it has met nothing, so it knows no better
		s.found.Newer = s.Earlier.Newer
	}
	for name, t := range s.topics {
		for _, end := range t.tails {
			isAhead := last.compare(&end.last.Source, last.Transaction.EndOffset-1) > 0
			if overtaken = overtaken || isAhead && t.isMet; isAhead && (t.getsOlder || s.hidden(end.Partition)[1] > 0) {
				if s.found.Newer[name] == nil {
					s.found.Newer[name] = map[int32][2]int64{}
				}
				s.found.Newer[name][end.Index] = [2]int64{end.start, end.end}
			}
		}
	}
	return overtaken
}

// Obstacle returns an error for a record that the survey didn't see, and that its topic may have or be ahead of.
func (s *Survey) Obstacle(at *Moment, r *format.Record) error {
	t := s.topics[r.Topic]
	switch {
	case t == nil:
	case t.problem != nil:
		return t.problem
	case slices.ContainsFunc(t.tails, func(end *tail) bool { return !at.hasPassed(&end.last.Source) }):
		return config.Errorf("topic %q has records from %s or later, which was not in the archive when this run checked it. Run again", r.Topic, placeOf(r))
	}
	return nil
}
