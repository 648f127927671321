{{- if .Values.config }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "godwit.metadata" . | nindent 2 }}
data:
  godwit.yaml: {{ include "godwit.config" . | toYaml | indent 2 | trim }}
{{- end }}
