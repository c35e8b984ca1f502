package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/binlog2kafka/binlog2kafka/exporter"
)

func (a *app) schemaCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "schema [PATH...]",
		Short: "Print the table definitions in force where reading stops",
		Long: "Follows the log's DDL from --schema on, and prints the definitions as SQL that --schema\nreads back. " +
			"With no PATH it prints --schema as it was understood.",
		Example: "  binlog2kafka schema --schema dump.sql.gz --stop-position mysql-bin.000042:1234 /backups/binlogs",
		RunE:    a.configured(func(ctx context.Context) error { return exporter.WriteSchema(ctx, a.options(), a.stdout) }),
	}
	a.addFlags(command.Flags(), archiveFlags, schemaFlags, stopFlags)
	return command
}
