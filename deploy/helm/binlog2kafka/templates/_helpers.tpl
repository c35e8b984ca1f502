{{/* Short enough for a pipeline's name and a Job's hash to follow. */}}
{{- define "binlog2kafka.name" -}}
{{- $name := contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) -}}
{{- if gt (len $name) 32 }}{{ $name = printf "%s-%s" (trunc 26 $name | trimAll "-.") (sha256sum $name | trunc 5) }}{{ end -}}
{{- $name -}}
{{- end }}

{{- define "binlog2kafka.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "binlog2kafka.labels" -}}
{{ include "binlog2kafka.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "binlog2kafka.serviceAccount" -}}
{{- .Values.serviceAccount.name | default (.Values.serviceAccount.create | ternary (include "binlog2kafka.name" .) "default") -}}
{{- end }}

{{/* A quantity in Mi or Gi, as a number of Mi. */}}
{{- define "binlog2kafka.mebibytes" -}}
{{- mul (regexFind "^[0-9]+" . | atoi) (hasSuffix "Gi" . | ternary 1024 1) -}}
{{- end }}

{{/* Each pipeline with the shared values merged in, and its whole settings, as YAML under "list". */}}
{{- define "binlog2kafka.pipelines" -}}
{{- $list := list }}
{{- $names := list }}
{{- $folders := list }}
{{- range $own := .Values.pipelines | default (list (dict "name" "")) }}
  {{- if has $own.name $names }}{{ fail (printf "two pipelines are named %s" $own.name) }}{{ end }}
  {{- $names = append $names $own.name }}
  {{- $p := mergeOverwrite (deepCopy (pick $.Values "config" "args" "binlogs" "schema" "resources")) (deepCopy $own) }}
  {{- with dig "binlogs" "volume" dict $own }}{{ $_ := set $p.binlogs "volume" . }}{{ $_ := set $p.binlogs "url" "" }}{{ end }}
  {{- if dig "binlogs" "url" "" $own }}{{ $_ := set $p.binlogs "volume" dict }}{{ end }}
  {{- if and $p.binlogs.url $p.binlogs.volume }}{{ fail "set one of binlogs.url and binlogs.volume" }}{{ end }}
  {{- if regexMatch "(?i)://[^/]*@|[?&](sig|[a-z-]*signature)=" ($p.binlogs.url | default "") }}
    {{- fail "binlogs.url would put a credential into a ConfigMap: give that in envFrom" }}
  {{- end }}
  {{- $archive := $p.binlogs.url | default (empty $p.binlogs.volume | ternary "" "/binlogs") }}
  {{- $_ := set $p "fullname" (list (include "binlog2kafka.name" $) $own.name | compact | join "-") }}

  {{- $topic := dig "kafka" "topic" "" $p.config | toString }}
  {{- $connector := dig "connector" "config" "" $p.config }}
  {{- if regexMatch "://[^/]*@" $connector }}
    {{- fail "config.connector.config would put a password into a ConfigMap: leave that out, and give the whole URL as BINLOG2KAFKA_CONNECTOR_CONFIG in env" }}
  {{- end }}
  {{- range $.Values.env }}{{ if eq .name "BINLOG2KAFKA_CONNECTOR_CONFIG" }}{{ $connector = .name }}{{ $_ := set $p "connectorInEnv" true }}{{ end }}{{ end }}
  {{- if and (eq $.Values.command "repair") (not (and $connector (or (has "--yes" $p.args) (has "--dry-run" $p.args)))) }}
    {{- fail "repair needs config.connector.config or BINLOG2KAFKA_CONNECTOR_CONFIG in env, and --dry-run or --yes in args" }}
  {{- end }}
  {{- if and (not (has $.Values.command (list "verify" "serve"))) (not (and (or $topic $connector) (dig "kafka" "brokers" "" $p.config))) }}
    {{- fail "set config.kafka.brokers, and config.kafka.topic or config.connector.config" }}
  {{- end }}
  {{- if and (has $.Values.command (list "run" "repair" "audit" "serve" "verify")) (not $archive) }}
    {{- fail "set binlogs.url to the archive's bucket, or binlogs.volume to the archive's volume source, such as {persistentVolumeClaim: {claimName: binlogs}}" }}
  {{- end }}
  {{- if and (eq $.Values.command "reset") (not (has "--yes" $p.args)) }}{{ fail "reset changes the checkpoint: add --yes to args" }}{{ end }}

  {{- $source := dict }}
  {{- with $archive }}{{ $_ := set $source "paths" (list .) }}{{ end }}
  {{- $folder := splitList "?" ($archive | default "/binlogs") | first | trimSuffix "/" }}
  {{- $schema := contains "://" $p.schema.path | ternary $p.schema.path (printf "%s/%s" $folder $p.schema.path) }}
  {{- with list (empty $p.schema.configMap | ternary "" "/schema") (empty $p.schema.path | ternary "" $schema) | compact }}
    {{- $_ := set $source "schema" . }}
  {{- end }}
  {{- /* Past the volume's size the pod would be evicted, again and again, with no word of why. */}}
  {{- $spill := dict "dir" "/spill" "max_size" (printf "%dMiB" (div (mul (include "binlog2kafka.mebibytes" $.Values.spill.size) 9) 10)) }}
  {{- $_ := set $p "serves" (eq $.Values.command "serve") }}
  {{- $_ := set $p "follows" (and (has $.Values.command (list "run" "audit")) (dig "source" "follow" false $p.config)) }}
  {{- $_ := set $p "stays" (or $p.follows $p.serves) }}
  {{- $_ := set $p "config" (mergeOverwrite (dict "source" $source "spill" $spill "metrics" (dict "linger" $.Values.job.linger)) $p.config) }}
  {{- $_ := set $p.config.metrics "listen" ":9464" }}
  {{- if $p.serves }}
    {{- if not (and (dig "serve" "user" "" $p.config) (or (dig "serve" "password_file" "" $p.config) $.Values.env $.Values.envFrom)) }}
      {{- fail "serve needs config.serve.user, and config.serve.password_file in a Secret, or BINLOG2KAFKA_SERVE_PASSWORD in env" }}
    {{- end }}
    {{- $_ := set $p.config.serve "address" ":3306" }}
  {{- end }}
  {{- $_ := set $p "fetches" (and $.Values.fetch.enabled (has $.Values.command (list "run" "audit"))) }}
  {{- if $p.fetches }}
    {{- if not (and $p.follows (dig "fetch" "server" "" $p.config) (dig "fetch" "user" "" $p.config)) }}
      {{- fail "fetch needs config.source.follow, config.fetch.server and config.fetch.user" }}
    {{- end }}
    {{- $folder := toJson $p.binlogs }}
    {{- if and (has $folder $folders) (not (hasKey $p.binlogs.volume "emptyDir")) }}{{ fail "fetch needs a URL, a volume or a subPath for each pipeline" }}{{ end }}
    {{- $folders = append $folders $folder }}
    {{- $_ := set $p.config "fetch" (merge (dict "dir" $archive "follow" true "listen" ":9465") $p.config.fetch) }}
  {{- end }}
  {{- /* The name owns the checkpoint, so it must not depend on the release. */}}
  {{- if and $own.name (not (dig "config" "name" "" $own)) }}
    {{- $_ := set $p.config "name" (list ($p.config.name | default $topic | toString) $own.name | compact | join "-") }}
  {{- end }}
  {{- if has $.Values.only (list "" $own.name) }}{{ $list = append $list $p }}{{ end }}
{{- end }}
{{- if not $list }}{{ fail (printf "only is %s, and no pipeline has that name" .Values.only) }}{{ end }}
{{- toYaml (dict "list" $list) }}
{{- end }}
