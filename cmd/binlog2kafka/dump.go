package main

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) dumpCommand() *cobra.Command {
	var records bool
	command := &cobra.Command{
		Use:     "dump PATH...",
		Short:   "Print the values that run would publish, one a line",
		Example: "  binlog2kafka dump /backups/binlogs | jq .changes",
		RunE: a.configured(func(ctx context.Context) error {
			options := a.options()
			options.Output, options.Records = a.stdout, records
			return a.replay(ctx, options)
		}),
	}
	command.Flags().BoolVar(&records, "records", false, "print the topic, partition, key and headers too")
	a.addFlags(command.Flags(), replayFlags, followFlags)
	return command
}
