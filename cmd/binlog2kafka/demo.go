package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/audit"
	"github.com/binlog2kafka/binlog2kafka/internal/demo"
	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/registry"
	"github.com/binlog2kafka/binlog2kafka/internal/setup"
	"github.com/binlog2kafka/binlog2kafka/metrics"
)

func (a *app) demoCommand() *cobra.Command {
	var keep, avro bool
	command := &cobra.Command{
		Use:   "demo [PATH...]",
		Short: "Replay a sample into an embedded broker, and show what a consumer reads",
		Long: "Starts an in-memory Kafka broker on loopback, and runs the real pipeline on a built-in\n" +
			"archive that MySQL 8.4 wrote, or on PATH. With the sample it then loses a record, and has audit find that.\n" +
			"It needs nothing else, and leaves nothing behind.",
		RunE: a.configured(func(ctx context.Context) error { return a.demo(ctx, keep, avro) }),
	}
	command.Flags().BoolVar(&keep, "keep", false, "leave the broker and the metrics up until interrupted")
	command.Flags().BoolVar(&avro, "avro", false, "write as a Debezium connector that flattens its records, in Avro")
	a.addFlags(command.Flags(), replayFlags, compressionFlags, listenFlags)
	return command
}

func (a *app) demo(ctx context.Context, keep, avro bool) error {
	var files demo.Files
	usesSample := a.config.Source.Snapshot == "" && len(a.sources.Paths) == 0
	if avro || usesSample {
		var err error
		files, err = demo.Write(a.config.Spill.Dir)
		defer os.RemoveAll(files.Folder)
		if err != nil {
			return err
		}
	}
	if avro {
		a.config.Connector = config.Connector{Config: config.Address(files.Connector)}
	}
	a.config.Source.Paths = a.sources.Paths
	if usesSample {
		a.config.Source.Paths = []string{files.Archive}
	}
	broker, err := demo.StartBroker()
	if err != nil {
		return err
	}
	defer broker.Close()
	a.config.Source.Follow = false
	a.aimAtDemo(broker.Address, keep)
	options := a.options()
	options.Metrics, options.Registry = metrics.New(version(), time.Now), broker.Registry
	address, stop, err := a.serve(ctx, options.Metrics)
	if err != nil {
		return err
	}
	defer stop()

	if _, err := a.summarized(ctx, options, exporter.Run); err != nil {
		return err
	}
	if err := a.showDemo(ctx, broker, options.Metrics.Status().Records, usesSample); err != nil || !keep {
		return err
	}
	topic, read := a.config.Kafka.Topic, "-L"
	if !a.config.Output.HasRowRecords() && a.config.Connector.Config == "" {
		read = "-C -e -t " + topic
	}
	fmt.Fprintf(a.stdout, "\nThe broker stays up until Ctrl-C. Try:\n  kcat -b %s %s\n", broker.Address, read)
	if topic != "" {
		fmt.Fprintf(a.stdout, "  binlog2kafka status --brokers %s --topic %s\n", broker.Address, topic)
	}
	if avro {
		fmt.Fprintf(a.stdout, "  curl %s%s/schemas/ids/2\n", broker.Registry, registry.ConfluentPath)
	}
	if address != "" {
		fmt.Fprintf(a.stdout, "  curl http://%s/metrics\n", address)
	}
	<-ctx.Done()
	return nil
}

func (a *app) showDemo(ctx context.Context, broker *demo.Broker, records int64, withAudit bool) error {
	options := setup.Options{Config: a.config, Environ: a.environ, Registry: broker.Registry}
	s, err := setup.New(ctx, options, 0)
	if err != nil {
		return err
	}
	client := s.ReadOnlyClient()
	defer client.Close()
	var chain *connect.Chain
	if s.Connector != nil {
		chain = &s.Connector.Chain
	}
	if err := broker.Show(ctx, a.stdout, client, chain, records); err != nil || !withAudit {
		return err
	}
	address, stop, err := demo.CopyWithHole(ctx, client)
	if err != nil {
		return err
	}
	defer stop()
	fmt.Fprint(a.stdout, "\nIn a copy of the topics that has lost a record, `binlog2kafka audit` finds:\n\n")
	options.Config.Kafka.Brokers = []string{address}
	if err := a.audit(ctx, audit.Options{Options: options}, a.stdout, false); !errors.Is(err, errFindings) {
		return err
	}
	return nil
}

// aimAtDemo overrides whatever the settings say of a real cluster, and keeps the metrics on loopback.
func (a *app) aimAtDemo(broker string, keep bool) {
	given, defaults := a.config.Kafka, config.Default()
	a.config.Name, a.config.Kafka = "", defaults.Kafka
	a.config.Kafka.Create.Enabled = new(true)
	kafka := &a.config.Kafka
	kafka.Brokers, kafka.Topic = []string{broker}, given.Topic
	kafka.Compression, kafka.Partitioner, kafka.Create.Partitions = given.Compression, given.Partitioner, given.Create.Partitions
	switch connector := a.config.Connector.Config; {
	case connector == "":
		kafka.Topic = cmp.Or(kafka.Topic, "binlog")
	case !connector.IsURL(): // the broker has no record that says which version it is
		a.config.Give("output.debezium.version")
	}
	if a.config.Metrics.Listen == defaults.Metrics.Listen {
		if a.config.Metrics.Listen = ""; keep {
			a.config.Metrics.Listen = "127.0.0.1:0"
		}
	}
}
