{{- $serves := eq .Values.command "serve" }}
{{- if or .Values.networkPolicy.enabled $serves }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "binlog2kafka.name" . }}
  labels: {{ include "binlog2kafka.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{ include "binlog2kafka.selector" . | nindent 6 }}
  policyTypes: [Ingress{{ if .Values.networkPolicy.enabled }}, Egress{{ end }}]
  ingress:
    - ports: [{port: 9464}{{ if .Values.fetch.enabled }}, {port: 9465}{{ end }}]
      from: {{ toYaml .Values.networkPolicy.scrapers | nindent 8 }}
    {{- if $serves }}
    - ports: [{port: 3306}]
      from: {{ .Values.networkPolicy.clients | default (list (dict "podSelector" dict)) | toYaml | nindent 8 }}
    {{- end }}
  {{- if .Values.networkPolicy.enabled }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- with .Values.networkPolicy.egress }}
    {{- toYaml . | nindent 4 }}
    {{- else }}
    {{- $ports := list }}
    {{- range (include "binlog2kafka.pipelines" . | fromYaml).list }}
    {{- range dig "kafka" "brokers" list .config }}{{ $ports = append $ports (regexFind "[0-9]+$" .) }}{{ end }}
    {{- $url := dig "connector" "config" "" .config }}
    {{- if .connectorInEnv }}{{ $ports = append $ports "8083" }}{{ end }}
    {{- if contains "://" $url }}
    {{- $usual := hasPrefix "https" $url | ternary "443" "80" }}
    {{- $ports = append $ports (regexFind ":[0-9]+$" (urlParse $url).host | trimPrefix ":" | default $usual) }}
    {{- end }}
    {{- if or .binlogs.url (contains "://" (print .schema.path (dig "source" "snapshot" "" .config))) (eq (dig "kafka" "sasl" "mechanism" "" .config) "aws-msk-iam") }}
    {{- $endpoint := regexFind "endpoint=[^&]*" (.binlogs.url | default "") }}
    {{- $usual := contains "http:" $endpoint | ternary "80" "443" }}
    {{- $ports = concat $ports (list "443" (regexFind ":[0-9]+" $endpoint | trimPrefix ":" | default $usual)) }}
    {{- end }}
    {{- if .fetches }}{{ $ports = append $ports (regexFind "[0-9]+$" .config.fetch.server) }}{{ end }}
    {{- end }}
    {{- range uniq $ports }}
    - ports: [{port: {{ . }}}]
    {{- end }}
    {{- end }}
    {{- range .Values.networkPolicy.extraPorts }}
    - ports: [{port: {{ . }}}]
    {{- end }}
  {{- end }}
{{- end }}
