{{- $scaling := .Values.autoscaling }}
{{- $group := printf "%s.planner" (default "keepwarm" .Values.config.namespace) }}
{{- if eq $scaling.kind "hpa" }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ include "keepwarm.name" . }}
  labels: {{- include "keepwarm.labels" . | nindent 4 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: {{ include "keepwarm.kind" . }}, name: {{ include "keepwarm.name" . }}}
  minReplicas: {{ $scaling.minReplicas }}
  maxReplicas: {{ include "keepwarm.maxReplicas" . }}
  metrics:
    - type: External
      external:
        metric:
          name: {{ $scaling.hpa.metric }}
          selector:
            matchLabels: {consumergroup: {{ $group | quote }}}
        target: {type: AverageValue, averageValue: {{ int64 $scaling.lagPerWorker | quote }}}
  behavior:
    scaleDown:
      stabilizationWindowSeconds: 600
      policies:
        - {type: Pods, value: 1, periodSeconds: 120}
{{- else if eq $scaling.kind "keda" }}
{{- $servers := default .Values.config.kafka.bootstrapServers $scaling.keda.bootstrapServers | join "," }}
{{- if contains "${" (print $servers $group) }}
{{- fail "KEDA cannot expand ${...}: set autoscaling.keda.bootstrapServers, and write config.namespace out" }}
{{- end }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ include "keepwarm.name" . }}
  labels: {{- include "keepwarm.labels" . | nindent 4 }}
spec:
  scaleTargetRef: {kind: {{ include "keepwarm.kind" . }}, name: {{ include "keepwarm.name" . }}}
  minReplicaCount: {{ $scaling.minReplicas }}
  maxReplicaCount: {{ include "keepwarm.maxReplicas" . }}
  triggers:
    {{- range $topic := list (printf "%s.access-events" (default "keepwarm" .Values.config.namespace)) (printf "%s-by-key-repartition" $group) }}
    - type: kafka
      metadata:
        bootstrapServers: {{ $servers | quote }}
        consumerGroup: {{ $group | quote }}
        topic: {{ $topic | quote }}
        lagThreshold: {{ int64 $scaling.lagPerWorker | quote }}
        offsetResetPolicy: earliest
      {{- with $scaling.keda.authentication }}
      authenticationRef: {name: {{ . | quote }}}
      {{- end }}
    {{- end }}
{{- end }}
