module github.com/binlog2kafka/binlog2kafka/deploy/dashboard

go 1.26.0

require github.com/grafana/grafana-foundation-sdk/go v0.0.22
