package main

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/report"
)

func (a *app) verifyCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "verify PATH...",
		Short: "Say whether run would get through, and write nothing",
		Long: "Reads, decodes and compresses everything as run would, reports what it found, and exits\n" +
			"with the status that run would have. With brokers it also checks the topics, their records\nand the permissions.",
		Example: "  binlog2kafka verify --schema dump.sql --brokers kafka:9092 --topic shop /backups/binlogs",
		RunE: a.configured(func(ctx context.Context) error {
			found, err := withProgress(ctx, a, a.options(), a.verify)
			if found == nil {
				return err
			}
			return cmp.Or(show(a.stdout, asJSON, found, report.Verification), err)
		}),
	}
	addOutputFlag(command.Flags(), &asJSON)
	a.addFlags(command.Flags(), pipelineFlags, replayFlags, compressionFlags)
	return command
}

// verify insists on brokers that its flag names. Those of a settings file may be out of reach from where the archive is.
func (a *app) verify(ctx context.Context, options exporter.Options) (*exporter.Verification, error) {
	insists := slices.ContainsFunc(a.sources.Flags, func(flag config.Flag) bool { return flag.Name == "--brokers" })
	canRun := (a.config.Kafka.Topic != "" || a.config.Connector.Config != "") && !slices.Contains(a.config.Source.Paths, "-")
	if len(a.config.Kafka.Brokers) == 0 || !insists && !canRun {
		return exporter.Verify(ctx, options)
	}
	found, err := exporter.VerifyWithKafka(ctx, options)
	if insists || !errors.Is(err, exporter.ErrUnreachable) {
		return found, err
	}
	a.logger.Warn("going on without checking Kafka", "cause", err.Error())
	return exporter.Verify(ctx, options)
}
