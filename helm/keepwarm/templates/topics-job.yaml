{{- if .Values.topicsJob.enabled }}
# A hook runs before the release's own ConfigMap is there, so it has a copy.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "keepwarm.name" . }}-topics
  labels: {{- include "keepwarm.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
data:
  keepwarm.yaml: |
    {{- include "keepwarm.config" . | nindent 4 }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "keepwarm.name" . }}-topics
  labels: {{- include "keepwarm.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  activeDeadlineSeconds: 240
  template:
    metadata:
      labels: {{- include "keepwarm.labels" . | nindent 8 }}
    spec:
      {{- include "keepwarm.pod" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: topics
          {{- include "keepwarm.container" . | nindent 10 }}
          args: [topics, --apply, --config, /etc/keepwarm/keepwarm.yaml]
          {{- with .Values.env }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- with concat .Values.envFromSecrets .Values.topicsJob.envFromSecrets }}
          envFrom:
            {{- range . }}
            - secretRef: {name: {{ . | quote }}}
            {{- end }}
          {{- end }}
          volumeMounts: {{- include "keepwarm.mounts" . | nindent 12 }}
      volumes:
        - name: config
          configMap: {name: {{ include "keepwarm.name" . }}-topics}
        {{- include "keepwarm.volumes" . | nindent 8 }}
{{- end }}
