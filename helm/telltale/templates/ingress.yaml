{{- if .Values.ingress.enabled -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{- include "telltale.metadata" (list . "gateway") | nindent 2 }}
  annotations: {{- toYaml .Values.ingress.annotations | nindent 4 }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls:
    - { secretName: {{ quote . }}, hosts: [{{ quote $.Values.ingress.host }}] }
  {{- end }}
  rules:
    - host: {{ quote .Values.ingress.host }}
      http:
        paths:
          {{- range .Values.ingress.paths }}
          - path: {{ quote . }}
            pathType: Prefix
            backend:
              service: { name: {{ include "telltale.name" $ }}, port: { name: http } }
          {{- end }}
{{- end }}
