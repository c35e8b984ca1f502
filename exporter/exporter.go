// Package exporter replays an archive of binlogs into Kafka, exactly once.
//
//	files -> read, check, group, bind (in order) -> encode (on every core) -> cut, send, commit (in order)
//
// Only the first stage has state. Each transaction carries the state to resume
// from after it, so the reader can run ahead: the checkpoint is the state of the
// last one committed, and recovery rebuilds everything from that alone.
package exporter

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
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
}

func (o Options) withDefaults() Options {
	if o.Stdin == nil {
		o.Stdin = os.Stdin
	}
	if o.Logger == nil {
		o.Logger = slog.New(slog.DiscardHandler)
	}
	if o.Metrics == nil {
		o.Metrics = metrics.New("", time.Now)
	}
	return o
}

// Result says what one run published. It holds after an error too.
type Result struct {
	metrics.Counts
	Tables    map[string]TableCounts // by database.table
	Position  Position               // after the last event that is done with
	GTIDs     string
	Undecided []Position // prepared XA transactions, oldest first
	Skipped   map[string]int64
	// HandBack is set once a run in the debezium format has ended well.
	HandBack *HandBack
}

// TableCounts are the row changes of one table.
type TableCounts struct {
	Inserts int64 `json:"inserts"`
	Updates int64 `json:"updates"`
	Deletes int64 `json:"deletes"`
}

// A Position is an offset in a binlog.
type Position = config.Position

// Run publishes every committed transaction from the pipeline's checkpoint to
// the end of the archive. After bad input, all that came before it is published.
// [KindOf] classifies its error. With source.follow it stays for more, and the
// end of its context is no error.
func Run(ctx context.Context, options Options) (Result, error) {
	r := newReplay(options.withDefaults())
	err := r.run(ctx)
	switch {
	case err == nil:
		r.Metrics.Ended(metrics.Done)
		if r.Output == nil {
			r.result.HandBack = r.reached.handBack()
		}
		return r.result, nil
	case isStop(ctx, err):
		err = context.Cause(ctx)
	case ctx.Err() != nil && KindOf(err) == Other && !r.Config.Source.Follow: // the signal's status says "unfinished" already
		r.Logger.Warn("the stop was not clean", "cause", err.Error())
		err = context.Cause(ctx)
	default:
		r.Metrics.Failed(KindOf(err).String(), err)
	}
	r.Metrics.Ended(metrics.Stopped)
	return r.result, err
}

// isStop reports whether an error says only that the context has ended.
func isStop(ctx context.Context, err error) bool {
	return ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx)))
}

// A replay is one call of Run. It outlives the tries that Kafka's faults cause.
type replay struct {
	Options
	archive     *archive.Archive
	filter      *filter.Filter
	job         job
	format      format.Options
	offset      *offset // that Debezium stopped at
	firstState  *state  // once it has been made
	reached     state
	checksHeads bool
	prepared    bool
	caughtUp    bool // the log has said so once
	notices     notices
	result      Result
}

func newReplay(options Options) *replay {
	r := &replay{Options: options, result: Result{Tables: map[string]TableCounts{}, Skipped: map[string]int64{}}}
	r.notices = notices{logger: r.Logger, metrics: r.Metrics, counts: r.result.Skipped, tables: map[tableWarning]bool{}}
	return r
}

func (r *replay) run(ctx context.Context) (err error) {
	needs := config.NeedPaths
	if r.Output == nil {
		needs |= config.NeedTopic | config.NeedPipeline
	}
	err = r.open(ctx, needs)
	switch {
	case err != nil:
	case r.Output != nil:
		err = r.dump(ctx, new(ledger))
	default:
		err = r.publish(ctx)
	}
	if err != nil && (!r.Config.Source.Follow || !isStop(ctx, err)) {
		return err
	}
	r.closingNotices()
	return r.checkIncluded(&r.reached)
}

// open checks the settings, and lists the archive.
func (r *replay) open(ctx context.Context, needs config.Need) (err error) {
	if err := r.Config.Require(needs); err != nil {
		return err
	}
	if err := cmp.Or(r.readOffset(), r.makeFormat(), r.makeFilter()); err != nil {
		return err
	}
	source := &r.Config.Source
	r.archive, err = archive.Open(ctx, archive.Options{
		Paths: source.Paths, Keyring: source.Keyring, SpillDir: r.Config.Spill.Dir, Stdin: r.Stdin, Logger: r.Logger,
		Growing: source.Follow, AllowGaps: source.AllowGaps,
	})
	if err != nil {
		return err
	}
	if source.Follow && r.archive.IsStdin() {
		return config.Errorf("--follow needs files: standard input is read to its end anyway")
	}
	r.Metrics.Found(r.archive.Size())
	return nil
}

// newFiniteReplay is for the commands that look at an archive as it is now.
func newFiniteReplay(options Options) *replay {
	options.Config.Source.Follow = false
	return newReplay(options.withDefaults())
}
