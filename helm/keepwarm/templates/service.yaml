apiVersion: v1
kind: Service
metadata:
  name: {{ include "keepwarm.name" . }}
  labels:
    {{- include "keepwarm.labels" . | nindent 4 }}
    app.kubernetes.io/component: worker
spec:
  clusterIP: None
  # A worker that is not ready is the one whose metrics and status are wanted.
  publishNotReadyAddresses: true
  selector: {{- include "keepwarm.selector" . | nindent 4 }}
  ports:
    - {name: admin, port: {{ .Values.admin.port }}, targetPort: admin}
{{- if .Values.gateway.enabled }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "keepwarm.name" . }}-gateway
  labels:
    {{- include "keepwarm.labels" . | nindent 4 }}
    app.kubernetes.io/component: gateway
spec:
  selector: {{- include "keepwarm.selector" . | nindent 4 }}
  ports:
    - {name: gateway, port: {{ .Values.gateway.port }}, targetPort: gateway}
{{- end }}
