{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "topicdesk.name" . }}
  labels:
    {{- include "topicdesk.labels" . | nindent 4 }}
    {{- with .Values.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "topicdesk.selector" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ .Values.serviceMonitor.interval }}
      {{- if .Values.config.server.metrics_token }}
      authorization:
        credentials: { name: {{ quote .Values.existingSecret }}, key: METRICS_TOKEN }
      {{- end }}
{{- end }}
