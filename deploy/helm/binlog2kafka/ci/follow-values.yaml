# Follows a folder that a sidecar fills from S3, against a secured Kafka, with all the monitoring.
config:
  source: {follow: true}
  kafka:
    brokers: [kafka:9093]
    topic: shop
    tls: {ca_file: /secrets/kafka-ca/ca.crt}
    sasl: {mechanism: scram-sha-512, username: replay, password_file: /secrets/kafka-user/password}
secrets: [kafka-ca, kafka-user]
schema:
  configMap: shop-schema
binlogs:
  volume:
    emptyDir: {sizeLimit: 100Gi}
sidecars:
  - name: sync
    image: amazon/aws-cli:2.31.0
    command: [sh, -c, "while true; do aws s3 sync s3://backups/binlogs /binlogs; sleep 10; done"]
    env: [{name: HOME, value: /spill}]
    volumeMounts: [{name: binlogs, mountPath: /binlogs}, {name: spill, mountPath: /spill}]
serviceAccount:
  annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::111122223333:role/read-binlogs"}
podMonitor: {enabled: true}
prometheusRule: {enabled: true}
dashboard: {enabled: true}
networkPolicy:
  enabled: true
  egress: [{ports: [{port: 9093}, {port: 443}]}]
