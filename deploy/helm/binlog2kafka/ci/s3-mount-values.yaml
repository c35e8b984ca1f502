# An archive in S3, mounted read-only by the Mountpoint CSI driver: nothing is copied, and a replay starts at once.
# The claim is bound to a volume such as:
#
#   apiVersion: v1
#   kind: PersistentVolume
#   metadata: {name: s3-binlogs}
#   spec:
#     capacity: {storage: 1Gi}
#     accessModes: [ReadOnlyMany]
#     mountOptions: [read-only, allow-other, uid=65532]
#     csi: {driver: s3.csi.aws.com, volumeHandle: s3-binlogs, volumeAttributes: {bucketName: backups}}
config:
  kafka: {brokers: [kafka:9092], topic: shop}
binlogs:
  volume:
    persistentVolumeClaim: {claimName: s3-binlogs, readOnly: true}
  subPath: binlogs
networkPolicy: {enabled: true}
