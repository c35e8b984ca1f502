// Package shape proves that a replay's records look like those that Debezium has put in the same topics.
//
// Settings can be wrong or incomplete, and a record in a live topic can't be
// taken back. Where a topic has a change of the replay, the two must be equal.
// Besides, the first record of each table is held against the topic's newest.
package shape

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/compare"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
)

// Options configure a [Checker].
type Options struct {
	Settings *debezium.Options
	// OfConnector is true if those are the connector's own, and not a copy by hand.
	OfConnector bool
	// Start is where the replay begins.
	Start Place
	// Allows reports whether a table's records may differ.
	Allows func(database, table string) bool
	// IsProved reports whether the pipeline has written to a topic, whose newest records may then be its own.
	IsProved func(topic string) bool
	// DDL has ways to find statements that could explain a difference, the cheapest first.
	DDL    []func(context.Context) ([]DDL, error)
	Logger *slog.Logger
}

// A Checker belongs to one goroutine, except for [Checker.Sample] and [Checker.Awaits].
type Checker struct {
	options Options

	lock    sync.Mutex
	samples map[string]map[schema.Name]*sample // by topic, until all is proved of them

	ddl    []DDL
	tables map[[2]string]*progress // by topic and name
	latest *format.Table           // has nothing left to prove
	// matches says for each topic that was compared whether no difference was found.
	matches     map[string]bool
	differences map[string]string // by table
}

// A progress is how far the proof has got for one table.
type progress struct {
	// suspects are the columns that seem masked in the topic, and have been null in this run so far.
	suspects []string
}

// NewChecker returns one with no samples.
func NewChecker(options Options) *Checker {
	return &Checker{
		options: options, samples: map[string]map[schema.Name]*sample{}, tables: map[[2]string]*progress{},
		matches: map[string]bool{}, differences: map[string]string{},
	}
}

// Sample takes the last records of each of a topic's partitions.
func (c *Checker) Sample(topic kafka.Topic, partitions [][]kafka.Fetched) error {
	if c.options.IsProved(topic.Name) || topic.Name == c.options.Settings.Topics.Base || topic.Name == c.options.Settings.TransactionTopic() {
		return nil
	}
	samples, err := samplesOf(topic, partitions, &c.options.Settings.Chain)
	c.lock.Lock()
	defer c.lock.Unlock()
	if len(samples) > 0 {
		c.samples[topic.Name] = samples
	}
	return err
}

// Awaits reports whether there is more to prove of a topic.
func (c *Checker) Awaits(topic string) bool {
	c.lock.Lock()
	defer c.lock.Unlock()
	return c.samples[topic] != nil
}

// Keep forgets the samples of tables that the replay leaves out.
func (c *Checker) Keep(selects func(database, table string) bool) {
	for topic, samples := range c.samples {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(samples)),
			func(name schema.Name) bool { return name.Database == "" || selects(name.Database, name.Table) }) {
			delete(c.samples, topic)
		}
	}
}

// IsDone reports whether nothing is left to prove.
func (c *Checker) IsDone() bool { return len(c.samples) == 0 }

// Matches reports whether a topic's records were compared with the replay's, and have their shape.
func (c *Checker) Matches(topic string) bool { return c.matches[topic] }

// Check holds a record that is to be published against its topic's newest. [Checker.Refusal] has what it finds.
func (c *Checker) Check(ctx context.Context, r *format.Record) error {
	table := r.Origin.Table
	if table == nil || table == c.latest || r.Tombstone || r.Origin.Change.Statement != nil {
		return nil
	}
	id := [2]string{r.Topic, table.Name}
	known := c.tables[id]
	if known != nil && len(known.suspects) == 0 {
		if table.FinalTopic != "" {
			c.latest = table
		}
		return nil
	}
	if known == nil && !c.Awaits(r.Topic) {
		c.tables[id] = new(progress)
		c.warnUnchecked(r)
		return nil
	}
	ours, err := c.parse(compare.AsFetched(r, new(kafka.Fetched)), r)
	if ours == nil || err != nil { // a transform has made it null, or every column is dropped
		return err
	}
	var found []string
	if known == nil {
		known = new(progress)
		found, err = c.compare(ctx, r, ours, known)
		if err != nil {
			return err
		}
		c.tables[id] = known
	}
	found = append(found, known.clearSuspects(ours)...)
	if len(known.suspects) == 0 {
		c.forget(r.Topic, ours)
	}
	c.note(r, "the records of %q in topic %q differ from those that this run would add", found)
	return nil
}

// parse takes a record of one of the replay's changes.
func (c *Checker) parse(fetched *kafka.Fetched, of *format.Record) (*record, error) {
	r, err := parse(&c.options.Settings.Chain, fetched)
	if r != nil {
		r.table = schema.Name{Database: of.Origin.Table.Map.Database, Table: of.Origin.Table.Map.Table}
		r.place = Place{File: of.Origin.Change.File, Offset: of.Origin.Change.Offset, Time: of.Transaction.CommitTime()}
	}
	return r, err
}

// sampleFor returns the one of a record's table. Of those that name none it takes the likest, or the newest if the topic is the table's own.
func (c *Checker) sampleFor(topic string, ours *record) (best *sample) {
	samples := c.samples[topic]
	if samples[ours.table] != nil {
		return samples[ours.table]
	}
	unlike := func(s *sample) int {
		if !c.options.Settings.Routes {
			return 0
		}
		return len(onlyInOne(s.row(), ours.row()))
	}
	for name, s := range samples {
		isCandidate := name.Database == "" && (unlike(s) <= len(ours.row()) || c.options.Settings.IsFreeForm)
		if isCandidate && (best == nil || cmp.Or(cmp.Compare(unlike(s), unlike(best)), cmp.Compare(best.written, s.written)) < 0) {
			best = s
		}
	}
	return best
}

func (c *Checker) warnUnchecked(r *format.Record) {
	if table := r.Origin.Table; !c.options.Allows(table.Map.Database, table.Map.Table) && !c.options.IsProved(r.Topic) {
		c.options.Logger.Warn("a table's shape is unchecked, since its topic ends with no record of it to compare with",
			"table", table.Name, "topic", r.Topic)
	}
}

func (c *Checker) compare(ctx context.Context, r *format.Record, ours *record, known *progress) (found []string, err error) {
	theirs := c.sampleFor(r.Topic, ours)
	if c.options.Allows(ours.table.Database, ours.table.Table) {
		return nil, nil
	}
	with := comparison{options: &c.options, theirs: theirs, ours: ours, fields: columnsOf(r.Origin.Table)}
	if theirs == nil {
		c.warnUnchecked(r)
		for _, with.theirs = range c.samples[r.Topic] { // a topic that tables share
			with.compareEnvelopes()
			break
		}
		return with.found, nil
	}
	c.matches[r.Topic] = c.differences[r.Origin.Table.Name] == ""
	with.found = c.compareWriters(r, theirs)
	with.compareEnvelopes()
	if !with.isComparable() {
		return with.found, nil
	}
	for _, name := range ours.row().Names() {
		field := with.fields[name]
		isText := field == nil || field.Type.IsString() && !field.IsBinary() && field.Redact == nil
		if isText && theirs.rowSchema.field(name).Parameters["masked"] == "" && seemMasked(theirs.values[name]) {
			known.suspects = append(known.suspects, name)
		}
	}
	ofEnvelopes := with.found
	err = c.compareTables(ctx, &with)
	return append(with.found, ofEnvelopes...), err
}

// compareTables looks for more DDL only while a difference is left.
func (c *Checker) compareTables(ctx context.Context, with *comparison) error {
	again := func() {
		with.found, with.ddl = nil, changeBetween(c.ddl, with.ours.table, with.theirs.place, with.ours.place)
		among := changeBetween(c.ddl, with.ours.table, with.theirs.oldest, with.theirs.place)
		with.ddl.Redefined = append(with.ddl.Redefined, among.Redefined...)
		if with.theirs.envelope == nil {
			with.ddl = c.changeOfUnplaced(with.ours, time.UnixMilli(with.theirs.written))
		}
		with.compareTables()
	}
	again()
	if len(with.found) == 0 {
		return nil
	}
	c.ddl = nil // a folder that is followed has grown since the last look
	for _, find := range c.options.DDL {
		more, err := find(ctx)
		if err != nil {
			return err
		}
		c.ddl = append(c.ddl, more...)
		again()
		if len(with.found) == 0 {
			break
		}
	}
	return nil
}

// changeOfUnplaced is for a record that may be of any time before it was written, though hardly of an earlier table of the same name.
func (c *Checker) changeOfUnplaced(ours *record, written time.Time) schema.Change {
	sum := changeBetween(c.ddl, ours.table, Place{}, ours.place)
	sum.Replaced = changeBetween(c.ddl, ours.table, c.options.Start, ours.place).Replaced
	if latest := written.Add(compare.ClockSlack); latest.After(ours.place.Time) { // the connector may have been ahead of its offset
		addChange(&sum, changeBetween(c.ddl, ours.table, Place{Time: latest}, ours.place))
	}
	return sum
}

func (c *Checker) compareWriters(r *format.Record, theirs *sample) (found []string) {
	if theirs.isElsewhere && !r.Spread.IsPartition {
		found = append(found, "its newest record is on another partition than this run would give its key: "+
			"the topic has gained partitions, or the connector has a partitioner of its own")
	}
	if theirs.source.Get("query") != nil && !c.options.Settings.IncludesQuery {
		c.options.Logger.Warn("a topic's records have source.query, which is null in those of this run", "topic", r.Topic)
	}
	return found
}

// clearSuspects decides on each that has a value now: a column of real hashes has one in this run too.
func (p *progress) clearSuspects(ours *record) (found []string) {
	p.suspects = slices.DeleteFunc(p.suspects, func(name string) bool {
		decided := false
		for _, image := range [...]jsontext.Object{ours.before, ours.after} {
			value := image.Get(name)
			if len(value) > len(`""`) && !decided && !isMask(value) && !hashText.Match(value) {
				found = append(found, masked(name))
			}
			decided = decided || len(value) > len(`""`)
		}
		return decided
	})
	return found
}

// forget keeps the samples that name no table for any other that the topic has.
func (c *Checker) forget(topic string, ours *record) {
	c.lock.Lock()
	defer c.lock.Unlock()
	maps.DeleteFunc(c.samples[topic], func(name schema.Name, _ *sample) bool {
		return name == ours.table || name.Database == "" && !c.options.Settings.Routes
	})
	if len(c.samples[topic]) == 0 {
		delete(c.samples, topic)
	}
}

// Same compares a record with the connector's own of the same change, which is on some partition.
func (c *Checker) Same(r *format.Record, partition int32, fetched *kafka.Fetched) error {
	if r.Origin.Table == nil || r.Tombstone {
		return nil
	}
	if !bytes.Equal(r.Key, fetched.Key) {
		return config.Errorf("topic %q has the change at %s under another key than this run would give it, so rows would land on the wrong partitions. "+
			"Compare output.debezium with the connector's settings, and give its history topic as --schema", r.Topic, config.Position(r.Origin.Change.Position))
	}
	if c.differences[r.Origin.Table.Name] != "" {
		return nil
	}
	const problem = "this run would write a change of %q otherwise than topic %q has it"
	if r.Key != nil && partition != r.Partition {
		c.note(r, problem, []string{
			"its key would go to another partition: the topic has gained partitions, or the connector has a partitioner of its own",
		})
		return nil
	}
	theirs, theirErr := c.parse(fetched, r)
	ours, err := c.parse(compare.AsFetched(r, new(kafka.Fetched)), r)
	if theirs == nil || ours == nil {
		return cmp.Or(theirErr, err)
	}
	with := comparison{options: &c.options, theirs: &sample{record: theirs}, ours: ours, fields: columnsOf(r.Origin.Table)}
	with.compareTables()
	if len(with.found) == 0 {
		with.compareValues(theirs.before, ours.before)
		with.compareValues(theirs.after, ours.after)
	}
	c.note(r, problem, slices.Compact(slices.Sorted(slices.Values(with.found))))
	return nil
}

func (c *comparison) compareValues(theirs, ours jsontext.Object) {
	for _, m := range theirs {
		field, own := c.fields[m.Name], ours.Get(m.Name)
		switch {
		case field == nil || field.Redact != nil || isSameValue(theirs.Get(m.Name), own, field):
		case field.Type.IsString() && !field.IsBinary() && isMask(m.Value):
			c.found = append(c.found, masked(m.Name))
		default:
			c.note("its field %q has another value: %s", m.Name, explain(field, connectSchema{}))
		}
	}
}

// These keep an error readable where a mode differs for many columns and tables.
const mostFindings, mostTables = 8, 5

// note takes a problem with a verb for the table, and one for the topic.
func (c *Checker) note(r *format.Record, problem string, found []string) {
	table := r.Origin.Table
	if len(found) == 0 || c.options.Allows(table.Map.Database, table.Map.Table) {
		return
	}
	if len(found) > mostFindings {
		found = append(found[:mostFindings], "and more")
	}
	c.matches[r.Topic] = false
	c.differences[table.Name] = fmt.Sprintf(problem+", as at %s. In that topic:\n- %s",
		table.Name, r.Topic, config.Position(r.Origin.Change.Position), strings.Join(found, "\n- "))
}

// Refusal returns all the differences that were found, or nil.
func (c *Checker) Refusal() error {
	if len(c.differences) == 0 {
		return nil
	}
	var lines []string
	for _, table := range slices.Sorted(maps.Keys(c.differences)) {
		lines = append(lines, c.differences[table])
	}
	if len(lines) > mostTables {
		lines = append(lines[:mostTables], fmt.Sprintf("%d more tables differ", len(lines)-mostTables))
	}
	return config.Errorf("%s\nIf a difference is meant, add its table to output.debezium.allow_other_shape", strings.Join(lines, "\n"))
}
