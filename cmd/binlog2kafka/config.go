package main

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) configCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "config [PATH...]",
		Short: "Print the settings in force, as YAML",
		Long: "Prints what the defaults, the YAML file, the environment and the flags add up to.\nSecrets are hidden; " +
			"otherwise the output is a valid settings file.",
		RunE: a.configured(func(context.Context) error { return a.config.WriteYAML(a.stdout) }),
	}
	a.addFlags(command.Flags(), pipelineFlags, replayFlags, followFlags, compressionFlags, listenFlags)
	return command
}
