package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/replica"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/metrics"
)

var fetchFlags = []settingFlag{
	{name: "server", key: "fetch.server", value: "HOST:PORT", usage: "the MySQL or MariaDB server, or the path of its socket"},
	{name: "user", key: "fetch.user", value: "NAME", usage: "an account with REPLICATION SLAVE"},
	{name: "password-file", key: "fetch.password_file", value: "FILE", usage: "its password; or set BINLOG2KAFKA_FETCH_PASSWORD"},
	{name: "tls", key: "fetch.tls.mode", value: "MODE", usage: "verify, verify-ca, required, preferred or off (default verify)"},
	{name: "tls-ca", key: "fetch.tls.ca_file", value: "FILE", usage: "the CA of the server's certificate (default: the system's)"},
	{name: "dir", key: "fetch.dir", value: "DIR", usage: "the folder or the bucket's URL that holds the copy"},
	{name: "from", key: "fetch.from", value: "FILE", usage: "start with this binlog (default: where DIR ends, or else the oldest)"},
	{name: "follow", key: "fetch.follow", usage: "stay for more"},
	{name: "compress", key: "fetch.compress", usage: "compress closed files with zstd"},
	{name: "listen", key: "fetch.listen", value: "ADDRESS", usage: `where to serve metrics; "" for nowhere (default :9465)`},
}

func (a *app) fetchCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "fetch",
		Short: "Copy a live server's binlogs into a folder, as a replica",
		Long: "Keeps a folder a byte-for-byte copy of the server's binlogs. Run it again to go on.\n" +
			"With --follow here, and `run --follow` on the same folder, changes reach Kafka as they happen.",
		Example: "  binlog2kafka fetch --server mysql:3306 --user archiver --password-file password --dir /backups/binlogs",
		Args:    cobra.NoArgs,
		RunE:    a.configured(a.fetch),
	}
	a.addFlags(command.Flags(), fetchFlags)
	return command
}

func (a *app) fetch(ctx context.Context) error {
	if err := a.config.Require(config.NeedServer); err != nil {
		return err
	}
	options := replica.Options{Fetch: a.config.Fetch, Logger: a.logger, Metrics: metrics.NewFetch(version(), time.Now)}
	options.Buckets, options.SpillDir = source.NewBuckets(&a.config, a.logger), a.config.Spill.Dir
	_, stop, err := a.listen(ctx, "fetch.listen", options.Listen, config.Default().Fetch.Listen, options.Metrics.Serve)
	if err != nil {
		return err
	}
	defer stop()
	result, err := replica.Fetch(ctx, options)
	if err == nil || result.Bytes > 0 {
		a.logger.Info("copied", "bytes", result.Bytes, "up_to", result.Position.String())
	}
	return err
}
