{{- range $component := list "api" "worker" }}
{{- $settings := get $.Values $component }}
{{- $configMap := and $.Values.config (include "godwit.name" $) }}
{{- $scope := merge (dict "component" $component "settings" $settings "configMap" $configMap) (pick $ "Values" "Release" "Chart") }}
{{- /* The API serves on for a moment, until every proxy has heard that it is going. */}}
{{- $lingerSeconds := eq $component "api" | ternary 5 0 }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "godwit.metadata" $scope | nindent 2 }}
spec:
  {{- if not $settings.autoscaling.enabled }}
  replicas: {{ $settings.replicas }}
  {{- end }}
  strategy:
    type: RollingUpdate
    rollingUpdate: { maxUnavailable: 0, maxSurge: 25% }
  selector:
    matchLabels: {{- include "godwit.selector" $scope | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "godwit.selector" $scope | fromYaml) $settings.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- $checksum := dict "checksum/config" (include "godwit.config" $ | sha256sum) }}
        {{- merge $checksum $settings.podAnnotations | toYaml | nindent 8 }}
    spec:
      terminationGracePeriodSeconds: {{ add $lingerSeconds $settings.drainSeconds 10 }}
      {{- with $settings.spreadOver }}
      topologySpreadConstraints:
        {{- range . }}
        - topologyKey: {{ quote . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {{- include "godwit.selector" $scope | nindent 14 }}
        {{- end }}
      {{- end }}
      {{- include "godwit.pod" $scope | nindent 6 }}
          ports:
            - { name: http, containerPort: {{ include "godwit.port" $scope }} }
          {{- /* Outlasts GODWIT_START_TIMEOUT, so that the process gets to say what it was waiting for. */}}
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 210
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          {{- /* Outlasts engine.patience, for which agent code may keep the process busy. */}}
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 4
          {{- with $lingerSeconds }}
          lifecycle:
            preStop: { sleep: { seconds: {{ . }} } }
          {{- end }}
{{- if $settings.autoscaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "godwit.metadata" $scope | nindent 2 }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ include "godwit.name" $ }}-{{ $component }} }
  minReplicas: {{ $settings.autoscaling.minReplicas }}
  maxReplicas: {{ $settings.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: {{ $settings.autoscaling.targetCpuPercent }} }
    {{- with $settings.autoscaling.metrics }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
{{- if $settings.disruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "godwit.metadata" $scope | nindent 2 }}
spec:
  maxUnavailable: {{ $settings.disruptionBudget.maxUnavailable }}
  {{- /* An outage of PostgreSQL makes every pod unready, and should not also stop a node from draining. */}}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "godwit.selector" $scope | nindent 6 }}
{{- end }}
{{- end }}
