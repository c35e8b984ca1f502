package main

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/report"
)

func (a *app) verifyCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:     "verify PATH...",
		Short:   "Say, with no Kafka, whether run would get through",
		Long:    "Reads, decodes and compresses everything as run would, reports what it found, and exits\nwith the status that run would have.",
		Example: "  binlog2kafka verify --schema dump.sql /backups/binlogs",
		RunE: a.configured(func(ctx context.Context) error {
			var found *exporter.Verification
			err := a.withProgress(a.options(), func(options exporter.Options) (err error) {
				found, err = exporter.Verify(ctx, options)
				return err
			})
			switch {
			case found == nil:
				return err
			case asJSON:
				return cmp.Or(json.NewEncoder(a.stdout).Encode(found), err)
			}
			return cmp.Or(report.Verification(a.stdout, found), err)
		}),
	}
	addOutputFlag(command.Flags(), &asJSON)
	a.addFlags(command.Flags(), replayFlags, compressionFlags)
	return command
}
