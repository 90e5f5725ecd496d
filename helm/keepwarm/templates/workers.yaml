apiVersion: apps/v1
kind: {{ include "keepwarm.kind" . }}
metadata:
  name: {{ include "keepwarm.name" . }}
  labels: {{- include "keepwarm.labels" . | nindent 4 }}
spec:
  {{- if eq .Values.autoscaling.kind "none" }}
  replicas: {{ .Values.replicas }}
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
  {{- else }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  {{- end }}
  template:
    metadata:
      labels:
        {{- include "keepwarm.selector" . | nindent 8 }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations:
        checksum/config: {{ include "keepwarm.config" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      {{- include "keepwarm.pod" . | nindent 6 }}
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
      {{- with .Values.extraJars }}
      initContainers:
        {{- range $i, $jars := . }}
        - name: jars-{{ $i }}
          image: {{ $jars.image | quote }}
          command: [cp, -R, {{ printf "%s/." $jars.path | quote }}, /plugins]
          {{- include "keepwarm.containerSecurity" $ | nindent 10 }}
          resources: {{- toYaml $.Values.resources | nindent 12 }}
          volumeMounts:
            - {name: plugins, mountPath: /plugins}
        {{- end }}
      {{- end }}
      containers:
        - name: worker
          {{- include "keepwarm.container" . | nindent 10 }}
          args: [worker, --config, /etc/keepwarm/keepwarm.yaml]
          env:
            - name: JAVA_OPTS
              value: {{ printf "-Xmx%sm %s" (include "keepwarm.heapMiB" .) .Values.javaOptions | trim | quote }}
            {{- with .Values.admin.tokenSecret }}{{ if .name }}
            - name: KEEPWARM_ADMIN_TOKEN
              valueFrom:
                secretKeyRef: {name: {{ .name | quote }}, key: {{ .key | quote }}}
            {{- end }}{{ end }}
            {{- with .Values.env }}{{ toYaml . | nindent 12 }}{{ end }}
          {{- with .Values.envFromSecrets }}
          envFrom:
            {{- range . }}
            - secretRef: {name: {{ . | quote }}}
            {{- end }}
          {{- end }}
          ports:
            - {name: admin, containerPort: {{ .Values.admin.port }}}
          startupProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 5
            timeoutSeconds: 3
          volumeMounts:
            {{- include "keepwarm.mounts" . | nindent 12 }}
            - {name: state, mountPath: /var/lib/keepwarm}
            {{- if .Values.extraJars }}
            - {name: plugins, mountPath: /opt/keepwarm/plugins, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ include "keepwarm.name" . }}}
        {{- include "keepwarm.volumes" . | nindent 8 }}
        {{- if not .Values.state.persistent }}
        - name: state
          emptyDir: {sizeLimit: {{ .Values.state.size }}}
        {{- end }}
        {{- if .Values.extraJars }}
        - name: plugins
          emptyDir: {}
        {{- end }}
