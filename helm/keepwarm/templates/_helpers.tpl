{{/*
RELEASE-keepwarm, or a release's own name if that has the word. Where another release could get the same name,
it ends with a digest instead. A release keeps the name that it has.
*/}}
{{- define "keepwarm.name" -}}
{{- $release := .Release.Name -}}
{{- $whole := ternary $release (printf "%s-keepwarm" $release) (contains "keepwarm" $release) -}}
{{- $plain := trunc 52 $whole | trimSuffix "-" -}}
{{- $unique := printf "%s-%s" (trunc 43 $whole | trimSuffix "-") (sha256sum $release | trunc 8) -}}
{{- $holder := dig "metadata" "labels" "app.kubernetes.io/instance" "" (lookup "v1" "ConfigMap" .Release.Namespace $plain) -}}
{{- $ambiguous := or (ne $plain $whole) (and (hasSuffix "-keepwarm" $release) (not (contains "keepwarm" (trimSuffix "-keepwarm" $release)))) -}}
{{- $avoids := and (ne $holder $release) (or $ambiguous $holder (lookup "v1" "ConfigMap" .Release.Namespace $unique)) -}}
{{- default (ternary $unique $plain (not (empty $avoids))) .Values.fullnameOverride -}}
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
{{- range $name, $value := .Values.commonLabels }}
{{- if has $name (list "app.kubernetes.io/name" "app.kubernetes.io/instance" "app.kubernetes.io/version" "app.kubernetes.io/managed-by" "app.kubernetes.io/component") }}
{{- fail (printf "commonLabels cannot set %s, which the chart sets" $name) }}
{{- end }}
{{ $name | quote }}: {{ $value | quote }}
{{- end }}
{{- end }}

{{- define "keepwarm.config" -}}
{{- $config := deepCopy .Values.config -}}
{{- $_ := set $config "admin" (dict "host" "0.0.0.0" "port" .Values.admin.port "token" "${KEEPWARM_ADMIN_TOKEN:-}") -}}
{{- with .Values.gateway }}{{ if .enabled -}}
{{- $_ = required "gateway.tokenSecret.name is required, as the gateway serves values" .tokenSecret.name -}}
{{- $_ = set $config "gateway" (dict "host" "0.0.0.0" "port" .port "token" "${KEEPWARM_GATEWAY_TOKEN}" "maxConnections" .maxConnections "maxWaiters" .maxWaiters "drain" .drain) -}}
{{- end }}{{ end -}}
{{- if .Values.teams.enabled -}}
{{- $_ = set $config "include" (list "/etc/keepwarm-teams/*/*.{yaml,yml}") -}}
{{- $_ = set $config "teamSecrets" (default "/etc/keepwarm-secrets" $config.teamSecrets) -}}
{{- else if or .Values.teams.files .Values.teams.configMaps -}}
{{- fail "teams.files and teams.configMaps need teams.enabled" -}}
{{- else if not (and $config.origins $config.caches) -}}
{{- fail "config.origins and config.caches are required, unless teams.enabled is set" -}}
{{- end -}}
{{- range $name, $cache := $config.caches -}}
{{- range $setting, $section := dict "origin" "origins" "redis" "redisServers" -}}
{{- $named := get $cache $setting | toString -}}
{{- if and $named (not (contains "${" $named)) (not (hasKey (default dict (get $config $section)) $named)) -}}
{{- fail (printf "config.caches.%s.%s: config.%s has no %s" $name $setting $section $named) -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- if and (not $config.kafka) (or (gt (int (include "keepwarm.replicas" .)) 1) (ne .Values.autoscaling.kind "none") .Values.topicsJob.enabled) -}}
{{- fail "with no config.kafka the chart runs one pod, so it takes no further replicas, no autoscaling and no topicsJob" -}}
{{- end -}}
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

{{- define "keepwarm.replicas" -}}
{{- default (ternary 2 1 (not (empty .Values.config.kafka))) .Values.replicas -}}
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
{{- range $name := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- with get $.Values $name }}
{{ $name }}: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- with .Values.extraJars }}
initContainers:
  {{- range $i, $jars := . }}
  - name: jars-{{ $i }}
    image: {{ $jars.image | quote }}
    command: [cp, -R, {{ printf "%s/." $jars.path | quote }}, /plugins]
    {{- include "keepwarm.containerSecurity" $ | nindent 4 }}
    resources: {{- toYaml $.Values.resources | nindent 6 }}
    volumeMounts:
      - {name: plugins, mountPath: /plugins}
  {{- end }}
{{- end }}
{{- end }}

{{/* Empty for the namespace's default account. */}}
{{- define "keepwarm.account" -}}
{{- default (ternary (include "keepwarm.name" .) "" .Values.serviceAccount.create) .Values.serviceAccountName -}}
{{- end }}

{{- define "keepwarm.env" -}}
- name: JAVA_OPTS
  value: {{ printf "-Xmx%sm %s" (include "keepwarm.heapMiB" .) .Values.javaOptions | trim | quote }}
- {name: KEEPWARM_LOG_FORMAT, value: {{ .Values.logFormat }}}
{{- with .Values.env }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "keepwarm.token" -}}
- name: {{ .variable }}
  valueFrom:
    secretKeyRef: {name: {{ .secret.name | quote }}, key: {{ .secret.key | quote }}}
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
{{- if .Values.teams.enabled }}
- {name: teams, mountPath: /etc/keepwarm-teams/_values, readOnly: true}
{{- range $i, $name := .Values.teams.configMaps }}
- {name: teams-{{ $i }}, mountPath: /etc/keepwarm-teams/{{ $name }}, readOnly: true}
{{- end }}
{{- end }}
{{- if .Values.extraJars }}
- {name: plugins, mountPath: /opt/keepwarm/plugins, readOnly: true}
{{- end }}
{{- with .Values.extraVolumeMounts }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "keepwarm.volumes" -}}
- name: tmp
  emptyDir: {sizeLimit: 256Mi}
{{- range $i, $secret := .Values.mountSecrets }}
- name: secret-{{ $i }}
  secret: {secretName: {{ $secret | quote }}}
{{- end }}
{{- range $i, $name := .Values.teams.configMaps }}
- name: teams-{{ $i }}
  configMap: {name: {{ $name | quote }}, optional: true}
{{- end }}
{{- if .Values.extraJars }}
- name: plugins
  emptyDir: {}
{{- end }}
{{- with .Values.extraVolumes }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "keepwarm.teamFiles" -}}
{{- $files := dict -}}
{{- range $name, $file := .Values.teams.files -}}
{{- $_ := set $files (printf "%s.yaml" $name) (toYaml $file) -}}
{{- end -}}
{{- toYaml $files -}}
{{- end }}
