package main

import (
	"github.com/spf13/cobra"

	"github.com/binlog2kafka/binlog2kafka/config"
)

// addCompletions teaches cobra's own `completion` command the values of flags.
func addCompletions(root *cobra.Command) {
	var assignments []string
	for _, key := range config.Keys() {
		assignments = append(assignments, key+"=")
	}
	// Registering fails only for a flag that the command doesn't have.
	_ = root.RegisterFlagCompletionFunc("set", cobra.FixedCompletions(assignments,
		cobra.ShellCompDirectiveNoFileComp|cobra.ShellCompDirectiveNoSpace))
	for flag, choices := range map[string][]string{
		"compression": config.Choices("kafka.compression"), "format": config.Choices("output.format"), "output": {"text", "json"},
	} {
		for _, command := range root.Commands() {
			_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
		}
	}
}
