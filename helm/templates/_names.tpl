{{/* Short enough for the longest suffix. */}}
{{- define "godwit.name" -}}
{{- ternary .Release.Name (printf "%s-godwit" .Release.Name) (contains "godwit" .Release.Name) | trunc 50 | trimSuffix "-" -}}
{{- end }}

{{- define "godwit.selector" -}}
app.kubernetes.io/name: godwit
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- with .component }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{- define "godwit.labels" -}}
{{ include "godwit.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* Here and in _pod.tpl, a component's scope is the chart's with `component` added. */}}
{{- define "godwit.metadata" -}}
name: {{ include "godwit.name" . }}{{ with .component }}-{{ . }}{{ end }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "godwit.labels" . | nindent 2 }}
{{- end }}

{{- define "godwit.port" -}}
{{- eq .component "api" | ternary 4700 4701 -}}
{{- end }}

{{- define "godwit.publicUrl" -}}
{{- if .Values.publicUrl -}}
{{- .Values.publicUrl -}}
{{- else if .Values.ingress.enabled -}}
http{{ if .Values.ingress.tlsSecret }}s{{ end }}://{{ .Values.ingress.host }}
{{- end -}}
{{- end }}

{{- define "godwit.config" -}}
{{- kindIs "string" .Values.config | ternary .Values.config (printf "%s\n" (toYaml .Values.config)) -}}
{{- end }}
