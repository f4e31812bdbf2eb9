apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "topicdesk.name" . }}
  labels:
    {{- include "topicdesk.labels" . | nindent 4 }}
data:
  topicdesk.toml: |
    {{- range $key, $value := include "topicdesk.config" . | fromJson }}
    {{ $key }} = {{ include "topicdesk.toml" $value }}
    {{- end }}
