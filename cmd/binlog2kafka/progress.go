package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/report"
	"github.com/binlog2kafka/binlog2kafka/metrics"
)

const (
	drawEvery = 200 * time.Millisecond
	logEvery  = 10 * time.Second
	barSteps  = 1000
)

// replay runs the exporter, and ends with the hand-back if there is one.
func (a *app) replay(ctx context.Context, options exporter.Options) error {
	result, err := a.summarized(ctx, options, exporter.Run)
	if result.HandBack != nil {
		return report.HandBack(a.stdout, result.HandBack)
	}
	return err
}

// summarized shows the progress of a run, and then its summary.
func (a *app) summarized(ctx context.Context, options exporter.Options, run func(context.Context, exporter.Options) (exporter.Result, error),
) (exporter.Result, error) {
	began := time.Now()
	result, err := withProgress(ctx, a, options, run)
	if err == nil && result.Tables != nil || result.Records > 0 {
		a.summarize(&result, time.Since(began))
	}
	return result, err
}

func withProgress[T any](ctx context.Context, a *app, options exporter.Options, work func(context.Context, exporter.Options) (T, error)) (T, error) {
	if options.Metrics == nil {
		options.Metrics = metrics.New(version(), time.Now)
	}
	defer a.showProgress(options.Output, func() progress { return progressOf(options.Metrics.Status()) })()
	return work(ctx, options)
}

// A progress has a text for the bar, and details for the log. With none of those it is not logged.
type progress struct {
	share   float64
	text    string
	details []any
}

func progressOf(s metrics.Status) progress {
	p := progress{share: s.ShareDone, text: fmt.Sprintf("%s rows", humanize.Comma(s.Rows)), details: []any{
		"at", exporter.Position{File: s.File, Offset: s.Offset}.String(), "transactions", s.Transactions, "rows", s.Rows, "bytes_per_second", int64(s.BytesPerSecond),
	}}
	if s.SecondsLeft != nil {
		p.details = append(p.details, "seconds_left", int64(*s.SecondsLeft))
	}
	switch {
	case s.WaitingFor != "":
		p.text, p.details = p.text+", waiting", append(p.details, "waiting_for", s.WaitingFor)
	case s.SecondsLeft != nil:
		p.text += fmt.Sprintf(", %s/s, %s left", humanize.IBytes(uint64(s.BytesPerSecond)), time.Duration(*s.SecondsLeft)*time.Second)
	}
	if s.Phase != metrics.Running {
		p.details = nil
	}
	return p
}

// showProgress takes where lines of output go meanwhile, which would tear a bar on the same screen.
func (a *app) showProgress(output io.Writer, now func() progress) (stop func()) {
	update, every := a.logProgress, logEvery
	if a.console.terminal && a.console.text && !isTerminal(output) {
		update, every = a.newBar(), drawEvery
	}
	var shower sync.WaitGroup
	done := make(chan struct{})
	shower.Go(func() {
		for ticks := time.Tick(every); ; {
			select {
			case <-ticks:
				update(now())
			case <-done:
				return
			}
		}
	})
	return func() {
		close(done)
		shower.Wait()
		a.console.removeBar()
	}
}

func (a *app) logProgress(p progress) {
	if p.details != nil {
		a.logger.Info("progress", append([]any{"percent", math.Floor(p.share*1000) / 10}, p.details...)...)
	}
}

func (a *app) newBar() func(progress) {
	// The library would take a resumed run's first jump for speed, so rate and time left are ours.
	bar := progressbar.NewOptions(barSteps+1, progressbar.OptionSetWriter(a.console.out), progressbar.OptionSetWidth(20),
		progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false), progressbar.OptionShowDescriptionAtLineEnd())
	return func(p progress) {
		a.console.Lock()
		defer a.console.Unlock()
		// A terminal that can't be written to has no other way to be told.
		a.console.wipe = func() { _ = bar.Clear() }
		_ = bar.Set(int(p.share * barSteps))
		bar.Describe(p.text)
	}
}

func (c *console) removeBar() {
	c.Lock()
	defer c.Unlock()
	if c.wipe != nil {
		c.wipe()
		c.wipe = nil
	}
}

func (a *app) summarize(result *exporter.Result, took time.Duration) {
	if a.console.text && a.logger.Enabled(context.Background(), 0) {
		report.Summary(a.console, result, took)
		return
	}
	for _, table := range slices.Sorted(maps.Keys(result.Tables)) {
		counts := result.Tables[table]
		a.logger.Info("table summary", "table", table, "inserts", counts.Inserts, "updates", counts.Updates, "deletes", counts.Deletes)
	}
	a.logger.Info("summary", "transactions", result.Published, "rows", result.Rows(), "ddl", result.DDL, "statements", result.Statements,
		"records", result.Records, "present_records", result.PresentRecords, "before_start", result.BeforeStart, "repeated", result.Repeated,
		"empty", result.Empty, "rolled_back", result.RolledBack, "undecided_xa", len(result.Undecided),
		"skipped", result.Skipped, "at", result.Position.String(), "gtids", result.GTIDs, "seconds", took.Round(time.Millisecond).Seconds())
}
