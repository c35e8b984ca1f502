// Package shape proves that a replay's records look like those that Debezium has put in the same topics.
//
// Settings can be wrong or incomplete, and a record in a live topic can't be
// taken back. Where a topic has a change of the replay, the two must be equal.
// Besides, the first record of each table is held against the topic's newest.
package shape

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
)

// Options configure a [Checker].
type Options struct {
	Settings *debezium.Options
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
	tables map[string]*progress // by name
	latest *format.Table        // has nothing left to prove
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
		options: options, samples: map[string]map[schema.Name]*sample{}, tables: map[string]*progress{},
		matches: map[string]bool{}, differences: map[string]string{},
	}
}

// Sample takes the last records of each of a topic's partitions.
func (c *Checker) Sample(topic kafka.Topic, partitions [][]kafka.Fetched) {
	if c.options.IsProved(topic.Name) {
		return
	}
	samples := samplesOf(topic, partitions)
	c.lock.Lock()
	defer c.lock.Unlock()
	if len(samples) > 0 {
		c.samples[topic.Name] = samples
	}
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
			func(name schema.Name) bool { return selects(name.Database, name.Table) }) {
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
	known := c.tables[table.Name]
	if known != nil && len(known.suspects) == 0 {
		c.latest = table
		return nil
	}
	ours := parse(r.Key, r.Value)
	if ours == nil { // every column is dropped
		return nil
	}
	var found []string
	if known == nil {
		var err error
		known = new(progress)
		if found, err = c.compare(ctx, r, ours, known); err != nil {
			return err
		}
		c.tables[table.Name] = known
	}
	found = append(found, known.clearSuspects(ours)...)
	if len(known.suspects) == 0 {
		c.forget(r.Topic, ours.table)
	}
	c.note(r, "the records of %q in topic %q differ from those that this run would add", found)
	return nil
}

func (c *Checker) compare(ctx context.Context, r *format.Record, ours *record, known *progress) (found []string, err error) {
	samples := c.samples[r.Topic]
	theirs := samples[ours.table]
	if c.options.Allows(ours.table.Database, ours.table.Table) {
		return nil, nil
	}
	if theirs == nil && !c.options.IsProved(r.Topic) {
		c.options.Logger.Warn("a table's shape is unchecked, since its topic ends with no record of it to compare with",
			"table", r.Origin.Table.Name, "topic", r.Topic)
	}
	with := comparison{settings: c.options.Settings, theirs: theirs, ours: ours, fields: columnsOf(r.Origin.Table)}
	if theirs == nil {
		for _, with.theirs = range samples { // a topic that tables share
			with.compareEnvelopes()
			break
		}
		return with.found, nil
	}
	c.matches[r.Topic] = c.differences[r.Origin.Table.Name] == ""
	c.warn(r, theirs)
	for name, field := range with.fields {
		isText := field.Type.IsString() && !field.IsBinary() && field.Redact == nil && !field.Hidden
		if isText && theirs.rowSchema.Type == "" && seemMasked(theirs.values[name]) {
			known.suspects = append(known.suspects, name)
		}
	}
	slices.Sort(known.suspects)

	if err := c.compareTables(ctx, &with); err != nil {
		return nil, err
	}
	with.compareEnvelopes()
	return with.found, nil
}

// compareTables looks for more DDL only while a difference is left.
func (c *Checker) compareTables(ctx context.Context, with *comparison) error {
	compare := func() {
		with.found, with.ddl = nil, changeBetween(c.ddl, with.ours.table, with.theirs.place, with.ours.place)
		among := changeBetween(c.ddl, with.ours.table, with.theirs.oldest, with.theirs.place)
		with.ddl.Redefined = append(with.ddl.Redefined, among.Redefined...)
		with.compareTables()
	}
	compare()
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
		compare()
		if len(with.found) == 0 {
			break
		}
	}
	return nil
}

func (c *Checker) warn(r *format.Record, theirs *sample) {
	if theirs.isElsewhere {
		c.options.Logger.Warn("a topic's newest record is not on the partition that this run would give its key; "+
			"unless partitions were added since, the connector has a partitioner of its own, "+
			"and a row's changes will be on two", "topic", r.Topic)
	}
	if theirs.source.get("query") != nil {
		c.options.Logger.Warn("a topic's records have source.query, which is null in those of this run", "topic", r.Topic)
	}
}

// clearSuspects decides on each that has a value now: a column of real hashes has one in this run too.
func (p *progress) clearSuspects(ours *record) (found []string) {
	p.suspects = slices.DeleteFunc(p.suspects, func(name string) bool {
		decided := false
		for _, image := range [...]object{ours.before, ours.after} {
			value := image.get(name)
			if len(value) > len(`""`) && !decided && !isMask(value) && !hashText.Match(value) {
				found = append(found, masked(name))
			}
			decided = decided || len(value) > len(`""`)
		}
		return decided
	})
	return found
}

func (c *Checker) forget(topic string, table schema.Name) {
	c.lock.Lock()
	defer c.lock.Unlock()
	delete(c.samples[topic], table)
	if len(c.samples[topic]) == 0 {
		delete(c.samples, topic)
	}
}

// Same compares a record with the connector's own of the same change, which has the same key.
func (c *Checker) Same(r *format.Record, partition int32, value []byte) {
	if r.Origin.Table == nil || r.Tombstone || c.differences[r.Origin.Table.Name] != "" {
		return
	}
	const problem = "this run would write a change of %q otherwise than topic %q has it"
	if r.Key != nil && partition != r.Partition {
		c.note(r, problem, []string{
			"its key would go to another partition: the topic has gained partitions, or the connector has a partitioner of its own",
		})
		return
	}
	const afterRows = `,"source":{"version":"`
	if end := bytes.LastIndex(value, []byte(afterRows)); end > 0 && bytes.HasPrefix(r.Value, value[:end+len(afterRows)]) {
		return
	}
	theirs, ours := parse(r.Key, value), parse(r.Key, r.Value)
	if theirs == nil || ours == nil {
		return
	}
	with := comparison{settings: c.options.Settings, ours: ours, fields: columnsOf(r.Origin.Table)}
	with.theirs = &sample{record: theirs}
	with.compareTables()
	if len(with.found) == 0 {
		with.compareValues(theirs.before, ours.before)
		with.compareValues(theirs.after, ours.after)
	}
	c.note(r, problem, slices.Compact(slices.Sorted(slices.Values(with.found))))
}

func (c *comparison) compareValues(theirs, ours object) {
	for _, m := range theirs {
		field, own := c.fields[m.name], ours.get(m.name)
		switch {
		case field == nil || field.Redact != nil || isSameValue(theirs.get(m.name), own, field):
		case field.Type.IsString() && !field.IsBinary() && isMask(m.value):
			c.found = append(c.found, masked(m.name))
		default:
			c.note("its field %q has another value: %s", m.name, explain(field, connectSchema{}))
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
