package takeover

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/memory"
	"github.com/binlog2kafka/binlog2kafka/internal/pipeline"
	"github.com/binlog2kafka/binlog2kafka/internal/registry"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover/overlap"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover/shape"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// CheckOptions are what it takes to hold a replay against a connector's topics.
type CheckOptions struct {
	Config  *config.Config
	Format  *debezium.Format
	Log     *binlog.Log
	Offset  *Offset
	Cluster overlap.Kafka
	Logger  *slog.Logger
	// Ends has the offsets after the records that the pipeline has written.
	Ends map[string]map[int32]int64
	// Schemas is nil without a connector's own settings.
	Schemas *registry.IDs
	Bounds  binlog.Bounds
}

// dryRun shows a gate the records after a state, and returns the state where it ends. wantsTopic may be nil.
func (o *CheckOptions) dryRun(ctx context.Context, from checkpoint.State, gate pipeline.Gate, wantsTopic func(string) bool) (checkpoint.State, error) {
	reader, err := o.Log.NewReader(ctx, &from, binlog.ReadOptions{Bounds: o.Bounds.AfterDump(&from), Quiet: true})
	if err != nil {
		return from, err
	}
	defer reader.Close()
	return pipeline.Run(ctx, pipeline.Options{
		Config: o.Config, Source: reader, From: from, Filter: o.Log.Filter, Format: o.Format, Gate: gate, WantsTopic: wantsTopic,
		Memory: memory.OfProcess(),
	})
}

// A Check has found what the topics hold already, and whether our records look like theirs.
type Check struct {
	// Doubts say which records may be repeated or left out.
	Doubts []string

	overlap           *overlap.Check // nil if records were matched by their content
	found             *overlap.Found
	shapes            *shape.Checker
	isDone, overtaken bool
	end               config.Position // of the last transaction that it saw whole
}

// CheckTopics fails if records can't be added to the topics after a state. It returns nil if the settings turn it off.
func CheckTopics(ctx context.Context, o CheckOptions, from checkpoint.State) (*Check, error) {
	settings, options := &o.Config.Output.Debezium, o.Format.Options()
	switch isKnown := options.Release <= debezium.Newest; {
	case settings.TopicCheck == "off" && !isKnown:
		return nil, config.Errorf("the records of Debezium %s are unknown, so only the topics can show that ours are like them. "+
			"Leave output.debezium.topic_check on; or to write those of %s unchecked, pass that as --debezium-version", options.Release, debezium.Newest)
	case settings.TopicCheck == "off":
		return nil, nil
	case !isKnown:
		o.Logger.Info("this Debezium is later than any that is known, so the topics' records decide", "version", options.Release.String(),
			"known", debezium.Newest.String())
	}
	if o.Schemas != nil {
		return checkContent(ctx, &o, from)
	}
	earlier, err := foundIn(&from)
	if err != nil {
		return nil, err
	}
	shapes, topics := newShapeChecker(&o, new(shape.Decoder), &from), options.Topics.Pattern()
	key, _ := options.Key.(connect.JSON)
	value, _ := options.Value.(connect.JSON)
	c := &Check{shapes: shapes, overlap: overlap.New(overlap.Options{
		Cluster: o.Cluster, KeySchemas: key.Schemas, ValueSchemas: value.Schemas,
		AllowOlder: settings.TopicCheck == "allow_older", Shapes: shapes, Earlier: earlier, CompareFiles: o.Log.Files.Clone().Compare,
		IsTarget: func(name string) bool {
			return topics.MatchString(name) || options.TransactionMetadata && name == options.TransactionTopic()
		},
	})}
	err = c.findOverlap(ctx, &o, from)
	// An earlier run that has written has proved them. Another shape is the likeliest cause of what is refused here.
	if _, isRefused := errors.AsType[*config.Error](err); len(o.Ends) == 0 && (err == nil || isRefused) {
		err = cmp.Or(err, c.proveShapes(ctx, &o, from))
	}
	if err := errors.Join(shapes.Refusal(), err); err != nil {
		return nil, err
	}
	c.found = c.overlap.Found()
	if c.overlap.Older > 0 {
		o.Logger.Warn("putting old rows after newer ones, as output.debezium.topic_check says", "records", c.overlap.Older)
	}
	return c, nil
}

// Matches reports whether a topic's records were compared with the replay's, and have their shape.
func (c *Check) Matches(topic string) bool { return c != nil && c.shapes.Matches(topic) }

func foundIn(s *checkpoint.State) (found *overlap.Found, err error) {
	if s.Overlap != nil && json.Unmarshal(s.Overlap, &found) != nil {
		err = config.Errorf("the checkpoint can't be read. Choose another --name, or run `binlog2kafka reset`")
	}
	return found, err
}

func cursorAt(log *binlog.Log, t *txn.Header, before *checkpoint.State) *overlap.Cursor {
	c := &overlap.Cursor{Transaction: t, Passed: &before.All, ByGTID: log.Files.ByGTID()}
	if len(before.Undecided) > 0 {
		c.Undecided = txn.Position(before.Undecided[0].Position)
	}
	return c
}

func standingOf(log *binlog.Log, o *Offset, r *format.Record) overlap.Standing {
	if r.Resumed {
		return overlap.Sent
	}
	return o.standing(log, r.Transaction, &r.Origin)
}

// findOverlap is a dry run that ends once it is past what the topics hold.
func (c *Check) findOverlap(ctx context.Context, o *CheckOptions, from checkpoint.State) error {
	last := txn.Header{Position: txn.Position(from.Position()), EndOffset: from.After.Offset, CommitMicros: from.CommitMicros}
	var refusal error
	end, err := o.dryRun(ctx, from, func(r *format.Record, before *checkpoint.State) (bool, error) {
		if r.Transaction.Outcome != 0 && r.Last {
			last = *r.Transaction
		}
		if r.IsMessage() {
			refusal = c.compare(ctx, cursorAt(o.Log, r.Transaction, before), r, standingOf(o.Log, o.Offset, r))
		}
		return false, refusal
	}, nil)
	switch {
	case c.isDone:
		return nil
	case refusal != nil || err != nil && !source.IsBadInput(err): // damage is for the replay itself to reach
		return err
	}
	if o.Config.Source.Follow {
		if err := c.overlap.Begin(ctx, cursorAt(o.Log, &last, &end)); err != nil {
			return err
		}
	}
	c.end, c.overtaken = end.Position(), c.overlap.End(cursorAt(o.Log, &last, &end))
	return nil
}

func (c *Check) compare(ctx context.Context, at *overlap.Cursor, r *format.Record, standing overlap.Standing) error {
	if err := c.overlap.Begin(ctx, at); err != nil {
		return err
	}
	c.isDone = c.overlap.IsDone(at)
	if c.isDone {
		return source.ErrStop
	}
	return c.overlap.Compare(ctx, at, r, standing)
}

// CheckEmpty fails for a topic that has committed records.
func CheckEmpty(ctx context.Context, cluster overlap.Kafka, topic kafka.Topic) error {
	for index := range int32(topic.Partitions) {
		if last, err := overlap.Last(ctx, cluster, kafka.Partition{Topic: topic.Name, Index: index}); err != nil {
			return err
		} else if len(last) > 0 {
			return config.Errorf("topic %q has records already, and the dump's rows would pass for newer ones. Publish under another --topic; "+
				"or if the archive reaches past those records, set output.debezium.topic_check to off", topic.Name)
		}
	}
	return nil
}
