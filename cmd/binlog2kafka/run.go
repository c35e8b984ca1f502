package main

import (
	"context"
	"net"
	"time"

	"github.com/spf13/cobra"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/clock"
	"github.com/binlog2kafka/binlog2kafka/internal/setup"
	"github.com/binlog2kafka/binlog2kafka/metrics"
)

func (a *app) runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "run [PATH...]",
		Short: "Publish an archive to Kafka, from the checkpoint to the end",
		Long: "Publishes each committed transaction exactly once, and keeps its checkpoint in Kafka.\n" +
			"Run it again to resume. Consumers must set isolation.level=read_committed.",
		Example:    "  binlog2kafka run --brokers kafka:9092 --topic shop /backups/binlogs",
		SuggestFor: []string{"replay", "publish"},
		RunE:       a.configured(a.run),
	}
	a.addFlags(command.Flags(), pipelineFlags, replayFlags, followFlags, compressionFlags, listenFlags)
	return command
}

func (a *app) run(ctx context.Context) error {
	if err := a.config.Require(setup.ToPublish); err != nil {
		return err
	}
	return a.withMetrics(ctx, func(m *metrics.Metrics) error {
		options := a.options()
		options.Metrics = m
		return a.replay(ctx, options)
	})
}

// withMetrics serves them during some work, and for a while after it.
func (a *app) withMetrics(ctx context.Context, work func(*metrics.Metrics) error) error {
	m := metrics.New(version(), time.Now)
	address, stop, err := a.serve(ctx, m)
	if err != nil {
		return err
	}
	defer stop()
	err = work(m)
	if linger := a.config.Metrics.Linger; address != "" && linger > 0 && ctx.Err() == nil {
		logger := a.logger
		if err != nil { // or the operator would wait to learn why
			logger = logger.With("after_error", err.Error())
		}
		logger.Info("staying up for a last scrape", "for", linger.String())
		_ = clock.Sleep(ctx, linger) // a signal only cuts it short: the run's own status stands
	}
	return err
}

func (a *app) serve(ctx context.Context, m *metrics.Metrics) (address string, stop func(), err error) {
	return a.listen(ctx, "metrics.listen", a.config.Metrics.Listen, config.Default().Metrics.Listen, m.Serve)
}

// listen returns the address that it listens on, which is empty if it doesn't.
func (a *app) listen(ctx context.Context, key, wanted, usual string, serve func(net.Listener) (stop func())) (address string, stop func(), err error) {
	if wanted == "" {
		return "", func() {}, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", wanted)
	switch {
	case err == nil:
		a.logger.Info("serving metrics", "address", listener.Addr().String())
		return listener.Addr().String(), serve(listener), nil
	case wanted == usual: // a second replay on one machine shouldn't fail over a port that nobody chose
		a.logger.Warn("going on without metrics; choose another address with --listen", "cause", err.Error())
		return "", func() {}, nil
	}
	return "", nil, config.Errorf("%s: %w. Choose another address with --listen", key, err)
}
