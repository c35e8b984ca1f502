# One server's archive split by table, and another server's beside it.
config:
  kafka: {brokers: [kafka:9092], topic: shop}
binlogs:
  volume:
    persistentVolumeClaim: {claimName: binlogs, readOnly: true}
pipelines:
  - name: clicks
    config:
      kafka: {topic: clicks}
      filter: {include: [shop.click]}
    resources:
      requests: {cpu: "4"}
  - name: rest
    config:
      filter: {exclude: [shop.click]}
  - name: billing
    config:
      kafka: {topic: billing}
      source: {follow: true}
    binlogs:
      volume:
        csi: {driver: nfs.csi.k8s.io, volumeAttributes: {server: backups, share: /billing}}
