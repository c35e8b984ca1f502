# promtool test rules deploy/alerts_test.yaml
rule_files: [helm/binlog2kafka/files/alerts.yaml]
tests:
  - name: stalled, but not one that has caught up or one that moves
    interval: 1m
    input_series:
      - {series: 'binlog2kafka_source_bytes{pipeline="stuck"}', values: 100x30}
      - {series: 'binlog2kafka_source_done_bytes{pipeline="stuck"}', values: 40x30}
      - {series: 'binlog2kafka_last_progress_timestamp_seconds{pipeline="stuck"}', values: 1x30}
      - {series: 'binlog2kafka_source_bytes{pipeline="idle"}', values: 100x30}
      - {series: 'binlog2kafka_source_done_bytes{pipeline="idle"}', values: 100x30}
      - {series: 'binlog2kafka_last_progress_timestamp_seconds{pipeline="idle"}', values: 1x30}
      - {series: 'binlog2kafka_source_bytes{pipeline="busy"}', values: 100x30}
      - {series: 'binlog2kafka_source_done_bytes{pipeline="busy"}', values: 0+1x30}
      - {series: 'binlog2kafka_last_progress_timestamp_seconds{pipeline="busy"}', values: 0+60x30}
    alert_rule_test:
      - {alertname: Binlog2kafkaStalled, eval_time: 12m}
      - alertname: Binlog2kafkaStalled
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, pipeline: stuck}
            exp_annotations: {summary: "stuck has work left, and makes no progress", runbook_url: "docs/runbook.md#binlog2kafkastalled"}
  - name: an error seen in a single scrape, and many recoveries, but not one
    interval: 1m
    input_series:
      - {series: 'binlog2kafka_errors_total{pipeline="ended", kind="input"}', values: 1 stale}
      - {series: 'binlog2kafka_errors_total{pipeline="shaky", kind="kafka"}', values: 0+1x10}
      - {series: 'binlog2kafka_errors_total{pipeline="fine", kind="kafka"}', values: 0 1x10}
    alert_rule_test:
      - alertname: Binlog2kafkaErrors
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: warning, pipeline: ended, kind: input}
            exp_annotations: {summary: ended has errors of kind input, runbook_url: "docs/runbook.md#binlog2kafkaerrors"}
          - exp_labels: {severity: warning, pipeline: shaky, kind: kafka}
            exp_annotations: {summary: shaky has errors of kind kafka, runbook_url: "docs/runbook.md#binlog2kafkaerrors"}
  - name: a failed Job of ours
    interval: 1m
    input_series:
      - {series: 'kube_job_failed{job_name="shop-binlog2kafka-0a1b2c", condition="true"}', values: 1x5}
      - {series: 'kube_job_failed{job_name="backup", condition="true"}', values: 1x5}
    alert_rule_test:
      - alertname: Binlog2kafkaJobFailed
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job_name: shop-binlog2kafka-0a1b2c, condition: "true"}
            exp_annotations: {summary: The Job shop-binlog2kafka-0a1b2c has failed, runbook_url: "docs/runbook.md#binlog2kafkajobfailed"}
  - name: one XA transaction for long, but not a stream of them or none
    interval: 1m
    input_series:
      - {series: 'binlog2kafka_xa_oldest_prepare_timestamp_seconds{pipeline="held"}', values: 500x80}
      - {series: 'binlog2kafka_xa_oldest_prepare_timestamp_seconds{pipeline="busy"}', values: 500+60x80}
      - {series: 'binlog2kafka_xa_oldest_prepare_timestamp_seconds{pipeline="none"}', values: 0x80}
    alert_rule_test:
      - {alertname: Binlog2kafkaXAUndecided, eval_time: 50m}
      - alertname: Binlog2kafkaXAUndecided
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, pipeline: held}
            exp_annotations: {summary: held has had an XA transaction undecided for over an hour, runbook_url: "docs/runbook.md#binlog2kafkaxaundecided"}
  - name: an audit with findings, one that can't check, and a writer that has stopped
    interval: 1m
    input_series:
      - {series: 'binlog2kafka_audit_findings{pipeline="holed"}', values: 0 0 12x10}
      - {series: 'binlog2kafka_audit_findings{pipeline="whole"}', values: 0x12}
      - {series: 'binlog2kafka_audit_last_success_timestamp_seconds{pipeline="blind"}', values: 60x40}
      - {series: 'binlog2kafka_audit_last_success_timestamp_seconds{pipeline="whole"}', values: 0+60x40}
      - {series: 'binlog2kafka_audit_oldest_unsent_timestamp_seconds{pipeline="stopped"}', values: 60x40}
      - {series: 'binlog2kafka_audit_oldest_unsent_timestamp_seconds{pipeline="lagging"}', values: 1+60x40}
      - {series: 'binlog2kafka_audit_oldest_unsent_timestamp_seconds{pipeline="whole"}', values: 0x40}
    alert_rule_test:
      - alertname: Binlog2kafkaAuditFindings
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, pipeline: holed}
            exp_annotations: {summary: The topics of holed differ from the log in 12 changes or records, runbook_url: "docs/runbook.md#binlog2kafkaauditfindings"}
      - alertname: Binlog2kafkaAuditStalled
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, pipeline: blind}
            exp_annotations: {summary: The audit of blind is not up to date, runbook_url: "docs/runbook.md#binlog2kafkaauditstalled"}
      - alertname: Binlog2kafkaAuditUnsent
        eval_time: 39m
        exp_alerts:
          - exp_labels: {severity: warning, pipeline: stopped}
            exp_annotations:
              {summary: The writer of stopped has yet to send a change that is over half an hour old, runbook_url: "docs/runbook.md#binlog2kafkaauditunsent"}
