package main

import (
	"bufio"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/exporter"
)

func (a *app) resetCommand() *cobra.Command {
	var yes bool
	var how exporter.ResetOptions
	command := &cobra.Command{
		Use:   "reset [PATH...]",
		Short: "Clear, move or repair a pipeline's checkpoint",
		Long: "Clears the checkpoint, so that the next run publishes from the start. With --to it moves the\n" +
			"checkpoint, and rebuilds its state from the archive at PATH. With --schema alone it replaces\n" +
			"the definitions of the tables in that file, and keeps the position. With --filter it\n" +
			"makes the filter of these settings the pipeline's, from the checkpoint on.\n\n" +
			"Records stay in the topic. A running instance is fenced, and exits with status 4.",
		Example: "  binlog2kafka reset --brokers kafka:9092 --topic shop --to mysql-bin.000042:1234 /backups/binlogs",
	}
	command.RunE = a.configured(func(ctx context.Context) error {
		// A schema in the settings file is for run: it must not turn a plain reset into a repair.
		how.Schema = command.Flags().Changed("schema")
		if command.Flags().Changed("to") && how.To == "" || how.Schema && len(a.config.Source.Schema) == 0 {
			return config.Errorf("--to or --schema is empty; to clear the checkpoint, leave both out")
		}
		return a.reset(ctx, how, yes)
	})
	command.Flags().BoolVarP(&yes, "yes", "y", false, "don't ask first")
	command.Flags().StringVar(&how.To, "to", "", "move the checkpoint to `FILE:OFFSET`")
	command.Flags().BoolVar(&how.Filter, "filter", false, "go on from the checkpoint with the filter of these settings")
	a.addFlags(command.Flags(), pipelineFlags, replayFlags)
	return command
}

func (a *app) reset(ctx context.Context, how exporter.ResetOptions, yes bool) error {
	if err := a.config.Require(config.NeedPipeline); err != nil {
		return err
	}
	question := "Clear the checkpoint of pipeline %q? Its next run publishes everything again."
	switch {
	case how.To != "":
		question = "Move the checkpoint of pipeline %q? Going forward skips rows, and going back repeats them."
	case how.Schema:
		question = "Replace table definitions in the checkpoint of pipeline %q?"
	case how.Filter:
		question = "Change the filter of pipeline %q? What lies before its checkpoint stays as it was published."
	}
	if !yes && !a.confirm(ctx, fmt.Sprintf(question, a.config.Pipeline())) {
		return config.Errorf("the checkpoint is as it was: answer yes, or pass --yes")
	}
	if err := exporter.Reset(ctx, a.options(), how); err != nil {
		return err
	}
	a.logger.Info("the checkpoint is reset", "pipeline", a.config.Pipeline())
	return nil
}

func (a *app) confirm(ctx context.Context, question string) bool {
	fmt.Fprintf(a.stderr, "%s [y/N] ", question)
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(a.stdin).ReadString('\n') // no answer is a no
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	var answer string
	select {
	case answer = <-answers:
	case <-ctx.Done():
	}
	if !isTerminal(a.stdin) || ctx.Err() != nil {
		fmt.Fprintln(a.stderr)
	}
	return answer == "y" || answer == "yes"
}
