package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/audit"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/internal/report"
	"github.com/binlog2kafka/binlog2kafka/metrics"
)

var mendFlags = []settingFlag{
	{name: "snapshot", key: "source.snapshot", value: "DUMP", usage: "also make the topics agree with this dump; a new connector's are built from it"},
}

type repairChoices struct{ yes, dryRun, asJSON bool }

func (a *app) repairCommand() *cobra.Command {
	var choices repairChoices
	command := &cobra.Command{
		Use:   "repair [PATH...]",
		Short: "Send what a connector's topics lack, wherever the hole is, and have the connector go on",
		Long: "Reads the connector's settings, offset and schema history, audits its topics, and prints a plan. On a yes\n" +
			"it stops the connector, publishes what is missing, sees it running, and audits again. With --format maxwell\n" +
			"or canal you stop and start the tool. If it is killed, the same command carries on. It ends with status 5\n" +
			"if findings are left. Consumers must set isolation.level=read_committed.",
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
	a.addFlags(command.Flags(), pipelineFlags, connectorFlags, repairFlags, mendFlags, archiveFlags, schemaFlags,
		startFlags, stopFlags, filterFlags, topicFlags, formatFlags, partitionFlags, compressionFlags, listenFlags)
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
	case !choices.yes && len(plan.Steps) > 0 && !a.confirm(ctx, question(plan)):
		return config.Errorf("nothing is changed: answer yes, or pass --yes")
	}
	return a.followPlan(ctx, repair, m)
}

func question(plan *exporter.Plan) string {
	if plan.Version == "" {
		return fmt.Sprintf("\nIs %s stopped, and shall its topics be repaired?", plan.Connector)
	}
	return fmt.Sprintf("\nRepair connector %q?", plan.Connector)
}

func (a *app) followPlan(ctx context.Context, repair *exporter.Repair, m *metrics.Metrics) error {
	_, err := a.summarized(ctx, exporter.Options{Metrics: m}, func(ctx context.Context, _ exporter.Options) (exporter.Result, error) {
		return repair.Run(ctx, m)
	})
	switch name := repair.Plan.Connector; {
	case err != nil:
		return err
	case len(repair.Plan.Steps) == 0:
	case repair.Plan.Version == "" && repair.Plan.NewOffset != "":
		a.logger.Info("the repair is done: start the tool again, and give it this position unless its own is later", "tool", name, "position", repair.Plan.NewOffset)
	case repair.Plan.Version == "":
		a.logger.Info("the repair is done: start the tool again as it is", "tool", name)
	case repair.Plan.State == "":
		a.logger.Warn("the repair is done but for one step: create the connector again under its name, or start its workers", "connector", name)
	default:
		a.logger.Info("the repair is done, and the connector is running", "connector", name)
	}
	if repair.Findings == 0 {
		return nil
	}
	a.logger.Warn("the topics still have findings, which a repair can't mend as it is", "findings", repair.Findings)
	return cmp.Or(report.Audit(a.console, jsontext.Read[*audit.Report](repair.Audit)), errFindings)
}
