{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "keepwarm.name" . }}
  labels: {{- include "keepwarm.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "keepwarm.selector" . | nindent 6 }}
  policyTypes: [Ingress{{ if .Values.networkPolicy.egress }}, Egress{{ end }}]
  ingress:
    - ports:
        - {port: admin}
      from: {{- default (list (dict "podSelector" dict)) .Values.networkPolicy.from | toYaml | nindent 8 }}
    {{- if .Values.gateway.enabled }}
    - ports:
        - {port: gateway}
      from: {{- default (list (dict "podSelector" dict)) .Values.networkPolicy.gatewayFrom | toYaml | nindent 8 }}
    {{- end }}
  {{- with .Values.networkPolicy.egress }}
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
