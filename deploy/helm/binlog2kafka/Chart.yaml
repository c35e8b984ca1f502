apiVersion: v2
name: binlog2kafka
description: Replays archived MySQL and MariaDB binlogs into Kafka, exactly once
type: application
version: 0.1.0
appVersion: devel
# For pod failure policies and native sidecars.
kubeVersion: ">=1.29.0-0"
keywords: [mysql, mariadb, binlog, kafka, cdc]
