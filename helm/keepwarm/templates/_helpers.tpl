{{- define "keepwarm.name" -}}
{{- ternary .Release.Name (printf "%s-keepwarm" .Release.Name) (contains "keepwarm" .Release.Name) | trunc 52 | trimSuffix "-" -}}
{{- end }}

{{- define "keepwarm.selector" -}}
app.kubernetes.io/name: keepwarm
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: worker
{{- end }}

{{- define "keepwarm.labels" -}}
app.kubernetes.io/name: keepwarm
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "keepwarm.config" -}}
{{- $config := deepCopy .Values.config -}}
{{- $_ := set $config "admin" (dict "host" "0.0.0.0" "port" .Values.admin.port "token" "${KEEPWARM_ADMIN_TOKEN:-}") -}}
{{- $_ = set $config "stateDir" "/var/lib/keepwarm/state" -}}
{{- if .Values.topicsJob.enabled -}}
{{- $_ = set $config "topics" (set (default dict $config.topics) "create" false) -}}
{{- end -}}
{{- toYaml $config -}}
{{- end }}

{{- define "keepwarm.heapMiB" -}}
{{- $limit := .Values.resources.limits.memory -}}
{{- $mib := mulf (regexFind "^[0-9.]+" $limit) (ternary 1024 1 (hasSuffix "Gi" $limit)) | int -}}
{{- if lt $mib 640 -}}
{{- fail "resources.limits.memory must be at least 640Mi: 448Mi of it is outside the heap" -}}
{{- end -}}
{{- sub $mib 448 -}}
{{- end }}

{{- define "keepwarm.maxReplicas" -}}
{{- $partitions := dig "topics" "partitions" 12 .Values.config | int -}}
{{- $max := min .Values.autoscaling.maxReplicas $partitions -}}
{{- if lt $max (int64 .Values.autoscaling.minReplicas) -}}
{{- fail "autoscaling.minReplicas must not exceed maxReplicas or config.topics.partitions, which must be a number" -}}
{{- end -}}
{{- $max -}}
{{- end }}

{{- define "keepwarm.kind" -}}
{{- ternary "StatefulSet" "Deployment" .Values.state.persistent -}}
{{- end }}

{{- define "keepwarm.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}

{{/* What the workers' pods and the topics job's have in common. */}}
{{- define "keepwarm.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- range $name := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" "serviceAccountName" }}
{{- with get $.Values $name }}
{{ $name }}: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{- define "keepwarm.container" -}}
image: {{ printf "%s:%s" .Values.image.repository (default .Chart.AppVersion .Values.image.tag | toString) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{ include "keepwarm.containerSecurity" . }}
resources: {{- toYaml .Values.resources | nindent 2 }}
{{- end }}

{{- define "keepwarm.mounts" -}}
- {name: config, mountPath: /etc/keepwarm, readOnly: true}
- {name: tmp, mountPath: /tmp}
{{- range $i, $secret := .Values.mountSecrets }}
- {name: secret-{{ $i }}, mountPath: /etc/keepwarm-secrets/{{ $secret }}, readOnly: true}
{{- end }}
{{- end }}

{{- define "keepwarm.volumes" -}}
- name: tmp
  emptyDir: {sizeLimit: 256Mi}
{{- range $i, $secret := .Values.mountSecrets }}
- name: secret-{{ $i }}
  secret: {secretName: {{ $secret | quote }}}
{{- end }}
{{- end }}
