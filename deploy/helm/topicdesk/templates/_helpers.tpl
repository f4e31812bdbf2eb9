{{- define "topicdesk.name" -}}
{{- ternary .Release.Name (printf "%s-topicdesk" .Release.Name) (contains "topicdesk" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "topicdesk.selector" -}}
app.kubernetes.io/name: topicdesk
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "topicdesk.labels" -}}
{{ include "topicdesk.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* One value as TOML. Helm's toToml would write every number as a float. */}}
{{- define "topicdesk.toml" -}}
{{- $parts := list -}}
{{- if kindIs "map" . -}}
  {{- range $key, $value := . -}}
    {{- if not (kindIs "invalid" $value) -}}
      {{- $parts = append $parts (printf "%s = %s" (toRawJson $key) (include "topicdesk.toml" $value)) -}}
    {{- end -}}
  {{- end -}}
  { {{ join ", " $parts }} }
{{- else if kindIs "slice" . -}}
  {{- range . }}{{ $parts = append $parts (include "topicdesk.toml" .) }}{{ end -}}
  [{{ join ", " $parts }}]
{{- else -}}
  {{ toRawJson . }}
{{- end -}}
{{- end -}}

{{/* The config as JSON, with what the chart decides. */}}
{{- define "topicdesk.config" -}}
{{- $config := deepCopy .Values.config -}}
{{- $_ := required "config.oidc.issuer is required" $config.oidc.issuer -}}
{{- if not $config.clusters }}{{ fail "config.clusters needs at least one cluster" }}{{ end -}}
{{- $_ = set $config.server "listen" "0.0.0.0:8080" -}}
{{- if not $config.server.public_url -}}
  {{- $host := ternary .Values.ingress.host "" .Values.ingress.enabled -}}
  {{- $_ = set $config.server "public_url" (printf "https://%s" (required "set config.server.public_url, or ingress.enabled and ingress.host" $host)) -}}
{{- end -}}
{{- toJson $config -}}
{{- end -}}

{{/* A digest of the keys that take a restart. The portal reloads the others by itself. */}}
{{- define "topicdesk.restartDigest" -}}
{{- $config := omit (include "topicdesk.config" . | fromJson) "profiles" -}}
{{- $clusters := list -}}
{{- range $config.clusters }}{{ $clusters = append $clusters (omit . "profiles" "policy" "presets" "limits" "prices") }}{{ end -}}
{{- set $config "clusters" $clusters | toJson | sha256sum -}}
{{- end -}}
