{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "godwit.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "godwit.selector" . | nindent 6 }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  {{- with $policy.metricsFrom }}
  ingress:
    - ports: [{ port: http }]
      from: {{- toYaml . | nindent 8 }}
  {{- end }}
  {{- with $policy.egress }}
  egress:
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    {{- toYaml . | nindent 4 }}
  {{- end }}
---
{{- $api := merge (dict "component" "api") (pick . "Values" "Release" "Chart") }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "godwit.metadata" $api | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "godwit.selector" $api | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: http }]
      {{- with $policy.apiFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
