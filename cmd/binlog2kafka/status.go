package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/report"
)

func (a *app) statusCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:     "status",
		Short:   "Show a pipeline's checkpoint",
		Example: "  binlog2kafka status --brokers kafka:9092 --topic shop",
		Args:    cobra.NoArgs,
		RunE: a.configured(func(ctx context.Context) error {
			checkpoint, err := exporter.ReadCheckpoint(ctx, a.options())
			if err != nil {
				return err
			}
			return show(a.stdout, asJSON, &checkpoint, report.Checkpoint)
		}),
	}
	addOutputFlag(command.Flags(), &asJSON)
	a.addFlags(command.Flags(), pipelineFlags, topicFlags, connectorFlags)
	return command
}
