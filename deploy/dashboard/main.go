// Command dashboard prints the Grafana dashboard. `make dashboard` puts it in the chart.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

func source() common.DataSourceRef {
	return common.DataSourceRef{Type: new("prometheus"), Uid: new("${datasource}")}
}

// ours selects a metric of the chosen pipelines.
func ours(metric string) string { return "binlog2kafka_" + metric + `{pipeline=~"$pipeline"}` }

// latest hides that a pipeline can be several pods, one after the other.
func latest(metric string) string { return "max by (pipeline) (" + ours(metric) + ")" }

// moment is in Grafana's milliseconds, and has no value for a timestamp of zero.
func moment(metric string) string { return "1000 * (" + latest(metric) + " > 0)" }

func rate(metric string, by ...string) string {
	return fmt.Sprintf("sum by (%s) (rate(%s[$__rate_interval]))", strings.Join(append([]string{"pipeline"}, by...), ", "), ours(metric))
}

// speed is in bytes of the archive a second. It is taken for each pod, so a resume is no jump.
func speed(window string) string {
	return fmt.Sprintf("max by (pipeline) (clamp_min(deriv((%s > 0)[%s:5s]), 0))", ours("source_done_bytes"), window)
}

func query(expression, legend string) *prometheus.DataqueryBuilder {
	return prometheus.NewDataqueryBuilder().Expr(expression).LegendFormat(strings.TrimSpace("{{pipeline}} " + legend))
}

func figure(title, description, unit, expression string) *stat.PanelBuilder {
	return stat.NewPanelBuilder().Title(title).Description(description).Unit(unit).Datasource(source()).Span(6).Height(5).
		ColorMode(common.BigValueColorModeNone).GraphMode(common.BigValueGraphModeNone).
		ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"})).
		WithTarget(query(expression, "").RefId("A"))
}

func graph(title, description, unit string, queries ...*prometheus.DataqueryBuilder) *timeseries.PanelBuilder {
	panel := timeseries.NewPanelBuilder().Title(title).Description(description).Unit(unit).Datasource(source()).Span(8).Height(8).FillOpacity(10).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom))
	for i, q := range queries {
		panel.WithTarget(q.RefId(string(rune('A' + i))))
	}
	return panel
}

func addReplay(board *dashboard.DashboardBuilder) { //nolint:staticcheck // only the classic model loads in Grafana before 12
	left := latest("source_bytes") + " - " + latest("source_done_bytes")
	eventTime := moment("checkpoint_event_timestamp_seconds")
	quantile := func(q string) string {
		return "histogram_quantile(" + q + ", " + rate("kafka_commit_duration_seconds_bucket", "le") + ")"
	}
	board.WithPanel(figure("Done", "The share of the archive that is committed in Kafka.", "percentunit",
		latest("source_done_bytes")+" / ("+latest("source_bytes")+" > 0)").Decimals(1))
	board.WithPanel(figure("Time left", "At the speed of the last five minutes.", "dtdurations", "("+left+") / clamp_min("+speed("5m")+", 1)"))
	board.WithPanel(figure("Position in event time", "When the last published transaction was committed on its server.", "dateTimeAsIso", eventTime))
	board.WithPanel(figure("Undecided XA", "Prepared transactions that wait for their commit.", "short", latest("xa_pending")))
	board.WithPanel(graph("Left to do", "Bytes of the archive, as it lies on disk.", "bytes", query(left, "")).Min(0))
	board.WithPanel(graph("Bytes", "Read from the archive, and published before compression.", "Bps",
		query(speed("1m"), "read"), query(rate("record_bytes_total"), "published")).Min(0))
	board.WithPanel(graph("Rows", "Committed in Kafka, a second.", "short", query(rate("rows_total", "op"), "{{op}}")).Min(0))
	board.WithPanel(graph("Commit latency", "Writing the checkpoint and committing.", "s", query(quantile("0.5"), "median"), query(quantile("0.99"), "99%")).Min(0))
	board.WithPanel(graph("Kafka", "Retries a second, and the share of time spent waiting for a quota.", "short",
		query(rate("kafka_retries_total"), "retries"), query(rate("kafka_throttled_seconds_total"), "throttled")).Min(0))
	board.WithPanel(graph("Errors by kind", "Since the pod started. Those of kind kafka are recovered from.", "short",
		query("sum by (pipeline, kind) ("+ours("errors_total")+")", "{{kind}}")).Min(0))
	board.WithPanel(graph("Event time", "How the replay moves through the log.", "dateTimeAsIso", query(eventTime, "")))
	board.WithPanel(graph("Waiting", "1 while a run that follows its archive waits for something.", "short",
		query("max by (pipeline, reason) ("+ours("source_waiting")+")", "{{reason}}")).Min(0))
	board.WithPanel(graph("Memory", "Resident.", "bytes",
		query(`max by (pipeline) (process_resident_memory_bytes{pipeline=~"$pipeline"} and on (pipeline, instance) binlog2kafka_build_info)`, "")).Min(0))
}

func addAudit(board *dashboard.DashboardBuilder) { //nolint:staticcheck // as above
	board.WithRow(dashboard.NewRowBuilder("Audit"))
	board.WithPanel(figure("Findings", "Changes that the topics lack, and records that differ from the log.", "short", latest("audit_findings")).Span(4).Height(8))
	board.WithPanel(figure("Checked to", "When the last transaction that is checked was committed.", "dateTimeAsIso",
		moment("audit_checked_event_timestamp_seconds")).Span(4).Height(8))
	board.WithPanel(graph("Classes", "All but the changes that are present.", "short",
		query(`max by (pipeline, class) (binlog2kafka_audit_records{pipeline=~"$pipeline", class!="present"})`, "{{class}}")).Min(0))
	unsent := latest("audit_oldest_unsent_timestamp_seconds")
	board.WithPanel(graph("Behind", "Since the audit was last up to date, and the age of the oldest change that is not sent yet.", "s",
		query("time() - ("+latest("audit_last_success_timestamp_seconds")+" > 0)", "audit"), query("(time() - "+unsent+") * ("+unsent+" > bool 0)", "writer")).Min(0))
}

func build() (dashboard.Dashboard, error) { //nolint:staticcheck // as above
	board := dashboard.NewDashboardBuilder("binlog2kafka") //nolint:staticcheck // as above
	board.Uid("binlog2kafka").Tags([]string{"binlog2kafka"}).Timezone("utc").Refresh("10s").Time("now-1h", "now").Tooltip(dashboard.DashboardCursorSyncCrosshair)
	board.WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type("prometheus"))
	board.WithVariable(dashboard.NewQueryVariableBuilder("pipeline").Label("Pipeline").Datasource(source()).
		Query(dashboard.StringOrMap{String: new("label_values(binlog2kafka_build_info, pipeline)")}).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged).Multi(true).IncludeAll(true).AllValue(".+"))
	addReplay(board)
	addAudit(board)
	return board.Build()
}

func main() {
	built, err := build()
	if err == nil {
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		err = encoder.Encode(built)
	}
	if err != nil {
		log.Fatal(err)
	}
}
