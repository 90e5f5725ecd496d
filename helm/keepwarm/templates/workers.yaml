apiVersion: apps/v1
kind: {{ include "keepwarm.kind" . }}
metadata:
  name: {{ include "keepwarm.name" . }}
  labels: {{- include "keepwarm.labels" . | nindent 4 }}
spec:
  {{- if eq .Values.autoscaling.kind "none" }}
  replicas: {{ include "keepwarm.replicas" . }}
  {{- end }}
  minReadySeconds: 5
  selector:
    matchLabels: {{- include "keepwarm.selector" . | nindent 6 }}
  {{- if .Values.state.persistent }}
  serviceName: {{ include "keepwarm.name" . }}
  podManagementPolicy: Parallel
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.state.storageClass }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.state.size }}
  {{- else if not .Values.config.kafka }}
  # A second pod would wait for the first one's lease, and so never be ready.
  strategy: {type: Recreate}
  {{- else }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  {{- end }}
  template:
    metadata:
      labels:
        {{- include "keepwarm.selector" . | nindent 8 }}
        {{- with merge (dict) .Values.podLabels .Values.commonLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations:
        checksum/config: {{ include "keepwarm.config" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      {{- include "keepwarm.pod" . | nindent 6 }}
      {{- with include "keepwarm.account" . }}
      serviceAccountName: {{ . | quote }}
      {{- end }}
      terminationGracePeriodSeconds: {{ .Values.terminationGracePeriodSeconds }}
      {{- with .Values.spreadOver }}
      topologySpreadConstraints:
        {{- range . }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "keepwarm.selector" $ | nindent 14 }}
        {{- end }}
      {{- end }}
      containers:
        - name: worker
          {{- include "keepwarm.container" . | nindent 10 }}
          args: [worker, --config, /etc/keepwarm/keepwarm.yaml]
          env:
            {{- include "keepwarm.env" . | nindent 12 }}
            {{- if .Values.admin.tokenSecret.name }}
            {{- include "keepwarm.token" (dict "variable" "KEEPWARM_ADMIN_TOKEN" "secret" .Values.admin.tokenSecret) | nindent 12 }}
            {{- end }}
            {{- if .Values.gateway.enabled }}
            {{- include "keepwarm.token" (dict "variable" "KEEPWARM_GATEWAY_TOKEN" "secret" .Values.gateway.tokenSecret) | nindent 12 }}
            {{- end }}
          {{- with .Values.envFromSecrets }}
          envFrom:
            {{- range . }}
            - secretRef: {name: {{ . | quote }}}
            {{- end }}
          {{- end }}
          ports:
            - {name: admin, containerPort: {{ .Values.admin.port }}}
            {{- if .Values.gateway.enabled }}
            - {name: gateway, containerPort: {{ .Values.gateway.port }}}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz{{ if .Values.gateway.enabled }}/gateway{{ end }}, port: admin}
            periodSeconds: 5
            timeoutSeconds: 3
          volumeMounts:
            {{- include "keepwarm.mounts" . | nindent 12 }}
            - {name: state, mountPath: /var/lib/keepwarm}
        {{- with .Values.extraContainers }}{{ toYaml . | nindent 8 }}{{ end }}
      volumes:
        - name: config
          configMap: {name: {{ include "keepwarm.name" . }}}
        {{- if .Values.teams.enabled }}
        - name: teams
          configMap: {name: {{ include "keepwarm.name" . }}-teams}
        {{- end }}
        {{- include "keepwarm.volumes" . | nindent 8 }}
        {{- if not .Values.state.persistent }}
        - name: state
          emptyDir: {sizeLimit: {{ .Values.state.size }}}
        {{- end }}
