{{- $name := include "binlog2kafka.name" . }}
{{- if .Values.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $name }}
  labels: {{ merge (include "binlog2kafka.labels" . | fromYaml) .Values.podMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{ include "binlog2kafka.selector" . | nindent 6 }}
  podMetricsEndpoints:
    {{- range prepend (.Values.fetch.enabled | ternary (list "fetch-metrics") list) "metrics" }}
    - port: {{ . }}
      interval: {{ $.Values.podMonitor.interval }}
      relabelings:
        - {sourceLabels: [__meta_kubernetes_pod_label_binlog2kafka_pipeline], targetLabel: pipeline}
    {{- end }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
{{- $pipelines := list }}
{{- range (include "binlog2kafka.pipelines" . | fromYaml).list }}{{ $pipelines = append $pipelines .fullname }}{{ end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  labels: {{ merge (include "binlog2kafka.labels" . | fromYaml) .Values.prometheusRule.labels | toYaml | nindent 4 }}
spec:
  {{- /* Narrowed to this release, so that two releases don't both alert. */}}
  {{- .Files.Get "files/alerts.yaml"
    | replace `pipeline=~".+"` (printf `namespace=%q, pipeline=~%q` .Release.Namespace (join "|" $pipelines))
    | replace `job_name=~".*binlog2kafka.*"` (printf `namespace=%q, job_name=~"(%s)-[0-9a-f]{6}"` .Release.Namespace (join "|" $pipelines))
    | replace "docs/runbook.md" .Values.prometheusRule.runbookURL
    | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}.dashboard
  labels: {{ merge (include "binlog2kafka.labels" . | fromYaml) .Values.dashboard.labels | toYaml | nindent 4 }}
data:
  binlog2kafka.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
