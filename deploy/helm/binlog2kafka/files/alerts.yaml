groups:
  - name: binlog2kafka
    rules:
      - alert: Binlog2kafkaStalled
        expr: |
          time() - binlog2kafka_last_progress_timestamp_seconds{pipeline=~".+"} > 600
          and binlog2kafka_source_done_bytes < binlog2kafka_source_bytes
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} has work left, and makes no progress"
          runbook_url: docs/runbook.md#binlog2kafkastalled
      # An error that ends the run may be there from the first scrape, so it is no increase.
      - alert: Binlog2kafkaErrors
        expr: |
          max_over_time(binlog2kafka_errors_total{pipeline=~".+", kind!="kafka"}[15m]) > 0
          or increase(binlog2kafka_errors_total{pipeline=~".+", kind="kafka"}[15m]) > 3
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} has errors of kind {{ $labels.kind }}"
          runbook_url: docs/runbook.md#binlog2kafkaerrors
      - alert: Binlog2kafkaJobFailed
        expr: kube_job_failed{job_name=~".*binlog2kafka.*", condition="true"} > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The Job {{ $labels.job_name }} has failed"
          runbook_url: docs/runbook.md#binlog2kafkajobfailed
      # On a busy server some transaction is always prepared, so this asks that it is the same one.
      - alert: Binlog2kafkaXAUndecided
        expr: |
          (binlog2kafka_xa_oldest_prepare_timestamp_seconds{pipeline=~".+"} > 0)
          == binlog2kafka_xa_oldest_prepare_timestamp_seconds offset 1h
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} has had an XA transaction undecided for over an hour"
          runbook_url: docs/runbook.md#binlog2kafkaxaundecided
      - alert: Binlog2kafkaAuditFindings
        expr: binlog2kafka_audit_findings{pipeline=~".+"} > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The topics of {{ $labels.pipeline }} differ from the log in {{ $value }} changes or records"
          runbook_url: docs/runbook.md#binlog2kafkaauditfindings
      # An audit that can't check has no findings either.
      - alert: Binlog2kafkaAuditStalled
        expr: time() - binlog2kafka_audit_last_success_timestamp_seconds{pipeline=~".+"} > 600
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "The audit of {{ $labels.pipeline }} is not up to date"
          runbook_url: docs/runbook.md#binlog2kafkaauditstalled
      - alert: Binlog2kafkaAuditUnsent
        expr: time() - (binlog2kafka_audit_oldest_unsent_timestamp_seconds{pipeline=~".+"} > 0) > 1800
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The writer of {{ $labels.pipeline }} has yet to send a change that is over half an hour old"
          runbook_url: docs/runbook.md#binlog2kafkaauditunsent
