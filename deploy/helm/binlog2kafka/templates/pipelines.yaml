{{- range $p := (include "binlog2kafka.pipelines" . | fromYaml).list }}
{{- $pod := include "binlog2kafka.pod" (dict "root" $ "pipeline" $p) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $p.fullname }}
  labels: {{ include "binlog2kafka.labels" $ | nindent 4 }}
data:
  settings.yaml: | {{- toYaml $p.config | nindent 4 }}
---
{{- if $p.serves }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $p.fullname }}
  labels: {{ include "binlog2kafka.labels" $ | nindent 4 }}
spec:
  selector:
    {{- include "binlog2kafka.selector" $ | nindent 4 }}
    binlog2kafka/pipeline: {{ $p.fullname }}
  ports:
    - {name: mysql, port: 3306, targetPort: mysql}
---
{{- end }}
{{- if $p.stays }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $p.fullname }}
  labels: {{ include "binlog2kafka.labels" $ | nindent 4 }}
spec:
  # A second instance would only fence the first, or do the same again.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "binlog2kafka.selector" $ | nindent 6 }}
      binlog2kafka/pipeline: {{ $p.fullname }}
  template: {{ $pod | nindent 4 }}
{{- else }}
{{- /* A Job's template can't change, so each upgrade makes a new Job. A reset runs again only if its values change. */}}
{{- $revision := eq $.Values.command "reset" | ternary 0 $.Release.Revision }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $p.fullname }}-{{ printf "%s%d" $pod $revision | sha256sum | trunc 6 }}
  labels: {{ include "binlog2kafka.labels" $ | nindent 4 }}
spec:
  backoffLimit: {{ $.Values.job.backoffLimit }}
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
      # Wrong settings, bad input, another instance, or an audit's findings: no retry helps.
      - action: FailJob
        onExitCodes: {containerName: binlog2kafka, operator: In, values: [2, 3, 4, 5]}
  template: {{ $pod | nindent 4 }}
{{- end }}
{{- end }}
