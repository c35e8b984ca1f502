# Keeps checking a Debezium connector's topics against an archive that grows. Without source.follow it is a Job, which fails on a finding.
command: audit
config:
  connector:
    config: http://connect:8083/connectors/shop
  kafka:
    brokers: [kafka-0.kafka:9092, kafka-1.kafka:9092]
  source:
    follow: true
binlogs:
  volume:
    persistentVolumeClaim: {claimName: binlogs, readOnly: true}
podMonitor:
  enabled: true
prometheusRule:
  enabled: true
