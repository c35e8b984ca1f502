// Package exporter replays an archive of binlogs into Kafka, exactly once.
//
// [Run] publishes, [Verify] says what that would find, and [PlanRepair] fills the hole in a Debezium connector's topics.
// A pipeline keeps its checkpoint in Kafka, which [ReadCheckpoint] shows and [Reset] changes.
package exporter

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/repair"
	"github.com/binlog2kafka/binlog2kafka/internal/replay"
	"github.com/binlog2kafka/binlog2kafka/internal/setup"
	"github.com/binlog2kafka/binlog2kafka/internal/sink"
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
}

func (o *Options) inner() setup.Options {
	return setup.Options{Config: o.Config, Stdin: o.Stdin, Logger: o.Logger, Metrics: o.Metrics, Environ: o.Environ, Registry: o.Registry}
}

// open is for the calls that look at an archive as it is now.
func (o Options) open(ctx context.Context, needs config.Need) (*setup.Setup, *replay.Replay, error) {
	o.Config.Source.Follow = false
	s, err := setup.New(ctx, o.inner(), needs)
	if err != nil {
		return nil, nil, err
	}
	r, err := s.Open(ctx, needs, takeover.Saved{})
	return s, r, err
}

// A Position is an offset in a binlog.
type Position = config.Position

// Run publishes every committed transaction from the pipeline's checkpoint to
// the end of the archive. After bad input, all that came before it is published.
// [KindOf] classifies its error. With source.follow it stays for more, and the
// end of its context is no error.
func Run(ctx context.Context, options Options) (Result, error) {
	needs := setup.ToPublish
	if options.Output != nil {
		needs = config.NeedPaths
	}
	var done *replay.Progress
	s, err := setup.New(ctx, options.inner(), needs)
	switch {
	case err != nil:
	case options.Output != nil:
		done, err = s.Print(ctx, &sink.Printer{Output: options.Output, Records: options.Records})
	default:
		done, err = s.Publish(ctx, takeover.Saved{}, nil)
	}
	result, err := resultOf(done), s.End(ctx, err)
	if err == nil && done != nil && options.Output == nil {
		result.HandBack = (*HandBack)(repair.HandBackAt(ctx, s, &done.Reached))
	}
	return result, err
}

// WriteSchema writes the table definitions in force where reading stops, as SQL
// that source.schema takes. With no binlogs it writes the schema files as it has read them.
func WriteSchema(ctx context.Context, options Options, w io.Writer) error {
	needs := config.NeedPaths
	if options.Config.Source.Snapshot = ""; len(options.Config.Source.Schema) > 0 {
		needs = 0
	}
	_, r, err := options.open(ctx, needs)
	if err != nil {
		return err
	}
	return r.WriteSchema(ctx, w)
}

// WriteSettings writes the settings in force as YAML, and then as comments what is made of each property of a connector.
func WriteSettings(ctx context.Context, options Options, w io.Writer) error {
	s, refusal := setup.New(ctx, options.inner(), 0)
	if s.Connector == nil && refusal != nil {
		return refusal
	}
	err := s.Config.WriteYAML(w)
	if s.Connector != nil && err == nil {
		_, err = fmt.Fprintln(w, "\n# The connector's properties:")
		for _, v := range s.Connector.Verdicts {
			fmt.Fprintf(w, "# %-9s  %s\n", v.Kind, strings.Trim(strconv.Quote(strings.TrimSuffix(v.Name+": "+v.Why, ": ")), `"`))
		}
	}
	return cmp.Or(err, refusal)
}
