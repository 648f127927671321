{{- with .Values.ingress }}
{{- if .enabled -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "godwit.metadata" $ | nindent 2 }}
  {{- with .annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .tlsSecret }}
  tls:
    - { hosts: [{{ quote .host }}], secretName: {{ quote .tlsSecret }} }
  {{- end }}
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          {{- /* Named one by one, since /metrics needs no key. ingress-nginx refuses a dot in an Exact path. */}}
          {{- $paths := dict "/" "Exact" "/v1" "Prefix" "/mcp" "Prefix" "/a2a" "Prefix" "/portal" "Prefix" "/docs" "Prefix" "/openapi.json" "ImplementationSpecific" }}
          {{- range list "jwks.json" "openid-configuration" "oauth-protected-resource/mcp" }}{{ $_ := set $paths (print "/.well-known/" .) "ImplementationSpecific" }}{{ end }}
          {{- range $path, $type := $paths }}
          - path: {{ $path }}
            pathType: {{ $type }}
            backend:
              service: { name: {{ include "godwit.name" $ }}-api, port: { name: http } }
          {{- end }}
{{- end }}
{{- end }}
