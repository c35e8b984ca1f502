package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/report"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
)

func (a *app) inspectCommand() *cobra.Command {
	var asJSON, stats bool
	command := &cobra.Command{
		Use:     "inspect PATH...",
		Short:   "List events, as SHOW BINLOG EVENTS does",
		Example: "  binlog2kafka inspect mysql-bin.000042 | less\n  binlog2kafka inspect --stats /backups/binlogs",
		RunE: a.configured(func(ctx context.Context) error {
			a.config.Source.Snapshot = "" // it has no events
			if err := a.config.Require(config.NeedPaths); err != nil {
				return err
			}
			settings := &a.config.Source
			files, err := archive.Open(ctx, archive.Options{
				Paths: settings.Paths, Keyring: settings.Keyring, SpillDir: a.config.Spill.Dir, AllowGaps: true,
				Store: source.NewStore(&a.config, a.logger), Stdin: a.stdin, Logger: a.logger,
			})
			switch {
			case err != nil:
				return err
			case stats:
				return report.Stats(ctx, a.stdout, files, a.config.Spill.Dir, asJSON)
			}
			return report.Events(ctx, a.stdout, files, asJSON)
		}),
	}
	command.Flags().BoolVar(&stats, "stats", false, "sum up: events by type, rows by table, the time range, the largest transactions")
	addOutputFlag(command.Flags(), &asJSON)
	a.addFlags(command.Flags(), archiveFlags)
	return command
}
