apiVersion: v1
kind: Service
metadata:
  name: {{ include "topicdesk.name" . }}
  labels:
    {{- include "topicdesk.labels" . | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "topicdesk.selector" . | nindent 4 }}
  ports:
    - { name: http, port: {{ .Values.service.port }}, targetPort: http }
