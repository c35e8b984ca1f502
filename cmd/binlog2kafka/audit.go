package main

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/audit"
	"github.com/binlog2kafka/binlog2kafka/internal/report"
	"github.com/binlog2kafka/binlog2kafka/internal/setup"
	"github.com/binlog2kafka/binlog2kafka/metrics"
)

// statusOfFindings is no error's, so that a script can tell a hole from an audit that has failed.
const statusOfFindings = 5

var errFindings = errors.New("the audit has findings")

var auditFlags = []settingFlag{
	{name: "snapshot", key: "source.snapshot", value: "DUMP", usage: "also hold each key's last record against its row in this dump"},
}

func (a *app) auditCommand() *cobra.Command {
	var asJSON, records bool
	command := &cobra.Command{
		Use:   "audit PATH...",
		Short: "Say what the topics lack of the log, and change nothing",
		Long: "Holds the records that the archive makes against those that the topics have, and reports each hole.\n" +
			"It takes the settings that run takes, and a connector may be running. It ends with status 0 if there is\n" +
			"no finding, and with 5 if there is one. With --follow it goes on as the archive grows, and serves metrics.",
		Example: "  binlog2kafka audit --connector http://connect:8083/connectors/shop --brokers kafka:9092 /backups/binlogs",
		RunE: a.configured(func(ctx context.Context) error {
			o := audit.Options{Options: setup.Options{Config: a.config, Stdin: a.stdin, Logger: a.logger, Environ: a.environ}}
			to := a.stdout
			if records {
				o.Records, to = a.stdout, a.console
			}
			return a.audit(ctx, o, to, asJSON)
		}),
	}
	command.Flags().BoolVar(&records, "records", false, "print the changes behind the findings, and the superseded ones; the report then goes to standard error")
	addOutputFlag(command.Flags(), &asJSON)
	a.addFlags(command.Flags(), pipelineFlags, connectorFlags, repairFlags, auditFlags, archiveFlags, schemaFlags, startFlags, stopFlags, filterFlags,
		topicFlags, formatFlags, partitionFlags, compressionFlags, followFlags, listenFlags)
	return command
}

func (a *app) audit(ctx context.Context, o audit.Options, to io.Writer, asJSON bool) error {
	o.Gauges = metrics.NewAudit(version(), time.Now)
	follows := o.Config.Source.Follow
	if follows {
		_, stop, err := a.listen(ctx, "metrics.listen", a.config.Metrics.Listen, config.Default().Metrics.Listen, o.Gauges.Serve)
		if err != nil {
			return err
		}
		defer stop()
	}
	opened, err := audit.New(ctx, o)
	if err != nil {
		return err
	}
	defer opened.Close()
	if follows {
		return opened.Follow(ctx, func(found *audit.Report) error { return show(to, asJSON, found, report.Audit) })
	}
	stop := a.showProgress(o.Records, func() progress {
		share, records := o.Gauges.Progress()
		return progress{share: share, text: humanize.Comma(records) + " records", details: []any{"records", records}}
	})
	found, err := opened.Run(ctx)
	if stop(); ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return err
	}
	if err := show(to, asJSON, found, report.Audit); err != nil || found.Findings == 0 {
		return err
	}
	return errFindings
}
