global:
  scrape_interval: 5s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: binlog2kafka
    static_configs:
      # The dashboard and the alerts tell replays apart by this label.
      - targets: ["binlog2kafka:9464"]
        labels: {pipeline: binlog}
