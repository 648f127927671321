{{- define "godwit.hook" -}}
helm.sh/hook: pre-install,pre-upgrade
helm.sh/hook-weight: {{ quote . }}
helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}

{{- define "godwit.job" }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "godwit.metadata" . | nindent 2 }}
  annotations: {{- include "godwit.hook" .weight | nindent 4 }}
spec:
  backoffLimit: {{ .retries }}
  template:
    metadata:
      labels: {{- merge (include "godwit.selector" . | fromYaml) .Values.worker.podLabels | toYaml | nindent 8 }}
      {{- with (get .Values .component).podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      restartPolicy: Never
      {{- include "godwit.pod" . | nindent 6 }}
{{- end }}

{{- $chart := pick . "Values" "Release" "Chart" }}

{{- if .Values.migrate.enabled }}
{{- $settings := merge (omit .Values.worker "env" "envFrom" "resources") (pick .Values.migrate "env" "resources") }}
{{- include "godwit.job" (merge (dict "component" "migrate" "settings" $settings "weight" 0 "retries" 2) $chart) }}
{{- end }}

{{- if .Values.check.enabled }}
{{- $scope := merge (dict "component" "check" "settings" .Values.worker "weight" 2 "retries" 0) $chart }}
{{- /* The release's own ConfigMap is still the old one when a hook runs, or is not there yet. */}}
{{- if .Values.config }}
{{- $_ := set $scope "configMap" (printf "%s-check" (include "godwit.name" .)) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "godwit.metadata" $scope | nindent 2 }}
  annotations: {{- include "godwit.hook" 1 | nindent 4 }}
data:
  godwit.yaml: {{ include "godwit.config" . | toYaml | indent 2 | trim }}
{{- end }}
{{- include "godwit.job" $scope }}
{{- end }}
