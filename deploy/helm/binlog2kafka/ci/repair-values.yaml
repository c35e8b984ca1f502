# Repairs a Debezium connector. Install it with --dry-run among the args first, and read the plan in the Job's log.
command: repair
args: [--yes]
config:
  connector:
    config: http://connect:8083/connectors/shop
  kafka:
    brokers: [kafka-0.kafka:9092, kafka-1.kafka:9092]
binlogs:
  volume:
    persistentVolumeClaim: {claimName: binlogs, readOnly: true}
networkPolicy:
  enabled: true
  extraPorts: [8081] # the schema registry
