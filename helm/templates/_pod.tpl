{{/*
The pod of a Deployment or a Job, up to its one container, which the caller may go on with.
`settings` is the component's section of the values, and `configMap` names the ConfigMap to mount, if there is one.
*/}}
{{- define "godwit.pod" -}}
automountServiceAccountToken: false
{{- /* Otherwise a Service named "temporal" or "godwit-worker" would set variables that Godwit reads. */}}
enableServiceLinks: false
{{- with .Values.serviceAccountName }}
serviceAccountName: {{ quote . }}
{{- end }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- range $field, $value := pick .settings "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- if $value }}
{{ dict $field $value | toYaml }}
{{- end }}
{{- end }}
volumes:
  - { name: tmp, emptyDir: { sizeLimit: 1Gi } }
  {{- with .configMap }}
  - { name: config, configMap: { name: {{ . }} } }
  {{- end }}
  {{- with .Values.volumes }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- if include "godwit.hasHost" . }}
initContainers:
  - {{ include "godwit.host" . | indent 4 | trim }}
{{- end }}
containers:
  - name: {{ .component }}
    image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
    imagePullPolicy: {{ .Values.image.pullPolicy }}
    args: [{{ .component }}]
    env: {{- include "godwit.env" . | nindent 6 }}
    {{- with concat .Values.envFrom (.settings.envFrom | default list) }}
    envFrom: {{- toYaml . | nindent 6 }}
    {{- end }}
    resources: {{- toYaml (.settings.resources | default dict) | nindent 6 }}
    securityContext: {{- toYaml .Values.securityContext | nindent 6 }}
    terminationMessagePolicy: FallbackToLogsOnError
    volumeMounts:
      - { name: tmp, mountPath: /tmp }
      {{- if .configMap }}
      - { name: config, mountPath: /app/godwit.yaml, subPath: godwit.yaml, readOnly: true }
      {{- end }}
      {{- with .Values.volumeMounts }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
{{- end }}
