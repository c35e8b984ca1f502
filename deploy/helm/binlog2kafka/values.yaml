# The image isn't published: `make image PUSH=NAME:TAG` builds it, and pushes it where the cluster can pull.
image:
  repository: binlog2kafka
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

# run, repair, audit, serve, verify, status or reset. All are Jobs, except serve, and run or audit with config.source.follow, which are Deployments.
command: run
# More arguments. reset needs --yes among them, and repair needs --yes or --dry-run.
args: []

# The settings of docs/settings.md. kafka.brokers is needed, and kafka.topic or connector.config; for serve, only its account.
# source.paths is the archive unless it is given. Secrets don't belong here: see secrets and env.
config: {}

# The archive, as one of:
binlogs:
  # A bucket's URL, such as s3://backups/binlogs?region=eu-west-1. Its credentials come from serviceAccount.annotations or envFrom.
  url: ""
  # A volume to mount read-only at /binlogs. It is any volume source, such as {persistentVolumeClaim: {claimName: binlogs}}.
  volume: {}
  subPath: ""

# Table definitions, from one or both of:
schema:
  configMap: "" # whose keys end in .sql, .sql.gz or .sql.zst
  path: "" # a file or a folder in the archive, or a bucket's URL

# Secrets to mount, each at /secrets/NAME. They are read again on every new connection.
secrets: []
env: []
envFrom: []

# Pipelines to run side by side. Each has a name, and can override config, args, binlogs, schema and resources.
# With none, there is one.
pipelines: []
# Only the pipeline of this name, as for a reset.
only: ""

# A sidecar that copies a live server's binlogs to the archive, by the settings in config.fetch.
# It needs config.source.follow, and a bucket or a volume that the pod can write to, as with podSecurityContext.fsGroup.
fetch:
  enabled: false
  resources:
    requests: {cpu: 100m, memory: 64Mi}
    limits: {memory: 256Mi} # an event needs about three times its size

initContainers: []
# These start before the replay and end with it, so that a Job can finish.
sidecars: []
extraVolumes: []
extraVolumeMounts: []

# GOMEMLIMIT is nine tenths of the memory limit. A large row needs four to seven times its size.
resources:
  requests: {cpu: "1", memory: 256Mi}
  limits: {memory: 512Mi}

# Where a large transaction waits for its commit. It must hold the largest, which verify reports.
spill:
  size: 10Gi
  # Another volume source in place of an emptyDir of that size. Most need podSecurityContext.fsGroup to be writable.
  volume: {}

job:
  # Tries after exit status 1 or a crash. Statuses 2 to 5 fail the Job at once, and evictions don't count.
  backoffLimit: 6
  # How long a finished run stays up for a last scrape.
  linger: 45s

serviceAccount:
  create: true
  name: ""
  annotations: {}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  # MySQL's files are often for their owner and group alone: add that group here.
  supplementalGroups: []
  seccompProfile: {type: RuntimeDefault}
# Also the default of init containers and sidecars.
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""

# These two need the Prometheus Operator.
podMonitor:
  enabled: false
  interval: 15s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
  # Where your copy of docs/runbook.md is.
  runbookURL: docs/runbook.md

# A ConfigMap for Grafana's sidecar.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}

# Lets in only scrapes, and lets out only DNS and the rules in egress. For serve, what comes in is limited even if this is not enabled.
networkPolicy:
  enabled: false
  # Peers that may connect to serve; with none, the pods of this namespace.
  clients: []
  # Peers that may scrape; with none, any may.
  scrapers: []
  # With none, the ports of kafka.brokers, fetch.server, binlogs.url and the URL in connector.config (8083 for one in env) are open, to any address.
  egress: []
  # More ports to open so, such as a schema registry's, or 80 and 988 for the identity agents of EKS and GKE.
  extraPorts: []
