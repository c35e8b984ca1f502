// Package replay builds one run from the parts that it is given, and runs it:
//
//	log, perhaps after a dump -> pipeline, with a format -> gate -> sink
//
// Each transaction carries the state to resume from after it. The checkpoint is
// the state of the last one committed, and recovery rebuilds everything from that alone.
package replay

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"maps"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/memory"
	"github.com/binlog2kafka/binlog2kafka/internal/pipeline"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/sink"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/internal/source/snapshot"
)

// A Replay has the parts that last for one call. They outlive the tries that Kafka's faults cause.
type Replay struct {
	Config *config.Config
	Job    checkpoint.Job
	// Log also has the filter, the store, and whom to tell.
	Log         *binlog.Log
	Predecessor Predecessor
	// NewFormat is told whether its records go to Kafka.
	NewFormat func(ctx context.Context, router *sink.Router, publishes bool) (format.Format, error)
	// DefaultTopic returns one as a run would create it.
	DefaultTopic func(name string) kafka.Topic
	// Shows reports whether the records have a column, given as database.table.column.
	Shows func(column string) bool

	// Prelude, if set, comes before the records of each try to publish.
	Prelude Prelude

	// These spare a later try some reading.
	first  *checkpoint.State
	dump   *snapshot.Dump
	survey *snapshot.Survey
}

// A Predecessor is whatever has written the topics so far, and is to go on after the replay.
type Predecessor interface {
	// Place finds where it stopped among the archive's files. It comes before Start.
	Place() error
	// Start returns the state where it stopped, or else before the first file.
	Start(context.Context) (checkpoint.State, error)
	// Tables returns the definitions of source.schema as they were at a state.
	Tables(context.Context, checkpoint.State) (*schema.Catalog, error)
	// Annotator returns what keeps the DDL after a state for it. It is nil if none is needed.
	Annotator(from *checkpoint.State) binlog.Annotator
	// Check fails if a reading's records can't follow its own.
	Check(context.Context, Reading) (*Findings, error)
}

// A Reading is the stretch of the log that is about to go out.
type Reading struct {
	From   checkpoint.State
	Bounds binlog.Bounds
	// Cluster is nil if there is none to look at. Ends has the offsets after the records that the pipeline has written there.
	Cluster *kafka.Client
	Ends    map[string]map[int32]int64
	Logger  *slog.Logger // for what is found there
	// TopicsOfDump returns those that are known beforehand, and none once the pipeline has begun.
	TopicsOfDump func(format.Format) (map[string]bool, error)
}

// Findings are what a predecessor's check has found.
type Findings struct {
	Guard Guard // may be nil
	// Matches reports whether a topic's records have the replay's shape. It is nil if the topics were not read.
	Matches func(topic string) bool
	// Doubts say which records may be repeated or left out.
	Doubts []string
	// IsOvertaken is true if the topics have records from after the archive's end.
	IsOvertaken bool
}

// A Guard puts itself around the gate and the sink of one try, to hold back what the topics have.
type Guard func(context.Context, *pipeline.Options) error

// An opened reading has its source: the log, perhaps with a dump before it.
type opened struct {
	Reading
	source source.Source
	log    *binlog.Reader
}

// A purpose is what a reading is for.
type purpose uint8

const (
	toPublish purpose = iota
	toVerify
	toPrint
)

// open begins a reading after a checkpoint's state, or after a zero one.
func (r *Replay) open(ctx context.Context, done *Progress, committed checkpoint.State, how binlog.ReadOptions, why purpose,
) (o opened, err error) {
	o.TopicsOfDump = func(f format.Format) (map[string]bool, error) { return r.topicsOfDump(f, committed.Snapshot == nil) }
	err = r.Log.Await(ctx, func() (err error) {
		o.From = committed
		if err := r.Log.Files.Adopt(ctx, &o.From.After, &o.From.History); err != nil {
			return err
		}
		if o.From, o.Bounds, err = r.Begin(ctx, o.From, why == toPublish); err != nil {
			return err
		}
		how.Bounds, how.Follow = o.Bounds.AfterDump(&o.From), r.Config.Source.Follow
		if why != toPrint { // no connector goes on from what is printed
			how.Annotate = r.Predecessor.Annotator(&o.From)
		}
		o.source, o.log, err = r.OpenSource(ctx, &o.From, how)
		return err
	})
	if err == nil {
		o.From = o.From.Resumed(r.Job, o.log.Mark())
		r.Log.Metrics.Resumed(done.reach(&o.From))
	}
	return o, err
}

// Begin returns the state that a reading goes on from, given a checkpoint's or a zero one, and its bounds.
func (r *Replay) Begin(ctx context.Context, from checkpoint.State, checksHeads bool) (_ checkpoint.State, bounds binlog.Bounds, err error) {
	bounds, err = r.Log.Bounds()
	if err := cmp.Or(err, r.Predecessor.Place()); err != nil {
		return from, bounds, err
	}
	switch err = r.Log.Prepare(ctx, &from, bounds, checksHeads); {
	case err != nil:
	case r.Config.Source.Snapshot != "":
		from, err = r.withDump(ctx, from, bounds)
	case !from.HasBegun():
		from, err = r.firstState(ctx)
	}
	return from, bounds, err
}

// firstState returns the job's state before the first file, or where its predecessor stopped.
func (r *Replay) firstState(ctx context.Context) (checkpoint.State, error) {
	if r.first == nil {
		s, err := r.Predecessor.Start(ctx)
		if err != nil {
			return s, err
		}
		r.first = &s
	}
	return r.first.AsStart(r.Job, r.Config, r.Log.Files.Files[0].Name), nil
}

// An output is where a reading's records go.
type output struct {
	sink     pipeline.Sink
	router   *sink.Router
	findings *Findings // nil to look at no topic
}

func (r *Replay) pump(ctx context.Context, o opened, to output) (err error) {
	_, prints := to.sink.(*sink.Printer)
	publishes := to.router.Prepare != nil
	parts := pipeline.Options{
		Config: r.Config, Source: o.source, From: o.From, Filter: r.Log.Filter, Notices: r.Log.Notices,
		Gate: to.router.Admit, Expect: to.router.Expect, Sink: to.sink, Memory: memory.OfProcess(), Compresses: !prints,
	}
	to.router.KeysMatter = r.Config.Output.HasRowRecords()
	if parts.Format, err = r.NewFormat(ctx, to.router, publishes); err != nil {
		return err
	}
	if publishes {
		topics, err := o.TopicsOfDump(parts.Format)
		if err != nil {
			return err
		}
		to.router.Prepare(maps.Keys(topics))
		parts.RateLimit = r.Config.RateLimit
	}
	if to.findings == nil {
		to.findings, err = r.Predecessor.Check(ctx, o.Reading)
	}
	if err == nil && to.findings.Guard != nil {
		err = to.findings.Guard(ctx, &parts)
	}
	if err == nil && publishes && r.Prelude != nil {
		err = r.Prelude(ctx, to.router, aside{parts.Sink, o.From})
	}
	if err == nil {
		_, err = pipeline.Run(ctx, parts)
	}
	return err
}

// Print gives a printer what a run would publish after a state.
func (r *Replay) Print(ctx context.Context, from checkpoint.State, to *sink.Printer) (*Progress, error) {
	done := r.newProgress()
	s := &r.Config.Source
	needsTables := r.Config.Output.HasRowRecords() || len(s.Schema) > 0 || s.Snapshot != "" || r.Log.Filter.HidesColumns()
	o, err := r.open(ctx, done, from, binlog.ReadOptions{MayStartLate: !needsTables}, toPrint)
	if err == nil {
		defer o.log.Close()
		to.Published = done.add
		router := &sink.Router{Open: func(name string) (*kafka.Topic, error) { return new(r.DefaultTopic(name)), nil }}
		err = r.pump(ctx, o, output{sink: to, router: router})
	}
	return done, r.end(ctx, done, err)
}

// WriteSchema writes the table definitions in force where reading stops, or with no binlogs as the schema files have them.
func (r *Replay) WriteSchema(ctx context.Context, w io.Writer) error {
	catalog, err := r.Predecessor.Tables(ctx, checkpoint.State{})
	if err != nil {
		return err
	}
	if len(r.Log.Files.Files) == 0 {
		return catalog.WriteSQL(w, "")
	}
	bounds, err := r.Log.Bounds()
	if err != nil {
		return err
	}
	end, err := r.Log.Skim(ctx, checkpoint.State{Catalog: catalog}, binlog.ReadOptions{Bounds: bounds}, nil)
	if err != nil {
		return err
	}
	at := end.Position()
	if next := end.After.NextFile; next != "" { // so that it serves an archive that begins there
		at = binlog.StartOf(next)
	}
	return end.Catalog.WriteSQL(w, at.String())
}
