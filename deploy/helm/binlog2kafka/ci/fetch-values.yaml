# Live change capture: a sidecar copies the server's binlogs to a volume, and the replay follows it.
fetch: {enabled: true}
config:
  source: {follow: true}
  fetch:
    server: mysql:3306
    user: archiver
    password_file: /secrets/mysql-archiver/password
    tls: {ca_file: /secrets/mysql-ca/ca.crt}
    compress: true
  kafka: {brokers: [kafka:9092], topic: shop}
secrets: [mysql-archiver, mysql-ca]
binlogs:
  volume:
    persistentVolumeClaim: {claimName: binlogs}
podSecurityContext: {fsGroup: 65532}
podMonitor: {enabled: true}
networkPolicy: {enabled: true}
