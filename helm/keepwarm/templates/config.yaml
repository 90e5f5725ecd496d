apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "keepwarm.name" . }}
  labels: {{- include "keepwarm.labels" . | nindent 4 }}
data:
  keepwarm.yaml: |
    {{- include "keepwarm.config" . | nindent 4 }}
