package takeover

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/compare"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/replay"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover/shape"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A check holds a replay against a connector's topics, before its first write.
type check struct {
	*Takeover
	replay.Reading
	format *debezium.Format
	clock  time.Time // in all its records
	found  *found    // by another run of the pipeline, and in the end by this one too
	topics *compare.Topics
	shapes *shape.Checker

	// whole has the topics that are compared up to the archive's end, whatever their last records say.
	whole map[string]bool
	first compare.RecordID // of the replay
	// end is that of the last transaction that it saw, unless it stopped where the topics end.
	end         config.Position
	isPassed    atomic.Bool
	isOvertaken bool
}

// Check fails if records can't be added to the topics after a state. With no cluster it goes by the offset alone.
func (k *Takeover) Check(ctx context.Context, reading replay.Reading) (*replay.Findings, error) {
	settings := &k.Config.Output.Debezium
	if !Applies(reading.From.Job) {
		return new(replay.Findings), nil
	}
	unchecked := &replay.Findings{Guard: k.guard(nil)}
	if reading.Cluster == nil {
		return unchecked, nil
	}
	options := k.Format
	options.ShowsStates = true
	f, err := debezium.New(options)
	if err != nil {
		return nil, err
	}
	switch release := options.Release; {
	case reading.From.Snapshot.IsUnfinished() && settings.TopicCheck != "off":
		if err := checkEmpty(ctx, reading, f); err != nil {
			return nil, err
		}
		return unchecked, nil
	case settings.TopicCheck == "off" && release > debezium.Newest && !reading.From.Snapshot.IsUnfinished():
		return nil, config.Errorf("the records of Debezium %s are unknown, so only the topics can show that ours are like them. "+
			"Leave output.debezium.topic_check on; or to write those of %s unchecked, pass that as --debezium-version", release, debezium.Newest)
	case settings.TopicCheck == "off":
		return unchecked, nil
	case release > debezium.Newest:
		reading.Logger.Info("this Debezium is later than any that is known, so the topics' records decide", "version", release.String(),
			"known", debezium.Newest.String())
	}
	c := &check{Takeover: k, Reading: reading, format: f, clock: time.Now(), whole: map[string]bool{}}
	findings, err := c.run(ctx)
	if errors.Is(err, kafka.ErrMayNotRead) {
		err = config.Errorf("%w, so it can't be checked for what Debezium has sent. Allow Read on it. %s", err, withoutCheck)
	}
	return findings, err
}

const withoutCheck = "To add records without looking at those that are there, set output.debezium.topic_check to off"

func (c *check) run(ctx context.Context) (*replay.Findings, error) {
	err := c.readEnds(ctx)
	var d *decision
	if err == nil {
		d, err = c.decide(ctx, nil)
	}
	// A connector that lagged has written old changes late. Only the log before the replay can show that.
	for filesBack := 0; err == nil && c.shapes.Refusal() == nil && len(d.explainable()) > 0; filesBack = 4*filesBack + 1 {
		var wider *decision
		before := &earlierLog{topics: d.explainable(), filesBack: filesBack}
		if wider, err = c.decide(ctx, before); err == nil && before.isRead {
			d.settle(wider)
		}
		if !before.hasMore {
			break
		}
	}
	if err := errors.Join(c.shapes.Refusal(), err); err != nil {
		return nil, err
	}
	doubts, err := d.conclude()
	if err != nil {
		return nil, err
	}
	return &replay.Findings{Guard: c.guard(c), Matches: c.shapes.Matches, Doubts: doubts, IsOvertaken: c.isOvertaken}, nil
}

func (c *check) readEnds(ctx context.Context) (err error) {
	if c.found, err = decodeFound(c.From.Overlap, c.Log.Files.Clone().Compare); err != nil {
		return err
	}
	settings, ddl := c.format.Options(), c.NewDDL()
	c.shapes = shape.NewChecker(shape.Options{
		Settings: settings, Logger: c.Logger, Allows: ddl.allows, DDL: ddl.finders, OfConnector: c.isOfConnector(),
		Start:    compare.Place{File: c.From.After.File, Offset: c.From.After.Offset, Time: c.From.EventTime()},
		IsProved: func(topic string) bool { return c.Ends[topic] != nil },
	})
	var isTarget func(string) bool
	if ofTables := settings.Topics.Pattern(); !settings.Routes {
		isTarget = func(name string) bool {
			return ofTables.MatchString(name) || settings.SchemaChanges && name == settings.Topics.Base ||
				settings.TransactionMetadata && name == settings.TransactionTopic()
		}
	}
	c.topics, err = compare.ReadEnds(ctx, compare.Options{
		Cluster: c.Cluster, ReadBack: c.format.Traits().ReadBack, NewDecoder: Decoders(&settings.Chain, false),
		Clock: c.clock, ByGTID: c.Log.Files.ByGTID(), Sample: c.shapes.Sample,
		SpillDir: c.Config.Spill.Dir, Memory: int(c.Config.Memory.Budget) / 4,
		From: func(p kafka.Partition) (int64, bool) {
			if newer := c.found.Newer[p.Topic][p.Index]; newer[1] > 0 {
				return newer[0], true
			}
			return c.Ends[p.Topic][p.Index], false
		},
	}, isTarget)
	c.shapes.Keep(c.Log.Filter.Selects)
	return err
}

// decide compares the replay with the topics, after some of the log before it if that is given.
func (c *check) decide(ctx context.Context, before *earlierLog) (*decision, error) {
	comparison, d := c.topics.Compare(), newDecision(c)
	defer comparison.Close()
	if before != nil {
		if err := c.addEarlier(ctx, comparison, before); err != nil || !before.isRead {
			return nil, err
		}
	}
	end, err := c.addReplay(ctx, comparison, d)
	if err == nil {
		err = comparison.Finish(ctx, end, d.takeStray, d.take)
	}
	if err != nil {
		return nil, err
	}
	// A connector that was sending records again has later ones before its last.
	known := len(c.whole)
	for topic := range d.unplanned {
		if c.isPassed.Load() || d.cutShort[topic] {
			c.whole[topic] = true
		}
	}
	if len(c.whole) > known {
		return c.decide(ctx, before)
	}
	return d, c.explain(ctx, d.differing)
}

// addReplay reads until it is past all that the topics have, and has met each table whose shape they show.
func (c *check) addReplay(ctx context.Context, to *compare.Comparison, d *decision) (*compare.Cursor, error) {
	last := txn.Header{Position: txn.Position(c.From.Position()), EndOffset: c.From.After.Offset, CommitMicros: c.From.CommitMicros}
	c.topics.Rewind()
	c.isOvertaken = false
	c.isPassed.Store(false)
	end, err := c.dryRun(ctx, c.Log, c.Bounds.AfterDump(&c.From), c.From, func(r *format.Record, before *checkpoint.State) (isDone bool, err error) {
		if r.Transaction.Outcome != 0 {
			last = *r.Transaction
		}
		if !r.IsMessage() {
			return false, nil
		}
		at, status := CursorAt(c.Log, r.Transaction, before), c.statusOf(c.Log, r)
		c.first = cmp.Or(c.first, compare.IDOf(r))
		if status != inLastRow && len(c.whole) == 0 && c.topics.ArePassed(at) {
			c.isPassed.Store(true)
		}
		if !c.isPassed.Load() {
			err = c.add(ctx, to, d, compare.Change{Record: r, At: at}, status)
		}
		if err == nil && status == due {
			err = c.shapes.Check(ctx, r)
		}
		// An earlier run that has written has proved them, or the gate will.
		return c.isPassed.Load() && (len(c.Ends) > 0 || c.shapes.IsDone()), err
	}, func(topic string) bool { return !c.isPassed.Load() || c.shapes.Awaits(topic) })
	c.end = end.Position()
	return CursorAt(c.Log, &last, &end), err
}

func (c *check) add(ctx context.Context, to *compare.Comparison, d *decision, r compare.Change, status offsetStatus) error {
	mayHave, err := c.topics.MayHave(ctx, r.At, r.Record)
	// The offset is the same for all of a row's records, so it proves only the first. A transform may have dropped that one.
	if status == inLastRow && followsInRow(r.Record) && (mayHave || c.isOfConnector()) {
		d.owed, status = append(d.owed, compare.IDOf(r.Record)), due
	} else if status == inLastRow && !c.isOfConnector() {
		d.lastRow = compare.IDOf(r.Record)
	}
	if err != nil || !mayHave && !c.whole[r.Topic] {
		d.cutShort[r.Topic] = true
		return err
	}
	r.IsClaimed = status != due
	return to.Add(ctx, withStates(r))
}

func followsInRow(r *format.Record) bool {
	return r.Origin.Op == debezium.OpTombstone || r.Origin.Op == 'c' && r.Origin.Change.Rows.Op == parser.Update
}

func withStates(r compare.Change) compare.Change {
	switch r.Origin.Op {
	case 'c':
		r.Was, r.Is = compare.Absent, compare.Exists
	case 'd', debezium.OpTombstone:
		r.Was, r.Is = compare.Exists, compare.Absent
	case 'u':
		for _, h := range r.Headers {
			if h.Name == debezium.StatesHeader {
				r.Was, r.Is = compare.State(binary.BigEndian.Uint64(h.Value)), compare.State(binary.BigEndian.Uint64(h.Value[8:]))
			}
		}
	}
	return r
}

// explain has the shapes' checker say how records differ from the connector's own for the same changes.
func (c *check) explain(ctx context.Context, differing map[compare.RecordID]*compare.Verdict) error {
	if len(differing) == 0 {
		return nil
	}
	fetched := map[kafka.Partition][]kafka.Fetched{}
	_, err := c.dryRun(ctx, c.Log, c.Bounds.AfterDump(&c.From), c.From, func(r *format.Record, _ *checkpoint.State) (isDone bool, err error) {
		v := differing[compare.IDOf(r)]
		if v == nil || !r.IsMessage() {
			return false, nil
		}
		delete(differing, v.ID)
		in, isIt := v.Record.Partition, func(theirs kafka.Fetched) bool { return theirs.Offset == v.Record.Offset }
		if !slices.ContainsFunc(fetched[in], isIt) {
			const ahead = 64 // since the next to differ are often among them
			fetched[in], err = c.topics.Fetch(ctx, v.Record, ahead)
		}
		if at := slices.IndexFunc(fetched[in], isIt); at >= 0 && err == nil { // unless compaction has just taken it
			r.Partition = v.Partition.Index
			err = c.shapes.Same(r, in.Index, &fetched[in][at])
		}
		return len(differing) == 0, err
	}, nil)
	return err
}

// ErrHasRecords is in the refusal to publish a whole dump.
var ErrHasRecords = errors.New("has records already")

// checkEmpty keeps a dump's rows out of topics that a connector has written to, where they would pass for the latest.
func checkEmpty(ctx context.Context, reading replay.Reading, f format.Format) error {
	wanted, err := reading.TopicsOfDump(f)
	if len(wanted) == 0 || err != nil {
		return err
	}
	_, err = compare.ReadEnds(ctx, compare.Options{Cluster: reading.Cluster, Sample: func(topic kafka.Topic, last [][]kafka.Fetched) error {
		if len(slices.Concat(last...)) == 0 {
			return nil
		}
		return config.Errorf("topic %q %w, and the dump's rows would pass for newer ones. Publish under another --topic; or mend it with `binlog2kafka repair`; "+
			"or if the archive reaches past those records, set output.debezium.topic_check to off", topic.Name, ErrHasRecords)
	}}, func(name string) bool { return wanted[name] })
	return err
}
