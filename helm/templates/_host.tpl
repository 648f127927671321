{{/*
The host, as a native sidecar of a worker or of the check. It therefore rolls with its worker, starts before it, and is
stopped only after it has drained. It gets none of the worker's variables.
*/}}
{{- define "godwit.host" -}}
{{- $host := .Values.host }}
{{- $own := dict
  "GODWIT_HOST_LISTEN" "0.0.0.0:4800"
  "GODWIT_HOST_SECRET" (dict "secretKeyRef" $host.secret)
  "PYTHONHASHSEED" "0"
  "PYTHONUNBUFFERED" "1"
  "HOME" "/tmp"
}}
{{- range $name, $value := $host.env }}{{ $_ := set $own $name $value }}{{ end -}}
name: host
image: {{ quote $host.image }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
restartPolicy: Always
{{- with $host.command }}
command: {{ toJson . }}
{{- end }}
env: {{- include "godwit.envList" $own | nindent 2 }}
{{- with $host.envFrom }}
envFrom: {{- toYaml . | nindent 2 }}
{{- end }}
resources: {{- toYaml ($host.resources | default dict) | nindent 2 }}
securityContext: {{- toYaml .Values.securityContext | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
volumeMounts:
  - { name: tmp, mountPath: /tmp, subPath: host }
startupProbe:
  httpGet: { path: /healthz, port: 4800 }
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: 90
livenessProbe:
  httpGet: { path: /healthz, port: 4800 }
  periodSeconds: 15
  timeoutSeconds: 10
  failureThreshold: 4
{{- end }}

{{/* Not empty if this component's pod has the host. */}}
{{- define "godwit.hasHost" -}}
{{- if and .Values.host.image (has .component (list "worker" "check")) }}true{{ end -}}
{{- end }}
