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
	command := &cobra.Command{
		Use:   "reset",
		Short: "Clear a pipeline's checkpoint",
		Long:  "Clears the checkpoint, so that the next run publishes from the start. Records stay in\nthe topic. A running instance is fenced, and exits with status 4.",
		Args:  cobra.NoArgs,
		RunE: a.configured(func(ctx context.Context) error {
			if err := a.config.Require(config.NeedPipeline); err != nil {
				return err
			}
			question := fmt.Sprintf("Clear the checkpoint of pipeline %q? Its next run publishes everything again.", a.config.Pipeline())
			if !yes && !a.confirm(ctx, question) {
				return config.Errorf("the checkpoint is as it was: answer yes, or pass --yes")
			}
			if err := exporter.Reset(ctx, a.options()); err != nil {
				return err
			}
			a.logger.Info("the checkpoint is cleared", "pipeline", a.config.Pipeline())
			return nil
		}),
	}
	command.Flags().BoolVarP(&yes, "yes", "y", false, "don't ask first")
	a.addFlags(command.Flags(), pipelineFlags, topicFlags)
	return command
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
