{{/* The pod template of a pipeline. It takes a dict of root and pipeline. */}}
{{- define "binlog2kafka.pod" -}}
{{- $p := .pipeline }}
{{- with .root -}}
metadata:
  labels:
    {{- include "binlog2kafka.selector" . | nindent 4 }}
    binlog2kafka/pipeline: {{ $p.fullname }}
    {{- with .Values.podLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations:
    checksum/config: {{ toYaml $p.config | sha256sum }}
    {{- with .Values.podAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  restartPolicy: {{ $p.stays | ternary "Always" "Never" }}
  serviceAccountName: {{ include "binlog2kafka.serviceAccount" . }}
  automountServiceAccountToken: false
  # A service's variables could be taken for settings.
  enableServiceLinks: false
  securityContext: {{ toYaml .Values.podSecurityContext | nindent 4 }}
  {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
  {{- with get $.root.Values $key }}
  {{ $key }}: {{ toYaml . | nindent 4 }}
  {{- end }}
  {{- end }}
  {{- if or .Values.initContainers .Values.sidecars $p.fetches }}
  initContainers:
    {{- range .Values.initContainers }}
    - {{ mergeOverwrite (dict "securityContext" (deepCopy $.root.Values.securityContext)) . | toYaml | nindent 6 }}
    {{- end }}
    {{- range .Values.sidecars }}
    - {{ mergeOverwrite (dict "restartPolicy" "Always" "securityContext" (deepCopy $.root.Values.securityContext)) . | toYaml | nindent 6 }}
    {{- end }}
    {{- if $p.fetches }}
    - name: fetch
      restartPolicy: Always
      args: [fetch, --config=/config/settings.yaml]
      ports:
        - {name: fetch-metrics, containerPort: 9465}
      livenessProbe:
        httpGet: {path: /healthz, port: fetch-metrics}
        timeoutSeconds: 5
        failureThreshold: 6
      {{- include "binlog2kafka.container" (dict "root" . "resources" .Values.fetch.resources) | nindent 6 }}
        {{- if $p.binlogs.url }}
        - {name: spill, mountPath: /spill}
        {{- else }}
        - {name: binlogs, mountPath: /binlogs, subPath: {{ $p.binlogs.subPath | quote }}}
        {{- end }}
    {{- end }}
  {{- end }}
  containers:
    - name: binlog2kafka
      args: {{ concat (list .Values.command "--config=/config/settings.yaml") $p.args | toJson }}
      {{- if or $p.stays (and (has .Values.command (list "run" "repair")) (not (has "--dry-run" $p.args))) }}
      ports:
        - {name: metrics, containerPort: 9464}
        {{- if $p.serves }}
        - {name: mysql, containerPort: 3306}
        {{- end }}
      livenessProbe:
        httpGet: {path: /healthz, port: metrics}
        timeoutSeconds: 5
        failureThreshold: 6
      readinessProbe:
        httpGet: {path: /readyz, port: metrics}
        timeoutSeconds: 5
      {{- end }}
      {{- include "binlog2kafka.container" (dict "root" . "resources" $p.resources) | nindent 6 }}
        - {name: spill, mountPath: /spill}
        {{- if $p.binlogs.volume }}
        - {name: binlogs, mountPath: /binlogs, readOnly: true, subPath: {{ $p.binlogs.subPath | quote }}}
        {{- end }}
        {{- if $p.schema.configMap }}
        - {name: schema, mountPath: /schema, readOnly: true}
        {{- end }}
  volumes:
    - name: config
      configMap: {name: {{ $p.fullname }}}
    - name: spill
      {{- .Values.spill.volume | default (dict "emptyDir" (dict "sizeLimit" .Values.spill.size)) | toYaml | nindent 6 }}
    {{- with $p.binlogs.volume }}
    - name: binlogs
      {{- toYaml . | nindent 6 }}
    {{- end }}
    {{- with $p.schema.configMap }}
    - name: schema
      configMap: {name: {{ quote . }}}
    {{- end }}
    {{- range $i, $name := .Values.secrets }}
    - name: secret-{{ $i }}
      secret: {secretName: {{ quote $name }}}
    {{- end }}
    {{- with .Values.extraVolumes }}{{ toYaml . | nindent 4 }}{{ end }}
{{- end }}
{{- end }}

{{/* What our containers share. It takes a dict of root and resources, and ends in the list of mounts. */}}
{{- define "binlog2kafka.container" -}}
{{- $values := .root.Values -}}
image: {{ printf "%s:%s" $values.image.repository ($values.image.tag | default .root.Chart.AppVersion) | quote }}
imagePullPolicy: {{ $values.image.pullPolicy }}
env:
  - name: GOMEMLIMIT
    value: {{ div (mul (include "binlog2kafka.mebibytes" .resources.limits.memory) 9) 10 }}MiB
  {{- with $values.env }}{{ toYaml . | nindent 2 }}{{ end }}
{{- with $values.envFrom }}
envFrom: {{ toYaml . | nindent 2 }}
{{- end }}
resources: {{ toYaml .resources | nindent 2 }}
securityContext: {{ toYaml $values.securityContext | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
volumeMounts:
  - {name: config, mountPath: /config, readOnly: true}
  {{- range $i, $name := $values.secrets }}
  - {name: secret-{{ $i }}, mountPath: /secrets/{{ $name }}, readOnly: true}
  {{- end }}
  {{- with $values.extraVolumeMounts }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end }}
