# For a store that binlogs.url can't name, an init container copies the archive first. The node needs room for all of it.
config:
  kafka: {brokers: [kafka:9092], topic: shop}
binlogs:
  volume:
    emptyDir: {sizeLimit: 100Gi}
initContainers:
  - name: copy
    image: amazon/aws-cli:2.31.0
    args: [s3, sync, "s3://backups/binlogs", /binlogs]
    env: [{name: HOME, value: /spill}]
    envFrom: [{secretRef: {name: s3-credentials}}]
    volumeMounts: [{name: binlogs, mountPath: /binlogs}, {name: spill, mountPath: /spill}]
