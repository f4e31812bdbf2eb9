apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "topicdesk.name" . }}
  labels:
    {{- include "topicdesk.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "topicdesk.selector" . | nindent 6 }}
