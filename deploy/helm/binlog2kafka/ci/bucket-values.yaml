# An archive in S3, read where it lies, with the role of the pod's service account. Kafka is Amazon MSK, under the same role.
# On GKE the annotation is iam.gke.io/gcp-service-account. On AKS it is azure.workload.identity/client-id,
# with podLabels: {azure.workload.identity/use: "true"}.
config:
  kafka:
    brokers: [b-1.shop.example.c2.kafka.eu-west-1.amazonaws.com:9098]
    topic: shop
    sasl: {mechanism: aws-msk-iam}
binlogs:
  url: s3://backups/binlogs?region=eu-west-1
schema: {path: schema.sql}
serviceAccount:
  annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::123456789012:role/binlog2kafka"}
networkPolicy: {enabled: true}
