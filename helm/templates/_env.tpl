{{/* A component's variables. They are gathered by name, so that one from the values replaces the chart's own. */}}
{{- define "godwit.env" -}}
{{- $temporal := .Values.temporal }}
{{- $langfuse := .Values.langfuse }}
{{- $env := dict
  "GODWIT_PUBLIC_URL" (include "godwit.publicUrl" .)
  "TEMPORAL_ADDRESS" $temporal.address
  "TEMPORAL_NAMESPACE" $temporal.namespace
  "TEMPORAL_TASK_QUEUE" $temporal.taskQueue
  "TEMPORAL_UI_URL" $temporal.uiUrl
  "TEMPORAL_TLS" ($temporal.tls.enabled | ternary "true" "")
  "TEMPORAL_TLS_SERVER_NAME" $temporal.tls.serverName
  "LANGFUSE_BASE_URL" $langfuse.url
  "LANGFUSE_UI_URL" $langfuse.uiUrl
  "LANGFUSE_PROJECT_ID" $langfuse.projectId
}}
{{- $secrets := dict
  "DATABASE_URL" .Values.databaseUrl
  "TEMPORAL_API_KEY" $temporal.apiKey
  "TEMPORAL_TLS_SERVER_CA_CERT_DATA" $temporal.tls.ca
  "TEMPORAL_TLS_CLIENT_CERT_DATA" (dict "name" $temporal.tls.clientSecret "key" "tls.crt")
  "TEMPORAL_TLS_CLIENT_KEY_DATA" (dict "name" $temporal.tls.clientSecret "key" "tls.key")
}}

{{- if .configMap }}
  {{- $_ := set $env "GODWIT_CONFIG" "/app/godwit.yaml" }}
{{- end }}
{{- if has .component (list "api" "worker") }}
  {{- $_ := set $env (eq .component "api" | ternary "PORT" "GODWIT_WORKER_PORT") (include "godwit.port" .) }}
  {{- $_ := set $env "HOST" "0.0.0.0" }}
  {{- $_ := set $env "GODWIT_DRAIN_TIME" (printf "%ds" (int .settings.drainSeconds)) }}
{{- end }}
{{- if eq .component "api" }}
  {{- $_ := set $secrets "GODWIT_ADMIN_KEY" .Values.adminKey }}
{{- else if eq .component "worker" }}
  {{- $_ := set $secrets "LANGFUSE_PUBLIC_KEY" $langfuse.publicKey }}
  {{- $_ := set $secrets "LANGFUSE_SECRET_KEY" $langfuse.secretKey }}
{{- end }}
{{- if include "godwit.hasHost" . }}
  {{- $_ := set $env "GODWIT_HOST_URL" "http://127.0.0.1:4800" }}
  {{- $_ := set $secrets "GODWIT_HOST_SECRET" .Values.host.secret }}
{{- end }}

{{- range $name, $value := $env }}
  {{- if not $value }}{{ $_ := unset $env $name }}{{ end }}
{{- end }}
{{- range $name, $secret := $secrets }}
  {{- if $secret.name }}{{ $_ := set $env $name (dict "secretKeyRef" $secret) }}{{ end }}
{{- end }}
{{- range list .Values.env .settings.env }}
  {{- range $name, $value := . }}{{ $_ := set $env $name $value }}{{ end }}
{{- end }}
{{- include "godwit.envList" $env }}
{{- end }}

{{/* Variables by name, as a container's list. */}}
{{- define "godwit.envList" -}}
{{- $list := list }}
{{- range $name, $value := . }}
  {{- if kindIs "map" $value }}
    {{- $list = append $list (dict "name" $name "valueFrom" $value) }}
  {{- else }}
    {{- $list = append $list (dict "name" $name "value" (kindIs "string" $value | ternary $value (toJson $value))) }}
  {{- end }}
{{- end }}
{{- toYaml $list }}
{{- end }}
