# The values of a replay, with another command. Install it as a release of its own.
command: status
config:
  kafka:
    brokers: [kafka-0.kafka:9092, kafka-1.kafka:9092]
    topic: shop
    create:
      configs: {retention.ms: 2592000000}
binlogs:
  volume:
    persistentVolumeClaim: {claimName: binlogs, readOnly: true}
schema:
  path: schema.sql
