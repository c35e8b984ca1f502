# Lets Kafka Connect's workers read the archive as they would a server's log. The Secret `serve` has the key `password`.
command: serve
config:
  serve:
    user: cdc
    password_file: /secrets/serve/password
secrets: [serve]
binlogs:
  volume:
    persistentVolumeClaim: {claimName: binlogs, readOnly: true}
networkPolicy:
  enabled: true
  clients:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: kafka}
      podSelector:
        matchLabels: {app.kubernetes.io/name: kafka-connect}
