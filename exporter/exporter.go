// Package exporter replays an archive of binlogs into Kafka, exactly once.
//
// It builds the parts from the settings, and joins them:
//
//	storage -> archive -> source -> pipeline, with a format -> gate -> sink
//
// Each transaction carries the state to resume from after it. The checkpoint is
// the state of the last one committed, and recovery rebuilds everything from that alone.
package exporter

import (
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/connector"
	"github.com/binlog2kafka/binlog2kafka/internal/pipeline"
	"github.com/binlog2kafka/binlog2kafka/internal/registry"
	"github.com/binlog2kafka/binlog2kafka/internal/sink"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
	"github.com/binlog2kafka/binlog2kafka/metrics"
)

// Options say what to replay, and where to.
type Options struct {
	Config config.Config

	// Output, if set, takes the place of Kafka: it gets each value on a line, and null for a tombstone.
	Output io.Writer
	// Records makes each line of Output an object with the topic, partition, key and headers too.
	Records bool

	Stdin   io.Reader        // for the path "-"; the default is os.Stdin
	Logger  *slog.Logger     // the default logs nothing
	Metrics *metrics.Metrics // optional
	Environ []string         // for the placeholders in a connector's properties; the default is os.Environ
	// Registry, if set, is the address of a schema registry with Apicurio's paths that takes the place of the connector's.
	Registry string

	store storage.Store
	// These are set once Config has the connector's settings.
	connector *connector.Connector
	schemas   *registry.IDs
}

// quiet returns the options for another reading, which logs and counts nothing.
func (o Options) quiet() Options {
	o.Logger, o.Metrics = nil, nil
	return o
}

// A Position is an offset in a binlog.
type Position = config.Position

// Run publishes every committed transaction from the pipeline's checkpoint to
// the end of the archive. After bad input, all that came before it is published.
// [KindOf] classifies its error. With source.follow it stays for more, and the
// end of its context is no error.
func Run(ctx context.Context, options Options) (Result, error) {
	return newReplay(options).runToEnd(ctx)
}

func (r *replay) runToEnd(ctx context.Context) (Result, error) {
	err := r.run(ctx)
	switch {
	case err == nil:
		r.options.Metrics.Ended(metrics.Done)
		if r.options.Output == nil {
			r.progress.result.HandBack = r.handBack(ctx, &r.progress.reached)
		}
		return r.progress.result, nil
	case isStop(ctx, err):
		err = context.Cause(ctx)
	case ctx.Err() != nil && KindOf(err) == Other && !r.config.Source.Follow: // the signal's status says "unfinished" already
		r.logger.Warn("the stop was not clean", "cause", err.Error())
		err = context.Cause(ctx)
	default:
		r.options.Metrics.Failed(KindOf(err).String(), err)
	}
	r.options.Metrics.Ended(metrics.Stopped)
	return r.progress.result, err
}

// isStop reports whether an error says only that the context has ended.
func isStop(ctx context.Context, err error) bool {
	return ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx)))
}

func (r *replay) run(ctx context.Context) error {
	needs := config.NeedPaths
	if r.options.Output == nil {
		needs |= config.NeedTopic | config.NeedPipeline
	}
	err := r.open(ctx, needs)
	switch {
	case err != nil:
	case r.options.Output == nil:
		err = r.publish(ctx)
	default:
		err = r.print(ctx, checkpoint.State{})
	}
	if err != nil && (!r.config.Source.Follow || !isStop(ctx, err)) {
		return err
	}
	if r.log == nil { // it was stopped while it listed the files
		return nil
	}
	r.progress.warn(r.logger, r.log.Filter.Unused())
	return r.log.CheckIncluded(&r.progress.reached)
}

func (r *replay) print(ctx context.Context, from checkpoint.State) error {
	reader, from, err := r.begin(ctx, from, binlog.ReadOptions{}, false)
	if err != nil {
		return err
	}
	defer reader.Close()
	printer := &sink.Printer{Output: r.options.Output, Records: r.options.Records, Published: r.progress.add}
	if r.options.connector != nil {
		printer.Binary = r.options.connector.Chain.HasBinaryValues()
	}
	err = r.pump(ctx, pipeline.Options{Source: reader, From: from, Sink: printer}, &sink.Router{Open: r.defaultTopics()}, nil)
	if subjects := r.options.schemas.Missing(); subjects != nil {
		r.logger.Warn("schemas are not in the registry yet, so their records have ids that are made up; a run would register them", "subjects", subjects)
	}
	return err
}

// WriteSchema writes the table definitions in force where reading stops, as SQL
// that source.schema takes. With no binlogs it writes the schema files as it has read them.
func WriteSchema(ctx context.Context, options Options, w io.Writer) error {
	options.Config.Source.Snapshot = ""
	r, needs := newFiniteReplay(options), config.NeedPaths
	if len(r.config.Source.Schema) > 0 {
		needs = 0
	}
	if err := r.open(ctx, needs); err != nil {
		return err
	}
	catalog, err := takeover.Tables(ctx, r.log, checkpoint.State{})
	if err != nil {
		return err
	}
	if len(r.log.Files.Files) == 0 {
		return catalog.WriteSQL(w, "")
	}
	bounds, err := r.log.Bounds()
	if err != nil {
		return err
	}
	end, err := r.log.Skim(ctx, checkpoint.State{Catalog: catalog}, binlog.ReadOptions{Bounds: bounds}, nil)
	if err != nil {
		return err
	}
	at := end.Position()
	if next := end.After.NextFile; next != "" { // so that it serves an archive that begins there
		at = binlog.StartOf(next)
	}
	return end.Catalog.WriteSQL(w, at.String())
}
