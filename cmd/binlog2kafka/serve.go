package main

import (
	"cmp"
	"context"
	"net"

	"github.com/spf13/cobra"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/serve"
	"github.com/binlog2kafka/binlog2kafka/internal/setup"
	"github.com/binlog2kafka/binlog2kafka/metrics"
)

var serveFlags = []settingFlag{
	{name: "address", key: "serve.address", value: "HOST:PORT", usage: "where clients connect (default 127.0.0.1:3306)"},
	{name: "user", key: "serve.user", value: "NAME", usage: "the account that they log in with"},
	{name: "password-file", key: "serve.password_file", value: "FILE", usage: "its password; or set BINLOG2KAFKA_SERVE_PASSWORD"},
	{name: "tls", key: "serve.tls.mode", value: "MODE", usage: "remote, required or optional (default remote: required off loopback)"},
	{name: "tables-at", key: "serve.tables_at", value: "FILE:OFFSET", usage: "describe tables as they were there (default: at the archive's end)"},
}

func (a *app) serveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "serve PATH...",
		Short: "Let any replication client read the archive, as it would its server",
		Long: "Listens as a read-only MySQL or MariaDB source that has only the log. Point a connector or a replica at it,\n" +
			"wait until it has caught up, and point it back. Events go out as they are stored, so its position holds there too.",
		Example: "  binlog2kafka serve --address 127.0.0.1:3306 --user cdc --password-file password /backups/binlogs",
		RunE:    a.configured(a.serveArchive),
	}
	a.addFlags(command.Flags(), serveFlags, archiveFlags, schemaFlags, followFlags, listenFlags)
	return command
}

func (a *app) serveArchive(ctx context.Context) error {
	o := serve.Options{Options: setup.Options{Config: a.config, Stdin: a.stdin, Logger: a.logger, Environ: a.environ}, Gauges: metrics.NewServe(version())}
	_, stop, err := a.listen(ctx, "metrics.listen", a.config.Metrics.Listen, config.Default().Metrics.Listen, o.Gauges.Serve)
	if err != nil {
		return err
	}
	defer stop()
	server, err := serve.New(ctx, o)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", a.config.Serve.Address)
	if err != nil {
		return config.Errorf("serve.address: %w. Choose another with --address", err)
	}
	return server.Serve(ctx, listener)
}
