{{- $chart := pick . "Values" "Release" "Chart" }}
{{- $api := merge (dict "component" "api") $chart }}
{{- $worker := merge (dict "component" "worker") $chart -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "godwit.metadata" $api | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "godwit.selector" $api | nindent 4 }}
  ports:
    - { name: http, port: {{ .Values.service.port }}, targetPort: http }
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: v1
kind: Service
metadata: {{- include "godwit.metadata" $worker | nindent 2 }}
spec:
  clusterIP: None
  selector: {{- include "godwit.selector" $worker | nindent 4 }}
  ports:
    - { name: http, port: {{ include "godwit.port" $worker }}, targetPort: http }
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "godwit.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (dict) .Values.serviceMonitor.labels (include "godwit.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "godwit.selector" . | nindent 6 }}
  endpoints:
    - { port: http, path: /metrics, interval: {{ .Values.serviceMonitor.interval }} }
{{- end }}
