package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/report"
	"github.com/binlog2kafka/binlog2kafka/metrics"
)

type repairChoices struct{ yes, dryRun, asJSON bool }

func (a *app) repairCommand() *cobra.Command {
	var choices repairChoices
	command := &cobra.Command{
		Use:   "repair [PATH...]",
		Short: "Fill the hole in a Debezium connector's topics, and hand back",
		Long: "Reads the connector's settings, offset and schema history, checks the archive and the topics, and\n" +
			"prints a plan. On a yes it stops the connector, publishes what it has missed, moves it on and sees it\n" +
			"running. If it is killed, the same command carries on. Consumers must set isolation.level=read_committed.",
		Example: "  binlog2kafka repair --connector http://connect:8083/connectors/shop --brokers kafka:9092 /backups/binlogs",
		RunE: a.configured(func(ctx context.Context) error {
			if choices.dryRun {
				a.config.Metrics.Listen = ""
			}
			return a.withMetrics(ctx, func(m *metrics.Metrics) error { return a.repair(ctx, choices, m) })
		}),
	}
	command.Flags().BoolVarP(&choices.yes, "yes", "y", false, "don't ask first")
	command.Flags().BoolVar(&choices.dryRun, "dry-run", false, "print the plan, and change nothing")
	addOutputFlag(command.Flags(), &choices.asJSON)
	a.addFlags(command.Flags(), pipelineFlags, connectorFlags, repairFlags, snapshotFlags, archiveFlags, schemaFlags,
		stopFlags, partitionFlags, compressionFlags, listenFlags)
	return command
}

func (a *app) repair(ctx context.Context, choices repairChoices, m *metrics.Metrics) error {
	if !choices.yes { // the plan then says what may be repeated, and someone answers
		if err := a.config.Suggest("output.debezium.ambiguous", "repeat"); err != nil {
			return err
		}
	}
	repair, err := withProgress(ctx, a, a.options(), exporter.PlanRepair)
	if err != nil {
		m.Failed(exporter.KindOf(err).String(), err)
		m.Ended(metrics.Stopped)
		return err
	}
	defer repair.Close()
	plan := &repair.Plan
	switch err := show(a.stdout, choices.asJSON, plan, report.Plan); {
	case err != nil || choices.dryRun:
		return err
	case !choices.yes && len(plan.Steps) > 0 && !a.confirm(ctx, fmt.Sprintf("\nRepair connector %q?", plan.Connector)):
		return config.Errorf("nothing is changed: answer yes, or pass --yes")
	}
	return a.followPlan(ctx, repair, m)
}

func (a *app) followPlan(ctx context.Context, repair *exporter.Repair, m *metrics.Metrics) error {
	_, err := a.summarized(ctx, exporter.Options{Metrics: m}, func(ctx context.Context, _ exporter.Options) (exporter.Result, error) {
		return repair.Run(ctx, m)
	})
	switch name := repair.Plan.Connector; {
	case err != nil:
	case repair.Plan.State == "":
		a.logger.Warn("the repair is done but for one step: create the connector again under its name, or start its workers", "connector", name)
	default:
		a.logger.Info("the repair is done, and the connector is running", "connector", name)
	}
	return err
}
