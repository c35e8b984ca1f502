package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/binlog2kafka/binlog2kafka/exporter"
)

func (a *app) configCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "config [PATH...]",
		Short: "Print the settings in force, as YAML",
		Long: "Prints what the defaults, the YAML file, the environment and the flags add up to.\nSecrets are hidden; " +
			"otherwise the output is a valid settings file.\nWith --connector it also says what is made of each of its properties.",
		RunE: a.configured(func(ctx context.Context) error { return exporter.WriteSettings(ctx, a.options(), a.stdout) }),
	}
	a.addFlags(command.Flags(), pipelineFlags, replayFlags, followFlags, compressionFlags, listenFlags)
	return command
}
