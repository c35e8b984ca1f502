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
  restartPolicy: {{ $p.follows | ternary "Always" "Never" }}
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
  {{- if or .Values.initContainers .Values.sidecars }}
  initContainers:
    {{- range .Values.initContainers }}
    - {{ mergeOverwrite (dict "securityContext" (deepCopy $.root.Values.securityContext)) . | toYaml | nindent 6 }}
    {{- end }}
    {{- range .Values.sidecars }}
    - {{ mergeOverwrite (dict "restartPolicy" "Always" "securityContext" (deepCopy $.root.Values.securityContext)) . | toYaml | nindent 6 }}
    {{- end }}
  {{- end }}
  containers:
    - name: binlog2kafka
      image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      args: {{ concat (list .Values.command "--config=/config/settings.yaml") $p.args | toJson }}
      env:
        - name: GOMEMLIMIT
          value: {{ div (mul (include "binlog2kafka.mebibytes" $p.resources.limits.memory) 9) 10 }}MiB
        {{- with .Values.env }}{{ toYaml . | nindent 8 }}{{ end }}
      {{- with .Values.envFrom }}
      envFrom: {{ toYaml . | nindent 8 }}
      {{- end }}
      {{- if eq .Values.command "run" }}
      ports:
        - {name: metrics, containerPort: 9464}
      livenessProbe:
        httpGet: {path: /healthz, port: metrics}
        timeoutSeconds: 5
        failureThreshold: 6
      readinessProbe:
        httpGet: {path: /readyz, port: metrics}
        timeoutSeconds: 5
      {{- end }}
      resources: {{ toYaml $p.resources | nindent 8 }}
      securityContext: {{ toYaml .Values.securityContext | nindent 8 }}
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
        - {name: config, mountPath: /config, readOnly: true}
        - {name: spill, mountPath: /spill}
        {{- if $p.binlogs.volume }}
        - {name: binlogs, mountPath: /binlogs, readOnly: true, subPath: {{ $p.binlogs.subPath | quote }}}
        {{- end }}
        {{- if $p.schema.configMap }}
        - {name: schema, mountPath: /schema, readOnly: true}
        {{- end }}
        {{- range $i, $name := .Values.secrets }}
        - {name: secret-{{ $i }}, mountPath: /secrets/{{ $name }}, readOnly: true}
        {{- end }}
        {{- with .Values.extraVolumeMounts }}{{ toYaml . | nindent 8 }}{{ end }}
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
